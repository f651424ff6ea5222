"""A study of a predictions file against a truth file."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from lihe.analysis.cases import Case, trace_of
from lihe.analysis.pairing import Listing, pair
from lihe.analysis.study import Study, counted, overlap_warnings
from lihe.errors import LiheError, PhotoError
from lihe.formats import Record, Refusal, photo_path, read_rows
from lihe.metrics import PAPER, Rules
from lihe.photos import Photo
from lihe.progress import Progress, quiet
from lihe.rows import Row
from lihe.settings import Settings
from lihe.tasks.analysing import Checkpoints, check_predictions, in_unit_square


@dataclass
class Sheet:
    """A file's rows. A refused line keeps its place, as a row that failed."""

    path: Path
    rows: list[Row] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    traces: list[bytes | None] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path, progress: Progress) -> Sheet:
        sheet = cls(path)
        for count, record in enumerate(read_rows(path), 1):
            row = record.row if isinstance(record, Record) else record.as_row()
            if isinstance(record, Refusal):
                sheet.refusals.append(record)
            sheet.traces.append(trace := trace_of(row))
            if trace:
                del row.extras["answer"]
            sheet.rows.append(row)
            sheet.places.append(record.where)
            if count % 10_000 == 0:
                progress(f"Reading {path.name}", count, None)
        if not sheet.rows:
            raise LiheError(f"{path} has no rows.")
        return sheet

    def listing(self) -> Listing:
        return Listing.of(self.rows, partial(photo_path, self.path))

    def cite(self, indices: Sequence[int]) -> str:
        """Where the first few of some rows are."""
        places = ", ".join(self.places[index] for index in indices[:3])
        return f"{self.path.name}: {places}" + ", …" * (len(indices) > 3)

    def first_refusal(self) -> str:
        return f"{self.path.name}, {self.refusals[0].where}: {self.refusals[0].reason}"


def open_photo(case: Case) -> Photo:
    return Photo.open(case.photo)


def study_files(
    truth: Path,
    predictions: Path,
    *,
    against: Path | None = None,
    split: str | None = None,
    rules: Rules = PAPER,
    settings: Settings | None = None,
    with_sizes: bool = False,
    progress: Progress = quiet,
) -> Study:
    """`against` is an earlier system's file. `settings.checkpoint` names the checkpoint where the rows do not."""
    settings = settings or Settings()
    sheet = Sheet.read(truth, progress)
    names = _names(predictions, against)
    study = Study([], truth.name + (f", split {split}" if split else ""), *names, rules=rules)
    scored, listing = _scored_rows(sheet, split, study.warnings), sheet.listing()
    study.cases = [Case(sheet.rows[index], None, listing.paths[sheet.rows[index].image]) for index in scored]
    for path in filter(None, (predictions, against)):
        said = Sheet.read(path, progress)
        partners = _partners(sheet, listing, scored, said, study.warnings)
        for case, partner in zip(study.cases, partners, strict=True):
            if partner is not None and path is predictions:
                case.prediction, case.trace = said.rows[partner], said.traces[partner]
            elif partner is not None:
                case.rival = said.rows[partner]
    _add_provenance(study, settings, with_sizes, progress)
    study.warnings += overlap_warnings(study.cases, [truth.name] * len(scored))
    return study


def _names(predictions: Path, against: Path | None) -> tuple[str, str | None]:
    if against and against.name == predictions.name:
        return str(predictions), str(against)
    return predictions.name, against.name if against else None


