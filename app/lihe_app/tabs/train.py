"""Learning from the workspace's labels."""

import gradio as gr

from lihe_app.studio import Studio


def build(studio: Studio, tab: gr.Tab) -> None:
    gr.Markdown("Learning from the workspace's labels.")
