"""ARN (Liu et al., 2019): it learns to ground with no boxes, by rebuilding the phrase from the region that it picks."""

from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss
from torch.nn.utils.rnn import pack_padded_sequence

from lihe.grounding.anchors import Anchors
from lihe.grounding.grounder import NEVER, Batch, Grounder, Scores, plain_scores
from lihe.grounding.losses import box_loss
from lihe.grounding.phrases import SUBJECT, Phrases
from lihe.grounding.proposals import LOCATION_WIDTH, Attributes, location_features, neighbours
from lihe.grounding.words import STATE_WIDTH, WORD_WIDTH, Words, id_count
from lihe.recipes import Design, Recipe

WIDTH = 64
# α, β, γ and λ of Eq. 13 and 20, as case 3 of the paper's Table 2.
VISUAL, LANGUAGE, REBUILT, ATTRIBUTE = 0.01, 1.0, 5.0, 1.0
PRIOR = 1.5  # the weight of the divergence from `_prior`
CLASS_PRIOR, SIZE_PRIOR = 8.0, 2.0
LARGE = 0.08  # of the photo; past this, size is no further help


class Grounding(NamedTuple):
    shares: Tensor  # [B, N] Eq. 5
    regions: list[Tensor]  # [B, N, its width] for subject, location and context
    queries: Tensor  # [B, 3, WORD_WIDTH] Eq. 1
    attention: Tensor  # [B, 3, W]
    weights: Tensor  # [B, 3] Eq. 2


