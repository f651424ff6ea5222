"""Import, batch labelling, export and the student. The markup and scripts are `editor/data*`."""

from typing import get_args

import gradio as gr

from lihe.formats.writing import FORMATS
from lihe.tasks.student import StudentRecipe
from lihe_app.routes.data import StudentModel
from lihe_app.studio import Studio
from lihe_app.tabs import benches


def build(studio: Studio, tab: gr.Tab) -> None:
    benches.build(
        "data", formats=FORMATS, models=get_args(StudentModel), recipe=StudentRecipe(), local=not studio.shared
    )
