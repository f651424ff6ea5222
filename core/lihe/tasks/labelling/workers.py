"""Copies of the engine in other processes: what those on this machine and those on a cluster have in common."""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lihe.checkpoints.catalogue import SUFFIX, UNTRAINED, Catalogue
from lihe.errors import ModelError
from lihe.progress import Progress, quiet
from lihe.settings import Settings
from lihe.tasks.labelling.answering import Answered, Said, Work, answer_photos

if TYPE_CHECKING:
    from lihe.engine import Engine

MakeEngine = Callable[[Settings], "Engine"]
Reply = list[tuple[int, Said]] | ModelError

PHOTOS_A_TASK = 8  # or one batch, if that is more


def new_engine(settings: Settings) -> Engine:
    from lihe.engine import Engine

    return Engine(settings)


class Worker:
    """Lives in the other process."""

    def __init__(self, make_engine: MakeEngine, settings: Settings, weights: bytes | None) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="lihe-")
        # No cache: a worker sees each photo once.
        changes: dict[str, Any] = {"workspace": Path(self._folder.name), "cache_gb": 0}
        if weights:
            changes["checkpoint"] = str(Path(self._folder.name, f"checkpoint{SUFFIX}"))
            Path(changes["checkpoint"]).write_bytes(weights)
        self._make_engine = partial(make_engine, settings.model_copy(update=changes))

    @cached_property
    def _engine(self) -> Engine:
        """Made for the first task, whose errors reach the user as they are."""
        engine = self._make_engine()
        engine.load()
        return engine

    def answer(self, works: Sequence[Work], one: bool) -> Reply:
        try:
            return [(answered.key, answered.said) for answered in answer_photos(self._engine, works, one)]
        except ModelError as error:
            return ModelError(f"On a worker: {error}")


class Workers(ABC):
    """Takes an Engine's place in labelling."""

    def __init__(self, settings: Settings | None, make_engine: MakeEngine) -> None:
        settings = settings or Settings()
        # The checkpoint is fixed now and travels with the work, so a worker need not see the workspace.
        catalogue = Catalogue(settings)
        name = catalogue.chosen
        self._settings = settings.model_copy(update={"checkpoint": name})
        weights = None if name == UNTRAINED else catalogue.path(name).read_bytes()
        self._make_worker = partial(Worker, make_engine, self._settings, weights)
        self._engine = make_engine(self._settings)  # never loaded
        self._provenance = self._engine.describe()

    def describe(self) -> dict[str, Any]:
        return self._provenance

    @abstractmethod
    def load(self, progress: Progress = quiet) -> None: ...

    @abstractmethod
    def answer(self, works: Iterable[Work], one: bool) -> Generator[Answered]:
        """In the order in which they end, each once."""

    def _unpacked(self, reply: Reply) -> list[Answered]:
        if isinstance(reply, ModelError):
            raise reply
        return [Answered(key, self._provenance, said) for key, said in reply]


def answer_on(engine: Engine | Workers, works: Iterable[Work], one: bool) -> Generator[Answered]:
    return engine.answer(works, one) if isinstance(engine, Workers) else answer_photos(engine, works, one)