class ProposalAttention(nn.Module):
    """Eq. 3. Two matrices added together are one matrix on the joined inputs."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.region = nn.Linear(width, 2 * WIDTH)
        self.query = nn.Linear(WORD_WIDTH, 2 * WIDTH, bias=False)
        self.verdict = nn.Linear(2 * WIDTH, 1)

    def forward(self, regions: Tensor, query: Tensor) -> Tensor:
        """[B, M, width] with [B, WORD_WIDTH] gives [B, M]."""
        return self.verdict((self.region(regions) + self.query(query)[:, None]).relu())[..., 0]


class Decoder(nn.Module):
    """Eq. 11 and 16: an LSTM that is given the features at its first step only."""

    def __init__(self, vocabulary: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(id_count(vocabulary), WIDTH)
        self.recurrent = nn.LSTM(WIDTH, WIDTH, batch_first=True)
        self.next_word = nn.Linear(WIDTH, id_count(vocabulary))

    def loss(self, features: Tensor, ids: Tensor) -> Tensor:
        """Eq. 12 and 17, with the minus sign that the paper leaves out."""
        states, _ = self.recurrent(torch.cat([features[:, None], self.embedding(ids[:, :-1])], dim=1))
        states = states + features[:, None]  # not in the paper: in a short run, the LSTM forgets them
        lengths = (ids > 0).sum(1)
        said, wanted = (pack_padded_sequence(each, lengths, True, enforce_sorted=False).data for each in (states, ids))
        return cross_entropy(self.next_word(said), wanted, reduction="sum") / len(ids)


class Arn(Grounder):
    RECIPE: ClassVar[dict[str, Any]] = {"learning_rate": 6e-3, "batch": 64}

    def __init__(self, design: Design, vocabulary: int) -> None:
        super().__init__(design, vocabulary)
        widths = (WIDTH, LOCATION_WIDTH, WIDTH + 5)
        self.words = Words(design.text_width, vocabulary, pools=3)
        self.module_weights = nn.Linear(STATE_WIDTH, 3)
        self.subject = nn.Sequential(nn.Linear(design.text_width + design.visual_width, WIDTH), nn.LayerNorm(WIDTH))
        self.attend = nn.ModuleList(ProposalAttention(width) for width in widths)
        self.to_queries = nn.ModuleList(nn.Linear(width, WORD_WIDTH) for width in widths)  # Eq. 7
        self.from_queries = nn.Linear(3 * WORD_WIDTH, WIDTH)  # Eq. 10
        self.from_regions = nn.Linear(sum(widths), WIDTH)  # Eq. 14
        self.query_decoder, self.region_decoder = Decoder(vocabulary), Decoder(vocabulary)
        self.attributes = Attributes(WIDTH, vocabulary)

    def score(self, phrases: Phrases, anchors: Anchors) -> Scores:
        found = self._ground(phrases, anchors)
        return plain_scores(_logits(found), anchors, attention=found.attention, weights=found.weights)

    def losses(self, batch: Batch, recipe: Recipe) -> dict[str, Tensor]:
        found, ids = self._ground(batch.phrases, batch.anchors), batch.phrases.word_ids

        logits = _logits(found)
        prior = _prior(batch.phrases, batch.anchors).masked_fill(~batch.anchors.eligible, NEVER).log_softmax(-1)

        def picked(features: Tensor) -> Tensor:
            return torch.einsum("bn,bnf->bf", found.shares, features)  # Eq. 6 and 15

        rebuilt = [layer(picked(regions)) for layer, regions in zip(self.to_queries, found.regions, strict=True)]
        regions = self.from_regions(torch.cat(found.regions, dim=-1)).relu()
        terms = {
            "adaptive visual": VISUAL * visual_loss(torch.stack(rebuilt, dim=1), found.queries, found.weights),
            "adaptive language": LANGUAGE
            * self.query_decoder.loss(self.from_queries(found.queries.flatten(1)).relu(), ids),
            "language": REBUILT * self.region_decoder.loss(picked(regions), ids),
            "prior": PRIOR * (found.shares * (logits - prior.clamp(min=-30))).sum(-1).mean(),
            "attribute": ATTRIBUTE * self.attributes.loss(picked(found.regions[0]), batch.phrases),
        }
        # The paper has no boxes. A correction has one, and it would be a waste to ignore it.
        return terms if batch.weak else terms | {"box": REBUILT * box_loss(logits, batch.truth)}

    def _ground(self, phrases: Phrases, anchors: Anchors) -> Grounding:
        words = self.words(phrases.words, phrases.word_ids)
        queries, weights = words.attention @ words.embeddings, self.module_weights(words.ends).softmax(-1)
        subject = self.subject(10 * torch.cat([anchors.classes, anchors.appearance], dim=-1))
        location = location_features(anchors)
        around = neighbours(anchors).features(subject)  # [B, N, 5, WIDTH + 5]
        response, best = self.attend[2](around.flatten(1, 2), queries[:, 2]).view(around.shape[:3]).max(-1)
        context = around.take_along_dim(best[..., None, None], dim=2)[:, :, 0]
        matches = torch.stack(
            [self.attend[0](subject, queries[:, 0]), self.attend[1](location, queries[:, 1]), response], 1
        )
        matches = matches + _prior(phrases, anchors)[:, None]
        each = matches.masked_fill(~anchors.eligible[:, None], NEVER).softmax(-1)  # Eq. 4
        shares = torch.einsum("bm,bmn->bn", weights, each)
        return Grounding(shares, [subject, location, context], queries, words.attention, weights)


def _prior(phrases: Phrases, anchors: Anchors) -> Tensor:
    """Not in the paper: large things of the class named start ahead. [B, N]

    From an even start, attention learns to pick whichever box best spells the phrase to the decoder, right or not.
    """
    named = torch.einsum("bnd,bd->bn", anchors.classes, phrases.nouns[:, 0])
    seen = (torch.einsum("bnd,bd->bn", anchors.appearance, phrases.texts[:, SUBJECT]) + anchors.shifts) * anchors.scales
    areas = (anchors.boxes[..., 2:] - anchors.boxes[..., :2]).prod(-1)
    return CLASS_PRIOR * named + seen + SIZE_PRIOR * areas.clamp(1e-4, LARGE).log()


def visual_loss(rebuilt: Tensor, queries: Tensor, weights: Tensor) -> Tensor:
    """Eq. 8 and 9: [B, 3, width] twice, and [B, 3]."""
    return (mse_loss(rebuilt, queries, reduction="none").mean(-1) * weights).sum(-1).mean()


def _logits(found: Grounding) -> Tensor:
    return found.shares.clamp(min=1e-12).log()
