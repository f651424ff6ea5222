"""An answer drawn on its photo."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from lihe.answers import Answer
from lihe.errors import LiheError
from lihe.photos import Photo

COLOURS = ("#e69f00", "#56b4e9", "#3ecf8e", "#f0e442", "#f08bc3", "#ff7f50", "#b39dff")


def draw(photo: Photo, answer: Answer, file: Path) -> None:
    """Each phrase's boxes in a colour of its own. The file's suffix chooses the format."""
    try:
        import cv2
    except ImportError as error:
        raise LiheError(f"Drawing needs OpenCV, which could not be loaded ({error}). Install libGL.") from error
    pixels = np.array(photo.pixels())
    stroke = max(2, round(max(photo.size) / 300))
    labels = []
    for index, phrase in enumerate(answer.phrases):
        colour = ImageColor.getrgb(COLOURS[index % len(COLOURS)])
        for target in phrase.targets:
            x1, y1, x2, y2 = map(round, target.box)
            cv2.rectangle(pixels, (x1, y1), (x2, y2), colour, stroke, cv2.LINE_AA)
            labels.append((x1, y1, phrase.text, colour))
    picture = Image.fromarray(pixels)
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(7 * stroke)
    for x, y, text, colour in labels:
        corner = (max(0, min(x, picture.width - pen.textlength(text, font))), max(0, y - 8 * stroke))
        left, top, right, bottom = pen.textbbox(corner, text, font)
        pen.rectangle((left - stroke, top - stroke, right + stroke, bottom + stroke), colour)
        pen.text(corner, text, "black", font)
    try:
        picture.save(file)
    except ValueError as error:
        raise LiheError(f"{file} cannot be written ({error}). End its name in .png or .jpg.") from error
