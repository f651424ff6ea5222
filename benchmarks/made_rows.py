"""More rows for the training photos, made by rule from their true sentences and their COCO objects.

Each sentence that is made false is true in another photo or with another colour, so its text gives nothing away.
"""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from corpus import by_photo, coco_objects, layouts
from lihe.boxes import Box, overlaps
from lihe.language.words import COLOURS, FRAME, FUNCTION_WORDS, PEOPLE, PLACES, plural, tokenise
from lihe.rows import Row

SWAPPED = ["black", "white", "red", "orange", "yellow", "green", "blue", "pink", "brown"]
# Pairs that people name either way in a photo.
CONFUSED = [{"black", "blue"}, {"black", "brown"}, {"red", "orange"}, {"red", "pink"}, {"orange", "yellow"}]
CONFUSED += [{"brown", each} for each in ("orange", "red", "yellow", "white")]
_DRESSED = re.compile(r"(?:the |a )?(?:\w+ )?(\w+) (?:in|wearing) (?:an? |the )?((\w+)(?: [\w-]+)? ([\w-]+))(?: .*)?")
_TOPS = {"shirt", "t-shirt", "top", "jersey", "sweater", "hoodie", "dress", "coat", "suit"}


def all_the(name: str) -> str:
    *kind, noun = name.split()
    return " ".join(["all the", *kind, "people" if noun == "person" else plural(noun)])


def class_rows(data: Path, rows: Sequence[Row]) -> Iterator[Row]:
    """Such as "all the chairs", for each class that a photo has more than one of."""
    known = coco_objects(data)
    for image in by_photo(rows):
        groups: dict[str, list[Box]] = defaultdict(list)
        for name, x1, y1, x2, y2 in known[image]["objects"]:
            groups[name] += [(x1, y1, x2, y2)] * (x1 < x2 and y1 < y2)
        for name, boxes in groups.items():
            if len(boxes) > 1:
                yield Row(image=image, expression=all_the(name), boxes=boxes)


def presence_rows(data: Path, rows: Sequence[Row]) -> Iterator[Row]:
    """Weak labels: a true sentence in another colour, one from another photo, and RefCOCO's sentences of place."""
    known, chance, placed = coco_objects(data), random.Random(0), _of_place(data)
    single = [row for row in rows if row.boxes and len(row.boxes) == 1]
    classed = [(row, name) for row in single if (name := class_of(row, known[row.image]["objects"]))]
    for image, own in by_photo(single).items():
        present = Counter(each[0] for each in known[image]["objects"])
        said = " ".join(row.expression.lower() for row in rows if row.image == image)
        recoloured = [text for row in own if (text := _recoloured(row.expression, said, chance))]
        for text in chance.sample(recoloured, min(2, len(recoloured))):
            yield Row(image=image, expression=text, v=0, kind="recoloured")
        for text in [text for row in own for text in hurried(row.expression, chance)]:
            yield Row(image=image, expression=text, v=1, kind="hurried")
            if other := _recoloured(text, said, chance):
                yield Row(image=image, expression=other, v=0, kind="hurried and recoloured")
        foreign = chance.choice([row for row, name in classed if name not in present])
        yield Row(image=image, expression=foreign.expression, v=0, kind="foreign")
        for name in [name for name, count in present.items() if count > 1 and placed[name]][:2]:
            text = chance.choice(placed[name])
            yield Row(image=image, expression=text, v=1, kind="placed")
            other = chance.choice([each for each in by_photo(single) if name not in str(known[each]["objects"])])
            yield Row(image=other, expression=text, v=0, kind="misplaced")


def hurried(text: str, chance: random.Random) -> list[str]:
    """ "The man in a blue shirt" as people type it in a hurry."""
    dressed = _DRESSED.fullmatch(text.lower())
    if not (dressed and dressed[1] in PEOPLE):
        return []
    who, clothes, look, garment = dressed.groups()
    short = chance.choice([f"{who} in {look}", f"{clothes} {who}", f"{who} {clothes}", f"{who} in {clothes}"])
    # Among several people, a bare "blue shirt" is how one of them is picked out.
    return [short, clothes] if garment in _TOPS else [short]


def class_of(row: Row, objects: list[list]) -> str | None:
    overlap = overlaps(row.boxes or [], [tuple(each[1:]) for each in objects])
    return objects[overlap.argmax()][0] if objects and overlap.max() > 0.8 else None


def _recoloured(text: str, said: str, chance: random.Random) -> str | None:
    """With its one colour changed to one that no sentence about the photo has."""
    words = text.lower().split()
    named = [word for word in words if word in COLOURS]
    if len(named) != 1 or named[0] not in SWAPPED:
        return None
    others = [each for each in SWAPPED if each not in said and {each, named[0]} not in CONFUSED]
    return " ".join(chance.choice(others) if word == named[0] else word for word in words) if others else None


def _of_place(data: Path) -> dict[str, list[str]]:
    """By class, the sentences that say only what kind of thing it is and where."""
    found = defaultdict(list)
    for unit in layouts(data, "layouts-train", keep=lambda source, name: source == "refcoco"):
        names = dict(zip(unit.source.boxes, unit.source.names, strict=True))  # type: ignore[union-attr]
        for lesson in unit.lessons:
            name = names[(lesson.boxes or [])[0]]
            rest = {word.text for word in tokenise(lesson.expression)} - FRAME - FUNCTION_WORDS
            if rest and rest <= {*name.split(), *(["guy"] if name == "person" else [])}:
                found[name].append(lesson.expression)
    return found


def side_rows(data: Path, rows: Sequence[Row]) -> Iterator[Row]:
    """RefCOCO's sentences such as "left zebra", where a photo has two large things of a class side by side."""
    known, chance, sentences = coco_objects(data), random.Random(0), by_side(data)
    for image in by_photo(rows):
        groups = defaultdict(list)
        for name, x1, y1, x2, y2 in known[image]["objects"]:
            groups[name].append(((x2 - x1) * (y2 - y1), (x1 + x2) / 2, (x1, y1, x2, y2)))
        for name, things in groups.items():
            least = max(max(things)[0] / 4, 0.02 * known[image]["width"] * known[image]["height"])
            large = sorted((middle, box) for area, middle, box in things if area > least)
            for side, (end, beside) in {"left": (0, 1), "right": (-1, -2)}.items() if len(large) > 1 else []:
                if abs(large[end][0] - large[beside][0]) > 0.15 * known[image]["width"] and sentences[name, side]:
                    for text in chance.choices(sentences[name, side], k=2):
                        yield Row(image=image, expression=text, boxes=[large[end][1]], kind="side")


def by_side(data: Path) -> dict[tuple[str, str], list[str]]:
    """By class and by their one word of place."""
    found = defaultdict(list)
    for name, texts in _of_place(data).items():
        for text in [*texts, "left", "right", "left one", "right one", "the one on the left", "one on right"]:
            places = [word.text for word in tokenise(text) if word.text in PLACES - {"far"} or word.number]
            if len(places) == 1:
                found[name, places[0]].append(text)
    return found
