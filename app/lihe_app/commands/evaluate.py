"""`lihe evaluate`."""

import json
import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lihe.errors import LiheError
from lihe_app.commands.common import DatasetOption, WorkspaceOption, err, existing, out, progress_bars, settings_from

if TYPE_CHECKING:
    from lihe.metrics import Rules

EDITOR = "http://127.0.0.1:7860"
app = typer.Typer()


@app.command()
def evaluate(
    truth: Annotated[
        Path | None, typer.Argument(description="Rows with the true boxes. Else the workspace's reviews.")
    ] = None,
    predictions: Annotated[
        Path | None, typer.Argument(description="Rows from `lihe label`, or from another system.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", description="Print pr, n_acc, t_acc and acc as JSON.")] = False,
    report: Annotated[Path | None, typer.Option(description="Write an error analysis to this HTML file.")] = None,
    against: Annotated[
        str | None, typer.Option(description="Compare with earlier predictions: a file, or a run.")
    ] = None,
    split: Annotated[str | None, typer.Option(description="Score only this split of the truth.")] = None,
    official: Annotated[
        bool, typer.Option("--official", description="Use generalised IoU, and scores from 0.7.")
    ] = False,
    min_score: Annotated[float | None, typer.Option(description="Drop predicted boxes that score below this.")] = None,
    true_phrases: Annotated[
        bool, typer.Option("--true-phrases", description="Load the models, to see what the truth's phrases would win.")
    ] = False,
    checkpoint: Annotated[
        str | None, typer.Option(description="What made the predictions, if their rows do not say.")
    ] = None,
    run: Annotated[
        str | None, typer.Option(description="The workspace's run. Else each item's latest prediction.")
    ] = None,
    editor: Annotated[str, typer.Option(description="Where the workspace is served, for the report's links.")] = EDITOR,
    dataset: DatasetOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Score predictions, and say why the misses are wrong.

    Example: lihe evaluate truth.jsonl predictions.jsonl --report errors.html
    """
    from lihe.analysis.overview import Analysis
    from lihe.analysis.summary import summary_json, summary_text
    from lihe.tasks import analysing, analysing_files

    settings, rules = settings_from(workspace=workspace, checkpoint=checkpoint), _rules(official, min_score)
    if report and (report.suffix.lower() not in (".html", ".htm") or report.is_dir()):
        raise LiheError(f"The report is an HTML file, so {report} will not do. Try --report errors.html.")
    if not editor.startswith(("http://", "https://")):
        raise LiheError(f"--editor is the page's address, such as {EDITOR}.")
    if truth and not predictions:
        raise LiheError("Give two files, the truth and the predictions, or none to score the workspace.")
    if truth and (run or dataset):
        raise LiheError("--run and --dataset choose from the workspace. Leave them out, or leave out the files.")
    open_photo: analysing.OpenPhoto
    with progress_bars() as progress:
        if truth and predictions:
            earlier, open_photo = Path(against) if against else None, analysing_files.open_photo
            if report and report.resolve() in [path.resolve() for path in (truth, predictions, earlier) if path]:
                raise LiheError(f"The report would overwrite {report}, which is an input.")
            study = analysing_files.study_files(
                truth,
                predictions,
                against=earlier,
                split=split,
                rules=rules,
                settings=settings,
                with_sizes=report is not None,
                progress=progress,
            )
        else:
            from lihe.tasks.analysing_workspace import Selection, WorkspaceStudy

            chosen = Selection(dataset, split, run, against, rules)
            source = WorkspaceStudy(existing(workspace), settings, chosen, progress)
            study, open_photo = source.study, source.open_photo
        if true_phrases:
            from lihe.engine import Engine

            analysing.ground_true_phrases(study, lambda: Engine(settings), open_photo, progress)
        analysis = Analysis(study, progress) if report or not as_json else None
        if analysis and report:
            analysing.write_report(analysis, report, open_photo, progress, None if truth else editor)
    for warning in study.warnings:
        err.print(warning)
    out.print(summary_text(analysis.overview()) if analysis and not as_json else json.dumps(summary_json(study)))
    if report:
        err.print(f"Wrote {report} ({report.stat().st_size / 1e6:.1f} MB).")


def _rules(official: bool, min_score: float | None) -> Rules:
    from lihe.metrics import OFFICIAL, PAPER

    if min_score is not None and not math.isfinite(min_score):
        raise LiheError("--min-score must be a number, such as 0.7.")
    rules = OFFICIAL if official else PAPER
    return rules if min_score is None else replace(rules, min_score=min_score)
