"""CCD (Liu et al., 2020): the subject is matched in the space of class names, and context knows no class."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, mse_loss, normalize

from lihe.grounding.anchors import Anchors
from lihe.grounding.grounder import Batch, Grounder, Scores, plain_scores
from lihe.grounding.phrases import Phrases
from lihe.grounding.proposals import LOCATION_WIDTH, Attributes, location_features, neighbours
from lihe.grounding.words import STATE_WIDTH, WORD_WIDTH, Words
from lihe.recipes import Design, Recipe

WIDTH = 64
MARGIN = 0.1  # Δ of Eq. 13
SHARPNESS = 30.0  # turns a cosine into a logit


class Regions(NamedTuple):
    hidden: Tensor  # [B, N, WIDTH] Eq. 3
    subject: Tensor  # [B, N, D] Eq. 5
    location: Tensor  # [B, N, WIDTH] Eq. 10
    relations: Tensor  # [B, N, 5, WIDTH]


class Queries(NamedTuple):
    subject: Tensor  # [B, D] Eq. 2
    location: Tensor  # [B, WIDTH] Eq. 8 and 10
    relation: Tensor
    weights: Tensor  # [B, 3] Eq. 12
    attention: Tensor  # [B, 3, W]


def _context_encoder(inputs: int) -> nn.Module:
    # Batch normalisation, which the paper has here, would count the padding.
    return nn.Sequential(nn.Linear(inputs, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, WIDTH), nn.LayerNorm(WIDTH))


class Ccd(Grounder):
    LEARNS_WEAKLY = False

    def __init__(self, design: Design, vocabulary: int) -> None:
        super().__init__(design, vocabulary)
        self.words = Words(design.text_width, vocabulary, pools=3)
        self.module_weights = nn.Linear(STATE_WIDTH, 3)
        self.hidden = nn.Sequential(nn.Linear(design.text_width + design.visual_width, WIDTH), nn.ReLU())
        self.to_names = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, design.text_width))
        self.subject_query = nn.Linear(WORD_WIDTH, design.text_width)
        self.location, self.location_query = _context_encoder(LOCATION_WIDTH), _context_encoder(WORD_WIDTH)
        self.relation, self.relation_query = _context_encoder(WIDTH + 5), _context_encoder(WORD_WIDTH)
        self.attributes = Attributes(WIDTH, vocabulary)

    def score(self, phrases: Phrases, anchors: Anchors) -> Scores:
        queries = self._queries(phrases)
        logits = SHARPNESS * _match(self._regions(anchors), queries)
        return plain_scores(logits, anchors, attention=queries.attention, weights=queries.weights)

    def losses(self, batch: Batch, recipe: Recipe) -> dict[str, Tensor]:
        phrases, anchors, truth = batch
        regions, queries = self._regions(anchors), self._queries(phrases)
        target = torch.arange(len(truth.fits)), truth.fits.argmax(-1)
        chosen = Regions._make(field[target][:, None] for field in regions)
        other_phrases = _match(chosen, Queries._make(field.roll(1, 0) for field in queries))[:, 0]
        wrong = anchors.eligible & (truth.fits == 0) & (truth.rivals > 0)
        matches = _match(regions, queries)
        return {
            "attribute": self.attributes.loss(chosen.hidden[:, 0], phrases),
            "category": category_loss(chosen.subject[:, 0], phrases.nouns[:, 0]),
            "hinge": hinge_loss(matches[target], matches.masked_fill(~wrong, -1).amax(-1), other_phrases),
        }

    def _regions(self, anchors: Anchors) -> Regions:
        hidden = self.hidden(10 * torch.cat([anchors.classes, anchors.appearance], dim=-1))
        # OWL-ViT has already put looks and names in one space, so only a change to that is learned.
        subject = normalize(anchors.classes + anchors.appearance, dim=-1) + self.to_names(hidden) / 20
        around = neighbours(anchors).features(hidden)
        return Regions(hidden, subject, self.location(location_features(anchors)), self.relation(around))

    def _queries(self, phrases: Phrases) -> Queries:
        words = self.words(phrases.words, phrases.word_ids)
        subject, location, relation = (words.attention @ words.embeddings).unbind(1)
        return Queries(
            phrases.nouns[:, 0] + self.subject_query(subject) / 50,
            self.location_query(location),
            self.relation_query(relation),
            self.module_weights(words.ends).softmax(-1),
            words.attention,
        )


def _match(regions: Regions, queries: Queries) -> Tensor:
    """Eq. 7, 11 and 12: [B, N]."""
    cosines = [
        cosine_similarity(regions.subject, queries.subject[:, None], dim=-1),
        cosine_similarity(regions.location, queries.location[:, None], dim=-1),
        cosine_similarity(regions.relations, queries.relation[:, None, None], dim=-1).amax(-1),
    ]
    return torch.einsum("bm,mbn->bn", queries.weights, torch.stack(cosines))


def category_loss(subjects: Tensor, names: Tensor) -> Tensor:
    """Eq. 6, summed over each embedding because these have unit length: [B, D] each."""
    return mse_loss(subjects, names, reduction="sum") / len(names)


def hinge_loss(right: Tensor, wrong_region: Tensor, wrong_phrase: Tensor) -> Tensor:
    """Eq. 13 with λ1 = λ2 = 1: [B] each."""
    return ((MARGIN + wrong_phrase - right).relu() + (MARGIN + wrong_region - right).relu()).mean()
