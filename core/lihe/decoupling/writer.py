"""Expressions written by the VLM, for a photo that has none (the paper's appendix H.1).

A small VLM cannot pick things out by itself. So the detector says which things stand out and where they are, and
the VLM says what each is.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from lihe.boxes import Box
from lihe.grounding.anchors import AnchorPool
from lihe.language.words import tokenise
from lihe.models.chat import chat
from lihe.models.scene import Scene

MAX_THINGS = 6
MAX_TOKENS = 9
SURE = 0.7  # the detector's confidence
SMALLEST = 0.01  # of the photo's area
RIVAL = 0.25  # of the largest one's area; a smaller thing of its class does not count as its neighbour


def write_expressions(scene: Scene, pool: AnchorPool) -> dict[str, Box | None]:
    """Each with the box, in pixels, that it was written for. In a photo where nothing was detected, that is None."""
    things = list(_things(pool))[:MAX_THINGS]
    questions = [f"What is the {f'{name} {place}'.strip()}? Describe it in a few words." for name, place, _ in things]
    names = map(
        _name, _replies(scene, questions or ["What is the main thing in this image? Describe it in a few words."])
    )
    if not things:
        return dict.fromkeys(filter(None, names))
    boxes: list[Any] = [(box * torch.tensor(scene.size * 2)).tolist() for *_, box in things]
    named = zip(names, things, boxes, strict=True)
    return {f"{name} {place}".strip(): box for name, (_, place, _), box in named if name}


def _replies(scene: Scene, questions: list[str]) -> list[str]:
    if scene.models.settings.endpoint:
        return [chat(scene, "Answer with one short noun phrase.", question, 3 * MAX_TOKENS) for question in questions]
    vlm, prompts = scene.models.vlm, [(question, "A") for question in questions]
    key = json.dumps([vlm.source.revision, prompts, MAX_TOKENS])
    return json.loads(scene.remembered(key, lambda: json.dumps(vlm.complete(scene.viewing(), prompts, MAX_TOKENS))))


def _things(pool: AnchorPool) -> Iterator[tuple[str, str, Tensor]]:
    """Classes with their largest things first, each thing with the words that tell it from others of its class."""
    boxes, groups = pool.detected.boxes, defaultdict(list)
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(-1)
    for index in areas.argsort(descending=True).tolist():
        if pool.detected.confidence[index] > SURE and areas[index] > SMALLEST:
            groups[pool.labels[index]].append(index)
    for name, members in groups.items():
        rivals = boxes[[index for index in members if areas[index] > RIVAL * areas[members[0]]]]
        centres = rivals[:, 2:] + rivals[:, :2]
        axis = int(centres.std(0, correction=0).argmax())
        ordered = rivals[centres[:, axis].argsort()]
        first, last = [("on the left", "on the right"), ("at the top", "at the bottom")][axis]
        places = (
            {"": 0} if len(rivals) == 1 else {first: 0, last: -1} | ({"in the middle": 1} if len(rivals) == 3 else {})
        )
        yield from ((name, place, ordered[index]) for place, index in places.items())


def _name(reply: str) -> str:
    """The reply up to its verb or its own word for a place, and without a dangling end."""
    words = tokenise(reply.splitlines()[0]) if reply.strip() else []
    stop = next((at for at, word in enumerate(words) if word.text in ("is", "are", "left", "right", ",")), len(words))
    words = words[:stop]
    while words and (words[-1].is_function or (len(words) > 1 and words[-1].is_modifier and words[-2].is_function)):
        words.pop()
    return " ".join(word.text for word in words).removeprefix("a ").removeprefix("an ").removeprefix("the ")
