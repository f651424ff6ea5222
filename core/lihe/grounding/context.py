"""The default grounder's context module. Its shapes are as in `modules`."""

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, pad

from lihe.grounding.anchors import Anchors
from lihe.grounding.geometry import HOLDS, OVERLAP, PAIR_FEATURES, Geometry
from lihe.grounding.modules import FLOOR, NARROW, Evidence, Gates, Matcher
from lihe.grounding.phrases import SUBJECT, Phrases
from lihe.grounding.words import STATE_WIDTH
from lihe.recipes import Design

NEIGHBOURS = 12  # the likeliest landmarks, to which each anchor is compared


class Context(nn.Module):
    """Does it stand to each landmark as the words say: next to the laptop, in a red shirt?

    The subject counts as a landmark too: among several people, "blue shirt" means the one who wears it.
    """

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.relation = Matcher(PAIR_FEATURES, NARROW, design)
        self.bearer = nn.Linear(STATE_WIDTH, STATE_WIDTH)
        self.gates = Gates(0.0, 0.0, 0.0)

    def forward(
        self, phrases: Phrases, states: Tensor, anchors: Anchors, geometry: Geometry, evidence: Evidence
    ) -> Tensor:
        """`states` is [..., 1 + L, STATE_WIDTH]: the subject's, and then each landmark's."""
        seen = (anchors.scales > 0)[..., None, :, None]
        named = pad(phrases.positions >= 0, (1, 0), value=bool(seen.any()))[..., None]  # [..., 1 + L, 1]
        likeness = _likeness(phrases, anchors, evidence).masked_fill(
            ~(anchors.present[..., None, :] & named), 2 * FLOOR
        )
        # The log-probability that an anchor is the thing mentioned: in itself, and given that the photo has one.
        presence, share, pairs = logsigmoid(likeness), likeness.log_softmax(-1), geometry.pairs
        if likeness.shape[-1] > NEIGHBOURS:
            near = (share + FLOOR * ~named).amax(-2, keepdim=True).topk(NEIGHBOURS).indices
            presence, share = (each.take_along_dim(near, dim=-1) for each in (presence, share))
            pairs = pairs.take_along_dim(near[..., None], dim=-2)
        # [..., 1 + L, N, neighbours]. Nothing is its own landmark.
        itself = pairs[..., None, :, :, OVERLAP] >= 0.9
        presence, share = (each[..., None, :] + 2 * FLOOR * itself for each in (presence, share))

        states = torch.cat([self.bearer(states[..., :1, :]), states[..., 1:, :]], dim=-2)
        fits = self.relation(pairs.flatten(-3, -2), states).unflatten(-2, pairs.shape[-3:-1]).tanh() * 4

        def related(chances: Tensor) -> Tensor:
            """The best-placed landmark counts. Where none is found, every anchor scores alike."""
            return torch.logaddexp((chances[..., None] + fits).logsumexp(-2), fits.new_tensor(-3.0)) + 3

        held = (presence + 8 * (pairs[..., None, :, :, HOLDS] - 1)).amax(-1, keepdim=True).clamp(min=-5) + 5
        terms = [related(presence), *([held * seen, related(share) * seen] if seen.any() else [])]
        # Only a whole, detected thing can bear the subject.
        counted = named & ((anchors.confidence[..., None, :] > 0) | (torch.arange(states.shape[-2]) > 0)[:, None])
        return (self.gates(states, *terms) * counted[..., None]).sum(-3)


def _likeness(phrases: Phrases, anchors: Anchors, evidence: Evidence) -> Tensor:
    """[..., 1 + L, N] the logit that each anchor is the thing mentioned, by its looks or by its detected class."""
    hues = evidence.colours.transpose(-1, -2) - 0.3 * phrases.named_colours.sum(-1, keepdim=True)
    looks = evidence.looks[..., SUBJECT:, :] + 2 + 4 * pad(hues, (0, 0, 0, 1))  # the last landmark's are not measured
    by_class = 5 * (evidence.matches[..., 1:, :] - 0.95) + anchors.confidence.clamp(min=1e-4).log()[..., None, :]
    by_looks = torch.where(anchors.scales[..., None, :] > 0, looks, FLOOR)
    return torch.maximum(by_looks, pad(by_class, (0, 0, 1, 0), value=FLOOR))
