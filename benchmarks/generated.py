"""Generated photos and answers, for testing and timing the workspace without the models."""

import io
import random
import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, cast

from PIL import Image

from lihe.answers import Answer, Phrase, Target
from lihe.photos import Photo
from lihe.progress import Progress, quiet
from lihe.settings import Settings
from lihe.workspace import Item, NewItem, Workspace

if TYPE_CHECKING:
    from lihe.engine import Engine

SIZE = (64, 48)


def photo(number: int) -> Photo:
    """A small photo that differs for each number."""
    file = io.BytesIO()
    Image.new("RGB", SIZE, (number % 256, number // 256 % 256, number // 65536)).save(file, "PNG")
    return Photo(f"{number}.png", file.getvalue())


def answer(expression: str, seed: str, one: bool = False) -> Answer:
    """Up to three boxes and a confidence, the same for the same expression and seed."""
    dice = random.Random(f"{expression} {seed}")
    corners = [(dice.randrange(40), dice.randrange(24)) for _ in range(1 if one else dice.randrange(4))]
    targets = [Target(phrase=expression, box=(x, y, x + 20, y + 20), score=0.5) for x, y in corners]
    phrases = [Phrase(text=expression, count=len(targets), targets=targets)] if targets else []
    return Answer(expression=expression, phrases=phrases, confidence=round(dice.random(), 4))


def fill(
    workspace: Workspace, photos: Iterable[int], expressions: Sequence[str], dataset: str = "default"
) -> list[Item]:
    """Pending items: each expression on each photo."""
    stored = [workspace.photos.add(photo(number), dataset) for number in photos]
    added = workspace.items.add_many([NewItem(one, text, dataset) for one in stored for text in expressions])
    return workspace.items.get_many([item.id for item in added])


class ScriptedEngine:
    """Gives `answer`s, and notes what it was asked."""

    def __init__(self, checkpoint: str = "scripted", seconds: float = 0.0, batch_size: int = 1) -> None:
        self.checkpoint, self.seconds, self.batch_size = checkpoint, seconds, batch_size
        self.asked: list[tuple[str, list[str]]] = []

    def describe(self) -> dict[str, Any]:
        return {"checkpoint": self.checkpoint}

    def download(self, progress: Progress = quiet) -> None:
        """There is nothing to download."""

    def load(self, progress: Progress = quiet) -> None:
        """There is nothing to load."""

    def stage(self, photo: Photo, one: bool = False) -> Photo:
        return photo

    def ground_photos(self, asked: Iterable[tuple[Photo, Sequence[str]]], one: bool = False) -> list[list[Answer]]:
        return [self.ground_many(photo, expressions, one) for photo, expressions in asked]

    def ground_many(self, photo: Photo, expressions: Sequence[str], one: bool = False) -> list[Answer]:
        self.asked.append((photo.name, list(expressions)))
        time.sleep(self.seconds)
        return [answer(expression, f"{photo.digest} {self.checkpoint}", one) for expression in expressions]

    def as_engine(self) -> Engine:
        return cast("Engine", self)


def scripted_engine(settings: Settings) -> Engine:
    """For a worker process, which can be sent only a function that it can import."""
    return ScriptedEngine(seconds=0.01).as_engine()
