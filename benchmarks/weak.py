"""Weak labels alone, from untrained weights: python benchmarks/weak.py layouts DATA, or photos DATA

No head here is shown a target.
"""

import tempfile
from pathlib import Path

import typer

from accuracy import shown
from comparison import largest_box, refcoco
from corpus import evaluate, rows_of, units_of
from lihe.checkpoints.checkpoint import Checkpoint
from lihe.finder import Finder
from lihe.models.scene import Models
from lihe.recipes import Recipe
from lihe.training.lessons import Unit
from lihe.training.loop import accuracy
from lihe.training.preparing import streams_in, write_examples
from lihe.training.trainer import Trainer
from lihe_app.commands.common import progress_bars, settings_from

app = typer.Typer()


def trained(units: list[Unit], recipe: Recipe) -> Finder:
    models = Models(settings_from())
    with tempfile.TemporaryDirectory() as folder, progress_bars() as progress:
        trainer = Trainer(models, Path(folder), progress)
        return Finder(models, trainer.train(Checkpoint.untrained(models), units.copy, recipe)[0])


@app.command()
def layouts(data: Path) -> None:
    """RefCOCO's sentences in `layouts-train`, scored on those in `layouts-val`."""
    finder = trained(list(refcoco(data, "layouts-train", weak=True)), Recipe())
    held = list(refcoco(data, "layouts-val"))
    with tempfile.TemporaryDirectory() as folder:
        write_examples(finder, held, Path(folder))
        scored = accuracy(finder.checkpoint.grounder, streams_in(Path(folder))["layouts-boxes"])
    print(f"layouts-val, RefCOCO: {scored:.1f} (the largest box: {largest_box(held):.1f})")


@app.command()
def photos(data: Path, epochs: int = 2) -> None:
    """`general-train`'s sentences, scored on `general-dev`."""
    finder = trained(units_of(data, rows_of(data, "general-train"), weak=True), Recipe(epochs=epochs))
    for title, each in [
        ("weak labels", finder),
        ("untrained", Finder(finder.models, Checkpoint.untrained(finder.models))),
    ]:
        print(
            f"general-dev, {title}: {shown(evaluate(each, data, rows_of(data, 'general-dev')).intervals)}", flush=True
        )


if __name__ == "__main__":
    app()
