"""The default grounder's subject and location modules, and the parts that all its modules are made of.

Phrases and anchors may have any leading axes that broadcast. Scores end in an axis of HEMix's two branches.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from lihe.grounding.anchors import Anchors
from lihe.grounding.geometry import BOX_FEATURES, RANK_FEATURES, Geometry, ranks
from lihe.grounding.hemix import HEMix, mix
from lihe.grounding.phrases import SUBJECT, Phrases
from lihe.grounding.words import STATE_WIDTH
from lihe.recipes import Design

WIDTH = 64
NARROW = 24
RANK = 8
DOUBTS = 19
FLOOR = -12.0  # a logit that means "not at all"
# Unrelated nouns' embeddings have about this cosine, so a class match is measured from here.
UNRELATED = 0.3


class Evidence(NamedTuple):
    """What the subject module found, for the context module."""

    looks: Tensor  # [..., 3 + L, N] OWL-ViT's logit for each text
    matches: Tensor  # [..., 1 + L, N] how well the detected class fits each noun; about 0 to 2
    colours: Tensor  # [..., N, 2] how much there is of the subject's colours, and of the landmark's


def _layers(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, outputs))


def _best(values: Tensor, mask: Tensor) -> Tensor:
    return values.masked_fill(~mask, FLOOR).amax(-1, keepdim=True)


class Gates(nn.Module):
    """Weights that the words decide. They start at `priors`."""

    def __init__(self, *priors: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(STATE_WIDTH, len(priors)))
        self.bias = nn.Parameter(torch.tensor(priors))

    def forward(self, state: Tensor, *terms: Tensor) -> Tensor:
        """The weighted sum of terms that are [..., N, 2], or [..., N, 1] if the same in both branches.

        The last terms may be left out.
        """
        weights = (self.bias + state @ self.weight)[..., None, None, :].unbind(-1)
        return sum((weight * term for weight, term in zip(weights[1:], terms[1:], strict=False)), weights[0] * terms[0])


class Matcher(nn.Module):
    """HEMix between learned features of each anchor and what the words ask."""

    def __init__(self, inputs: int, width: int, design: Design) -> None:
        super().__init__()
        self.features = _layers(inputs, 2 * width, width)
        self.query = nn.Linear(STATE_WIDTH, width)
        self.hemix = HEMix(width, RANK, design)

    def forward(self, features: Tensor, states: Tensor) -> Tensor:
        """[..., N, inputs] with [..., T, STATE_WIDTH] gives [..., T, N, 2]."""
        return self.hemix(self.features(features), self.query(states))

    def one(self, features: Tensor, state: Tensor) -> Tensor:
        return self(features, state[..., None, :])[..., 0, :, :]

    def visual_points(self, features: Tensor) -> Tensor:
        return self.hemix.visual_points(self.features(features))

    def text_points(self, states: Tensor) -> Tensor:
        return self.hemix.text_points(self.query(states))


class Subject(nn.Module):
    """Is the anchor the kind of thing named? Untrained, this is OWL-ViT's scoring plus the detector's opinion."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.alpha, width = design.alpha, design.text_width
        self.appearance = HEMix(width, RANK, design)
        self.category = HEMix(width, RANK, design)
        self.kind = Matcher(width, WIDTH // 2, design)
        self.doubt = Matcher(DOUBTS, NARROW, design)
        self.gates = Gates(1.5, 1.0, 0.5, 0.0, 0.4, 0.3, 0.5, 0.0, 0.0, 0.0)

    def forward(self, phrases: Phrases, state: Tensor, anchors: Anchors, geometry: Geometry) -> tuple[Tensor, Evidence]:
        detected, seen = (anchors.confidence > 0).float(), (anchors.scales > 0).float()
        looks = anchors.scales.new_zeros((*phrases.texts.shape[:-1], anchors.scales.shape[-1], 2))
        if seen.any():
            cosines = self.appearance.cosine_like(anchors.appearance, phrases.texts)
            looks = (cosines + anchors.shifts[..., None, :, None]) * anchors.scales[..., None, :, None]
        matches = self.category.cosine_like(anchors.classes, phrases.nouns) - UNRELATED
        matches = 3 * matches * detected[..., None, :, None]
        colours = torch.einsum("...nkc,...kc->...nk", anchors.colours, phrases.named_colours).sqrt()
        evidence = Evidence(mix(looks, self.alpha), mix(matches, self.alpha), colours)

        terms = [
            matches[..., 0, :, :],
            torch.where(detected > 0, anchors.confidence, 1).log()[..., None],
            detected[..., None],
            self.kind.one(anchors.classes * 10, state) * detected[..., None],
        ]
        if seen.any():
            doubt = self.doubt.one(_doubts(anchors, geometry, evidence), state) * seen[..., None]
            terms += [*looks[..., : SUBJECT + 1, :, :].unbind(-3), 4 * colours[..., :1], 4 * colours[..., 1:], doubt]
        return self.gates(state, *terms), evidence


@torch.no_grad()
def _doubts(anchors: Anchors, geometry: Geometry, evidence: Evidence) -> Tensor:
    """How far the two detectors agree on each anchor, and how it stands to its rivals: [..., N, DOUBTS]."""

    def behind(values: Tensor) -> Tensor:
        return values - _best(values, anchors.present)

    match, (whole, noun, subject) = evidence.matches[..., 0, :], evidence.looks[..., : SUBJECT + 1, :].unbind(-2)
    # A box that repeats, holds or lies in one that looks more like the subject is a poorer choice.
    outdone = (subject[..., None, :] > subject[..., :, None]) & anchors.present[..., None, :]
    inside = geometry.holds.transpose(-1, -2)
    likeness = torch.sigmoid(behind(subject) + 1)[..., None, :] * outdone
    contenders = anchors.present & ((behind(noun) > -3) | (match * anchors.confidence > 0.8))
    doubts = [
        anchors.confidence,
        (anchors.confidence > 0).float(),
        match,
        behind(match),
        _best(match * anchors.confidence, anchors.present),
        *(behind(looks) / 3 for looks in (whole, noun, subject)),
        (subject - noun) / 2,
        (whole - subject) / 2,
        noun / 3,
        _best(noun, anchors.present) / 3,
        *(2 * (colour - _best(colour, contenders).clamp(min=0)) for colour in evidence.colours.unbind(-1)),
        *((nesting * likeness).amax(-1) for nesting in (geometry.overlap, geometry.holds, inside)),
        geometry.sides,
        (_alike(anchors) * geometry.stature**2).sum(-1).clamp(max=3) / 2,
    ]
    return torch.stack(torch.broadcast_tensors(*doubts), dim=-1)


def _alike(anchors: Anchors) -> Tensor:
    """[..., N, N] how surely the second anchor is a thing of the first one's class."""
    same = torch.sigmoid(20 * (anchors.classes @ anchors.classes.transpose(-1, -2) - 0.75))
    return same * anchors.confidence[..., None, :] ** 2


class Location(nn.Module):
    """Is it where the words say: in the photo, among things like it, and among things that fit the subject?"""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.place = Matcher(BOX_FEATURES + 2 * RANK_FEATURES, WIDTH, design)
        self.rank = Matcher(RANK_FEATURES, NARROW, design)
        # It starts at zero by its features. Behind a closed gate, weak labels would take long to reach it.
        for weights in list(self.place.features.parameters())[-2:]:
            nn.init.zeros_(weights)
        self.gates = Gates(1.0, 0.0)

    def places(self, anchors: Anchors, geometry: Geometry) -> Tensor:
        """What does not depend on the phrase: each box, and its rank within its class."""
        alike = _alike(anchors)
        # People count from the things that stand out, not from specks in the distance.
        prominent = alike * geometry.stature**2
        return torch.cat([geometry.boxes, ranks(geometry, alike), ranks(geometry, prominent)], dim=-1)

    def forward(self, state: Tensor, places: Tensor, anchors: Anchors, geometry: Geometry, subject: Tensor) -> Tensor:
        fits = torch.sigmoid(subject - _best(subject, anchors.eligible) + 3) * anchors.eligible
        rank = ranks(geometry, fits[..., None, :] * geometry.stature)
        return self.gates(state, self.place.one(places, state), self.rank.one(rank, state))
