"""Import photos, folders, archives and files of rows as one named data set."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from lihe.errors import LiheError, PhotoError
from lihe.formats import turning
from lihe.formats.bundle import Bundle, printable
from lihe.formats.files import READ_ERRORS, FormatError, Source, cause
from lihe.formats.reading import INSTANCES, instances_beside, recognise
from lihe.formats.records import BarePhoto, Entry, Record, Refusal
from lihe.photos import SUFFIXES
from lihe.progress import Progress, quiet
from lihe.rows import Row
from lihe.tasks.importing_photos import Arrived, Finder, Found, Intake, beside, open_photo
from lihe.tasks.importing_report import ImportReport, Refused
from lihe.tasks.importing_rows import USUAL_SPLITS, Meaning, Trust, meaning, split_name
from lihe.workspace import DEFAULT_DATASET, Item, NewItem, StagedPhoto, StoredPhoto, Workspace, is_held_out

__all__ = ["ImportReport", "Trust", "Upload", "import_files"]

BATCH = 500  # rows or photos in one transaction, which reviewers wait for
THREADS = 4
# Names that a format gives its files, which would make unrelated imports one data set.
STOCK_NAME = re.compile(r"(rows|tasks|instances|annotations|_annotations\.coco|grounding|g?refs\(.*\))$", re.I)


class Upload(NamedTuple):
    """A file from a visitor: where it lies here, and its name there. It cannot name other files on this machine."""

    path: str | PathLike[str]
    name: str


def import_files(
    workspace: Workspace,
    files: Iterable[str | PathLike[str] | Upload],
    *,
    dataset: str | None = None,
    trust: Trust = Trust(),  # noqa: B008 (it is frozen)
    photos: str | PathLike[str] | None = None,
    split: str | None = None,
    in_place: bool = False,
    dry_run: bool = False,
    progress: Progress = quiet,
) -> ImportReport:
    """Bring files in, and say what became of each. Running it again finishes an import that was cut short.

    `photos` is a folder or archive in which to seek the rows' photos; its other photos are not imported.
    `split` is for rows and photos that have none of their own.
    """
    given = list(files)
    report = ImportReport((dataset or "").strip() or _name_for(given), dry_run)
    with Bundle() as bundle, Bundle() as library, ThreadPoolExecutor(THREADS) as threads:
        for file in given:
            if isinstance(file, Upload):
                bundle.add_upload(Path(file.path), file.name)
            else:
                bundle.add(Path(file), avoid=workspace.folder)
        if photos is not None:
            if not Path(photos).exists():
                raise LiheError(f"There is no folder {photos} to find the photos in.")
            library.add(Path(photos), avoid=workspace.folder)
        report.refused += [Refused(name, "", f"{reason}.") for name, reason in bundle.refused + library.refused]
        for name in bundle.others:
            report.notes[f"{posixpath.splitext(name)[1] or 'other'} files were passed over: not photos or rows"] += 1
        finder = Finder(workspace, report.dataset, bundle.photos + library.photos, report.notes)
        intake = Intake(workspace, threads, in_place=in_place, dry_run=dry_run)
        work = _Import(workspace, report, finder, intake, trust, split_name(split), progress)
        work.rows_files(bundle.data)
        work.other_photos(bundle.photos)
    if not (bundle.photos or bundle.data or report.refused):
        raise LiheError("There are no photos and no files of rows to import.")
    return report


def _name_for(files: Sequence[str | PathLike[str] | Upload]) -> str:
    for file in files:
        if isinstance(file, Upload):
            path = Path(file.name.split("/")[0])
        else:
            path = Path(file).resolve()
            if STOCK_NAME.match(path.stem):
                path = path.parent
        if path.name and path.suffix.lower() not in SUFFIXES:
            return printable(path.name if path.is_dir() else path.stem)
    return DEFAULT_DATASET


@dataclass(frozen=True, slots=True)
class _Line:
    """A row, or a photo without one, that is ready to be stored."""

    photo: Arrived
    image: str
    split: str | None
    said: Meaning | None = None


class _Import:
    def __init__(
        self,
        workspace: Workspace,
        report: ImportReport,
        finder: Finder,
        intake: Intake,
        trust: Trust,
        split: str | None,
        progress: Progress,
    ) -> None:
        self.workspace, self.report, self.finder, self.intake = workspace, report, finder, intake
        self.trust, self.split, self.progress = trust, split, progress
        self.first: dict[str, Arrived] = {}  # by digest: each photo as it first arrived
        self.answers: dict[tuple[str, str, str | int | None], int] = {}
        self.rows_read = 0

    def rows_files(self, sources: list[Source]) -> None:
        # An instances.json is COCO by itself, but only the refs' boxes if refs lie beside it.
        last = {beside(s, INSTANCES): s for s in sources if posixpath.basename(s.name) == INSTANCES}
        used: set[Source | None] = set()

        def instances_for(source: Source) -> Source | None:
            used.add(found := last.get(beside(source, INSTANCES)))
            return instances_beside(source.path) if source.path and not source.uploaded else found

        for source in sorted(sources, key=lambda source: posixpath.basename(source.name) == INSTANCES):
            if source not in used:
                entries = self._entries(source, partial(instances_for, source))
                find = lru_cache(maxsize=100_000)(partial(self._find, source))
                while batch := list(islice(entries, BATCH)):
                    self._rows(source, batch, [find(_image(e)) if not isinstance(e, Refusal) else None for e in batch])

    def _entries(self, source: Source, instances: Callable[[], Source | None]) -> Iterator[Entry]:
        try:
            recognised = recognise(source, instances)
            for entry in recognised.entries:
                self.report.formats.setdefault(source.title, recognised.format)
                yield entry
            if source.title not in self.report.formats:
                raise FormatError("the file has no rows")
        except (FormatError, *READ_ERRORS) as error:
            self.report.refused.append(Refused(source.title, "", f"{cause(error)}."))

    def _find(self, source: Source, image: str) -> Found | PhotoError:
        try:
            return self.finder.find(source, image)
        except PhotoError as error:
            return PhotoError(str(error))

    def _rows(self, source: Source, entries: list[Entry], found: list[Found | PhotoError | None]) -> None:
        tick = partial(self.progress, "Importing rows", self.rows_read, None)
        self.intake.take((photo for photo in found if isinstance(photo, Found)), tick)
        lines = []
        for entry, photo in zip(entries, found, strict=True):
            try:
                if isinstance(entry, Refusal):
                    raise LiheError(f"{entry.reason}.")
                if isinstance(photo, PhotoError):
                    raise PhotoError(str(photo))
                assert photo is not None
                arrived = self._arrived(photo)
                split = entry.row.split if isinstance(entry, Record) else entry.split
                # Before the row is checked: even a refused row holds its photo out of training.
                lines.append(_Line(arrived, _image(entry), split_name(split) or self.split))
                if isinstance(entry, Record):
                    lines[-1] = replace(lines[-1], said=self._meaning(entry, photo, arrived))
            except LiheError as error:
                self.report.refused.append(Refused(source.title, entry.where, str(error)))
        self._store(lines, f"imported {posixpath.basename(source.name)}")
        self.rows_read += len(entries)
        self.progress("Importing rows", self.rows_read, None)

    def _arrived(self, found: Found) -> Arrived:
        arrived = self.intake.arrived[found]
        if isinstance(arrived, PhotoError):
            raise PhotoError(str(arrived))
        if arrived.digest not in self.first:
            self.report.photos["known" if arrived.known else "new"] += 1
        return self.first.setdefault(arrived.digest, arrived)

    def _meaning(self, record: Record, found: Found, photo: Arrived) -> Meaning | None:
        """None for a row that repeats an earlier one."""
        said = meaning(
            record, photo.size, lambda: turning.orientation(open_photo(found)), self.trust, self.report.notes
        )
        key = (photo.digest, said.expression, said.row_id)
        if key not in self.answers:
            self.answers[key] = said.fingerprint
            return said if said.split else replace(said, split=self.split)
        if self.answers[key] != said.fingerprint:
            raise LiheError('an earlier row answers this photo and expression otherwise; give each row its own "id".')
        self.report.rows["known"] += 1
        return None

    def other_photos(self, sources: list[Source]) -> None:
        rest = [source for source in sources if source not in self.intake.arrived]
        for start in range(0, len(rest), BATCH):
            batch, lines = rest[start : start + BATCH], []
            counter = iter(range(start + 1, len(rest) + 1))
            self.intake.take(batch, lambda: self.progress("Importing photos", next(counter), len(rest)))  # noqa: B023
            for source in batch:
                split = next((part for part in source.name.lower().split("/")[:-1] if part in USUAL_SPLITS), None)
                try:
                    lines.append(_Line(self._arrived(source), source.name, split or self.split))
                except PhotoError as error:
                    self.report.refused.append(Refused(source.title, "", str(error).removeprefix(f"{source.name}: ")))
                else:
                    if split:
                        self.report.notes[f"photos in a folder named {split} were put in that split"] += 1
            self._store(lines, "")

    def _store(self, lines: list[_Line], run: str) -> None:
        if self.report.dry_run:
            for line in lines:
                self._news(line)
            return
        with self.workspace.transaction():
            placed = {(line.photo.digest, line.image, line.split): line for line in lines}.values()
            stored = self.workspace.photos.register(
                [(self._staged(line), line.split) for line in placed], self.report.dataset
            )
            news = [(line, *new) for line in lines if (new := self._news(line))]
            added = self.workspace.items.add_many(
                [self._new_item(stored[line.photo.digest], line, said) for line, said, _ in news]
            )
            self._predict([(item.id, said) for item, (_, said, _) in zip(added, news, strict=True)], run)
            for item, (_, said, before) in zip(added, news, strict=True):
                reviews, reviewer = self.workspace.reviews, said.by or "import"
                if said.label and item.outcome == "new":
                    reviews.import_first(item.id, said.label, reviewer)
                elif said.label:
                    version = before.version if before else 0
                    reviews.save(item.id, said.label, version=version, reviewer=reviewer, source="import")

    def _staged(self, line: _Line) -> StagedPhoto:
        """The line's photo, under the line's name for it."""
        kept = line.photo.kept
        assert kept is not None
        if isinstance(kept, StoredPhoto):
            file = kept.path if kept.in_place else kept.path.relative_to(self.workspace.folder).as_posix()
            return StagedPhoto(kept.digest, kept.size, line.image, str(file), kept.in_place, True)
        return kept if kept.name == line.image else replace(kept, name=line.image)

    def _new_item(self, photo: StoredPhoto, line: _Line, said: Meaning) -> NewItem:
        dataset = self.report.dataset
        return NewItem(photo, said.expression, dataset, line.image, said.row_id, said.split, said.v, said.extras)

    def _predict(self, items: list[tuple[int, Meaning]], unnamed: str) -> None:
        runs: dict[tuple[str, str | None], list[tuple[int, Row]]] = {}
        for item_id, said in items:
            if said.prediction:
                name = f"imported {by}" if (by := said.by or said.checkpoint) else unnamed
                runs.setdefault((name, said.checkpoint), []).append((item_id, said.prediction))
        for (name, checkpoint), results in runs.items():
            run = self.workspace.runs.ensure(name, {"checkpoint": checkpoint} if checkpoint else None)
            self.workspace.predictions.add_many(run, results)

    def _news(self, line: _Line) -> tuple[Meaning, Item | None] | None:
        """Count a row. Gives what it adds to the workspace, if anything, and the item that it adds it to."""
        said, report = line.said, self.report
        if said is None:
            return None
        kind, item = said.kind, None
        if line.photo.known:
            item = self.workspace.items.lookup(report.dataset, line.photo.digest, said.expression, said.row_id)
        if item:
            if not said.revises(item):
                said = replace(said, label=None)
            elif item.review and item.review.source == "person":
                report.notes["answers that someone had reviewed here were kept in place of the file's"] += 1
                said = replace(said, label=None)
            if said.prediction and any(map(said.repeats, self.workspace.predictions.history(item.id))):
                said = replace(said, prediction=None)
            if not (said.label or said.prediction or said.adds_to(item)):
                report.rows["known"] += 1
                return None
        report.rows["updated" if item else "new"] += 1
        report.kinds[kind] += 1
        if is_held_out(said.split):
            report.notes["rows are in a validation or test split, so their photos never train"] += 1
        return said, item


def _image(entry: Record | BarePhoto) -> str:
    return (entry.row.image if isinstance(entry, Record) else entry.image).strip().replace("\\", "/")
