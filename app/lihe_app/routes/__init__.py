"""What the Label, Review and Saved tabs call. They are plain routes, as Gradio's queue would slow every key."""
