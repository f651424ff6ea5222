"""Answering all of a photo's expressions together, while the next photos are read."""

import logging
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lihe.answers import Answer, clean_expression
from lihe.errors import LiheError, ModelError, PhotoError
from lihe.photos import Photo
from lihe.workspace import StoredPhoto

if TYPE_CHECKING:
    from lihe.engine import Engine

log = logging.getLogger(__name__)

READ_AHEAD = 2
# The engine is held for this many expressions at a time, so that people's requests get in between.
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


def answer_photos(engine: "Engine", works: Iterable[Work], one: bool) -> Generator[Answered, None, None]:
    """In the order given. A bad photo or expression costs only itself; a ModelError ends the work."""
    ahead: deque[tuple[Work, Future[Photo | PhotoError]]] = deque()
    with ThreadPoolExecutor(1, "photo reader") as reader:
        for work in works:
            ahead.append((work, reader.submit(_read, work.photo)))
            if len(ahead) > READ_AHEAD:
                yield _answer(engine, *ahead.popleft(), one)
        while ahead:
            yield _answer(engine, *ahead.popleft(), one)


def _read(source: StoredPhoto | Path) -> Photo | PhotoError:
    try:
        photo = Photo.open(source) if isinstance(source, Path) else source.open()
        _ = photo.digest, photo.size, photo.picture  # each is kept for the engine
    except PhotoError as error:
        return error
    return photo


def _answer(engine: "Engine", work: Work, reading: Future[Photo | PhotoError], one: bool) -> Answered:
    photo, provenance = reading.result(), engine.describe()
    if isinstance(photo, PhotoError):
        return Answered(work.key, provenance, dict.fromkeys(work.expressions, photo))
    said: Said = {}
    sound = []
    for expression in dict.fromkeys(work.expressions):
        try:
            clean_expression(expression)
            sound.append(expression)
        except LiheError as error:
            said[expression] = error
    for start in range(0, len(sound), TOGETHER):
        said |= _ground(engine, photo, sound[start : start + TOGETHER], one)
    if engine.describe() != provenance:  # a checkpoint was activated meanwhile, so it is not known whose these are
        return _answer(engine, work, reading, one)
    return Answered(work.key, provenance, said)


def _ground(engine: "Engine", photo: Photo, expressions: list[str], one: bool) -> Said:
    try:
        return dict(zip(expressions, engine.ground_many(photo, expressions, one=one), strict=True))
    except ModelError:
        raise
    except Exception as error:
        if len(expressions) > 1:
            return {text: _ground(engine, photo, [text], one)[text] for text in expressions}
        if isinstance(error, LiheError):
            return {expressions[0]: LiheError(str(error))}
        log.debug("The engine failed on %s", photo.name, exc_info=True)
        return {expressions[0]: LiheError(f"{photo.name}: the engine failed ({type(error).__name__}: {error}).")}
