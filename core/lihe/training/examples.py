"""From a photo's lessons to the grounder's examples: one phrase each, with its anchors and what is known of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn.functional import one_hot
from torchvision.ops import box_iou

from lihe.boxes import Box
from lihe.decoupling.splitter import as_one
from lihe.finder import Finder
from lihe.grounding.anchors import AnchorPool, Anchors
from lihe.grounding.grounder import Batch, Truth
from lihe.language.reading import Part, Reading, read
from lihe.language.words import singular
from lihe.models.detectors import Detections
from lihe.training.lessons import Lesson, Unit

MEMBERS = 4  # of a plural, that each get an example
REJECTED_WEIGHT = 3.0
# A weak batch scores each phrase against every photo, so it can afford fewer anchors.
MAX_ANCHORS, MAX_LAYOUT_ANCHORS, MAX_WEAK_ANCHORS = 40, 16, 12


@dataclass(frozen=True)
class Ask:
    reading: Reading
    lesson: Lesson
    targets: Sequence[int] = ()  # the lesson's boxes, any of which would be right
    weight: float = 1.0


def pool_of(unit: Unit, finder: Finder) -> AnchorPool:
    if isinstance(unit.source, AnchorPool):
        return unit.source
    if callable(unit.source):
        return finder.pool(finder.models.scene(unit.source()))
    names, classes = np.unique(unit.source.names, return_inverse=True)
    boxes = torch.tensor(unit.shares(unit.source.boxes)).clamp(0, 1)
    return AnchorPool(finder.models.owl, Detections(boxes, one_hot(torch.tensor(classes)).float(), names.tolist()))


def asks(unit: Unit, finder: Finder, *, keep_v0: bool = False) -> list[Ask]:
    found = []
    for lesson in unit.lessons:
        if lesson.boxes:
            found += _with_boxes(lesson, finder)
        elif lesson.present or keep_v0:
            found += [Ask(part.reading, lesson) for part in _decoupled(unit, lesson, finder)]
    return found


def examples(unit: Unit, wanted: Sequence[Ask], finder: Finder) -> Iterator[Batch]:
    """Each is a batch without its leading axis."""
    pool = pool_of(unit, finder)
    encoded = finder.encoder.encode([ask.reading for ask in wanted], appearance=pool.regions is not None)
    for ask, phrase in zip(wanted, encoded, strict=True):
        boxes = torch.tensor(unit.shares(ask.lesson.boxes or [])).reshape(-1, 4)
        targets = boxes[list(ask.targets)]
        anchors = pool.select(phrase, drawn=targets)
        fits, rivals = torch.zeros(len(anchors.boxes)), torch.ones(len(anchors.boxes))
        if len(targets):
            overlap = box_iou(anchors.boxes, targets).amax(-1)
            fits = torch.where((overlap > 0.5) & anchors.eligible, ((overlap - 0.4) / 0.35).clamp(max=1), 0)
            rejected = torch.tensor(unit.shares(ask.lesson.rejected)).reshape(-1, 4)
            rivals[(box_iou(anchors.boxes, rejected) > 0.8).any(-1)] = REJECTED_WEIGHT
            rivals[(box_iou(anchors.boxes, boxes) > 0.5).any(-1) & (ask.weight < 1)] = 0
            if not fits.any():
                continue
        most = MAX_WEAK_ANCHORS if not len(targets) else MAX_ANCHORS if pool.regions else MAX_LAYOUT_ANCHORS
        kept = _foremost(anchors, fits, most)
        parent = finder.encoder.words(finder.lexicon.words(ask.lesson.expression))
        truth = Truth(fits[kept], rivals[kept], torch.tensor(unit.lot), torch.tensor(ask.weight), *parent)
        if len(kept):
            yield Batch(phrase, Anchors._make(field[kept] for field in anchors), truth)


def boxes_of(parts: Sequence[Part], lesson: Lesson, finder: Finder) -> list[list[int]]:
    """For each part, the lesson's boxes that may be its own. Only a phrase for each box can tell them apart."""
    count = len(lesson.boxes or [])
    if not lesson.phrases or len(parts) == 1 or len(parts) != count:
        return [list(range(count))] * len(parts)
    ours = [{singular(word.text) for word in part.reading.words} for part in parts]
    theirs = [{singular(word.text) for word in finder.lexicon.words(phrase)} for phrase in lesson.phrases]
    likeness = [[len(own & other) / len(own | other) for other in theirs] for own in ours]
    return [[int(box)] for box in linear_sum_assignment(likeness, maximize=True)[1]]


def _with_boxes(lesson: Lesson, finder: Finder) -> list[Ask]:
    boxes: Sequence[Box] = lesson.boxes or []
    if len(boxes) == 1:
        found = [Ask(finder.as_one(lesson.expression).reading, lesson, [0])]
    else:
        parts = finder.guided.splitter.split(finder.lexicon.words(lesson.expression))
        if len(parts) == 1:
            members = range(min(len(boxes), MEMBERS))
            found = [Ask(parts[0].reading, lesson, [box], 1 / len(members)) for box in members]
        else:
            owned = boxes_of(parts, lesson, finder)
            found = [Ask(part.reading, lesson, own) for part, own in zip(parts, owned, strict=True)]
    # A person's phrase for a box is one more label for it, unless it only repeats a part.
    said = {ask.reading.text for ask in found}
    for box, phrase in enumerate((lesson.phrases or [])[: 3 * MEMBERS]):
        reading = read(as_one(finder.lexicon.words(phrase))) if phrase.strip() else found[0].reading
        if reading.text not in said:
            shared = list(lesson.phrases or []).count(phrase) > 1
            found.append(Ask(reading, lesson, [box], 0.5 if shared else 1.0))
    return found


def _decoupled(unit: Unit, lesson: Lesson, finder: Finder) -> list[Part]:
    if not callable(unit.source):
        return [finder.as_one(lesson.expression)]
    parts, _ = finder.decoupler.split(finder.models.scene(unit.source()), lesson.expression)
    return parts or [finder.as_one(lesson.expression)]  # the label says that it is there, whatever the VLM says


def _foremost(anchors: Anchors, fits: Tensor, count: int) -> Tensor:
    sides = (anchors.boxes[:, 2:] - anchors.boxes[:, :2]).prod(-1).sqrt()
    worth = torch.where(anchors.confidence > 0, anchors.confidence * sides.sqrt(), 0.4) + 2 * (fits > 0)
    return worth.argsort(descending=True, stable=True)[:count].sort().values  # so that no tie goes to the target
