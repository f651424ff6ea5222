"""The Label, Review, Saved and Data tabs. Each is one `gr.HTML`, whose markup and script are files in `editor/`."""

import gradio as gr

from lihe_app.markup import render


def build(name: str, **values: object) -> None:
    # The template is constant: Gradio would evaluate any text in it, and drawing it again would wipe the editor.
    gr.HTML(
        html_template=render(f"{name}.html", **values),
        js_on_load=f'import("/studio/static/{name}.js").then((tab) => tab.mount(element.querySelector(".bench")));',
        apply_default_css=False,
        elem_classes="bench-holder",
    )
