"""MDETR and Ultralytics grounding: COCO with one image entry for each expression, which is its caption."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from lihe.formats import instances
from lihe.formats.instances import Annotation
from lihe.formats.output import Output, PhotoRows
from lihe.formats.records import Record, Refusal, checked, passengers

NO_TARGET = {"category_id": -1, "iscrowd": -1, "bbox": [0, 0, 0, 0], "area": 0, "empty": True}


def is_grounding(document: dict[str, Any]) -> bool:
    return any(isinstance(image, dict) and "caption" in image for image in document["images"][:20])


def read(document: dict[str, Any], split: str | None) -> Iterator[Record | Refusal]:
    for found in instances.annotated(document):
        if isinstance(found, Refusal):
            yield found
            continue
        number, image, annotations = found
        fields: dict[str, Any] = {"image": image.file_name, "expression": image.caption, "split": image.split or split}
        # Only the stand-in says "no target". An entry with no annotation at all is unknown.
        if annotations:
            targets = [found for found in annotations if not found.empty and found.category_id != -1]
            fields["boxes"] = [target.box for target in targets]
            fields["phrases"] = [_phrase(target, image.caption or "") for target in targets]
        yield checked(number, image.lihe | fields, "image", image.frame)


def _phrase(annotation: Annotation, caption: str) -> str:
    return annotation.phrase or " ".join(caption[start:end] for start, end in annotation.tokens_positive) or caption


def write(photos: Iterable[PhotoRows], out: Output) -> None:
    head = instances.INFO | {"categories": [{"id": 1, "name": "object"}]}
    image = count = 0
    for photo in photos:
        out.place(photo)
        lists = out.document(out.main("grounding", ".json", photo.split), head, "images", "annotations")
        for row in photo.rows:
            image += 1
            caption, whole = row.expression, (0, len(row.expression))
            marks = {"caption": caption, "split": photo.split, "lihe": passengers(row, "phrases", "split")}
            lists["images"].add(instances.image_entry(image, photo) | marks)
            if not row.boxes:
                count += 1
                lists["annotations"].add({"id": count, "image_id": image, "tokens_positive": [whole]} | NO_TARGET)
            for index, box in enumerate(row.boxes or []):
                count += 1
                phrase = row.phrases[index] if row.phrases else caption
                match = re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", caption, re.I) if phrase != caption else None
                if phrase != caption and not match:
                    out.left_out["spans of phrases that are not in their caption, whose boxes point at all of it"] += 1
                words = {"tokens_positive": [match.span() if match and phrase else whole], "phrase": phrase}
                lists["annotations"].add(instances.annotation_entry(count, image, 1, box) | words)
    out.notes.append("Ultralytics takes the stand-in box of a no-target row for a crowd, and skips it.")
