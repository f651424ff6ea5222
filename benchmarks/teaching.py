"""New things, taught from pictures and from drawn boxes: python benchmarks/teaching.py DATA

A head trains without some classes' sentences. Those classes are taught from ten crops each, under invented names,
and their sentences in the dev photos are scored with the real names and with the invented ones.
"""

import io
import random
import re
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import typer
from PIL import Image, ImageDraw

from corpus import by_photo, coco_objects, evaluate, layouts, rows_of, units_of
from lihe import Engine
from lihe.boxes import Box, area
from lihe.checkpoints.checkpoint import Checkpoint
from lihe.finder import Finder
from lihe.language.reading import read
from lihe.language.words import tokenise
from lihe.photos import Photo
from lihe.recipes import Kind, Recipe
from lihe.rows import Row
from lihe.tasks.teaching import taught
from lihe.training.judging import verdicts
from lihe.training.lessons import Lesson, Unit
from lihe.training.trainer import Trainer, starting_point
from lihe_app.commands.common import settings_from

# The detector has no class for the last two.
NAMES = {"giraffe": "wug", "cat": "dax", "laptop": "toma", "chair": "modi", "bowl": "kiki", "elephant": "zup"}
NAMES |= {"plate": "fep", "helmet": "blicket"}
PICTURES = 10


def as_photo(picture: Image.Image) -> Photo:
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=90)
    return Photo("", file.getvalue())


def noun(row: Row) -> str:
    return read(tokenise(row.expression)).subject.noun.split()[-1]


def crops(data: Path, rows: list[Row], name: str) -> Iterator[Photo]:
    """The largest in each photo, from the photos where it is largest."""
    known, boxes = coco_objects(data), {}
    for image, own in by_photo(rows).items():
        found = [tuple(box) for kind, *box in known[image]["objects"] if kind == name]
        if found := found or [box for row in own if noun(row) == name for box in row.boxes or []]:
            boxes[image] = max(found, key=area)
    for image in sorted(boxes, key=lambda image: -area(boxes[image]))[:PICTURES]:
        yield as_photo(Image.open(data / image).crop(boxes[image]))


def from_pictures(starter: Finder, data: Path, grounder: Kind) -> None:
    models, train = starter.models, rows_of(data, "general-train")
    named = re.compile(rf"\b({'|'.join(NAMES)})(s?)\b", re.IGNORECASE)
    course = list(islice(layouts(data, "layouts-train", keep=lambda _, target: target not in NAMES), 1000))
    course += units_of(data, [row for row in train if row.boxes and not named.search(row.expression)])
    recipe = Recipe(grounder=grounder, epochs=2)
    with tempfile.TemporaryDirectory() as folder:
        parent = starting_point(Checkpoint.untrained(models), models, recipe)
        finder = real = Finder(models, Trainer(models, Path(folder)).train(parent, course.copy, recipe)[0])
    for name, invented in NAMES.items():
        finder = Finder(models, taught(finder, invented, list(crops(data, train, name))))
    dev = [*rows_of(data, "general-dev"), *rows_of(data, "refcoco-dev")]
    for title, names in [("COCO's classes", list(NAMES)[:-2]), ("Other things", list(NAMES)[-2:])]:
        rows = [row for row in dev if len(row.boxes or []) == 1 and noun(row) in names]
        texts = (named.sub(lambda found: NAMES[found[1].lower()] + found[2], row.expression) for row in rows)
        renamed = [row.model_copy(update={"expression": text}) for row, text in zip(rows, texts, strict=True)]
        scores = [evaluate(*each, one=True).scores["acc"] for each in [(real, data, rows), (finder, data, renamed)]]
        print(f"{title}, {len(rows)} sentences: {scores[0]:.1f} by real names, {scores[1]:.1f} by taught", flush=True)


def with_emblem(file: Path, chance: random.Random) -> tuple[Photo, Box]:
    """A photo with a made-up thing on it, at any size and angle."""
    emblem, picture = Image.new("RGBA", (200, 200)), Image.open(file).convert("RGB")
    pen = ImageDraw.Draw(emblem)
    pen.polygon([(100, 10), (190, 80), (160, 185), (40, 185), (10, 80)], "teal", "black", 6)
    pen.line([(50, 140), (80, 70), (115, 140), (150, 70)], "gold", 14)
    side = chance.randint(55, 110)
    emblem = emblem.rotate(chance.uniform(-50, 50)).resize((side, side))
    x, y = (chance.randint(0, length - side) for length in picture.size)
    picture.paste(emblem, (x, y), emblem)
    left, top, right, bottom = emblem.getbbox() or (0, 0, side, side)
    return as_photo(picture), (x + left, y + top, x + right, y + bottom)


def from_drawn_boxes(starter: Finder, data: Path) -> None:
    chance, units = random.Random(0), []
    for file in sorted((data / "unlabelled").glob("*.jpg"))[:20]:
        photo, box = with_emblem(file, chance)
        lessons = [Lesson("the quarn", "corrections", boxes=[box])]
        units.append(Unit(photo.digest, photo.size, partial(Photo, "", photo.data), lessons))
    with tempfile.TemporaryDirectory() as folder:
        trained, _ = Trainer(starter.models, Path(folder)).train(starter.checkpoint, lambda: units[:8], Recipe())
    after = Finder(starter.models, trained)
    found = [sum(each.outcome.right for each in verdicts(finder, units[8:])) for finder in (starter, after)]
    print(f"A made-up thing, drawn in 8 photos, is found in {found[0]} of 12 others before and {found[1]} after")
    bare = [
        after.answers(after.models.scene(Photo.open(file)), ["the quarn"])[0]
        for file in sorted((data / "unlabelled").glob("*.jpg"))[:6]
    ]
    print(f"It is wrongly found in {sum(answer.status == 'found' for answer in bare)} of 6 photos without it")


def main(data: Path, grounder: Kind = "hemix", pictures: bool = True) -> None:
    with Engine(settings_from(checkpoint="starter")).finder() as starter:
        from_drawn_boxes(starter, data)
        if pictures:
            from_pictures(starter, data, grounder)


if __name__ == "__main__":
    typer.run(main)
