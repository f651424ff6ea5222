"""The Train tab's list of checkpoints, and teaching a new thing."""

import html
from pathlib import Path
from typing import Any

import gradio as gr

from lihe.analysis.figures import MEANINGS
from lihe.checkpoints.catalogue import Catalogue
from lihe.photos import Photo
from lihe_app.markup import render
from lihe_app.studio import Studio
from lihe_app.tabs.common import BAR, shown_errors, steps_on

DOWNLOAD = """(name) => {
  const href = `/studio/checkpoints/${encodeURIComponent(name)}`;
  Object.assign(document.createElement("a"), { href, download: "" }).click();
}"""


class Shelf:
    def __init__(self, studio: Studio) -> None:
        self.settings, self.catalogue = studio.settings, Catalogue(studio.settings)
        self.table = gr.HTML()
        with gr.Row(equal_height=True):
            chosen = gr.Dropdown([], label="Checkpoint", container=False, filterable=False, interactive=True, scale=2)
            use = gr.Button("Use it", min_width=90)
            export = gr.Button("Export it", min_width=90, elem_id="export-checkpoint")
            upload = gr.UploadButton("Import a file", min_width=90)
        self.outputs = [self.table, chosen]
        self.changes = [
            use.click(self.use, chosen, api_visibility="private"),
            upload.upload(self.add, upload, api_visibility="private"),
        ]
        export.click(None, chosen, js=DOWNLOAD)

    def look(self) -> list[Any]:
        cards = self.catalogue.cards()
        names = [card.name for card in cards]
        return [
            render("train.html", part="checkpoints", cards=cards, active=self.catalogue.chosen, meanings=MEANINGS),
            gr.update(choices=names, value=names[0]),
        ]

    def use(self, name: str) -> None:
        from lihe.tasks.checkpoints import put_in_use

        with shown_errors():
            put_in_use(self.settings, name)

    def add(self, file: str) -> None:
        from lihe.tasks.checkpoints import add_checkpoint

        with shown_errors():
            add_checkpoint(self.settings, Path(file))


class Teaching:
    def __init__(self, studio: Studio) -> None:
        self.studio = studio
        with gr.Accordion("Teach a new thing", open=False):
            name = gr.Textbox(label="Its name", max_lines=1, info="About ten pictures are best, each cropped close.")
            pictures = gr.File(label="Pictures of it", file_count="multiple", height=130)
            self.change = gr.Button("Teach").click(self.teach, [name, pictures], api_visibility="private")

    def teach(self, name: str, files: list[str] | None, bar: gr.Progress = BAR) -> None:
        from lihe.tasks import teaching

        with shown_errors():
            photos = [Photo.open(file, Path(file).name) for file in files or []]
            teaching.teach(self.studio.engine(), name, photos, steps_on(bar))
            advice = f'Try "the left {teaching.concept_name(name)}" in the Label tab.'
        gr.Info(html.escape(advice), title="Taught")
