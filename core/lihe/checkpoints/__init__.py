"""What training produces and the engine loads. Only `checkpoint` imports torch."""
