"""Kill real processes at random moments, and check that nothing acknowledged is lost.

python benchmarks/faults.py [--kills 100] [--seed 0]
"""

import argparse
import json
import random
import shutil
import sqlite3
import tempfile
import threading
import time
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path
from typing import TYPE_CHECKING

import httpx
from safetensors.numpy import load_file

import victims
from generated import fill, photo
from lihe import Settings
from lihe.boxes import Box
from lihe.checkpoints.catalogue import Catalogue
from lihe.photos import Photo
from lihe.workspace import Label, Workspace
from lihe_assets import examples
from victims import Victim, Work

if TYPE_CHECKING:
    from lihe import Engine

REVIEWERS = 8
ROWS, PHOTOS = 1500, 100
# Model-labelled, in shares of each photo's sides.
LESSONS = {
    "astronaut": {"the woman": (0.04, 0.03, 0.71, 1.0), "the helmet": (0.54, 0.67, 0.99, 1.0)},
    "cat": {"the cat": (0.0, 0.0, 0.9, 1.0), "the left eye": (0.29, 0.28, 0.46, 0.5)},
    "coffee": {"the cup": (0.28, 0.04, 0.69, 0.76), "the spoon": (0.54, 0.16, 0.71, 0.82)},
}


def check_sound(folder: Path) -> None:
    """The database, its word index and its counts agree with themselves, and every photo is whole."""
    with closing(sqlite3.connect(folder / "lihe.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert db.execute("PRAGMA foreign_key_check").fetchall() == []
        db.execute("INSERT INTO item_words (item_words, rank) VALUES ('integrity-check', 1)")
        tallied = db.execute("SELECT status, sum(total) FROM tallies WHERE total GROUP BY 1").fetchall()
        assert tallied == db.execute("SELECT status, count(*) FROM items GROUP BY 1").fetchall()
    with Workspace(folder) as workspace:
        for member in workspace.photos.stream():
            member.photo.open()


@dataclass
class Saves:
    """What a server has acknowledged: each item's box, by version."""

    boxes: dict[tuple[int, int], Box] = field(default_factory=dict)
    seconds: list[float] = field(default_factory=list)
    begun: threading.Event = field(default_factory=threading.Event)

    def check(self, folder: Path) -> None:
        with Workspace(folder) as workspace:
            items = {item for item, _ in self.boxes}
            kept = {(item, each.version): each.boxes for item in items for each in workspace.reviews.history(item)}
        assert [key for key, box in self.boxes.items() if kept.get(key) != [box]] == []


@contextmanager
def reviewers(folder: Path, server: Victim, saves: Saves, pause: float = 0.0) -> Iterator[None]:
    """Eight people save through the server until the block ends or the server goes. Any refusal is a failure."""
    _, port = next(server.reports())
    with Workspace(folder) as workspace:
        versions = {item.id: item.version for item in workspace.items.stream() if item.dataset == "default"}
    ended = threading.Event()

    def review(items: Sequence[int]) -> None:
        for item in cycle(items):
            box = (1.0, 1.0, 2 + 60 * random.random(), 40.0)
            since = time.monotonic()
            reply = client.post(
                f"/items/{item}/review", json={"version": versions[item], "boxes": [{"phrase": "it", "box": box}]}
            )
            assert reply.status_code == 200 and not reply.json()["conflict"], reply.text
            versions[item] += 1
            saves.boxes[item, versions[item]] = box
            saves.seconds.append(time.monotonic() - since)
            saves.begun.set()
            if ended.wait(pause):
                return

    address, ids = f"http://127.0.0.1:{port}/studio/api", list(versions)
    with (
        httpx.Client(base_url=address, timeout=victims.PATIENCE_SECONDS, trust_env=False) as client,
        ThreadPoolExecutor(REVIEWERS) as pool,
    ):
        people = [pool.submit(review, ids[seat::REVIEWERS]) for seat in range(REVIEWERS)]
        for person in people:
            person.add_done_callback(lambda _: saves.begun.set())
        try:
            saves.begun.wait()
            yield
        finally:
            ended.set()
    for person in people:
        with suppress(*[httpx.TransportError] * (not server.process.is_alive())):
            person.result()


def kill_saving(root: Path, kills: int, dice: random.Random) -> str:
    folder, acknowledged = root / "saving", 0
    with Workspace(folder) as workspace:
        fill(workspace, range(REVIEWERS), ["the dog", "the cat"])
    for _ in range(kills):
        saves = Saves()
        with Victim(victims.serve, folder) as server, reviewers(folder, server, saves):
            time.sleep(dice.uniform(0, 0.5))
            server.kill()
        check_sound(folder)
        saves.check(folder)
        acknowledged += len(saves.boxes)
    return f"{acknowledged:,} saves were acknowledged, and all were kept"


def kill_and_resume(
    work: Work, start: Path, kills: int, dice: random.Random, check: Callable[[Path, int], None] | None = None
) -> str:
    """Kill the work in copies of `start`, and run it again. It must end as one that was never disturbed.

    `check` is given the workspace just after a kill, with the steps that were last reported.
    """
    folder, landed = start.with_name(f"{start.name} copy"), 0

    def afresh() -> Victim:
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(start, folder)
        return Victim(work, folder)

    times = afresh().finish()
    expected = _outcome(folder)
    if (folder / "cache").exists():  # so that the photos' features are computed once
        shutil.copytree(folder / "cache", start / "cache", dirs_exist_ok=True)
        times = afresh().finish()
    while landed < kills:
        # Counted from the report before it, so that a busy machine does not move the moment.
        moment = dice.uniform(times[0], times[-1])
        before = bisect_right(times, moment)
        with afresh() as victim:
            reports = list(islice(victim.reports(), before))
            time.sleep(moment - times[before - 1])
        reports += victim.reports()
        check_sound(folder)
        with Workspace(folder) as workspace:
            states = [job.state for job in workspace.jobs.recent()]
        if victim.process.exitcode == 0 or states == ["done"]:
            continue
        assert victim.process.exitcode and victim.process.exitcode < 0 and states in ([], ["interrupted"])
        landed += 1
        if check:
            check(folder, reports[-1][1])
        Victim(work, folder).finish()
        check_sound(folder)
        assert _outcome(folder) == expected
    return "each went on, and ended as an undisturbed run did"


def _outcome(folder: Path) -> list[object]:
    catalogue = Catalogue(Settings(workspace=folder))
    files = sorted(catalogue.folder.glob("*.safetensors"))
    with Workspace(folder) as workspace:
        return [
            [(item.reviewed_row(), item.predicted_row(), item.version) for item in workspace.items.stream()],
            [(run.name, run.predictions) for run in workspace.runs.all()],
            [job.state for job in workspace.jobs.recent()],
            catalogue.active,
            [{name: weights.tobytes() for name, weights in load_file(file).items()} for file in files],
        ]


def kill_importing(root: Path, kills: int, dice: random.Random) -> str:
    for number in range(PHOTOS):
        (root / f"{number}.png").write_bytes(photo(number).data)
    rows = (
        {"image": f"{row * PHOTOS // ROWS}.png", "expression": f"thing {row}", "boxes": [[1, 1, 9 + row % 40, 30]]}
        for row in range(ROWS)
    )
    (root / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    Workspace(root / "importing").close()
    return kill_and_resume(victims.import_rows, root / "importing", kills, dice, _has("reviewed"))


def kill_labelling(root: Path, kills: int, dice: random.Random) -> str:
    with Workspace(root / "labelling") as workspace, workspace.transaction():
        fill(workspace, range(PHOTOS), ["the dog", "the cat", "both birds"])
    return kill_and_resume(victims.label, root / "labelling", kills, dice, _has("predicted"))


def _has(status: str) -> Callable[[Path, int], None]:
    def check(folder: Path, reported: int) -> None:
        with Workspace(folder) as workspace:
            assert sum(item.status == status for item in workspace.items.stream()) >= reported

    return check


def add_lessons(folder: Path, engine: Engine, photos: dict[str, Path]) -> None:
    """Reviews of real photos, with their features in the cache."""
    with Workspace(folder) as workspace:
        for name, lessons in LESSONS.items():
            engine.ground_many(photos[name], list(lessons))
            stored = workspace.photos.add(Photo.open(photos[name]), victims.TRAINING_SET)
            width, height = stored.size
            for expression, (x1, y1, x2, y2) in lessons.items():
                item = workspace.items.add(stored, expression, victims.TRAINING_SET)
                label = Label(boxes=[(x1 * width, y1 * height, x2 * width, y2 * height)])
                workspace.reviews.save(item.id, label, version=0, reviewer="model")
    shutil.copytree(engine.settings.cache_folder, folder / "cache")


def crowd(folder: Path) -> Saves:
    """Eight reviewers save, a batch is labelled and a backup is made, all while training runs from start to end."""
    saves, copy = Saves(), folder.with_name(f"{folder.name} backup")
    with Workspace(folder) as workspace:
        fill(workspace, range(2 * REVIEWERS), ["the dog", "the cat"])
        with (
            Victim(victims.serve, folder) as server,
            Victim(victims.label_for_ever, folder) as batch,
            reviewers(folder, server, saves, pause=0.2),
        ):
            next(batch.reports())
            with Victim(victims.train, folder) as trainer:
                next(trainer.reports())
                earlier = Saves(dict(saves.boxes))
                workspace.backup(copy)
                trainer.finish()
            assert batch.process.is_alive()
        assert all(job.error is None for job in workspace.jobs.recent(limit=1000))
        assert sum(run.predictions for run in workspace.runs.all()) > 0
    for place, acknowledged in ((folder, saves), (copy, earlier)):
        check_sound(place)
        acknowledged.check(place)
    return saves


def main() -> None:
    from lihe import Engine

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100, help="shared evenly between the four kinds of work")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    each, dice = options.kills // 4, random.Random(options.seed)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for name, kill in (("saving", kill_saving), ("importing", kill_importing), ("labelling", kill_labelling)):
            print(f"{each} kills while {name}: {kill(root, each, dice)}.", flush=True)
        engine = Engine(Settings(workspace=root / "models", checkpoint="untrained"))
        add_lessons(root / "training", engine, {name: examples.FOLDER / f"{name}.jpg" for name in LESSONS})
        print(f"{each} kills while training: {kill_and_resume(victims.train, root / 'training', each, dice)}.")
        seconds = sorted(crowd(root / "training").seconds)
        print(
            f"{REVIEWERS} reviewers beside a batch, training and a backup: all {len(seconds):,} saves were kept; "
            f"the median took {1000 * seconds[len(seconds) // 2]:.0f} ms, and the slowest {1000 * seconds[-1]:.0f} ms."
        )


if __name__ == "__main__":
    main()