def _scored_rows(truth: Sheet, split: str | None, warnings: list[str]) -> list[int]:
    if truth.refusals:
        raise LiheError(
            f"{truth.first_refusal()}. A score without {counted(len(truth.refusals), 'true row')} would be wrong, "
            "so mend the file first."
        )
    chosen = [index for index, row in enumerate(truth.rows) if split in (None, row.split)]
    if not chosen:
        splits = ", ".join(sorted({row.split for row in truth.rows if row.split})[:20])
        raise LiheError(f'{truth.path.name} has no split "{split}". It has: {splits or "none"}.')
    scored = [index for index in chosen if truth.rows[index].boxes is not None]
    if not scored:
        raise LiheError(f'No row of {truth.path.name} has "boxes", so it cannot be the truth.')
    if unknown := [index for index in chosen if truth.rows[index].boxes is None]:
        warnings.append(f'Left out: {counted(len(unknown), "true row")} with no "boxes" ({truth.cite(unknown)}).')
    if all(truth.rows[index].confidence is not None for index in scored):
        warnings.append(f"{truth.path.name} has confidences, as a model's output does. The truth is given first.")
    return scored


def _partners(truth: Sheet, listing: Listing, scored: list[int], said: Sheet, warnings: list[str]) -> list[int | None]:
    pairing = pair(listing, said.listing())
    partners, name = [pairing.partners[index] for index in scored], said.path.name
    rows = [said.rows[partner] for partner in partners if partner is not None]
    if len(said.refusals) == len(said.rows):
        raise LiheError(f"No prediction can be read. {said.first_refusal()}.")
    if not rows:
        wanted, given = truth.rows[scored[0]], said.rows[0]
        raise LiheError(
            f"No row of {name} has the photo and the expression of a true row. The truth starts with "
            f'"{wanted.expression}" in {listing.paths[wanted.image]}, and the predictions with '
            f'"{given.expression}" in {photo_path(said.path, given).absolute()}.'
        )
    check_predictions(name, rows, in_pixels=not in_unit_square([truth.rows[index] for index in scored]))
    if missing := [index for index in scored if pairing.partners[index] is None]:
        warnings.append(
            f"Counted as misses: {counted(len(missing), 'true row')} with no prediction in {name} "
            f"({truth.cite(missing)})."
        )
    if failed := [index for index in partners if index is not None and said.rows[index].error]:
        warnings.append(f"Counted as misses: {counted(len(failed), 'prediction')} that failed ({said.cite(failed)}).")
    if said.refusals:
        warnings.append(f"{counted(len(said.refusals), 'prediction')} could not be read. {said.first_refusal()}.")
    if pairing.spare:
        warnings.append(
            f"Left out: {counted(len(pairing.spare), 'prediction')} with no true row, or after the first for one "
            f"({said.cite(pairing.spare)})."
        )
    if pairing.by_order:
        warnings.append(
            f"{pairing.by_order:,} rows repeat a photo and an expression with other boxes, and were paired with "
            f'{name} in file order. An "id" in both files makes that certain.'
        )
    return partners


def _add_provenance(study: Study, settings: Settings, with_sizes: bool, progress: Progress) -> None:
    def named(row: Row | None, default: str | None) -> list[str | None]:
        if row is None or row.error:
            return []
        name = row.extras.get("checkpoint")
        return [name if isinstance(name, str) else default]

    makers = [named(case.prediction, settings.checkpoint) + named(case.rival, None) for case in study.cases]
    checkpoints = Checkpoints(settings, (name for names in makers for name in names))
    study.supervision = checkpoints.supervision
    if not (with_sizes or checkpoints.list_photos):
        return
    paths = list(dict.fromkeys(case.photo for case in study.cases))
    facts: dict[str, tuple[tuple[int, int], str | None]] = {}
    for done, path in enumerate(paths, 1):
        with suppress(PhotoError):
            photo = Photo.open(path)
            facts[path] = photo.size, photo.digest if checkpoints.list_photos else None
        progress("Reading photos", done, len(paths))
    for case, names in zip(study.cases, makers, strict=True):
        case.size, digest = facts.get(case.photo, (None, None))
        case.trained = checkpoints.saw(digest, *names)
    if unread := [path for path in paths if path not in facts]:
        study.warnings.append(
            f"{counted(len(unread), 'photo')} could not be read, such as {Path(unread[0]).name}. Their rows are "
            "scored, but have no picture or object size, and may have been trained on."
        )
