"""gRefCOCO: RefCOCO's layout as JSON, with a list of targets for each ref."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from lihe.boxes import Box
from lihe.formats import instances, refcoco
from lihe.formats.output import Output, PhotoRows
from lihe.formats.records import Record, Refusal, passengers

NO_TARGET = [-1]


def is_ref(entry: Any) -> bool:
    return refcoco.is_ref(entry) and (isinstance(entry.get("ann_id"), list) or entry.get("ann_id") == -1)


def read(refs: list[Any], document: dict[str, Any]) -> Iterator[Record | Refusal]:
    return refcoco.read(refs, document, has_no_target=lambda ref: ref.ann_ids == NO_TARGET)


def write(photos: Iterable[PhotoRows], out: Output) -> None:
    head = instances.INFO | {"categories": [{"id": 1, "name": "object", "supercategory": "object"}]}
    lists = out.document("instances.json", head, "images", "annotations")
    annotations, refs = lists["annotations"], out.array("grefs(unc).json")
    for image, photo in enumerate(photos, 1):
        out.place(photo)
        lists["images"].add(instances.image_entry(image, photo))
        ids: dict[Box, int] = {}  # expressions that name the same object share its annotation
        for row in photo.rows:
            for box in row.boxes or []:
                if box not in ids:
                    ids[box] = annotations.count + 1
                    x1, y1, x2, y2 = box
                    outline = {"segmentation": [[x1, y1, x2, y1, x2, y2, x1, y2]]}
                    annotations.add(instances.annotation_entry(ids[box], image, 1, box) | outline)
            number = refs.count + 1
            tokens = re.findall(r"\w+", row.expression.lower())
            ref = {
                "ref_id": number,
                "image_id": image,
                "file_name": photo.name,
                "split": photo.split or "train",
                "ann_id": [ids[box] for box in row.boxes or []] or NO_TARGET,
                "category_id": [1 for _ in row.boxes or []] or NO_TARGET,
                "no_target": not row.boxes,
                "sent_ids": [number],
                "sentences": [{"sent_id": number, "raw": row.expression, "sent": " ".join(tokens), "tokens": tokens}],
                "lihe": passengers(row, "split"),
            }
            refs.add(ref)
    out.notes.append("Each segmentation is the outline of its box, not a mask.")
    out.notes.append("gRefCOCO's MDETR converter reads COCO's own boxes, not these: for MDETR, export as mdetr.")
