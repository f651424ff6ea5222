"""What the page's scripts call. They are plain routes, as Gradio's queue would slow every key."""
