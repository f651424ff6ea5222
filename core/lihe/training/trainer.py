"""One training run, from a parent checkpoint and its lessons to a new checkpoint."""

import json
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lihe.checkpoints.catalogue import UNTRAINED
from lihe.checkpoints.checkpoint import Checkpoint
from lihe.errors import LiheError
from lihe.files import write_whole
from lihe.finder import Finder
from lihe.grounding.grounder import Grounder
from lihe.models.scene import Models
from lihe.progress import Progress, quiet
from lihe.recipes import Recipe
from lihe.training.decisions import photo_cases, refitted, text_cases
from lihe.training.lessons import Course, Unit, boxed, sample
from lihe.training.loop import Point, fit
from lihe.training.meanings import with_meanings
from lihe.training.preparing import Written, streams_in, with_vocabulary, write_examples

# Photos and lessons. Words and decisions have few weights, so a sample teaches them as much as the whole.
WORD_SAMPLE = 400, 3000
DECISION_SAMPLE = 40, 300
STIFFNESS = 30.0  # of a trained parent's decisions
FINE_TUNING = 0.15  # of the learning rate, when the parent is trained
# Examples that a run should see in all: a few labels need many passes, and many need few.
SEEN_AFRESH, SEEN_IN_FINE_TUNING = 90_000, 3000
MAX_EPOCHS = 12
WEAK_BATCH = 16  # a step costs the square of this, and more photos in it teach little more


@dataclass(frozen=True)
class Trainer:
    """All that it works out is kept in `folder`, so a run that was cut short goes on from its last epoch."""

    models: Models
    folder: Path
    progress: Progress = quiet
    plot: Callable[[Point], None] = lambda point: None

    def train(
        self, parent: Checkpoint, course: Course, recipe: Recipe, validation: Sequence[Unit] = ()
    ) -> tuple[Checkpoint, list[str]]:
        """The new checkpoint, and why any photo was left out."""
        afresh = not parent.card.labels
        worded = sample(boxed(course()), *WORD_SAMPLE)
        student, written = self._prepare(parent, course, recipe, validation, worded)
        kinds = streams_in(self.folder / "examples")
        streams = list(kinds.values())
        weak = any(name.endswith("weak") for name in kinds)
        recipe = completed(recipe, student.grounder, sum(map(len, streams)), afresh=afresh, weak=weak)
        if streams:
            held = max(streams_in(self.folder / "validation").values(), key=len, default=None)
            state = self.folder / "epoch.pt"
            fit(student.grounder, streams, recipe, validation=held, state=state, progress=self.progress, plot=self.plot)
        finder = Finder(self.models, student)
        units = sample(_photos(course()), *DECISION_SAMPLE)
        lessons = (lesson for unit in worded for lesson in unit.lessons)
        cases = text_cases(finder, lessons) | photo_cases(finder, units, self.progress)
        if not streams and not cases:
            cause = "One photo in five is kept for validation, and the others had no label that this grounder can use."
            raise LiheError(f"There was nothing to learn from. {next(iter(written.failures), cause)}")
        return descended(refitted(finder, cases, stiffness(parent)), recipe, written), written.failures

    def _prepare(
        self, parent: Checkpoint, course: Course, recipe: Recipe, validation: Sequence[Unit], worded: Sequence[Unit]
    ) -> tuple[Checkpoint, Written]:
        """A copy of the parent that knows the lessons' words, and their examples on disk."""
        start, notes = self.folder / "start.safetensors", self.folder / "written.json"
        if start.exists() and notes.exists():
            saved = json.loads(notes.read_bytes())
            return Checkpoint.load(start), Written(**saved | {"labels": Counter(saved["labels"])})
        shutil.rmtree(self.folder, ignore_errors=True)
        finder = Finder(self.models, parent)
        if parent.card.labels:
            finder = finder.with_checkpoint(with_meanings(finder, list(_photos(worded)), self.progress))
        finder = finder.with_checkpoint(with_vocabulary(finder, course(), recipe.design(parent.card.design)))
        total, examples = sum(1 for _ in course()), self.folder / "examples"
        written = write_examples(
            finder, course(), examples, keep_v0=recipe.keep_v0, total=total, progress=self.progress
        )
        write_examples(finder, validation, self.folder / "validation")
        finder.checkpoint.save(start)
        write_whole(notes, json.dumps(vars(written)).encode())
        return finder.checkpoint, written


def stiffness(parent: Checkpoint) -> float:
    """How firmly its decisions hold against new cases."""
    return STIFFNESS if parent.card.labels else 1.0


def starting_point(parent: Checkpoint, models: Models, recipe: Recipe) -> Checkpoint:
    """The parent itself or, for another kind of grounder, new weights that keep what the parent knows of words."""
    design = recipe.design(parent.card.design)
    if parent.card.name == UNTRAINED:
        return Checkpoint.untrained(models, design, recipe.seed)
    if design.grounder == parent.card.design.grounder:
        return parent
    fresh = Checkpoint.untrained(models, design, recipe.seed)
    kept = parent.knowledge.model_copy(update={"vocabulary": [], "decisions": {}, "probe": None})
    return replace(fresh, knowledge=kept, concepts=parent.concepts)


def descended(checkpoint: Checkpoint, recipe: Recipe | None, written: Written) -> Checkpoint:
    """With a card that adds these lessons to its ancestors'."""
    card = checkpoint.card
    changes = {
        "created_at": time.time(),
        "parent": card.name,
        "recipe": recipe,
        "labels": dict(Counter(card.labels) + written.labels),
        "photos": sorted({*card.photos, *written.photos}),
        "validated_on": 0,
        "before": {},
        "after": {},
    }
    return replace(checkpoint, card=card.model_copy(update=changes))


def completed(recipe: Recipe, grounder: Grounder, examples: int, *, afresh: bool, weak: bool) -> Recipe:
    """With all that it left unsaid."""
    usual = grounder.RECIPE
    if weak and grounder.design.grounder == "hemix":
        recipe = recipe.over(batch=WEAK_BATCH)
    epochs = min(max(round((SEEN_AFRESH if afresh else SEEN_IN_FINE_TUNING) / max(examples, 1)), 2), MAX_EPOCHS)
    if not afresh and grounder.DECAYS:
        recipe = recipe.over(learning_rate=usual["learning_rate"] * FINE_TUNING, batch=32)
    return recipe.over(**usual).over(epochs=epochs)


def _photos(units: Iterable[Unit]) -> Iterator[Unit]:
    return (unit for unit in units if callable(unit.source))
