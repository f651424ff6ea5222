"""No labels at all: python benchmarks/label_free.py DATA

The VLM writes expressions for `unlabelled/` and for `general-train`'s photos, and a head trains on them.
"""

import statistics
import tempfile
from functools import partial
from pathlib import Path

import typer

from corpus import by_photo, evaluate, rows_of
from lihe.checkpoints.checkpoint import Checkpoint
from lihe.decoupling.writer import write_expressions
from lihe.finder import Finder
from lihe.models.scene import Models
from lihe.photos import Photo
from lihe.recipes import Recipe
from lihe.training.lessons import Unit, written_lessons
from lihe.training.trainer import Trainer
from lihe_app.commands.common import progress_bars, settings_from


def main(data: Path, seeds: int = 3) -> None:
    models, dev = Models(settings_from()), rows_of(data, "refcoco-dev")
    untrained, units, scores = Finder(models, Checkpoint.untrained(models)), [], []
    files = [data / image for image in by_photo(rows_of(data, "general-train"))]
    files += sorted((data / "unlabelled").glob("*.jpg"))
    with progress_bars() as progress:
        for file in files:
            scene = models.scene(Photo.open(file))
            lessons = written_lessons(write_expressions(scene, untrained.pool(scene)))
            units.append(Unit(scene.photo.digest, scene.size, partial(Photo.open, file), lessons))
            progress("Writing expressions", len(units), len(files))
    print(f"{sum(len(unit.lessons) for unit in units):,} sentences for {len(units)} photos")
    before = evaluate(untrained, data, dev, one=True)
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as folder:
            start, recipe = Checkpoint.untrained(models, seed=seed), Recipe(seed=seed)
            trained, _ = Trainer(models, Path(folder)).train(start, units.copy, recipe)
        compared = evaluate(Finder(models, trained), data, dev, one=True).against(before, "acc")
        scores.append(compared.after)
        print(f"refcoco-dev, seed {seed}: {compared}", flush=True)
    print(f"Label-free: {statistics.mean(scores):.1f} ± {statistics.pstdev(scores):.1f}")


if __name__ == "__main__":
    typer.run(main)
