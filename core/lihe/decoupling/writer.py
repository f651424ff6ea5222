"""Expressions written by the VLM, for a photo that has none (the paper's appendix H.1).

A small VLM cannot pick things out by itself. So the detector says which things stand out and where they are, and
the VLM says what each is.
"""

import json
from collections import defaultdict
from collections.abc import Iterator

from lihe.grounding.anchors import AnchorPool
from lihe.language.words import tokenise
from lihe.models.chat import chat
from lihe.models.scene import Scene

MAX_THINGS = 6
MAX_TOKENS = 9
SURE = 0.7  # the detector's confidence
SMALLEST = 0.01  # of the photo's area
RIVAL = 0.25  # of the largest one's area; a smaller thing of its class does not count as its neighbour


def write_expressions(scene: Scene, pool: AnchorPool) -> list[str]:
    things = list(_things(pool))[:MAX_THINGS]
    questions = [f"What is the {f'{name} {place}'.strip()}? Describe it in a few words." for name, place in things]
    said = _replies(scene, questions or ["What is the main thing in this image? Describe it in a few words."])
    places = [place for _, place in things] or [""]
    return list(
        dict.fromkeys(f"{name} {place}".strip() for name, place in zip(map(_name, said), places, strict=True) if name)
    )


def _replies(scene: Scene, questions: list[str]) -> list[str]:
    if scene.models.settings.endpoint:
        return [chat(scene, "Answer with one short noun phrase.", question, 3 * MAX_TOKENS) for question in questions]
    vlm, prompts = scene.models.vlm, [(question, "A") for question in questions]
    key = json.dumps([vlm.source.revision, prompts, MAX_TOKENS])
    return json.loads(scene.remembered(key, lambda: json.dumps(vlm.complete(scene.viewing(), prompts, MAX_TOKENS))))


def _things(pool: AnchorPool) -> Iterator[tuple[str, str]]:
    """Classes with their largest things first, each thing with the words that tell it from others of its class."""
    boxes, groups = pool.detected.boxes, defaultdict(list)
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(-1)
    for index in areas.argsort(descending=True).tolist():
        if pool.detected.confidence[index] > SURE and areas[index] > SMALLEST:
            groups[pool.labels[index]].append(index)
    for name, members in groups.items():
        rivals = boxes[[index for index in members if areas[index] > RIVAL * areas[members[0]]]]
        across, down = ((rivals[:, 2:] + rivals[:, :2]).std(0, correction=0)).tolist()
        ends = ["on the left", "on the right"] if across >= down else ["at the top", "at the bottom"]
        places = [""] if len(rivals) == 1 else [*ends, "in the middle"] if len(rivals) == 3 else ends
        yield from ((name, place) for place in places)


def _name(reply: str) -> str:
    """The reply up to its verb or its own word for a place, and without a dangling end."""
    words = tokenise(reply.splitlines()[0]) if reply.strip() else []
    stop = next((at for at, word in enumerate(words) if word.text in ("is", "are", "left", "right", ",")), len(words))
    words = words[:stop]
    while words and (words[-1].is_function or (len(words) > 1 and words[-1].is_modifier and words[-2].is_function)):
        words.pop()
    return " ".join(word.text for word in words).removeprefix("a ").removeprefix("an ").removeprefix("the ")
