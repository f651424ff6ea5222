"""A study of a workspace's predictions against its reviews, and the remarks that people add to it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import batched

from lihe.analysis.cases import Case, Opinion, Remark
from lihe.analysis.causes import CAUSES
from lihe.analysis.study import Study, counted, overlap_warnings
from lihe.errors import LiheError
from lihe.metrics import PAPER, Rules
from lihe.photos import Photo
from lihe.progress import Progress, quiet
from lihe.settings import Settings
from lihe.tasks.analysing import Checkpoints
from lihe.workspace import Filter, Item, Note, Sample, Workspace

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

    @property
    def source(self) -> str:
        return "both runs" if self.against else f'the run "{self.run}"' if self.run else "any run"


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
        where = f'"{chosen.dataset}"' if chosen.dataset else "the workspace"
        truth_name = f"the reviews of {where}" + (f", split {chosen.split}" if chosen.split else "")
        self.study = Study(cases, truth_name, chosen.run or "the latest predictions", chosen.against, chosen.rules)
        if unlabelled := reviewed - len(cases):
            self.study.warnings.append(
                f"Left out: {counted(unlabelled, 'review')} with no prediction from {chosen.source}."
            )
        self._add_remarks()
        self._add_provenance(settings, runs)
        self._add_sampling(chosen)

    def open_photo(self, case: Case) -> Photo:
        assert case.item is not None
        return self._workspace.items.get(case.item).photo.open()

    def remark(self, index: int, remark: Remark) -> None:
        """Keep what a person says of a case. The cause belongs to the prediction; tags and note, to the item."""
        item, case = self._items[index], self.study.cases[index]
        assert item.prediction is not None
        with self._workspace.transaction():
            seen, stored = case.remark or Remark(), self._workspace.notes.get(item.id)
            if stored != Note(tuple(seen.tags), seen.note):
                case.remark = seen.model_copy(update={"tags": list(stored.tags), "note": stored.text})
                raise LiheError(
                    f'Someone else has since saved the tags [{", ".join(stored.tags)}] and the note "{stored.text}" '
                    "on this item, so yours were not saved. Save again to replace theirs."
                )
            self._workspace.notes.set(item.id, tags=remark.tags, text=remark.note)
            self._workspace.notes.set_cause(item.prediction.id, remark.cause)
        case.remark = remark.model_copy(update={"tags": list(dict.fromkeys(remark.tags))})

    def _predicted(
        self, chosen: Selection, total: int, progress: Progress
    ) -> Iterator[tuple[Item, Item | None, str | None]]:
        """Each reviewed item that every chosen run has answered, with the earlier run's view of it and its trace."""
        workspace, done = self._workspace, 0
        for run in filter(None, (chosen.run, chosen.against)):
            workspace.runs.get(run)
        stream = workspace.items.stream(chosen.reviewed, run=chosen.run)
        for batch in batched(stream, BATCH, strict=False):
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
        picked = [item.review.picked for item in self._items if item.review and item.review.source == "person"]
        if any(way != "audit" for way in picked) and sample.population > self._workspace.items.count(
            replace(chosen, split=None).reviewed
        ):
            queued = picked.count("queue")
            how = f"the queue served {queued:,} of them, doubtful ones first" if queued else "people chose them"
            study.warnings.append(
                f"The reviews are not a random sample: {how}. "
                f"A random audit gives an unbiased figure for all {sample.population:,} labelled items."
            )
        if chosen.split:  # an audit speaks for a whole data set
            return
        audited = set(sample.reviewed)
        for case in study.cases:
            case.audited = case.item in audited
        study.audit = self._audit_statement(sample)
        if sample.waiting:
            study.warnings.append(f"Drawn for the audit, and not yet reviewed: {counted(len(sample.waiting), 'item')}.")

    def _audit_statement(self, sample: Sample) -> list[str]:
        cases, drawn = self.study.cases, len(sample.reviewed) + len(sample.waiting)
        scored = [(case, item) for case, item in zip(cases, self._items, strict=True) if case.audited]
        faults = []
        if len(scored) < drawn:
            faults.append(f"Only {len(scored):,} are scored so far, and the figure is biased until all are.")
        if trained := sum(case.trained for case, _ in scored):
            faults.append(f"A checkpoint was trained on the photos of {trained:,}, which makes the figure too high.")
        runs = ", ".join(sorted({item.prediction.run for _, item in scored if item.prediction}))
        return [
            f"{drawn:,} of the {sample.population:,} labelled items were drawn at random. Their runs: {runs}.",
            *(faults or ["The figure is unbiased for what those runs say of all the labelled items."]),
        ]


def _why_empty(chosen: Selection, reviewed: int) -> str:
    if not reviewed:
        return "There are no reviews to score against. Review some answers, or import a data set as reviewed."
    return (
        f"None of the {counted(reviewed, 'reviewed item')} has a prediction from {chosen.source}. "
        'Press "Predict the reviews" in the Analysis tab, or run `lihe label --all`.'
    )
