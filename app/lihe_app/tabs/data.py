"""Import, batch labelling, export and the student. The markup and scripts are `editor/data*`."""

from typing import get_args

import gradio as gr

from lihe.formats.writing import FORMATS
from lihe.tasks.student import Recipe
from lihe_app.markup import render
from lihe_app.routes.data import StudentModel
from lihe_app.studio import Studio


def build(studio: Studio, tab: gr.Tab) -> None:
    markup = render(
        "data.html", formats=FORMATS, models=get_args(StudentModel), recipe=Recipe(), local=not studio.shared
    )
    gr.HTML(
        html_template=markup,
        js_on_load='import("/studio/static/data.js").then((tab) => tab.mount(element.querySelector(".bench")));',
        apply_default_css=False,
        elem_classes="bench-holder",
    )
