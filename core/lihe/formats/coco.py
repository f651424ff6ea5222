"""COCO detection. A category is an expression, which owns all of that category's boxes in a photo."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from lihe.formats import instances
from lihe.formats.instances import Annotation, Id
from lihe.formats.output import Output, PhotoRows
from lihe.formats.records import BarePhoto, Entry, Refusal, checked, provenance


def read(document: dict[str, Any], split: str | None) -> Iterator[Entry]:
    categories = instances.entries(document, "categories")
    names = {instances.id_of(entry): entry.get("name") for entry in categories if isinstance(entry, dict)}
    for found in instances.annotated(document):
        if isinstance(found, Refusal):
            yield found
            continue
        number, image, annotations = found
        objects: dict[Id | None, list[Annotation]] = defaultdict(list, {key: [] for key in image.neg_category_ids})
        for annotation in annotations:
            objects[annotation.category_id].append(annotation)
        if not objects:
            yield BarePhoto(number, image.file_name, image.split or split, unit="image")
        for category, members in objects.items():
            if not isinstance(name := names.get(category), str):
                yield Refusal(number, f"the category {category} has no name", unit="image")
                continue
            marks = image.lihe.get(name)
            fields = {"image": image.file_name, "expression": name, "split": image.split or split}
            answer = _answer(name, members, whole=category not in image.not_exhaustive_category_ids)
            yield checked(number, (marks if isinstance(marks, dict) else {}) | fields | answer, "image", image.frame)


def _answer(name: str, members: list[Annotation], whole: bool) -> dict[str, Any]:
    single = [member for member in members if not member.iscrowd]
    answer: dict[str, Any] = {"boxes": [member.box for member in single]}
    if any(member.score is not None for member in single):
        answer["scores"] = [member.score for member in single]
    if len(single) < len(members) or not whole:
        # A crowd region stands for things that have no box of their own.
        answer |= {"unplaced": [name], "boxes": answer["boxes"] or None}
    return answer


def write(photos: Iterable[PhotoRows], out: Output) -> None:
    numbers = {name: number for number, name in enumerate(out.classes, 1)}
    head = instances.INFO | {"categories": [{"id": number, "name": name} for name, number in numbers.items()]}
    count = 0
    for number, photo in enumerate(photos, 1):
        out.place(photo)
        lists = out.document(out.main("instances", ".json", photo.split), head, "images", "annotations")
        marks = {
            "split": photo.split,
            "neg_category_ids": [numbers[row.expression] for row in photo.rows if not row.boxes],
            "lihe": {row.expression: provenance(row) for row in photo.rows},
        }
        lists["images"].add(instances.image_entry(number, photo) | marks)
        for row in photo.rows:
            for index, box in enumerate(row.boxes or []):
                count += 1
                score = {"score": row.scores[index]} if row.scores else {}
                lists["annotations"].add(
                    instances.annotation_entry(count, number, numbers[row.expression], box) | score
                )
