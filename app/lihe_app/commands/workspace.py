"""`lihe status`, `cancel`, `audit`, `accept` and `backup`."""

from pathlib import Path
from typing import Annotated

import typer

from lihe.errors import LiheError
from lihe_app.commands.common import DatasetOption, WorkspaceOption, err, existing, out, progress_bars

app = typer.Typer()


@app.command()
def status(dataset: DatasetOption = None, workspace: WorkspaceOption = None) -> None:
    """Count the workspace's items, and list its last jobs and bulk accepts."""
    from lihe.tasks import labelling

    with existing(workspace) as store:
        counts = ", ".join(f"{count:,} {name}" for name, count in store.items.statuses(dataset).items())
        out.print(f"Workspace: {store.folder}\nPhotos: {store.photos.count(dataset):,}\nItems: {counts}")
        for job in store.jobs.recent(limit=5):
            told = labelling.summary(job) if job.kind == labelling.KIND else f"{job.state}. {job.error or ''}"
            out.print(f"Job {job.id} ({job.kind}): {told}".strip())
        for bulk in store.audits.accepts():
            out.print(f"Bulk accept {bulk.id}: {bulk.accepted:,} from {bulk.min_confidence:g} up, by {bulk.reviewer}")


@app.command()
def cancel(
    job: Annotated[int, typer.Argument(description="Its number, from `lihe status`.")],
    workspace: WorkspaceOption = None,
) -> None:
    """Stop a job, whichever process runs it. What it has done is kept."""
    with existing(workspace) as store:
        store.jobs.cancel(job)
        state = store.jobs.get(job).state
    out.print(f"Job {job} will stop at its next step." if state == "running" else f"Job {job} is {state}.")


@app.command()
def audit(
    count: Annotated[int, typer.Argument(ge=1, description="How many more items to draw.")] = 100,
    above: Annotated[float | None, typer.Option(ge=0, le=1, description="Draw only from this confidence up.")] = None,
    dataset: DatasetOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Draw random predictions for review. They tell `lihe accept` its error rate.

    Example: lihe audit 100 --above 0.9
    """
    from lihe.workspace import Filter, waiting

    with existing(workspace) as store:
        drawn = store.audits.draw(count, Filter(dataset=dataset, min_confidence=above))
        left = store.items.count(waiting(Filter(dataset=dataset, audit=True)))
    out.print(f"Drew {drawn:,}. {left:,} wait in the Review tab, under Random audit.")


@app.command()
def accept(
    above: Annotated[float | None, typer.Argument(description="The lowest confidence to accept, from 0 to 1.")] = None,
    yes: Annotated[
        bool, typer.Option("--yes", description="Accept them. Without this, only say what would happen.")
    ] = False,
    undo: Annotated[int | None, typer.Option(description="Send this bulk accept's items back to the queue.")] = None,
    dataset: DatasetOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Accept sure answers in bulk. They stay marked as the model's.

    Examples:
    lihe accept 0.9
    lihe accept 0.9 --yes
    lihe accept --undo 1
    """
    from lihe.workspace import local_user

    if (above is None) == (undo is None):
        raise LiheError("Give either a confidence, as in `lihe accept 0.9`, or --undo NUMBER.")
    with existing(workspace) as store:
        if undo is not None:
            out.print(f"{store.audits.undo(undo):,} went back to the queue.")
        elif above is not None:
            out.print(str(store.audits.forecast(above, dataset)))
            if not yes:
                out.print("Nothing was changed. Add --yes to accept them.")
            elif bulk := store.audits.accept(above, dataset, reviewer=local_user()):
                out.print(f"Accepted {bulk.accepted:,}. To take that back: `lihe accept --undo {bulk.id}`")


@app.command()
def backup(
    target: Annotated[Path, typer.Argument(metavar="OUT", description="A new folder, or a .zip.")],
    workspace: WorkspaceOption = None,
) -> None:
    """Copy the workspace, even while it is in use. Open the copy with --workspace.

    Example: lihe backup ~/backups/monday
    """
    with existing(workspace) as store, progress_bars() as progress:
        made = store.backup(target, progress)
    out.print(f"Copied {made.items:,} items and {made.photos - len(made.missing):,} photos to {target}.")
    if made.missing:
        err.print(f"{len(made.missing):,} photos are not in it, though their labels are:", *made.missing, sep="\n  ")
        raise typer.Exit(1)
