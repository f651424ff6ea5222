"""The page's tabs. Data, Train and Analysis each have `build(studio, tab)`, which runs once, inside its `gr.Tab`."""
