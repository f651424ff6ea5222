"""F1 over boxes for "all the chairs": python benchmarks/crowds.py DATA

The photos are `general-dev`'s, alone and in mosaics of nine.
"""

import io
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import typer
from PIL import Image

from corpus import answered, by_photo, coco_objects, rows_of
from lihe import Answer, Engine
from lihe.boxes import Box
from lihe.metrics import match
from lihe.photos import Photo
from lihe_app.commands.common import settings_from
from made_rows import all_the, class_rows

CLASSES = ["person", "chair", "car", "bottle", "cup", "bowl"]
CELL = 640, 480


def f1(truths: Sequence[Sequence[Box]], answers: Sequence[Answer]) -> str:
    said = [[target.box for target in answer.targets] for answer in answers]
    right, true, given = (
        sum(map(len, map(match, truths, said, strict=True))),
        sum(map(len, truths)),
        sum(map(len, said)),
    )
    return f"F1 {200 * right / (true + given):.1f}: {right} right of {given} given, and {true} true"


def mosaics(data: Path, images: list[str]) -> Iterator[tuple[Photo, str, list[Box]]]:
    known = coco_objects(data)
    for name in CLASSES:
        random.Random(name).shuffle(images)
        chosen = sorted(images, key=lambda image: name not in [each[0] for each in known[image]["objects"]])[:9]
        picture, boxes, file = Image.new("RGB", (3 * CELL[0], 3 * CELL[1])), [], io.BytesIO()
        for place, image in enumerate(chosen):
            left, top = place % 3 * CELL[0], place // 3 * CELL[1]
            picture.paste(Image.open(data / image).resize(CELL), (left, top))
            x, y = CELL[0] / known[image]["width"], CELL[1] / known[image]["height"]
            own = [box for kind, *box in known[image]["objects"] if kind == name]
            boxes += [(left + x * x1, top + y * y1, left + x * x2, top + y * y2) for x1, y1, x2, y2 in own]
        picture.save(file, "JPEG", quality=90)
        yield Photo(name, file.getvalue()), all_the(name), boxes


def main(data: Path) -> None:
    dev = rows_of(data, "general-dev")
    rows, large = list(class_rows(data, dev)), list(mosaics(data, list(by_photo(dev))))
    for preset in ("default", "thorough"):
        engine = Engine(settings_from(preset=preset))
        if preset == "default":
            with engine.finder() as finder:
                print(f"{len(rows)} rows: {f1([row.boxes or [] for row in rows], answered(finder, data, rows))}")
        answers = [engine.ground(photo, text) for photo, text, _ in large]
        print(f"Mosaics, {preset}: {f1([boxes for *_, boxes in large], answers)}", flush=True)


if __name__ == "__main__":
    typer.run(main)
