"""What training costs: python benchmarks/training_cost.py time DATA, or memory DATA"""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

import typer

from corpus import layouts, rows_of
from lihe import Engine, Settings
from lihe.checkpoints.checkpoint import Checkpoint
from lihe.models.scene import Models
from lihe.photos import Photo
from lihe.recipes import Recipe
from lihe.tasks import training
from lihe.training.lessons import Unit
from lihe.training.trainer import Trainer
from lihe.workspace import Label, Workspace
from lihe_app.commands.common import settings_from
from memory import Peak

app = typer.Typer()


@app.command("time")
def time_taken(data: Path) -> None:
    """1,000 corrections of the tool's own answers, against labelling 20 new photos with eight expressions each."""
    rows = rows_of(data, "general-train")[:1000]
    with tempfile.TemporaryDirectory() as folder, Workspace(folder) as workspace:
        settings, features = Settings(workspace=Path(folder)), settings_from().cache_folder
        features.mkdir(parents=True, exist_ok=True)
        settings.cache_folder.symlink_to(features)
        engine = Engine(settings)
        for row in rows:
            photo = Photo.open(data / row.image)
            item = workspace.items.add(workspace.photos.add(photo), row.expression)
            label = Label(boxes=row.boxes or [], phrases=row.phrases)
            workspace.reviews.save(item.id, label, version=item.version, reviewer="benchmark")
        for items in workspace.items.by_photo():
            engine.ground_many(items[0].photo.open(), [item.expression for item in items])

        start = time.perf_counter()
        job = training.run(workspace, settings, training.start(workspace, settings, training.Plan()).id)
        print(f"Training, with loading its models: {time.perf_counter() - start:.1f} s. {training.summary(job)}")
        start, fresh = time.perf_counter(), Engine(Settings(workspace=Path(folder), cache_gb=0, checkpoint="starter"))
        for number, file in enumerate(sorted((data / "unlabelled").glob("*.jpg"))[-20:]):
            # Other bytes, so that no earlier run's features are found.
            photo = Photo("", file.read_bytes() + folder.encode())
            fresh.ground_many(photo, [row.expression for row in rows[8 * number : 8 * number + 8]])
        print(f"Labelling 20 new photos, with loading its models: {time.perf_counter() - start:.1f} s")


@app.command()
def memory(data: Path, rows: int = 20_000) -> None:
    """Peak memory of one epoch on this many rows. Run it with 20000 and with 200000."""

    def course() -> Iterator[Unit]:
        left = rows
        for turn in count():
            for unit in layouts(data, "layouts-train"):
                yield replace(unit, key=f"{turn} {unit.key}")
                if (left := left - len(unit.lessons)) <= 0:
                    return

    peak, models = Peak(), Models(settings_from())
    with tempfile.TemporaryDirectory() as folder:
        Trainer(models, Path(folder)).train(Checkpoint.untrained(models), course, Recipe(epochs=1))
    print(f"{rows:,} rows: {peak.gigabytes:.2f} GB")


if __name__ == "__main__":
    app()
