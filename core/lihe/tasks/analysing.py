"""What analysing files and analysing a workspace share: checkpoints' cards, true phrases and the report."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lihe.analysis.cases import Case
from lihe.analysis.overview import Analysis
from lihe.analysis.report import render_report
from lihe.analysis.study import Study, Supervision, counted
from lihe.boxes import Box
from lihe.checkpoints.catalogue import Catalogue
from lihe.errors import LiheError, PhotoError
from lihe.formats import replacing
from lihe.metrics import judge
from lihe.photos import Photo
from lihe.progress import Progress, quiet
from lihe.rows import Row
from lihe.settings import Settings

if TYPE_CHECKING:
    from lihe.engine import Engine

OpenPhoto = Callable[[Case], Photo]
UNRECORDED = Supervision(
    "not recorded",
    ["What made these predictions, and what it learned from, is not known. It may have seen the photos."],
)


class Checkpoints:
    """What the checkpoints behind some predictions had learned from."""

    def __init__(self, settings: Settings, names: Iterable[str | None]) -> None:
        self.supervision: list[Supervision] = []
        self._photos: dict[str | None, set[str]] = {}
        for name in dict.fromkeys(names):
            self.supervision.append(UNRECORDED if name is None else self._read(settings, name))

    def _read(self, settings: Settings, name: str) -> Supervision:
        try:
            card = Catalogue(settings).card(name)
        except LiheError, OSError:
            return Supervision(name, ["It is not in this workspace, so the photos it learned from are not known."])
        self._photos[name] = set(card.photos)
        return Supervision(name, [f"Supervision: {card.supervision if card.labels else 'none'}."], list(card.notes))

    @property
    def list_photos(self) -> bool:
        return any(self._photos.values())

    def saw(self, digest: str | None, *names: str | None) -> bool:
        return any(digest in self._photos.get(name, ()) for name in names)


def in_unit_square(rows: Sequence[Row]) -> bool:
    return any(row.boxes for row in rows) and all(max(box) <= 1 for row in rows for box in row.boxes or [])


def check_predictions(name: str, rows: Sequence[Row], *, in_pixels: bool = True) -> None:
    """Refuse a file that would score nothing through no fault of its system. `in_pixels` speaks of the truth."""
    if all(row.boxes is None and not row.error and not row.unplaced for row in rows):
        raise LiheError(f'No row of {name} has "boxes", so it holds no predictions. `lihe label` makes them.')
    if in_pixels and in_unit_square(rows):
        raise LiheError(f"Every box in {name} lies between 0 and 1. Boxes are x1, y1, x2, y2 in pixels.")


def ground_true_phrases(
    study: Study, load: Callable[[], Engine], open_photo: OpenPhoto, progress: Progress = quiet
) -> None:
    """Put the truth in the decoupler's place: for each miss whose true row has phrases, ground those."""
    misses = [
        case
        for case in study.cases
        if case.truth.phrases and not judge(case.true_boxes, case.prediction, study.rules).right
    ]
    if not misses:
        raise LiheError("No miss has phrases in its truth, so there are none to ground.")
    engine = load()
    for done, case in enumerate(sorted(misses, key=lambda case: case.photo)):
        progress("Grounding the true phrases", done, len(misses))
        boxes: list[Box] = []
        try:
            photo = open_photo(case)
        except PhotoError:
            continue  # it keeps the true count
        for text in filter(str.strip, case.truth.phrases or []):
            # The truth has one phrase for each box, so a plural is asked for once for each of its members.
            boxes += [target.box for target in engine.ground_phrase(photo, text, taken=boxes).targets[:1]]
        case.regrounded = boxes
    progress("Grounding the true phrases", len(misses), len(misses))
    done = sum(case.regrounded is not None for case in misses)
    name = engine.describe()["checkpoint"]
    said = f'The true phrases of the misses, in {counted(done, "row")}, were grounded by the checkpoint "{name}".'
    study.warnings = list(dict.fromkeys([*study.warnings, said]))


def write_report(
    analysis: Analysis, out: Path, open_photo: OpenPhoto, progress: Progress = quiet, editor: str | None = None
) -> None:
    with replacing(out) as draft:
        draft.write_bytes(render_report(analysis, open_photo, progress, editor).encode())
