"""A Hugging Face image folder: `SPLIT/metadata.jsonl` beside the photos."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from lihe.formats.output import Output, PhotoRows, Spool, json_text
from lihe.formats.records import passengers

FOLDERS = {"train": "train", "val": "validation", "test": "test"}
# `datasets` infers each split's types from the start of its file, and refuses splits that disagree.
ROWS_THAT_SET_TYPES = 2000
SOMETIMES_EMPTY = ("objects", "scores", "confidence")


def write(photos: Iterable[PhotoRows], out: Output) -> None:
    spools: dict[str, Spool] = defaultdict(out.spool)
    typed_in: dict[str, set[str]] = defaultdict(set)
    for photo in photos:
        folder = FOLDERS[photo.part]
        out.place(photo, folder)
        for row in photo.rows:
            boxes = [[x1, y1, round(x2 - x1, 6), round(y2 - y1, 6)] for x1, y1, x2, y2 in row.boxes or []]
            entry = {
                "file_name": photo.name,
                "expression": row.expression,
                "objects": {"bbox": boxes, "phrase": row.phrases or [row.expression] * len(boxes)},
                "scores": row.scores or None,
                "confidence": row.confidence,
                "split": photo.split or "train",
                "label_source": row.extras.get("label_source", ""),
                # As text, since their types may differ from row to row, or look like dates.
                "extra": json_text(passengers(row, "phrases", "scores", "confidence", "split", "label_source")),
            }
            for column, value in zip(SOMETIMES_EMPTY, (boxes or None, row.scores or None, row.confidence), strict=True):
                if value is not None:
                    typed_in[column].update([folder] if spools[folder].count < ROWS_THAT_SET_TYPES else [])
            spools[folder].add(entry)

    absent = [column for column in SOMETIMES_EMPTY[1:] if column not in typed_in]
    as_text = [column for column, folders in typed_in.items() if folders != set(spools)]
    out.notes += [f"The column {column} is JSON text, as a split has no value to set its type." for column in as_text]
    for folder, spool in spools.items():
        for entry in spool:
            out.line(f"{folder}/metadata.jsonl", _settled(entry, absent, as_text))


def _settled(entry: dict[str, Any], absent: list[str], as_text: list[str]) -> dict[str, Any]:
    return {key: json_text(value) if key in as_text else value for key, value in entry.items() if key not in absent}
