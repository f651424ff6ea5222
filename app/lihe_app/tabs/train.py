"""Learning from the workspace's labels: the settings, the running job and its result."""

from typing import Any, get_args

import gradio as gr
import pandas as pd

from lihe.analysis.figures import MEANINGS
from lihe.checkpoints.catalogue import Catalogue
from lihe.recipes import Mapping, recipe_from
from lihe.tasks import training
from lihe.workspace import Job
from lihe_app.markup import render
from lihe_app.studio import Studio
from lihe_app.tabs import checkpoints
from lihe_app.tabs.common import item_url, photo_url, shown_errors

LABELS = [
    ("All your labels", "all"),
    ("Those, and bulk accepts", "model"),
    ("Sentences, without boxes", "weak"),
    ("The VLM's own sentences", "none"),
]
GROUNDERS = [("As its parent", ""), ("HEMix", "hemix"), ("ARN", "arn"), ("CCD", "ccd"), ("The paper's", "paper")]
WEAK_LOSSES = [("Default", ""), ("Soft maximum", "soft"), ("Eq. 3 as printed", "paper")]
SHOWN_ITEMS = 50
QUIET: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}


class Panel:
    """Its controls, and what they do."""

    def __init__(self, studio: Studio) -> None:
        self.studio, self.workspace = studio, studio.workspace
        with gr.Row():
            with gr.Column(scale=2, min_width=380):
                self.counts = gr.HTML()
                self.options = _options()
                with gr.Row():
                    self.train = gr.Button("Train", variant="primary")
                    self.cancel = gr.Button("Cancel", visible=False)
                    self.resume = gr.Button("Resume", visible=False)
                with gr.Accordion("Advanced", open=False):
                    self.options |= _advanced()
                self.teaching = checkpoints.Teaching(studio)
            with gr.Column(scale=3, min_width=480):
                self.status = gr.HTML()
                with gr.Row():
                    plot: dict[str, Any] = {"x": "Epoch", "height": 190, "show_label": False, "visible": "hidden"}
                    self.loss = gr.LinePlot(y="Loss", **plot)
                    self.accuracy = gr.LinePlot(y="Validation accuracy", y_lim=[0, 100], **plot)
                self.shelf = checkpoints.Shelf(studio)
        self.timer = gr.Timer(1, active=False)
        self.live = [self.status, self.loss, self.accuracy, self.train, self.cancel, self.resume, self.timer]
        self.live += self.shelf.outputs

    @property
    def job(self) -> Job | None:
        return next(iter(self.workspace.jobs.recent(training.KIND, 1)), None)

    def menus(self, dataset: str, parent: str) -> list[Any]:
        datasets = [each.name for each in self.workspace.datasets.all()]
        dataset, names = dataset if dataset in datasets else "", Catalogue(self.studio.settings).names()
        lines = training.label_lines(self.workspace.items.label_counts(dataset or None))
        return [
            render("train.html", part="labels", lines=lines),
            gr.update(choices=[("All", ""), *datasets], value=dataset),
            gr.update(choices=[("In use", ""), *names], value=parent if parent in names else ""),
        ]

    def look(self) -> list[Any]:
        job = self.job
        active, curve = bool(job and job.active), job.progress.get("curve", []) if job else []
        points = pd.DataFrame(curve, columns=["epoch", "loss", "accuracy"], dtype=float)
        points.columns = ["Epoch", "Loss", "Validation accuracy"]
        return [
            self._status(job),
            _plot(points[["Epoch", "Loss"]]),
            _plot(points.dropna()),
            gr.update(interactive=not active),
            gr.update(visible=active),
            gr.update(visible=bool(job and job.resumable)),
            gr.Timer(active=active),
            *([gr.skip()] * len(self.shelf.outputs) if active else self.shelf.look()),
        ]

    def start(self, *values: Any) -> None:
        given = {name: value for name, value in zip(self.options, values, strict=True) if value != ""}
        with shown_errors():
            planned = {name: value for name, value in given.items() if name in training.Plan.model_fields}
            plan = training.Plan(recipe=recipe_from(given), **planned)
            training.run_apart(self.studio.settings, training.start(self.workspace, self.studio.settings, plan).id)

    def stop(self) -> None:
        with shown_errors():
            if job := self.job:
                self.workspace.jobs.cancel(job.id)

    def go_on(self) -> None:
        with shown_errors():
            training.run_apart(self.studio.settings, training.resume(self.workspace).id)

    def _status(self, job: Job | None) -> str:
        result = training.Result(**job.progress["result"]) if job and job.state == "done" else None
        lists = [("Fixed", result.fixed), ("Broken", result.broken)] if result else []
        return render(
            "train.html",
            part="job",
            job=job,
            summary=job and training.summary(job),
            result=result,
            meanings=MEANINGS,
            changed=[(title, len(ids), self.workspace.items.get_many(ids[:SHOWN_ITEMS])) for title, ids in lists],
            item_url=item_url,
            photo_url=photo_url,
        )


def _plot(points: pd.DataFrame) -> Any:
    # Gradio's plot throws if it leaves the page while it is being drawn, so an empty one is only hidden.
    return gr.update(visible="hidden") if points.empty else gr.update(value=points, visible=True)


def _menu(label: str, choices: list[Any]) -> gr.Dropdown:
    return gr.Dropdown(choices, value=choices[0][1], label=label, filterable=False, min_width=150, interactive=True)


def _options() -> dict[str, Any]:
    with gr.Row():
        return {"labels": _menu("Learn from", LABELS), "dataset": _menu("Data set", [("All", "")])}


def _advanced() -> dict[str, Any]:
    """An empty field is left to the defaults."""
    numbers = {
        "alpha": "α (hyperbolic share)",
        "curvature": "κ (curvature)",
        "temperature": "τ (temperature)",
        "learning_rate": "Learning rate",
        "epochs": "Epochs",
        "seed": "Seed",
        "hierarchy": "Hierarchy loss",
    }
    with gr.Row():
        return {
            "parent": _menu("Start from", [("In use", "")]),
            "grounder": _menu("Grounder", GROUNDERS),
            "weak_loss": _menu("Weak loss", WEAK_LOSSES),
            "mapping": _menu("Hyperbolic map", [("As its parent", ""), *get_args(Mapping)]),
            **{
                name: gr.Textbox("", label=label, placeholder="Default", min_width=150)
                for name, label in numbers.items()
            },
            "keep_v0": gr.Checkbox(label="Train on v = 0 rows too", min_width=150),
        }


def build(studio: Studio, tab: gr.Tab) -> None:
    panel = Panel(studio)
    menus = [panel.options["dataset"], panel.options["parent"]]
    changes = [
        panel.train.click(panel.start, list(panel.options.values()), **QUIET),
        panel.cancel.click(panel.stop, **QUIET),
        panel.resume.click(panel.go_on, **QUIET),
        *panel.shelf.changes,
        panel.teaching.change,
    ]
    for change in changes:
        change.then(panel.look, None, panel.live, **QUIET)
    gr.on([tab.select, panel.timer.tick], panel.look, None, panel.live, **QUIET)
    gr.on([tab.select, menus[0].input, panel.shelf.table.change], panel.menus, menus, [panel.counts, *menus], **QUIET)
