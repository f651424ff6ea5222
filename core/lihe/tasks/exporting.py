"""Export the workspace's labels, one photo at a time."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from lihe.errors import LiheError, PhotoError
from lihe.formats.destination import Destination
from lihe.formats.ledger import Ledger
from lihe.formats.naming import Names, safe_name
from lihe.formats.output import QWEN_PIXELS, Output, PhotoRows
from lihe.formats.turning import upright_file
from lihe.formats.writing import FORMATS, Format, format_named
from lihe.photos import Photo
from lihe.progress import Progress, quiet
from lihe.rows import Row
from lihe.tasks.exporting_classes import Classes, classes_from
from lihe.tasks.exporting_splits import Shares, Splitter, shares_from
from lihe.workspace import Filter, Item, Status, Workspace
from lihe.workspace.records import PREDICTED_KEYS

__all__ = ["FORMATS", "Choice", "ExportReport", "Labels", "classes_from", "export", "shares_from"]

# Each takes in those before it.
Labels = Literal["reviewed", "accepted", "pseudo", "all"]
STATUSES: dict[Labels, tuple[Status, ...]] = {
    "reviewed": ("reviewed",),
    "accepted": ("reviewed", "accepted"),
    "pseudo": ("reviewed", "accepted", "predicted"),
    "all": ("reviewed", "accepted", "predicted", "pending", "failed"),
}
NOT_CHOSEN: dict[Status, str] = {
    "accepted": "answers accepted in bulk, which --accepted adds",
    "predicted": "model's answers that nobody has reviewed, which --pseudo adds",
    "pending": "items not yet labelled",
    "failed": "items whose labelling failed",
}
SOURCES = {"person": "reviewed here", "import": "imported", "bulk": "accepted in bulk", "model": "by the model"}
PHOTO_FAULTS_NAMED = 20


@dataclass(frozen=True)
class Choice:
    """What to export."""

    labels: Labels = "reviewed"
    dataset: str | None = None
    min_confidence: float = 0.0  # for answers that nobody has reviewed or accepted
    photos: bool = True
    classes: Mapping[str, str] | None = None  # from expression to class, for COCO and YOLO
    shares: Shares | None = None  # of train, val and test, for the photos that are not held out already
    group_by: str | None = None  # "folder", or a key of the rows
    seed: int = 0
    only_split: str | None = None
    pixels: tuple[int, int] = QWEN_PIXELS


@dataclass
class ExportReport:
    format: str
    photos: int = 0
    rows: int = 0
    boxes: int = 0
    sources: Counter[str] = field(default_factory=Counter)  # rows, by their label_source
    splits: Counter[str] = field(default_factory=Counter)  # photos
    classes: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    changed: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    failed: int = 0  # photos that could not be read

    def summary(self) -> Iterator[str]:
        sizes = ((self.rows, "row", "rows"), (self.boxes, "box", "boxes"), (self.photos, "photo", "photos"))
        rows, boxes, photos = (f"{count:,} {one if count == 1 else many}" for count, one, many in sizes)
        yield f"{self.format}: {rows} with {boxes}, for {photos}"
        if sources := [f"{self.sources[key]:,} {text}" for key, text in SOURCES.items() if self.sources[key]]:
            yield f"Answers: {', '.join(sources)}"
        if self.splits:
            yield "Photos by split: " + ", ".join(f"{name} {count:,}" for name, count in sorted(self.splits.items()))
        if self.classes:
            yield f"Classes ({len(self.classes):,}): {', '.join(self.classes[:20])}"
        yield from (f"Left out: {what} ({count:,})" for what, count in (+self.left_out).items())
        yield from (f"Note: {what} ({count:,})" for what, count in (+self.changed).items())
        yield from (f"Note: {note}" for note in self.notes)

    def as_dict(self) -> dict[str, Any]:
        return {key: dict(+value) if isinstance(value, Counter) else value for key, value in vars(self).items()}


def export(
    workspace: Workspace,
    out: str | PathLike[str],
    format: str = "rows",
    choice: Choice = Choice(),
    *,
    overwrite: bool = False,
    progress: Progress = quiet,
) -> ExportReport:
    """Write a folder, a `.zip`, or one file with its photos in a folder beside it, as the name of `out` says."""
    form = format_named(format)
    if choice.classes and not form.classes:
        raise LiheError(f"Only COCO and YOLO have classes. {form.title} keeps the expressions themselves.")
    if not 28 * 28 <= choice.pixels[0] <= choice.pixels[1]:
        raise LiheError("Give Qwen2.5-VL's min_pixels, which is at least 784, and then its max_pixels.")
    report = ExportReport(form.title)
    with Destination(Path(out), form, overwrite) as target, closing(Ledger()) as names, closing(Ledger()) as groups:
        work = _Export(workspace, form, choice, report, Splitter(workspace, groups, choice.group_by, choice.seed))
        shares = work.survey(progress)
        photos = work.photos(shares, Names(names, form.flat), target, progress)
        if (first := next(photos, None)) is None:
            raise LiheError(work.why_nothing())
        with Output(
            target.folder, target.single, report.classes, choice.pixels, report.left_out, report.notes
        ) as files:
            form.write(chain([first], photos), files)
        target.finish(report.summary())
    return report


class _Export:
    def __init__(
        self, workspace: Workspace, form: Format, choice: Choice, report: ExportReport, splitter: Splitter
    ) -> None:
        self.workspace, self.form, self.choice, self.report, self.splitter = workspace, form, choice, report, splitter
        self.classes = Classes(choice.classes) if form.classes else None
        # A class is open for a photo if any of its items is unanswered, so those are read too.
        self.chosen = Filter(dataset=choice.dataset, status=None if form.classes else STATUSES[choice.labels])
        for status, count in workspace.items.statuses(choice.dataset).items():
            if status not in STATUSES[choice.labels]:
                report.left_out[NOT_CHOSEN[status]] += count

    def _by_photo(self, stage: str, chosen: Filter, progress: Progress) -> Iterator[list[Item]]:
        done, total = 0, self.workspace.items.count(chosen)
        for items in self.workspace.items.by_photo(chosen):
            yield items
            done += len(items)
            progress(stage, done, max(done, total))

    def survey(self, progress: Progress) -> Shares | None:
        """Read ahead, if the classes or the splits depend on other photos. Gives the shares to split by."""
        choice = self.choice
        if self.classes or choice.group_by:
            for items in self._by_photo("Reading the labels", Filter(dataset=choice.dataset), progress):
                self.splitter.survey(items)
                if self.classes:
                    self.classes.survey([self._row(item, Counter()) for item in items])
        if self.classes:
            self.classes.settle(self.report.notes)
            self.report.classes = self.classes.names
        self.splitter.check()
        shares = choice.shares or (None if self.splitter.has_validation else self.form.shares)
        if choice.group_by and not (shares or self.splitter.has_validation):
            raise LiheError("Grouping is for splitting: give the shares too, such as --split 80/10/10.")
        return shares

    def photos(
        self, shares: Shares | None, names: Names, target: Destination, progress: Progress
    ) -> Iterator[PhotoRows]:
        report, choice = self.report, self.choice
        for items in self._by_photo("Exporting", self.chosen, progress):
            split = self.splitter.split(items, shares, report.changed)
            if choice.only_split is not None and split != choice.only_split:
                report.left_out[f"photos outside the split {choice.only_split}"] += 1
                continue
            rows = self._held([self._row(item, report.left_out, split) for item in items])
            if not rows:
                continue
            name, copy_to = items[0].image, None
            if choice.photos:
                if (photo := self._upright(items[0], len(rows))) is None:
                    continue
                name, copy_to = photo.name, partial(target.add_photo, data=photo.data)
            unique, renamed = names.claim(name)
            report.changed["photos had the name of another, and were numbered"] += renamed
            if not (choice.photos or renamed or self.form.flat):
                unique = name  # it names a file that the user has, and none that is written here
            self._count(rows, split)
            yield PhotoRows(unique, items[0].photo.size, split and safe_name(split), rows, copy_to)
        if not choice.photos:
            report.notes.append("The boxes are for the photos as displayed, so the reader must apply EXIF rotation.")

    def _row(self, item: Item, left_out: Counter[str], split: str | None = None) -> Row:
        """The item with the answer that was chosen for export, or with none."""
        review, prediction = item.review, item.prediction
        said: dict[str, Any] = {"v": item.v, "split": split}
        if item.status not in STATUSES[self.choice.labels]:
            return item.row(**said)
        if review:
            said |= {"boxes": review.boxes, "phrases": review.phrases}
            said |= _marks(review.source, review.reviewer, review.created_at)
            if item.v is not None and review.source != "bulk":
                said["v"] = int(bool(review.boxes))
        elif prediction and (prediction.error or (prediction.confidence or 0) >= self.choice.min_confidence):
            said |= {key: getattr(prediction, key) for key in PREDICTED_KEYS}
            said |= _marks("model", prediction.run.removeprefix("imported "), prediction.created_at)
        elif prediction:
            left_out[f"model's answers with a confidence under {self.choice.min_confidence:g}"] += 1
        return item.row(**said)

    def _held(self, rows: list[Row]) -> list[Row]:
        """The rows as the format can hold them."""
        if self.classes:
            return self.classes.rows(rows, self.report.left_out)
        held = []
        for row in rows:
            if "label_source" not in row.extras and self.choice.labels != "all":
                continue
            if objection := self.form.objection(row):
                self.report.left_out[f"{objection}, which {self.form.title} cannot hold"] += 1
            else:
                held.append(row)
        return held

    def _upright(self, item: Item, rows: int) -> Photo | None:
        try:
            original = item.photo.open()
            photo = upright_file(Photo(item.image, original.data))
        except PhotoError as error:
            self.report.failed += 1
            self.report.left_out["rows whose photo could not be read"] += rows
            if self.report.failed <= PHOTO_FAULTS_NAMED:
                self.report.notes.append(str(error))
            return None
        self.report.changed["photos were saved again, upright and in RGB"] += photo.data is not original.data
        return photo

    def _count(self, rows: list[Row], split: str | None) -> None:
        report = self.report
        report.photos += 1
        report.rows += len(rows)
        report.boxes += sum(len(row.boxes or []) for row in rows)
        report.sources.update(row.extras["label_source"] for row in rows if row.boxes is not None)
        if split:
            report.splits[split] += 1

    def why_nothing(self) -> str:
        reasons = [f"Left out: {what} ({count:,})." for what, count in (+self.report.left_out).items()]
        if self.classes and self.classes.names and any("held back" in reason for reason in reasons):
            reasons.append(self.classes.advice())
        return " ".join(["There is nothing to export.", *reasons, *self.report.notes])


def _marks(source: str, by: str, time: float) -> dict[str, str]:
    when = datetime.fromtimestamp(time, UTC).isoformat(timespec="seconds")
    return {"label_source": source, "label_by": by, "label_time": when}
