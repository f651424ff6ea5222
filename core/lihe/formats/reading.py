"""Recognise a file by its content, and stream its rows."""

import codecs
import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any

from lihe.errors import LiheError, PhotoError
from lihe.formats import coco, csv, grefcoco, instances, jsonl, labelstudio, mdetr, refcoco, refzom, xlsx
from lihe.formats.files import READ_ERRORS, FormatError, Source, cause
from lihe.formats.records import MAX_ROWS, NOT_UTF8, Entry, Record, Refusal
from lihe.photos import Photo
from lihe.rows import Row

HEAD_BYTES = 65_536
INSTANCES = "instances.json"
# Also after a comment or a code fence, so that the parser can name that fault.
JSON_START = re.compile(rb"((//|#|```).*\n\s*){0,20}[\[{]")


@dataclass(frozen=True)
class Recognised:
    format: str
    entries: Iterator[Entry]


def recognise(source: Source, find_instances: Callable[[], Source | None]) -> Recognised:
    """Tell a file's format. `find_instances` gives the `instances.json` beside it, if there is one."""
    with source.open() as file:
        head = file.read(HEAD_BYTES).removeprefix(codecs.BOM_UTF8).lstrip()
    if not head:
        raise FormatError("the file is empty")
    if head.startswith(b"PK"):
        found = Recognised("Excel", xlsx.read(source))
    elif head.startswith(b"\xd0\xcf\x11\xe0"):
        raise FormatError("this is an old .xls workbook, or has a password; save it as a plain .xlsx")
    elif refcoco.is_pickle(head):
        found = _in_document(refcoco.unpickled(source.whole(refcoco.MAX_PICKLE_BYTES)), source, find_instances, True)
    elif not head.startswith(b"[") and jsonl.starts_like_rows(head):
        found = Recognised("Rows", jsonl.read(source))
    elif JSON_START.match(head):
        found = _in_json(source, head, find_instances)
    else:
        found = Recognised("CSV", csv.read(source))
    return Recognised(found.format, _limited(found.entries))


def _limited(entries: Iterator[Entry]) -> Iterator[Entry]:
    yield from islice(entries, MAX_ROWS)
    if next(entries, None):
        raise FormatError(f"the file is over the limit of {MAX_ROWS:,} rows; split it")


def _json(source: Source) -> Any:
    try:
        return json.loads(source.whole().decode("utf-8-sig"), object_hook=_without_masks)
    except UnicodeError:
        raise FormatError(NOT_UTF8) from None
    except RecursionError:
        raise FormatError("the JSON is nested too deeply") from None
    except ValueError as error:
        raise FormatError(f"this is not JSON ({error})") from error


def _without_masks(entry: dict[str, Any]) -> dict[str, Any]:
    # Masks are most of a COCO file, and are never used.
    if "bbox" in entry:
        entry.pop("segmentation", None)
    return entry


def _in_json(source: Source, head: bytes, find_instances: Callable[[], Source | None]) -> Recognised:
    try:
        document = _json(source)
    except FormatError:
        # Several values make JSON Lines, even if the first is too long or too wrong to be known for a row.
        if head.startswith((b'{"image"', b'{"expression"')) or jsonl.starts_like_rows(head):
            return Recognised("Rows", jsonl.read(source))
        raise
    return _in_document(document, source, find_instances)


def _in_document(
    document: Any, source: Source, find_instances: Callable[[], Source | None], pickled: bool = False
) -> Recognised:
    listed = document if isinstance(document, list) else [document]
    if any(map(refcoco.is_ref, listed)):
        return _in_refs(listed, find_instances())
    if pickled:
        raise FormatError("the pickle is not a list of RefCOCO's refs")
    if instances.is_instances(document):
        split = instances.split_named(source.name)
        if mdetr.is_grounding(document):
            return Recognised("MDETR", mdetr.read(document, split))
        return Recognised("COCO", coco.read(document, split))
    if any(map(labelstudio.is_task, listed)):
        return Recognised("Label Studio", labelstudio.read(listed))
    if any(map(jsonl.is_row, listed)):
        return Recognised("Rows", jsonl.read_array(listed))
    raise FormatError('this JSON is not COCO, gRefCOCO, MDETR, Label Studio, or rows with "image" and "expression"')


def _in_refs(refs: list[Any], beside: Source | None) -> Recognised:
    if beside is None:
        raise FormatError(f"refs need the {INSTANCES} that came with them, in the same folder")
    try:
        document = _json(beside)
    except FormatError as error:
        raise FormatError(f"its {INSTANCES}: {error}") from error
    if not instances.is_instances(document):
        raise FormatError(f"its {INSTANCES} lists no images")
    if any(map(refzom.is_ref, refs)):
        return Recognised("Ref-ZOM", refzom.read(refs, document))
    if any(map(grefcoco.is_ref, refs)):
        return Recognised("gRefCOCO", grefcoco.read(refs, document))
    return Recognised("RefCOCO", refcoco.read(refs, document))


def instances_beside(path: Path) -> Source | None:
    beside = path.with_name(INSTANCES)
    return Source.at(beside) if beside.is_file() else None


def read_rows(path: str | PathLike[str]) -> Iterator[Record | Refusal]:
    """The rows of a file in any known format, in order. A bad line is a Refusal; a bad file raises LiheError."""
    file = Path(path)
    try:
        for entry in recognise(Source.at(file), lambda: instances_beside(file)).entries:
            if isinstance(entry, Record) and entry.relative and entry.row.boxes:
                yield _in_pixels(entry, file)
            elif isinstance(entry, Record | Refusal):
                yield entry
    except (FormatError, *READ_ERRORS) as error:
        raise LiheError(f"{file}: {cause(error)}.") from error


def _in_pixels(record: Record, file: Path) -> Record | Refusal:
    try:
        return record.scaled(Photo.open(photo_path(file, record.row)).size)
    except PhotoError as error:
        reason = f"its boxes are percentages of {error}"
        return Refusal(record.line, reason, record.row.as_dict(), unit=record.unit)


def photo_path(rows_file: str | PathLike[str], row: Row) -> Path:
    """Where a row's photo is. `image` is relative to the rows file, and may have been typed on Windows."""
    file = Path(rows_file)
    paths = [file.parent / place for place in places(file.name, row.image.replace("\\", "/"))]
    return next(filter(os.path.isfile, paths), paths[0])


def places(rows_name: str, image: str) -> Iterator[str]:
    """Where a photo may be, from the rows file's folder. COCO and its relatives leave their photo folder unsaid."""
    yield image
    yield from (f"{PurePosixPath(rows_name).stem}_images/{image}", f"images/{image}")
