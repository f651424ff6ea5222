"""A study of a workspace's predictions against its reviews, and the remarks that people add to it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from lihe.analysis.cases import Case, Opinion, Remark
from lihe.analysis.causes import CAUSES
from lihe.analysis.study import Audit, Study, counted, overlap_warnings
from lihe.errors import LiheError
from lihe.metrics import PAPER, Rules
from lihe.photos import Photo
from lihe.progress import Progress, quiet
from lihe.settings import Settings
from lihe.tasks.analysing import Checkpoints
from lihe.workspace import Filter, Item, Workspace

BATCH = 500


class NothingToAnalyseError(LiheError):
    """No item has both a review and a prediction."""


@dataclass(frozen=True)
class Selection:
    dataset: str | None = None
    split: str | None = None
    run: str | None = None  # None is each item's latest prediction
    against: str | None = None  # an earlier run
    rules: Rules = PAPER

    @property
    def reviewed(self) -> Filter:
        # Answers accepted in bulk are the model's own, so they are never truth.
        return Filter(dataset=self.dataset, split=self.split, status="reviewed")


class WorkspaceStudy:
    def __init__(self, workspace: Workspace, settings: Settings, chosen: Selection, progress: Progress = quiet) -> None:
        self._workspace = workspace
        reviewed = workspace.items.count(chosen.reviewed)
        self._items: list[Item] = []
        cases, runs = [], []
        for item, rival, trace in self._predicted(chosen, reviewed, progress):
            truth = item.reviewed_row()
            assert truth is not None
            case = Case(truth, item.predicted_row(), item.photo.digest, trace, item=item.id, size=item.photo.size)
            case.rival = rival.predicted_row() if rival else None
            cases.append(case)
            self._items.append(item)
            runs.append([each.prediction.run for each in (item, rival) if each and each.prediction])
        if not cases:
            raise NothingToAnalyseError(_why_empty(chosen, reviewed))
        where = (f'"{chosen.dataset}"' if chosen.dataset else "the workspace") + f", {chosen.split}" * bool(
            chosen.split
        )
        self.study = Study(
            cases, f"the reviews of {where}", chosen.run or "the latest predictions", chosen.against, chosen.rules
        )
        self.unlabelled = reviewed - len(cases)
        self._add_remarks()
        self._add_provenance(settings, runs)
        self._add_sampling(chosen)

    def open_photo(self, case: Case) -> Photo:
        assert case.item is not None
        return self._workspace.items.get(case.item).photo.open()

    def remark(self, index: int, remark: Remark) -> None:
        """Keep what a person says of a case. The cause belongs to the prediction; tags and note, to the item."""
        item = self._items[index]
        assert item.prediction is not None
        with self._workspace.transaction():
            self._workspace.notes.set(item.id, tags=remark.tags, text=remark.note)
            self._workspace.notes.set_cause(item.prediction.id, remark.cause)
        self.study.cases[index].remark = remark

    def _predicted(
        self, chosen: Selection, total: int, progress: Progress
    ) -> Iterator[tuple[Item, Item | None, str | None]]:
        """Each reviewed item that every chosen run has answered, with the earlier run's view of it and its trace."""
        workspace, done = self._workspace, 0
        for run in filter(None, (chosen.run, chosen.against)):
            workspace.runs.get(run)
        stream = workspace.items.stream(chosen.reviewed, run=chosen.run)
        while batch := list(islice(stream, BATCH)):
            ids = [item.id for item in batch]
            rivals = workspace.items.get_many(ids, run=chosen.against) if chosen.against else []
            answered = {rival.id: rival for rival in rivals if rival.prediction}
            traces = workspace.predictions.answers_json([item.prediction.id for item in batch if item.prediction])
            for item in batch:
                if item.prediction and (item.id in answered or not chosen.against):
                    yield item, answered.get(item.id), traces.get(item.prediction.id)
            done += len(batch)
            progress("Reading reviews", done, max(total, done))

    def _add_remarks(self) -> None:
        notes, causes = self._workspace.notes.all(), self._workspace.notes.causes()
        reviews = self._workspace.reviews.by_several()
        for case, item in zip(self.study.cases, self._items, strict=True):
            assert item.prediction is not None
            note, overruled = notes.get(item.id), causes.get(item.prediction.id)
            if note or overruled:
                cause = next((cause for cause in CAUSES if cause == overruled), None)
                tags, text = (list(note.tags), note.text) if note else ([], "")
                case.remark = Remark.model_construct(cause=cause, tags=tags, note=text)
            case.opinions = tuple(Opinion(review.reviewer, review.boxes) for review in reviews.get(item.id, []))

    def _add_provenance(self, settings: Settings, runs: list[list[str]]) -> None:
        made_by = {run.name: run.provenance.get("checkpoint") for run in self._workspace.runs.all()}
        checkpoints = Checkpoints(settings, (made_by[run] for names in runs for run in names))
        for case, names in zip(self.study.cases, runs, strict=True):
            case.trained = checkpoints.saw(case.photo, *(made_by[run] for run in names))
        self.study.supervision = checkpoints.supervision
        self.study.warnings += overlap_warnings(self.study.cases, [item.dataset for item in self._items])

    def _add_sampling(self, chosen: Selection) -> None:
        study, sample = self.study, self._workspace.audits.sample(chosen.dataset)
        audited = set(sample.reviewed)
        for case in study.cases:
            case.audited = case.item in audited
        if self.unlabelled:
            lacking = "both runs" if chosen.against else "this run" if chosen.run else "any run"
            study.warnings.append(f"Left out: {counted(self.unlabelled, 'review')} with no prediction from {lacking}.")
        picked = [item.review.picked for item in self._items if item.review and item.review.source == "person"]
        if any(way != "audit" for way in picked) and sample.population > len(study.cases):
            queued = picked.count("queue")
            how = f"the queue served {queued:,} of them, doubtful ones first" if queued else "people chose them"
            study.warnings.append(
                f"The reviews are not a random sample: {how}. "
                f"A random audit gives an unbiased figure for all {sample.population:,} labelled items."
            )
        scored = sum(case.audited for case in study.cases)
        study.audit = Audit(sample.population, len(audited) + len(sample.waiting), len(sample.waiting), scored)


def _why_empty(chosen: Selection, reviewed: int) -> str:
    if not reviewed:
        return "There are no reviews to score against. Review some answers, or import a data set as reviewed."
    lacking = "both runs" if chosen.against else f'the run "{chosen.run}"' if chosen.run else "any run"
    return f"None of the {counted(reviewed, 'reviewed item')} has a prediction from {lacking}. Label them first."
