"""The boxes that a phrase chooses among: the detector's, and OWL-ViT's best for that phrase."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize
from torchvision.ops import box_iou, nms

from lihe.grounding.colours import COLOUR_COUNT, box_colours, colour_map
from lihe.grounding.phrases import NOUN, SUBJECT, Phrases, prompt
from lihe.models.detectors import Detections
from lihe.models.owl import Owl, Regions
from lihe.models.scene import Scene

MIN_CONFIDENCE = 0.15
SAME_BOX = 0.7  # IoU above which two proposals are one
SUBJECT_REGIONS = 6
PLURAL_REGIONS = 40
LANDMARK_REGIONS = 3
MIN_SIDE = 1e-3


class Anchors(NamedTuple):
    """One phrase's anchors or, with a leading axis on every field, a batch of them."""

    boxes: Tensor  # [N, 4] in shares of the photo's sides
    present: Tensor  # [N] false for padding
    eligible: Tensor  # [N] false for one that is here only as a landmark
    classes: Tensor  # [N, D] the class names' embeddings weighted by probability; zero if it was not detected
    confidence: Tensor  # [N] the detector's; zero if it was not detected
    appearance: Tensor  # [N, D] OWL-ViT's embedding
    shifts: Tensor  # [N]
    scales: Tensor  # [N] zero where there are no pixels
    colours: Tensor  # [N, 2, 11]


class AnchorPool:
    """All the anchors of one photo, or of a layout, which has detections but no pixels."""

    def __init__(
        self, owl: Owl, detections: Detections, regions: Regions | None = None, thumbnail: Tensor | None = None
    ) -> None:
        self.regions = regions
        self.colours = None if thumbnail is None else colour_map(thumbnail)
        confidence = detections.probabilities.amax(-1)
        kept = _has_area(detections.boxes).nonzero()[:, 0]
        if regions:
            kept = kept[confidence[kept] >= MIN_CONFIDENCE]
            kept = kept[nms(detections.boxes[kept], confidence[kept], SAME_BOX)]
        probabilities = detections.probabilities[kept]
        self.labels = [detections.names[index] for index in probabilities.argmax(-1)]
        self.names = owl.embed([prompt(name) for name in detections.names])
        classes = normalize(probabilities @ self.names, dim=-1)
        boxes = detections.boxes[kept]
        self.detected = self._anchors(boxes, self.lenders(boxes, classes), classes, confidence[kept])
        if detections.features is not None:
            self.detected = self.detected._replace(appearance=detections.features[kept])

    @classmethod
    def of(cls, scene: Scene) -> AnchorPool:
        if scene.models.own_features:
            return cls(scene.models.owl, scene.detections)
        return cls(scene.models.owl, scene.detections, scene.regions, scene.thumbnail)

    def select(self, phrase: Phrases, *, plural: bool = False, drawn: Tensor | None = None) -> Anchors:
        """The detections come first, in the order of `labels`. Each `drawn` box gets an anchor that fits it."""
        if self.regions is None:
            return self.detected
        logits = self.regions.logits(phrase.texts)
        boxes = self.regions.boxes
        chosen = self._best(torch.maximum(logits[SUBJECT], logits[NOUN]), PLURAL_REGIONS if plural else SUBJECT_REGIONS)
        groups = [self.detected, self._anchors(boxes[chosen], chosen)]
        if drawn is not None:
            missed = drawn[box_iou(drawn, torch.cat([group.boxes for group in groups])).le(0.5).all(1)]
            groups.append(self._anchors(missed, self.lenders(missed, phrase.texts[SUBJECT].expand(len(missed), -1))))
        for landmark in logits[SUBJECT + 1 :][phrase.positions >= 0]:
            marks = self._best(landmark, LANDMARK_REGIONS)
            marks = marks[~torch.isin(marks, chosen)]
            groups.append(
                self._anchors(boxes[marks], marks)._replace(eligible=torch.zeros(len(marks), dtype=torch.bool))
            )
        return joined(groups)

    def lenders(self, boxes: Tensor, meanings: Tensor) -> Tensor:
        """For each box, the overlapping region whose embedding it borrows.

        OWL-ViT puts several boxes on one thing and scores only one of them well, so overlap alone picks badly.
        """
        if self.regions is None:
            return torch.zeros(len(boxes), dtype=torch.long)
        overlap = box_iou(boxes, self.regions.boxes)
        close = overlap >= overlap.amax(-1, keepdim=True).clamp(max=0.6)
        return (self.regions.logits(meanings) + 4 * overlap).masked_fill(~close, -torch.inf).argmax(-1)

    def _best(self, logits: Tensor, count: int) -> Tensor:
        """The best regions that repeat neither a detection nor each other."""
        assert self.regions is not None
        top = logits.topk(min(4 * count + len(self.labels), len(logits))).indices
        boxes = self.regions.boxes[top]
        fresh = box_iou(boxes, self.detected.boxes).le(SAME_BOX).all(1) & _has_area(boxes)
        return top[fresh][nms(boxes[fresh], logits[top][fresh], 0.5)[:count]]

    def _anchors(
        self, boxes: Tensor, lenders: Tensor, classes: Tensor | None = None, confidence: Tensor | None = None
    ) -> Anchors:
        zeros, yes = torch.zeros(len(boxes)), torch.ones(len(boxes), dtype=torch.bool)
        if self.regions is None or self.colours is None:
            assert classes is not None
            looks = (torch.zeros_like(classes), zeros, zeros, torch.zeros(len(boxes), 2, COLOUR_COUNT))
        else:
            regions, colours = self.regions, box_colours(self.colours, boxes)
            looks = (regions.embeddings[lenders], regions.shifts[lenders], regions.scales[lenders], colours)
        return Anchors(
            boxes,
            yes,
            yes,
            torch.zeros_like(looks[0]) if classes is None else classes,
            zeros if confidence is None else confidence,
            *looks,
        )


def joined(groups: Sequence[Anchors]) -> Anchors:
    return Anchors(*map(torch.cat, zip(*groups, strict=True)))


def _has_area(boxes: Tensor) -> Tensor:
    return (boxes[:, 2:] - boxes[:, :2]).amin(-1) >= MIN_SIDE
