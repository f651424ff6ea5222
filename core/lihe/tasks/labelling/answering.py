"""Answering a batch of photos with all their expressions together, while the next photos are read."""

import logging
import os
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lihe.answers import Answer, clean_expression
from lihe.errors import LiheError, ModelError
from lihe.photos import Photo
from lihe.workspace import StoredPhoto

if TYPE_CHECKING:
    from lihe.engine import Engine
    from lihe.models.scene import Scene

log = logging.getLogger(__name__)

MAX_READERS = 4
# The engine is held for this many expressions of each photo at a time, so that people's requests get in between.
TOGETHER = 32

Said = dict[str, Answer | LiheError]


@dataclass(frozen=True)
class Work:
    key: int  # tells the caller which photo an `Answered` is for
    photo: StoredPhoto | Path
    expressions: Sequence[str]


@dataclass(frozen=True)
class Answered:
    key: int
    provenance: dict[str, Any]  # as from `Engine.describe`
    said: Said  # by expression


@dataclass(frozen=True)
class _Opened:
    name: str
    staged: Scene


def answer_photos(engine: Engine, works: Iterable[Work], one: bool) -> Generator[Answered]:
    """In the order given, by an engine that is loaded. A bad photo or expression costs only itself.

    A ModelError ends the work.
    """
    waiting = iter(works)
    ahead: deque[tuple[Work, Future[_Opened | LiheError]]] = deque()
    readers = ThreadPoolExecutor(min(engine.batch_size, MAX_READERS, os.cpu_count() or 1), "photo reader")
    try:
        while True:
            size = engine.batch_size  # it falls if the device runs out of memory
            for work in islice(waiting, max(2 * size + 1 - len(ahead), 0)):
                ahead.append((work, readers.submit(_read, engine, work.photo, one)))
            if not ahead:
                return
            batch = [ahead.popleft() for _ in range(min(size, len(ahead)))]
            yield from _answer(engine, [(work, reading.result()) for work, reading in batch], one)
    finally:
        readers.shutdown(cancel_futures=True)


def _read(engine: Engine, source: StoredPhoto | Path, one: bool) -> _Opened | LiheError:
    try:
        photo = Photo.open(source) if isinstance(source, Path) else source.open()
        _ = photo.digest, photo.size, photo.picture  # each is kept for the engine
        return _Opened(photo.name, engine.stage(photo, one))
    except Exception as error:
        return _failure(source.name, error)


def _answer(engine: Engine, batch: list[tuple[Work, _Opened | LiheError]], one: bool) -> list[Answered]:
    provenance = engine.describe()
    answers = [Answered(work.key, provenance, _refusals(work, photo)) for work, photo in batch]
    sound = [
        (photo, [text for text in dict.fromkeys(work.expressions) if text not in answered.said], answered.said)
        for (work, photo), answered in zip(batch, answers, strict=True)
        if isinstance(photo, _Opened)
    ]
    for start in range(0, max((len(texts) for _, texts, _ in sound), default=0), TOGETHER):
        turn = [(photo, some, said) for photo, texts, said in sound if (some := texts[start : start + TOGETHER])]
        _ground(engine, turn, one)
    # If a checkpoint was activated meanwhile, it is not known whose these are.
    return answers if engine.describe() == provenance else _answer(engine, batch, one)


def _refusals(work: Work, photo: _Opened | LiheError) -> Said:
    """The expressions that cannot be put to the engine."""
    if isinstance(photo, LiheError):
        return dict.fromkeys(work.expressions, photo)
    said: Said = {}
    for expression in work.expressions:
        try:
            clean_expression(expression)
        except LiheError as error:
            said[expression] = error
    return said


def _ground(engine: Engine, asked: list[tuple[_Opened, list[str], Said]], one: bool) -> None:
    """Fills in each `Said`. After a failure it tries each photo alone, and then each expression."""
    try:
        answers = engine.ground_photos([(photo.staged, texts) for photo, texts, _ in asked], one=one)
    except Exception as error:
        photo, texts, said = asked[0]
        failure = _failure(photo.name, error)
        smaller = asked if len(asked) > 1 else [(photo, [text], said) for text in texts]
        if len(smaller) == 1:
            said[texts[0]] = failure
            return
        for each in smaller:
            _ground(engine, [each], one)
    else:
        for (_, texts, said), own in zip(asked, answers, strict=True):
            said.update(zip(texts, own, strict=True))


def _failure(name: str, error: Exception) -> LiheError:
    """What a row is told. A ModelError is raised instead, since every later row would meet it too."""
    if isinstance(error, ModelError):
        raise error
    if isinstance(error, LiheError):
        return LiheError(str(error))
    log.debug("The engine failed on %s", name, exc_info=error)
    return LiheError(f"{name}: the engine failed ({type(error).__name__}: {error}).")
