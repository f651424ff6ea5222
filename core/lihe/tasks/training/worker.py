"""A training job from start to end: train, compare with the checkpoint in use, save, and perhaps activate."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property

from lihe.checkpoints.catalogue import Catalogue
from lihe.checkpoints.checkpoint import Checkpoint
from lihe.decoupling.writer import write_expressions
from lihe.errors import ModelError, PhotoError
from lihe.finder import Finder
from lihe.metrics import summarise
from lihe.models.scene import Models
from lihe.progress import Progress
from lihe.settings import Settings
from lihe.tasks.training.jobs import Result
from lihe.tasks.training.labels import Plan, trainable_photos, units, weakened
from lihe.training.decisions import refitted
from lihe.training.judging import Verdict, verdicts
from lihe.training.lessons import Unit, boxed, sample, written_lessons
from lihe.training.loop import Point
from lihe.training.trainer import Trainer, starting_point, stiffness
from lihe.workspace import RunningJob, Workspace

VALIDATION_SAMPLE = 150, 1000  # photos and labels
ENOUGH_TO_JUDGE = 3, 15
REPORT_SECONDS = 0.5
LISTED = 5


@dataclass
class Worker:
    workspace: Workspace
    settings: Settings
    job: RunningJob
    progress: Progress
    plot: Callable[[Point], None]
    _reported: float = 0.0

    @cached_property
    def plan(self) -> Plan:
        return Plan(**self.job.parameters["plan"])

    @cached_property
    def models(self) -> Models:
        return Models(self.settings)

    def work(self) -> None:
        plan, catalogue = self.plan, Catalogue(self.settings)
        folder = self.settings.cache_folder / "training" / str(self.job.id)
        for other in set(folder.parent.glob("*")) - {folder}:  # only the last job can be resumed
            shutil.rmtree(other, ignore_errors=True)
        parent = starting_point(Checkpoint.named(str(plan.parent), catalogue, self.models), self.models, plan.recipe)
        held = sample(boxed(unit for unit in units(self.workspace, plan) if unit.validates), *VALIDATION_SAMPLE)
        trainer = Trainer(self.models, folder, self._report, self._plot)
        trained, left_out = trainer.train(parent, self._course, plan.recipe, held)

        finder = Finder(self.models, trained)
        after, before = verdicts(finder, held, "Checking the new checkpoint", self._report), self._before(held)
        result = _result(plan, before, after, _new_words(parent, trained), left_out[:LISTED])
        if plan.labels in ("all", "model"):
            cases = [(verdict.features, verdict.outcome.right) for verdict in after]
            trained = refitted(finder, {"confidence": cases}, stiffness(parent))
        facts = result.model_dump(include={"name", "validated_on", "before", "after"}) | {"parent": plan.parent}

        self.job.check()
        # A run that was killed just after saving has already taken the name.
        again = self.job.progress.get("saving") and result.name in catalogue.names()
        path = catalogue.path(result.name) if again else catalogue.new_path(result.name)
        self.job.report(saving=True)
        replace(trained, card=trained.card.model_copy(update=facts)).save(path)
        if result.activated:
            catalogue.activate(result.name)
        self.job.report(result=result.model_dump())
        shutil.rmtree(folder, ignore_errors=True)

    def _course(self) -> Iterator[Unit]:
        every = self._written() if self.plan.labels == "none" else units(self.workspace, self.plan)
        for unit in every:
            if not unit.validates:
                yield replace(unit, lessons=list(map(weakened, unit.lessons))) if self.plan.labels == "weak" else unit

    def _written(self) -> Iterator[Unit]:
        """Each photo with the VLM's sentences, which the cache keeps from one pass to the next."""
        finder = Finder(self.models, Checkpoint.untrained(self.models))
        for done, photo in enumerate(trainable_photos(self.workspace, self.plan)):
            self._report("Writing expressions", done, self.job.parameters["labels"])
            with suppress(PhotoError):
                scene = self.models.scene(photo.open())
                lessons = written_lessons(write_expressions(scene, finder.pool(scene)))
                yield Unit(photo.digest, photo.size, photo.open, lessons)

    def _before(self, held: Sequence[Unit]) -> list[Verdict] | None:
        """None if the checkpoint in use cannot answer: it may be damaged, or made for other features."""
        catalogue = Catalogue(self.settings)
        try:
            active = Checkpoint.named(catalogue.chosen, catalogue, self.models)
        except ModelError:
            return None
        return verdicts(Finder(self.models, active), held, "Checking the checkpoint in use", self._report)

    def _report(self, stage: str, done: int, total: int | None) -> None:
        self.progress(stage, done, total)
        if time.monotonic() - self._reported > REPORT_SECONDS:
            self._reported = time.monotonic()
            self.job.check()
            self.job.report(stage=stage, done=done, total=total)

    def _plot(self, point: Point) -> None:
        self.plot(point)
        earlier = [each for each in self.job.progress.get("curve", []) if each["epoch"] < point.epoch]
        self.job.progress["curve"] = [*earlier, asdict(point)]  # stored with the next report


def _result(
    plan: Plan, before: list[Verdict] | None, after: list[Verdict], words: list[str], left_out: list[str]
) -> Result:
    was = {verdict.lesson.item: verdict.outcome.right for verdict in before or []}
    changed = [verdict for verdict in after if was.get(verdict.lesson.item) == (not verdict.outcome.right)]
    fixed, broken = ([each.lesson.item or 0 for each in changed if each.outcome.right == way] for way in (True, False))
    photos, labels = ENOUGH_TO_JUDGE
    judged = before is not None and len({each.unit.key for each in after}) >= photos and len(after) >= labels
    no_worse = judged and len(fixed) >= len(broken)
    activated = plan.activate == "always" or (plan.activate == "auto" and no_worse)
    if judged:
        finding = f"On {len(after):,} labels that it did not train on, it fixed {len(fixed)} and broke {len(broken)}."
    elif before is None:
        finding = "The checkpoint in use could not be loaded, so they were not compared."
    else:
        finding = (
            f"There are too few reviews to judge it. That takes {labels}, on {photos} of the photos that are kept out "
            f"of training (one in five), and those have {len(after)}."
        )
    return Result(
        name=str(plan.name),
        activated=activated,
        verdict=f'Saved "{plan.name}", which is {"now" if activated else "not"} in use. {finding}',
        validated_on=len(after),
        before=summarise(verdict.outcome for verdict in before or []),
        after=summarise(verdict.outcome for verdict in after),
        fixed=fixed,
        broken=broken,
        words=words,
        left_out=left_out,
    )


def _new_words(parent: Checkpoint, trained: Checkpoint) -> list[str]:
    meanings = trained.knowledge.meanings.items() - parent.knowledge.meanings.items()
    concepts = trained.concepts.keys() - parent.concepts.keys()
    return [f'"{word}" means "{meaning}"' for word, meaning in sorted(meanings)] + [
        f'"{name}" is known by its looks' for name in sorted(concepts)
    ]
