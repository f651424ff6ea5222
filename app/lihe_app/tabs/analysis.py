"""Where the model goes wrong, and why. Gradio draws the controls, and the report's own viewer draws the rest."""

import json
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import gradio as gr

from lihe.analysis.report import viewer_file, viewer_script
from lihe.formats.files import Source
from lihe.metrics import OFFICIAL, PAPER
from lihe.tasks import labelling
from lihe.tasks.analysing_runs import add_run
from lihe.tasks.analysing_workspace import NothingToAnalyseError, Selection
from lihe.workspace import Filter
from lihe_app.studio import Studio
from lihe_app.tabs.analysis_desk import Desk
from lihe_app.tabs.common import BAR, shown_errors, steps_on

AUDIT_SIZE = 50
RULES = {"LIHE paper": PAPER, "Official GREC": OFFICIAL}
Shown = dict[str, Any]  # the viewer's value: an analysis's `token`, or why there is none, and an action's `news`


def _chosen(run: str) -> Any:
    return gr.update(choices=[run], value=run)


class Actions:
    """What the controls do. "" stands for a choice that is left open."""

    def __init__(self, studio: Studio, desk: Desk) -> None:
        self.studio, self.desk = studio, desk

    def choices(self, dataset: str, split: str, run: str, against: str, rules: str) -> list[Any]:
        workspace = self.studio.workspace
        datasets = [each.name for each in workspace.datasets.all()]
        chosen = [dataset] if dataset in datasets else datasets
        splits = sorted({split for name in chosen for split in workspace.datasets.splits(name)})
        runs = [each.name for each in workspace.runs.all() if each.predictions]
        menus = [
            ("All reviews", datasets, dataset),
            ("All", splits, split),
            ("Latest", runs, run),
            ("Nothing", runs, against),
        ]
        return [
            gr.update(choices=[(blank, ""), *((name, name) for name in names)], value=value if value in names else "")
            for blank, names, value in menus
        ]

    def analyse(
        self, shown: Shown, dataset: str, split: str, run: str, against: str, rules: str, bar: gr.Progress = BAR
    ) -> Shown:
        chosen = Selection(dataset or None, split or None, run or None, against or None, RULES[rules])
        with shown_errors():
            try:
                return {
                    "token": self.desk.open(chosen, steps_on(bar), replacing=shown.get("token")),
                    "against": against,
                }
            except NothingToAnalyseError as error:
                return {"empty": str(error)}

    def revisit(
        self, shown: Shown, dataset: str, split: str, run: str, against: str, rules: str, bar: gr.Progress = BAR
    ) -> Any:
        if self.desk.is_costly(shown.get("token")):
            return gr.skip()
        return self.analyse(shown, dataset, split, run, against, rules, bar)

    def predict(self, shown: Shown, dataset: str, bar: gr.Progress = BAR) -> tuple[Shown, Any]:
        workspace = self.studio.workspace
        with shown_errors():
            job = labelling.start(workspace, labelling.Batch(dataset or None, scope="reviewed"))
            job = labelling.run(workspace, self.studio.engine, job.id, steps_on(bar))
        return shown | {"news": labelling.summary(job)}, _chosen(job.progress.get("run", ""))

    def add_file(self, shown: Shown, file: str, dataset: str) -> tuple[Shown, Any]:
        with shown_errors():
            source = Source.at(Path(file), uploaded=True)
            added = add_run(self.studio.workspace, self.studio.settings, source, dataset or None)
        return shown | {"news": added.message}, _chosen(added.name)

    def draw_audit(self, shown: Shown, dataset: str) -> Shown:
        with shown_errors():
            drawn = self.studio.workspace.audits.draw(AUDIT_SIZE, Filter(dataset=dataset or None))
        advice = f"{drawn} items were drawn at random. Review them in the Review tab, under Random audit."
        return shown | {"news": advice if drawn else "No labelled item is left to draw."}

    def ground_phrases(self, shown: Shown, bar: gr.Progress = BAR) -> Shown:
        with shown_errors():
            return shown | {"token": self.desk.ground_phrases(shown.get("token"), steps_on(bar)), "download": None}

    def write_report(self, shown: Shown, request: gr.Request, bar: gr.Progress = BAR) -> Shown:
        with shown_errors():
            return shown | {
                "download": self.desk.render(shown.get("token"), request.headers.get("origin"), steps_on(bar))
            }


def build(studio: Studio, tab: gr.Tab) -> None:
    desk = Desk(studio)
    actions = Actions(studio, desk)
    with gr.Row(equal_height=True):
        labels = ("Truth", "Split", "Predictions", "Compare with")
        menus = [gr.Dropdown([""], value="", label=label, min_width=130, filterable=False) for label in labels]
        rules = gr.Dropdown(list(RULES), label="Rules", min_width=130, filterable=False)
        with gr.Column(scale=0, min_width=540), gr.Row():
            small: dict[str, Any] = {"size": "sm", "min_width": 165}
            predict = gr.Button("Predict the reviews", **small)
            upload = gr.UploadButton("Add a predictions file", **small)
            refresh = gr.Button("Refresh", **small)
            audit = gr.Button(f"Draw an audit of {AUDIT_SIZE}", **small)
            phrases = gr.Button("Ground the true phrases", **small)
            report = gr.Button("Download the report", **small)

    def ask(question: Any) -> dict[str, str]:  # Gradio marks a server function, which a method does not allow
        return desk.ask(question)

    script = files(__package__).joinpath("analysis.js").read_text(encoding="utf-8")
    viewer = gr.HTML(
        {},
        html_template="<div></div>",
        js_on_load=f"const STYLE = {json.dumps(viewer_file('viewer.css'))};\n{viewer_script()}\n{script}",
        server_functions=[ask],
        apply_default_css=False,
        min_height=200,
        elem_classes="bench-holder",
    )
    dataset, _, run, _ = menus
    chosen = [*menus, rules]
    private: dict[str, Any] = {"api_visibility": "private", "trigger_mode": "always_last"}

    def show(listen: Callable[..., Any], analyse: Callable[..., Any] = actions.analyse) -> None:
        listed = listen(actions.choices, chosen, menus, show_progress="hidden", **private)
        listed.success(analyse, [viewer, *chosen], viewer, show_progress="minimal", **private)

    show(tab.select, actions.revisit)
    show(partial(gr.on, [refresh.click, *(menu.input for menu in chosen)]))
    show(predict.click(actions.predict, [viewer, dataset], [viewer, run], api_visibility="private").success)
    show(upload.upload(actions.add_file, [viewer, upload, dataset], [viewer, run], **private).success)
    show(audit.click(actions.draw_audit, [viewer, dataset], viewer, **private).success)
    phrases.click(actions.ground_phrases, viewer, viewer, api_visibility="private")
    report.click(actions.write_report, viewer, viewer, api_visibility="private")
