"""Import, batch labelling and export."""

import gradio as gr

from lihe_app.studio import Studio


def build(studio: Studio, tab: gr.Tab) -> None:
    gr.Markdown("Import, batch labelling and export.")
