"""Drawn photos whose boxes can be checked against their pixels, and a small data set of them."""

import json
import random

import numpy as np
from PIL import ExifTags, Image, ImageDraw

from lihe.tasks.importing import Trust, import_files

SIZE = (160, 120)
RED, BLUES = (16, 24, 64, 56), [(88, 8, 112, 40), (120, 64, 152, 112)]
ABSENT = "le café 猫 🐈"
TWO_WAY = ["rows", "csv", "xlsx", "coco", "grefcoco", "mdetr", "labelstudio"]
REVIEWED = Trust(reviewed=True)
# What a camera does to the upright picture before storing it, for each EXIF orientation.
STORED = [None, *"FLIP_LEFT_RIGHT ROTATE_180 FLIP_TOP_BOTTOM TRANSPOSE ROTATE_90 TRANSVERSE ROTATE_270".split()]  # noqa: SIM905


def picture(seed=0, red=RED, blues=BLUES):
    """A red card and blue ones, on a grey that differs with the seed."""
    image = Image.new("RGB", SIZE, tuple(random.Random(seed).choices(range(150, 200), k=3)))
    for (x1, y1, x2, y2), colour in [(red, "red"), *((box, "blue") for box in blues)]:
        ImageDraw.Draw(image).rectangle((x1, y1, x2 - 1, y2 - 1), fill=colour)
    return image


def save(path, image=None, orientation=1, **options):
    image, exif = image or picture(path.as_posix()), Image.Exif()
    if turn := STORED[orientation - 1]:
        image, exif[ExifTags.Base.Orientation] = image.transpose(Image.Transpose[turn]), orientation
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **({"exif": exif.tobytes()} if turn else {}), **options)
    return path


def red_box(path):
    """Where the red card is for a reader that ignores EXIF."""
    pixels = np.asarray(Image.open(path).convert("RGB")).astype(int)
    ys, xs = np.nonzero(pixels[..., 0] - pixels[..., 1:].max(-1) > 110)
    return (xs.min(), ys.min(), xs.max() + 1, ys.max() + 1)


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def bring(workspace, folder, rows, trust=REVIEWED, **options):
    """Import these rows, drawing each photo that is not there yet."""
    for row in rows:
        if not (folder / row["image"]).exists():
            save(folder / row["image"], picture(row["image"]))
    return import_files(workspace, [write_lines(folder / "labels.jsonl", rows)], trust=trust, **options)


def cards(workspace, folder):
    """Four photos, two with one name and one from a phone on its side, each with one, two and no targets."""
    save(folder / "phone.jpg", picture("phone"), orientation=6)
    rows = []
    for image, split in {"a/001.jpg": "train", "b/001.jpg": "train", "phone.jpg": "train", "c.png": "val"}.items():
        known = {"image": image, "split": split, "scene": "desk"}
        rows += [
            known | {"expression": "the red card", "boxes": [RED]},
            known | {"expression": "left and right card", "boxes": BLUES, "phrases": ["left card", "right card"]},
            known | {"expression": ABSENT, "boxes": []},
        ]
    assert not bring(workspace, folder, rows).refused
    return rows
