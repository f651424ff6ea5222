"""Labelling in several processes of this machine. One cannot keep a GPU busy, as grounding runs on a processor."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import batched
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import Any

from lihe.errors import LiheError
from lihe.progress import Progress, quiet
from lihe.settings import Settings
from lihe.tasks.labelling.answering import Answered, Work
from lihe.tasks.labelling.workers import PHOTOS_A_TASK, MakeEngine, Worker, Workers, new_engine

THREADS = "OMP_NUM_THREADS"


class Processes(Workers):
    """Each has its own copy of the models, on the same device. They last until `close`, or until this process ends."""

    def __init__(self, workers: int, settings: Settings | None = None, make_engine: MakeEngine = new_engine) -> None:
        if workers < 1:
            raise LiheError(f"There must be at least one worker, not {workers}.")
        super().__init__(settings, make_engine)
        self.workers = workers
        self._running: dict[Any, BaseProcess] = {}  # by this end of its pipe

    def load(self, progress: Progress = quiet) -> None:
        if self._running:
            return
        self._engine.download(progress)
        context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
        with self._closed_on_failure(), _threads_each(max((os.cpu_count() or 1) // self.workers, 1)):
            for _ in range(self.workers):
                ours, theirs = context.Pipe()
                process = context.Process(target=_serve, args=(theirs,), daemon=True)
                process.start()
                theirs.close()  # so that its death ends the pipe
                self._running[ours] = process
            for pipe in self._running:
                pipe.send(self._make_worker)
                pipe.send(([], False))  # an empty task, to load the models
            for done, pipe in enumerate(self._running):
                progress("Starting the workers", done, self.workers)
                self._unpacked(pipe.recv())
            progress("Starting the workers", self.workers, self.workers)

    def answer(self, works: Iterable[Work], one: bool) -> Generator[Answered]:
        tasks, busy = batched(works, max(PHOTOS_A_TASK, self._engine.batch_size), strict=False), set()

        def feed(pipe: Any) -> None:
            if task := next(tasks, None):
                pipe.send((task, one))
                busy.add(pipe)

        self.load()
        with self._closed_on_failure():
            for pipe in self._running:
                feed(pipe)
            while busy:
                ended: list[Any] = wait(busy)
                replies = [pipe.recv() for pipe in ended]
                busy.difference_update(ended)
                for pipe in ended:  # first, so that they work while their answers are stored
                    feed(pipe)
                for reply in replies:
                    yield from self._unpacked(reply)

    def close(self) -> None:
        for pipe, process in self._running.items():
            process.terminate()
            pipe.close()
        while self._running:
            self._running.popitem()[1].join()

    @contextmanager
    def _closed_on_failure(self) -> Iterator[None]:
        """Also if the caller stops early: the replies still to come would be taken for the next call's."""
        try:
            yield
        except BaseException as error:
            self.close()
            if isinstance(error, EOFError | ConnectionError):
                raise LiheError(
                    "A worker died, perhaps for lack of memory. Run the command again, with fewer --workers, to go on."
                ) from error
            raise


@contextmanager
def _threads_each(threads: int) -> Iterator[None]:
    """For processes started meanwhile, unless the user has said. Libraries read this once, when they are imported."""
    given = THREADS in os.environ
    os.environ.setdefault(THREADS, str(threads))
    try:
        yield
    finally:
        if not given:
            del os.environ[THREADS]


def _serve(pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that its temporary folder is deleted
    with suppress(EOFError, ConnectionError):  # the parent has gone
        make_worker: Callable[[], Worker] = pipe.recv()
        worker = make_worker()
        while True:
            pipe.send(worker.answer(*pipe.recv()))
