"""`lihe label`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lihe.errors import LiheError
from lihe_app.commands.common import (
    CheckpointOption,
    DatasetOption,
    DecouplerOption,
    DetectorOption,
    PresetOption,
    WorkspaceOption,
    err,
    lines_of,
    out,
    progress_bars,
    settings_from,
)

if TYPE_CHECKING:
    from lihe.engine import Engine
    from lihe.tasks.labelling import Batch, Workers
    from lihe.workspace import Workspace

app = typer.Typer()
BATCH, APART = "Without ROWS", "In several processes"


def _batch_option(*names: str, text: str, **more: Any) -> Any:
    return typer.Option(*names, description=text, rich_help_panel=BATCH, **more)


@app.command()
def label(
    rows: Annotated[
        Path | None, typer.Argument(description="A file of rows. Else the workspace's pending items.")
    ] = None,
    out_file: Annotated[Path | None, typer.Option("--out", description="Write the answered rows here.")] = None,
    one: Annotated[bool, typer.Option("--one", description="Each expression has exactly one target.")] = False,
    trace: Annotated[bool, typer.Option("--trace", description="Add candidates and questions, for reports.")] = False,
    dataset: DatasetOption = None,
    ask: Annotated[list[str] | None, _batch_option(text="Ask this of every photo. Repeat it for more.")] = None,
    ask_file: Annotated[Path | None, _batch_option(text="Ask each line of this text file of every photo.")] = None,
    again: Annotated[bool, _batch_option("--again", text="Also label again what no person has reviewed.")] = False,
    everything: Annotated[bool, _batch_option("--all", text="Also predict reviewed items, to score them.")] = False,
    run: Annotated[str | None, _batch_option(text="A name for these predictions. Else the checkpoint's.")] = None,
    estimate: Annotated[bool, _batch_option("--estimate", text="Only say how much there is to do.")] = False,
    trial: Annotated[int | None, _batch_option(text="Only try this many random photos; store nothing.", ge=1)] = None,
    workers: Annotated[
        int | None,
        typer.Option(
            ge=1, description="Processes, each with a copy of the models. Here, or on --ray.", rich_help_panel=APART
        ),
    ] = None,
    ray: Annotated[
        str | None, typer.Option(description="A Ray cluster's HOST:PORT, or auto.", rich_help_panel=APART)
    ] = None,
    checkpoint: CheckpointOption = None,
    preset: PresetOption = None,
    decoupler: DecouplerOption = None,
    detector: DetectorOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Label a file of rows, or the workspace's items. If it is stopped, the same command goes on.

    Examples:
    lihe label rows.jsonl --out answers.jsonl
    lihe label --ask "the red door" --trial 5
    """
    from lihe.tasks import labelling
    from lihe.tasks.labelling.workers import new_engine
    from lihe.workspace import Workspace

    for_batches = {
        "--dataset": dataset, "--ask": ask, "--ask-file": ask_file, "--again": again, "--all": everything,
        "--run": run, "--estimate": estimate, "--trial": trial,
    }  # fmt: skip
    if rows and (misplaced := [name for name, value in for_batches.items() if value]):
        raise LiheError(f"{misplaced[0]} is for the workspace's items. Leave out {rows}, or `lihe import` it first.")
    if out_file:
        labelling.check_output(out_file)
    settings = settings_from(
        workspace=workspace, checkpoint=checkpoint, preset=preset, decoupler=decoupler, detector=detector
    )

    def get_engine() -> Engine | Workers:
        if ray:
            return labelling.Cluster(ray, settings, workers)
        return labelling.Processes(workers, settings) if workers else new_engine(settings)

    if rows:
        _label_rows(get_engine, rows, out_file, one, trace)
        return
    expressions = [*(ask or []), *lines_of(ask_file)]
    batch = labelling.Batch(
        dataset, expressions, "all" if everything else "unreviewed" if again else "pending", one, run
    )
    with Workspace(settings.workspace) as store:
        size = labelling.estimate(store, batch)
        if estimate or not size.items:
            out.print(str(size))
            if not size.items and out_file:
                raise LiheError(f"{out_file} was not written. For labels made earlier, use `lihe export`.")
        elif trial:
            _try(store, new_engine(settings), batch, trial)
        else:
            err.print(str(size))
            _label_batch(store, get_engine, batch, out_file, trace)


def _label_rows(
    get_engine: Callable[[], Engine | Workers], rows: Path, out_file: Path | None, one: bool, trace: bool
) -> None:
    from lihe.formats import read_rows, row_line
    from lihe.tasks import labelling

    next(read_rows(rows), None)  # a wrong file is refused before the seconds that the engine takes to import
    with progress_bars() as progress:
        if out_file:
            labelled = labelling.label_file(get_engine(), rows, out_file, one=one, trace=trace, progress=progress)
        else:
            labelled = labelling.Labelled()
            for row in labelling.label_rows(get_engine(), rows, one=one, trace=trace, progress=progress):
                labelled.count(row)
                typer.echo(row_line(row).encode())
    err.print(f"Labelled {labelled.rows - labelled.failed:,} of {labelled.rows:,} rows.")
    if labelled.failed:
        err.print(f'{labelled.failed:,} failed, and have an "error". For example:', *labelled.errors, sep="\n  ")
        raise typer.Exit(1)


def _try(store: Workspace, engine: Engine, batch: Batch, photos: int) -> None:
    from lihe.tasks import labelling

    with progress_bars() as progress:
        tried = labelling.trial(store, engine, batch, photos, progress)
    for answer in tried.answers:
        out.print(str(answer))
    out.print(f"Nothing was stored. The whole batch is {tried.estimate}")


def _label_batch(
    store: Workspace, get_engine: Callable[[], Engine | Workers], batch: Batch, out_file: Path | None, trace: bool
) -> None:
    from lihe.tasks import labelling

    job = labelling.start(store, batch)
    try:
        with progress_bars() as progress:
            job = labelling.run(store, get_engine, job.id, progress)
    except KeyboardInterrupt:
        job = store.jobs.get(job.id)
    out.print(labelling.summary(job))
    if job.resumable:
        out.print("What was labelled is kept. Run the same command to go on.")
    elif out_file:
        labelling.write_run(store, job.progress["run"], out_file, batch.dataset, trace=trace)
    if job.resumable or job.progress["failed"]:
        raise typer.Exit(1)
