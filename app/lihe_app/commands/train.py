"""`lihe train`, `lihe teach` and `lihe checkpoints`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from rich.table import Table

from lihe.checkpoints.catalogue import Catalogue
from lihe.photos import Photo
from lihe.recipes import Kind, Mapping, WeakLoss, recipe_from
from lihe.tasks import training
from lihe_app.commands.common import (
    DatasetOption,
    DecouplerOption,
    DetectorOption,
    PresetOption,
    WorkspaceOption,
    err,
    existing,
    out,
    progress_bars,
    settings_from,
)

app = typer.Typer()
checkpoints = typer.Typer(no_args_is_help=True, description="List, choose, export and import checkpoints.")
app.add_typer(checkpoints, name="checkpoints")

NameArgument = Annotated[str, typer.Argument(description="A name from `lihe checkpoints list`.")]
FileArgument = Annotated[Path, typer.Argument(description="A .safetensors file.")]


def _advanced(text: str, *names: str) -> Any:
    return typer.Option(*names, description=text, rich_help_panel="Advanced")


@app.command()
def train(
    dataset: DatasetOption = None,
    labels: Annotated[
        Literal["all", "weak", "model", "none"],
        typer.Option(
            description="weak hides every box; model adds bulk accepts; none has the VLM write the sentences."
        ),
    ] = "all",
    parent: Annotated[
        str | None,
        typer.Option("--from", description='The checkpoint to start from, or "untrained". Else the active one.'),
    ] = None,
    name: Annotated[str | None, typer.Option(description="The new checkpoint's name.")] = None,
    activate: Annotated[
        Literal["auto", "always", "never"], typer.Option(description="auto puts it in use if it is no worse.")
    ] = "auto",
    resume: Annotated[bool, typer.Option("--resume", description="Go on with the run that was cut short.")] = False,
    grounder: Annotated[Kind | None, _advanced("Another kind starts from untrained weights.")] = None,
    alpha: Annotated[float | None, _advanced("α: 0 is Euclidean only, 1 is hyperbolic only.")] = None,
    curvature: Annotated[float | None, _advanced("κ, the curvature of the hyperboloid.")] = None,
    temperature: Annotated[float | None, _advanced("τ, for weak labels.")] = None,
    mapping: Annotated[Mapping | None, _advanced("The map onto the hyperboloid.")] = None,
    weak_loss: Annotated[WeakLoss | None, _advanced("paper is Eq. 3 as printed.")] = None,
    hierarchy: Annotated[float | None, _advanced("The weight of the hierarchy loss.")] = None,
    keep_v0: Annotated[bool, _advanced("Train on weak labels with no target too.", "--keep-v0")] = False,
    learning_rate: Annotated[float | None, _advanced("Else it follows the grounder and the parent.")] = None,
    epochs: Annotated[int | None, _advanced("Else it follows the number of labels.")] = None,
    batch: Annotated[int | None, _advanced("Phrases in a step.")] = None,
    seed: Annotated[int | None, _advanced("The same seed gives the same weights.")] = None,
    preset: PresetOption = None,
    decoupler: DecouplerOption = None,
    detector: DetectorOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Train the grounder on the workspace's corrections and weak labels.

    Example: lihe train --dataset shop --name shop-1
    """
    recipe = recipe_from(locals())
    settings = settings_from(workspace=workspace, preset=preset, decoupler=decoupler, detector=detector)
    plan = training.Plan(recipe=recipe, dataset=dataset, labels=labels, parent=parent, name=name, activate=activate)
    with existing(workspace) as opened:
        job = training.resume(opened) if resume else training.start(opened, settings, plan)
        for kind, count, use in training.label_lines(opened.items.label_counts(dataset)):
            if count:
                err.print(f"{kind}: {count:,} ({use})")
        err.print(f"Training needs about {job.parameters['bytes'] / 1e6:,.0f} MB of disk.")
        with progress_bars() as progress:
            job = training.run(opened, settings, job.id, progress)
        out.print(training.summary(job))
        if job.state != "done":
            raise typer.Exit(1)
        result = training.Result(**job.progress["result"])
        for title, before, after in result.changes:
            out.print(f"{title}: {before:.1f} before, {after:.1f} after")
        for title, ids in (("Fixed", result.fixed), ("Broken", result.broken)):
            for item in opened.items.get_many(ids[:5]):
                out.print(f"{title}: {item.expression} ({item.image})")
    for line in [*(f"Learned: {word}" for word in result.words), *(f"Left out: {why}" for why in result.left_out)]:
        out.print(line)
    if not result.activated:
        out.print(f"To use it: lihe checkpoints use {result.name}")


@app.command()
def teach(
    name: Annotated[str, typer.Argument(description="What you will call the thing.")],
    pictures: Annotated[list[Path], typer.Argument(description="Pictures of one such thing each, cropped close.")],
    workspace: WorkspaceOption = None,
) -> None:
    """Teach a new thing from a few pictures of it.

    Example: lihe teach gasket gaskets/*.jpg
    """
    photos = [Photo.open(picture) for picture in pictures]
    from lihe.engine import Engine
    from lihe.tasks import teaching

    with progress_bars() as progress:
        saved = teaching.teach(Engine(settings_from(workspace=workspace)), name, photos, progress)
    out.print(f'Saved "{saved}", which is now in use. Try "the left {teaching.concept_name(name)}".')


@checkpoints.command("list")
def list_checkpoints(workspace: WorkspaceOption = None) -> None:
    """Show the workspace's checkpoints, newest first."""
    catalogue = Catalogue(settings_from(workspace=workspace))
    table = Table("In use", "Name", "Grounder", "Parent", "Trained on", "Pr", box=None)
    for card in catalogue.cards():
        table.add_row("*" * (card.name == catalogue.active), *card.cells)
    out.print(table, soft_wrap=False)


@checkpoints.command()
def use(name: NameArgument, workspace: WorkspaceOption = None) -> None:
    """Put a checkpoint in use. A running server follows at once."""
    settings = settings_from(workspace=workspace)
    from lihe.tasks.checkpoints import put_in_use

    put_in_use(settings, name)
    out.print(f'"{name}" is now in use.')


@checkpoints.command("export")
def export_checkpoint(name: NameArgument, file: FileArgument, workspace: WorkspaceOption = None) -> None:
    """Write a checkpoint as one safetensors file."""
    Catalogue(settings_from(workspace=workspace)).export(name, file)
    out.print(f"Wrote {file}.")


@checkpoints.command("import")
def import_checkpoint(
    file: FileArgument,
    name: Annotated[str | None, typer.Option(description="Else the file's name.")] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Add a checkpoint's file to the workspace."""
    settings = settings_from(workspace=workspace)
    from lihe.tasks.checkpoints import add_checkpoint

    added = add_checkpoint(settings, file, name)
    out.print(f'Added "{added}". To use it: lihe checkpoints use {added}')
