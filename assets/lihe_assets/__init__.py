"""The starter weights, their model card and the example photos."""
