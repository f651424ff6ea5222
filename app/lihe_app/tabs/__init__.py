"""The page's tabs. Each module has `build(studio, tab)`, which runs once, inside its `gr.Tab`."""
