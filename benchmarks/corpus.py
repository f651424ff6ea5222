"""The data folder's rows and layouts, as training and scoring take them."""

import csv
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from lihe.analysis import Evaluation
from lihe.answers import Answer
from lihe.finder import Finder
from lihe.photos import Photo
from lihe.rows import Row
from lihe.training.lessons import Layout, Lesson, Unit

GENERAL = "model-labelled sentences with boxes"


def rows_of(data: Path, name: str) -> list[Row]:
    return [Row.model_validate_json(line) for line in (data / f"{name}.jsonl").read_text("utf-8").splitlines()]


def more_rows(data: Path) -> Iterator[Row]:
    """This project's own model-labelled sentences on `general-train`'s photos: terse, long, reasoned and false ones.

    `targets` are places in the photo's COCO objects, or the box itself for a thing that COCO has no class for.
    """
    known = coco_objects(data)
    with Path(__file__).with_name("sentences.tsv").open(encoding="utf-8", newline="") as lines:
        for line in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
            targets, objects = list(map(int, line.pop("targets").split())), known[line["image"]]["objects"]
            boxes = [targets] if line["kind"] == "open" else [objects[place][1:] for place in targets]
            yield Row.model_validate(line | {"boxes": boxes})


def by_photo(rows: Iterable[Row]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.image].append(row)
    return groups


def units_of(data: Path, rows: Iterable[Row], *, weak: bool = False, kind: str | None = None) -> list[Unit]:
    """With `weak`, all that is kept of a row's boxes is whether it has any."""
    units = []
    for image, own in by_photo(rows).items():
        photo = Photo.open(data / image)
        lessons = [
            Lesson(row.expression, kind or "weak labels", bool(row.boxes or row.v))
            if weak
            else Lesson(row.expression, kind or GENERAL, bool(row.boxes), row.boxes, row.phrases)
            for row in own
        ]
        units.append(Unit(photo.digest, photo.size, partial(Photo.open, data / image), lessons))
    return units


def layouts(
    data: Path, name: str, *, weak: bool = False, keep: Callable[[str, str], bool] = lambda source, target: True
) -> Iterator[Unit]:
    """`keep` is given each sentence's data set and its target's class."""
    with (data / f"{name}.jsonl").open(encoding="utf-8") as lines:
        for image in map(json.loads, lines):
            names, boxes = [each[0] for each in image["objects"]], [tuple(each[1:]) for each in image["objects"]]
            lessons = [
                Lesson(text, "weak labels on layouts")
                if weak
                else Lesson(text, "RefCOCO sentences with boxes, on layouts", boxes=[boxes[target]])
                for source, text, target in image["sentences"]
                if text.strip() and keep(source, names[target])
            ]
            if lessons:
                yield Unit(
                    f"layout {image['coco_id']}", (image["width"], image["height"]), Layout(names, boxes), lessons
                )


def coco_objects(data: Path) -> dict[str, dict]:
    """By photo: its `coco_split` and its `objects`."""
    lines = (data / "objects.jsonl").read_text("utf-8").splitlines()
    return {image["image"]: image for image in map(json.loads, lines)}


def answered(finder: Finder, data: Path, rows: Sequence[Row], *, one: bool = False) -> list[Answer]:
    answers: dict[int, Answer] = {}
    for image, own in by_photo(rows).items():
        scene = finder.models.scene(Photo.open(data / image))
        answers.update(zip(map(id, own), finder.answers(scene, [row.expression for row in own], one=one), strict=True))
    return [answers[id(row)] for row in rows]


def evaluate(finder: Finder, data: Path, rows: Sequence[Row], *, one: bool = False) -> Evaluation:
    return Evaluation(zip(rows, answered(finder, data, rows, one=one), strict=True))
