"""Chat data for fine-tuning Qwen-VL. Its trainer never rescales boxes, so each model has its own writer."""

import math
from collections.abc import Callable, Iterable

from lihe.formats.output import Output, PhotoRows, json_text
from lihe.formats.records import passengers
from lihe.rows import Row

PATCH = 28
PROMPT = '<image>\nFind "{}" in the picture. Give the boxes as JSON, or [] if nothing matches.'


def cannot_hold(row: Row) -> str | None:
    text = " ".join([row.expression, *(row.phrases or [])])
    if any(tag in text for tag in ("<image>", "<video>", "<|")):
        return "rows with text that the trainer would take for one of its tags"
    return None


def resized(size: tuple[int, int], pixels: tuple[int, int]) -> tuple[int, int]:
    """The size at which Qwen2.5-VL sees a photo: whole patches, with an area between these two."""
    width, height = (round(side / PATCH) * PATCH for side in size)
    if not pixels[0] <= width * height <= pixels[1]:
        limit, to_whole = (pixels[1], math.floor) if width * height > pixels[1] else (pixels[0], math.ceil)
        shrink = math.sqrt(size[0] * size[1] / limit)
        width, height = (max(1, to_whole(side / shrink / PATCH)) * PATCH for side in size)
    return width, height


def write_qwen3(photos: Iterable[PhotoRows], out: Output) -> None:
    _write(photos, out, lambda size: (1000, 1000))


def write_qwen25(photos: Iterable[PhotoRows], out: Output) -> None:
    _write(photos, out, lambda size: resized(size, out.pixels))
    out.notes.append(f"The boxes are right only for min_pixels={out.pixels[0]} and max_pixels={out.pixels[1]}.")


def _write(photos: Iterable[PhotoRows], out: Output, frame: Callable[[tuple[int, int]], tuple[int, int]]) -> None:
    for photo in photos:
        image = out.place(photo)
        width, height = frame(photo.size)
        for row in photo.rows:
            answer = []
            for index, box in enumerate(row.boxes or []):
                x1, x2 = _whole(box[0], box[2], photo.size[0], width)
                y1, y2 = _whole(box[1], box[3], photo.size[1], height)
                label = row.phrases[index] if row.phrases else row.expression
                answer.append({"bbox_2d": [x1, y1, x2, y2], "label": label})
            turns = [
                {"from": "human", "value": PROMPT.format(row.expression)},
                {"from": "gpt", "value": json_text(answer)},
            ]
            entry = {"image": image, "conversations": turns, "lihe": json_text(passengers(row, "phrases"))}
            out.line(out.main("chat", ".jsonl", photo.split), entry)


def _whole(start: float, end: float, side: int, new_side: int) -> tuple[int, int]:
    """An edge pair in whole units of the new side, at least one unit apart."""
    first = min(round(start * new_side / side), new_side - 1)
    return first, max(round(end * new_side / side), first + 1)
