"""Where the model goes wrong, and why."""

import gradio as gr

from lihe_app.studio import Studio


def build(studio: Studio, tab: gr.Tab) -> None:
    gr.Markdown("Where the model goes wrong, and why.")
