"""Scenes with several large things of one class, which the training photos seldom have and RefCOCO always has.

Each is put together from the cached features of two or three photos, so it costs no pass through the networks.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from torch import Tensor
from torchvision.ops import box_area, roi_align

from corpus import by_photo, coco_objects
from lihe.grounding.anchors import AnchorPool
from lihe.language.words import COLOURS, FRAME, FUNCTION_WORDS, tokenise
from lihe.models.detectors import Detections
from lihe.models.owl import Regions
from lihe.models.scene import THUMBNAIL_SIDE, Models, Scene
from lihe.photos import Photo
from lihe.rows import Row
from lihe.training.lessons import Lesson, Unit
from made_rows import by_side, class_of, hurried

KIND = "sentences made by rule, on collages"
SMALLEST = 0.02  # of its photo's area, for a thing to be cut out
SIDES = {2: ["left", "right"], 3: ["left", "middle", "right"]}


def collages(models: Models, data: Path, rows: Sequence[Row], count: int) -> Iterator[Unit]:
    chance, known, things = random.Random(0), coco_objects(data), defaultdict(list)
    for image, own in by_photo(row for row in rows if len(row.boxes or []) == 1).items():
        for row in own:
            box = torch.tensor(row.boxes) / torch.tensor([known[image]["width"], known[image]["height"]] * 2)
            if (name := class_of(row, known[image]["objects"])) and box_area(box) > SMALLEST:
                things[name].append((row, box[0]))
    names = [name for name, own in things.items() if len({row.image for row, _ in own}) >= 3]
    placed = by_side(data)
    scenes = {image: models.scene(Photo.open(data / image)) for image in by_photo(rows)}
    for number in range(count):
        # Half of RefCOCO's sentences are about people.
        name = "person" if number % 2 else chance.choices(names, [len(things[n]) * (n != "person") for n in names])[0]
        shuffled = chance.sample(things[name], len(things[name]))
        chosen = list({row.image: (row, box) for row, box in shuffled[:12]}.values())[: chance.choice([2, 2, 3])]
        if len(chosen) < 2:
            continue
        pool, boxes = _side_by_side([(scenes[row.image], box) for row, box in chosen], chance)
        lessons = []
        for (row, _), box, side in zip(chosen, boxes, SIDES[len(chosen)], strict=True):
            rivals = [other.expression for other, _ in chosen if other is not row]
            texts = _described(row.expression.lower(), rivals, side, chance)
            texts += chance.sample(placed[name, side], min(len(placed[name, side]), chance.choice([0, 1])))
            lessons += [Lesson(text, KIND, boxes=[box]) for text in texts]
        yield Unit(f"collage {number}", (1, 1), pool, lessons)


def _described(text: str, rivals: Sequence[str], side: str, chance: random.Random) -> list[str]:
    """The thing's own sentence if it still tells it apart, and the same as people type it in a hurry."""

    def content(sentence: str) -> set[str]:
        return {word.text for word in tokenise(sentence)} - FUNCTION_WORDS

    own = content(text) - set().union(*map(content, rivals))
    if content(text) & (FRAME | {"big", "small", "bigger", "smaller", "tall"}) or not own or len(content(text)) < 2:
        return []
    texts = [text if chance.random() < 0.8 else f"{text} on the {side}"]
    return texts + (hurried(text, chance) if own & COLOURS.keys() else [])


def _side_by_side(pieces: Sequence[tuple[Scene, Tensor]], chance: random.Random) -> tuple[AnchorPool, list]:
    """Each scene is cut down to the surroundings of its box, and fills one upright strip."""
    detections, regions, strips, boxes = [], [], [], []
    for place, (scene, box) in enumerate(pieces):
        margins = torch.tensor([chance.uniform(0, 0.5) * way for way in (-1, -1, 1, 1)])
        window = (box + margins * (box[2:] - box[:2]).repeat(2)).clamp(0, 1)
        kept, moved = _moved(scene.detections.boxes, window, place, len(pieces))
        detections.append((moved, scene.detections.probabilities[kept]))
        kept, moved = _moved(scene.regions.boxes, window, place, len(pieces))
        regions.append((moved, *(getattr(scene.regions, name)[kept] for name in ("embeddings", "shifts", "scales"))))
        size = (THUMBNAIL_SIDE, THUMBNAIL_SIDE // len(pieces))
        strips.append(roi_align(scene.thumbnail[None].float(), [window[None] * THUMBNAIL_SIDE], size, aligned=True)[0])
        boxes.append(tuple(_moved(box[None], window, place, len(pieces))[1][0].tolist()))
    (found, chances), seen = (map(torch.cat, zip(*each, strict=True)) for each in (detections, regions))
    owl, names = scene.models.owl, scene.detections.names
    return AnchorPool(owl, Detections(found, chances, names), Regions(*seen), torch.cat(strips, -1).byte()), boxes


def _moved(boxes: Tensor, window: Tensor, place: int, places: int) -> tuple[Tensor, Tensor]:
    """Which boxes lie mostly in the window, and where they are once it fills its strip."""
    inside = boxes.clamp(window[:2].repeat(2), window[2:].repeat(2))
    kept = box_area(inside) > 0.5 * box_area(boxes)
    shares = (inside[kept] - window[:2].repeat(2)) / (window[2:] - window[:2]).repeat(2)
    return kept, (shares + torch.tensor([place, 0, place, 0])) / torch.tensor([places, 1, places, 1])
