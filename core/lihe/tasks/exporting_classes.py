"""Expressions as the classes of a detector."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from lihe.answers import clean_expression
from lihe.boxes import Box, overlaps
from lihe.errors import LiheError
from lihe.formats.records import MODEL_SOURCES, provenance
from lihe.rows import Row

MAX_CLASSES = 10_000
SAME_OBJECT_IOU = 0.7  # for boxes of two expressions of one class


def classes_from(lines: Iterable[str]) -> dict[str, str]:
    """From "the red car = car", or an expression alone, which is its own class."""
    classes: dict[str, str] = {}
    for line in filter(str.strip, lines):
        expression, name = map(clean_expression, line.rsplit("=", 1) if "=" in line else (line, line))
        if classes.setdefault(expression, name) != name:
            raise LiheError(f'"{expression}" is given two classes, "{classes[expression]}" and "{name}".')
    return classes


class Classes:
    """Show it every photo with `survey`. With no mapping, each answered expression is a class."""

    def __init__(self, mapping: Mapping[str, str] | None) -> None:
        self._given = {clean_expression(text).casefold(): name for text, name in (mapping or {}).items()}
        self._class_of = dict(self._given)
        self._photos: Counter[str] = Counter()  # for each expression, the photos that it is answered for
        self.names: list[str] = []

    def survey(self, rows: Sequence[Row]) -> None:
        for key, text in {row.expression.casefold(): row.expression for row in rows if _answered(row)}.items():
            if not self._given:
                self._class_of.setdefault(key, text)
            if key in self._class_of:
                self._photos[key] += 1
        if len(self._photos) > MAX_CLASSES:
            raise LiheError(f"There are over {MAX_CLASSES:,} expressions. Choose the classes with --class.")

    def settle(self, notes: list[str]) -> None:
        self.names = list(dict.fromkeys(self._given.values())) or sorted(self._class_of.values())
        if unused := [f'"{key}"' for key in self._given if not self._photos[key]]:
            notes.append(f"No photo has an answer to export for {', '.join(unused[:10])}.")

    def advice(self) -> str:
        """What to do when every photo is held back."""
        common = ", ".join(f'"{key}" ({count:,})' for key, count in self._photos.most_common(5))
        return (
            f"No photo is answered for all {len(self.names):,} classes, and a missing box would train as background. "
            "Choose fewer with --class, or ask every photo for each with `lihe label --ask`."
        ) + (f" Answered most often: {common}." if common else "")

    def rows(self, rows: Sequence[Row], left_out: Counter[str]) -> list[Row]:
        """One row for each class, or none if the photo leaves a class open."""
        members = defaultdict(list)
        for row in rows:
            if (name := self._class_of.get(row.expression.casefold())) is not None:
                members[name].append(row)
        if len(members) < len(self.names) or not all(_answered(row) for group in members.values() for row in group):
            left_out["photos held back, as not every class is answered for them"] += 1
            return []
        left_out["rows whose expression is not a class"] += sum(
            _answered(row) and row.expression.casefold() not in self._class_of for row in rows
        )
        return [_merged(name, members[name]) for name in self.names]


def _answered(row: Row) -> bool:
    return row.boxes is not None and not row.unplaced


def _merged(name: str, rows: list[Row]) -> Row:
    # People's boxes first, so that they are the ones kept.
    rows = sorted(rows, key=lambda row: row.extras.get("label_source") in MODEL_SOURCES)
    boxes: list[Box] = []
    scores: list[float] = []
    for row in rows:
        nearest = overlaps(row.boxes or [], boxes).max(axis=1) if boxes else None
        for index, box in enumerate(row.boxes or []):
            if nearest is None or nearest[index] < SAME_OBJECT_IOU:
                boxes.append(box)
                scores += row.scores[index : index + 1] if row.scores else []
    said = {"boxes": boxes, "scores": scores if len(scores) == len(boxes) and scores else None}
    return Row.model_validate({"image": rows[0].image, "expression": name} | said | provenance(rows[-1]))
