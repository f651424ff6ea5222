"""The formats that can be written, and what each can hold."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from lihe.errors import LiheError
from lihe.formats import coco, csv, grefcoco, imagefolder, jsonl, labelstudio, mdetr, odvg, qwen, xlsx, yolo
from lihe.formats.output import Output, PhotoRows
from lihe.rows import Row


@dataclass(frozen=True)
class Format:
    title: str
    write: Callable[[Iterable[PhotoRows], Output], None]
    suffix: str | None = None  # if it can be one file
    unknown: bool = False  # can say that a row has no answer yet
    unplaced: bool = False  # can say that an answer lacks a box
    no_target: bool = True
    classes: bool = False  # holds classes, not expressions
    flat: bool = False  # its photos lie in one folder for each split
    shares: tuple[float, float, float] | None = None  # the split that it gets if none is asked for
    cannot_hold: Callable[[Row], str | None] | None = None

    def objection(self, row: Row) -> str | None:
        """The kind of row that this one is, if the format cannot hold it."""
        if row.unplaced and not self.unplaced:
            return "answers with a phrase that got no box"
        if row.boxes is None and not self.unknown:
            return "rows with no answer yet"
        if row.boxes == [] and not self.no_target:
            return "no-target rows"
        return self.cannot_hold(row) if self.cannot_hold else None


FORMATS = {
    "rows": Format("Rows (JSON Lines)", jsonl.write, ".jsonl", unknown=True, unplaced=True),
    "csv": Format("CSV", csv.write, ".csv", unknown=True, unplaced=True),
    "xlsx": Format("Excel", xlsx.write, ".xlsx", unknown=True, unplaced=True, cannot_hold=xlsx.cannot_hold),
    "coco": Format("COCO detection", coco.write, ".json", classes=True),
    "yolo": Format("YOLO folder", yolo.write, classes=True, flat=True, shares=(80, 20, 0)),
    "grefcoco": Format("gRefCOCO", grefcoco.write),
    "mdetr": Format("MDETR and Ultralytics grounding", mdetr.write, ".json"),
    "odvg": Format("ODVG (Grounding DINO)", odvg.write, ".jsonl", no_target=False),
    "imagefolder": Format("Hugging Face image folder", imagefolder.write, flat=True),
    "labelstudio": Format("Label Studio", labelstudio.write, ".json", unknown=True),
    "qwen3": Format("Qwen3-VL chat", qwen.write_qwen3, ".jsonl", cannot_hold=qwen.cannot_hold),
    "qwen2.5": Format("Qwen2.5-VL chat", qwen.write_qwen25, ".jsonl", cannot_hold=qwen.cannot_hold),
}


def format_named(name: str) -> Format:
    """`Label-Studio` and `labelstudio` are the same name."""
    key = name.lower().replace("-", "").replace("_", "").replace(" ", "").removesuffix("vl")
    key = {"jsonl": "rows", "hf": "imagefolder", "huggingface": "imagefolder"}.get(key, key)
    if key not in FORMATS:
        raise LiheError(f'There is no format named "{name}". Choose one of: {", ".join(FORMATS)}.')
    return FORMATS[key]
