"""Weak labels alone, from untrained weights: python benchmarks/weak.py DATA

One head trains on the RefCOCO sentences of `layouts-train`. Its child trains on the sentences of `general-train`.
Neither is shown a target.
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
from lihe.training.loop import accuracy
from lihe.training.preparing import streams_in, write_examples
from lihe.training.trainer import Trainer
from lihe_app.commands.common import progress_bars, settings_from


def main(data: Path) -> None:
    models, dev = Models(settings_from()), rows_of(data, "general-dev")
    untrained, held = Checkpoint.untrained(models), list(refcoco(data, "layouts-val"))
    with tempfile.TemporaryDirectory() as name, progress_bars() as progress:
        folder, placed = Path(name), list(refcoco(data, "layouts-train", weak=True))
        first, _ = Trainer(models, folder / "layouts", progress).train(untrained, lambda: placed, Recipe())
        write_examples(Finder(models, first), held, folder / "held")
        scored = accuracy(first.grounder, streams_in(folder / "held")["layouts-boxes"])
        print(f"layouts-val, RefCOCO: {scored:.1f} (the largest box: {largest_box(held):.1f})", flush=True)
        photos = units_of(data, rows_of(data, "general-train"), weak=True)
        second, _ = Trainer(models, folder / "photos", progress).train(first, lambda: photos, Recipe())
    for title, checkpoint in [("untrained", untrained), ("weak labels", second)]:
        print(f"general-dev, {title}: {shown(evaluate(Finder(models, checkpoint), data, dev).intervals)}", flush=True)


if __name__ == "__main__":
    typer.run(main)
