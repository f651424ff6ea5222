"""The product's long work, each in a real process that reports its progress and can be killed."""

import multiprocessing
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, Self

from generated import ScriptedEngine
from lihe import Settings
from lihe.progress import Progress
from lihe.recipes import Recipe
from lihe.tasks import labelling, training
from lihe.tasks.importing import Trust, import_files
from lihe.workspace import Workspace

PATIENCE_SECONDS = 600
TRAINING_SET, CHECKPOINT = "lessons", "survivor"

# Each process is forked from one that has imported these, which would otherwise take most of the time.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    [
        "lihe_app.server",
        "lihe.tasks.training.worker",
        "transformers.models.detr.modeling_detr",
        "transformers.models.owlvit.modeling_owlvit",
    ]
)

Work = Callable[[Path, Progress], None]


class Victim:
    """`work(folder, progress)` in a process, which is killed on leaving the block."""

    def __init__(self, work: Work, folder: Path) -> None:
        self._heard, told = PROCESSES.Pipe(duplex=False)
        self.process = PROCESSES.Process(target=_run, args=(work, folder, told), daemon=True)
        self.process.start()
        told.close()

    def reports(self) -> Iterator[tuple[str, int]]:
        """Each stage and the steps done, until the process has ended."""
        with suppress(EOFError):
            while self._heard.poll(PATIENCE_SECONDS):
                yield self._heard.recv()
            raise TimeoutError("The process has gone silent.")

    def finish(self) -> list[float]:
        """Wait for the work to end well, and give the time of each report."""
        times = [time.monotonic() for _ in self.reports()]
        self.process.join()
        if self.process.exitcode:
            raise RuntimeError(f"The process failed, with status {self.process.exitcode}.")
        return times

    def kill(self) -> None:
        self.process.kill()
        self.process.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


def _run(work: Work, folder: Path, told: Any) -> None:
    work(folder, lambda stage, done, total: told.send((stage, done)))


def serve(folder: Path, progress: Progress) -> None:
    """The real server, whose one report is its port."""
    from lihe_app.server import create_app, listen, web_server
    from lihe_app.studio import Studio

    server, listener = web_server(create_app(Studio(Settings(workspace=folder)))), listen("127.0.0.1", [0])
    progress("Listening", listener.getsockname()[1], None)
    server.run([listener])


def import_rows(folder: Path, progress: Progress) -> None:
    with Workspace(folder) as workspace:
        import_files(workspace, [folder.parent / "rows.jsonl"], trust=Trust(reviewed=True), progress=progress)


def label(folder: Path, progress: Progress) -> None:
    """Scripted answers take no time, so that a kill lands in the store and not in a network."""
    with Workspace(folder) as workspace:
        job = labelling.start(workspace, labelling.Batch("default"))
        labelling.run(workspace, ScriptedEngine().as_engine, job.id, progress)


def label_for_ever(folder: Path, progress: Progress) -> None:
    with Workspace(folder) as workspace:
        for number in count():
            job = labelling.start(workspace, labelling.Batch("default", scope="all"))
            labelling.run(workspace, ScriptedEngine(f"pass {number}", seconds=0.1).as_engine, job.id, progress)


def train(folder: Path, progress: Progress) -> None:
    """With the pretrained models. A run that was cut short goes on."""
    settings = Settings(workspace=folder)
    plan = training.Plan(
        recipe=Recipe(epochs=6), dataset=TRAINING_SET, parent="untrained", name=CHECKPOINT, activate="always"
    )
    with Workspace(folder) as workspace:
        begun = workspace.jobs.recent(training.KIND)
        job = training.resume(workspace) if begun else training.start(workspace, settings, plan)
        training.run(workspace, settings, job.id, progress)
