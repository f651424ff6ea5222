"""Which of a workspace's items to label, how long that will take, and a trial on a few photos."""

import random
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from lihe.analysis.study import counted
from lihe.answers import Answer, clean_expression
from lihe.errors import LiheError
from lihe.progress import Progress, quiet
from lihe.tasks.labelling.answering import Work, answer_photos
from lihe.workspace import STATUSES, NotFoundError, Status, StoredPhoto, Wanted, Workspace

if TYPE_CHECKING:
    from lihe.engine import Engine

KIND = "label"
MAX_EXPRESSIONS = 10_000
# A further expression takes roughly this share of a new photo's time. It only carries a pace over to another batch.
EXPRESSION_SHARE = 0.1

Scope = Literal["pending", "unreviewed", "reviewed", "all"]
SCOPES: dict[Scope, Sequence[Status]] = {
    "pending": ("pending", "failed"),
    "unreviewed": ("pending", "failed", "predicted", "accepted"),
    "reviewed": ("reviewed",),
    "all": STATUSES,
}


@dataclass(frozen=True)
class Batch:
    """Whatever the scope, a prediction never replaces a review."""

    dataset: str | None = None
    expressions: Sequence[str] = ()  # asked of every photo; none means the items that are there
    scope: Scope = "pending"
    one: bool = False
    run: str | None = None  # a name for the predictions; else the checkpoint's

    def __post_init__(self) -> None:
        if self.scope not in SCOPES:
            raise LiheError(f'There is no scope "{self.scope}". Choose from: {", ".join(SCOPES)}.')
        given = [self.expressions] if isinstance(self.expressions, str) else self.expressions
        cleaned = tuple(dict.fromkeys(clean_expression(text) for text in given if text.strip()))
        if given and not cleaned:
            raise LiheError("The list of expressions is empty. Write one on each line.")
        if len(cleaned) > MAX_EXPRESSIONS:
            raise LiheError(f"There are {len(cleaned):,} expressions, and the limit is {MAX_EXPRESSIONS:,}.")
        object.__setattr__(self, "expressions", cleaned)

    def wanted(self, run_id: int | None = None) -> Wanted:
        return Wanted(SCOPES[self.scope], self.dataset, self.expressions, run_id)


@dataclass(frozen=True)
class Estimate:
    photos: int
    items: int
    seconds: float | None  # None until a job or a trial has shown the pace

    def __str__(self) -> str:
        if not self.items:
            return "There is nothing to label."
        size = f"{counted(self.items, 'expression')} on {counted(self.photos, 'photo')}"
        if self.seconds is None:
            return f"{size}. A trial on a few photos tells how long that takes."
        return f"{size}: about {duration(self.seconds)}."


@dataclass(frozen=True)
class Tried:
    photo: StoredPhoto
    expression: str
    said: Answer | LiheError

    def __str__(self) -> str:
        if isinstance(self.said, LiheError):
            return f"{self.photo.name}: {self.expression}: failed. {self.said}"
        found = {"nothing": "nothing matches", "unplaced": "seen, but no box fits"}.get(self.said.status)
        told = found or counted(len(self.said.targets), "target")
        return f"{self.photo.name}: {self.expression}: {told} (confidence {self.said.confidence:.2f})"


@dataclass(frozen=True)
class Trial:
    answers: list[Tried]
    estimate: Estimate  # for the whole batch, at the trial's pace


def estimate(workspace: Workspace, batch: Batch) -> Estimate:
    """The batch's size, and its time at the pace of this workspace's last job. It needs no model."""
    photos, items = workspace.backlog.photos(batch.wanted())
    for job in workspace.jobs.recent(KIND):
        if effort := job.progress.get("effort"):
            return Estimate(len(photos), items, job.progress["seconds"] / effort * effort_of(len(photos), items))
    return Estimate(len(photos), items, None)


def trial(workspace: Workspace, engine: Engine, batch: Batch, photos: int = 5, progress: Progress = quiet) -> Trial:
    """Answer the batch for a few random photos. Nothing is stored, so a wording can be tried freely."""
    ids, items = workspace.backlog.photos(batch.wanted())
    sample = list(works(workspace, batch.wanted(), random.sample(ids, min(max(photos, 0), len(ids)))))
    answers: list[Tried] = []
    seconds = None
    engine.load(progress)
    done = 0
    # The first photo also warms the models up, so its pace counts only if no other's is known.
    for some in (sample[:1], sample[1:]):
        since, effort = time.perf_counter(), 0.0
        for answered in answer_photos(engine, some, batch.one):
            photo = workspace.photos.get(answered.key)
            answers += [Tried(photo, expression, said) for expression, said in answered.said.items()]
            if good := sum(isinstance(said, Answer) for said in answered.said.values()):
                effort += effort_of(1, good)
            done += 1
            progress("Trying", done, len(sample))
        if effort:
            seconds = (time.perf_counter() - since) / effort * effort_of(len(ids), items)
    return Trial(answers, Estimate(len(ids), items, seconds))


def works(workspace: Workspace, wanted: Wanted, photo_ids: Iterable[int]) -> Iterator[Work]:
    """Each photo's due expressions, looked up as late as possible, since people review and delete meanwhile."""
    for photo_id in photo_ids:
        if expressions := workspace.backlog.of_photo(wanted, photo_id).expressions:
            with suppress(NotFoundError):
                yield Work(photo_id, workspace.photos.get(photo_id), expressions)


def effort_of(photos: int, items: int) -> float:
    return photos + EXPRESSION_SHARE * items


def duration(seconds: float) -> str:
    for unit, size in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * size:
            return counted(round(seconds / size), unit)
    return counted(max(round(seconds), 1), "second")
