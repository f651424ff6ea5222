"""Ref-ZOM: RefCOCO's layout, with zero, one or many targets."""

from collections.abc import Iterator
from typing import Any

from lihe.formats import refcoco
from lihe.formats.records import Record, Refusal


def is_ref(entry: Any) -> bool:
    return refcoco.is_ref(entry) and "source" in entry


def read(refs: list[Any], document: dict[str, Any]) -> Iterator[Record | Refusal]:
    # A ref with no target may still have the ann_id of a real object.
    return refcoco.read(refs, document, has_no_target=lambda ref: ref.source == "zero")
