"""The paper's own grounder: one HEMix between an anchor's features and a sentence's (section 3.2, appendix C)."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from lihe.grounding.anchors import Anchors
from lihe.grounding.contrastive import Contrastive
from lihe.grounding.grounder import NEVER, Scores
from lihe.grounding.hemix import HEMix, mix
from lihe.grounding.phrases import Phrases
from lihe.grounding.words import Words
from lihe.recipes import Design

WIDTH = 512
MAX_WORDS = 15


class Single(Contrastive):
    RECIPE: ClassVar[dict[str, Any]] = {"learning_rate": 1e-4, "batch": 64, "epochs": 25, "weak_loss": "paper"}
    DECAYS = False

    def __init__(self, design: Design, vocabulary: int) -> None:
        super().__init__(design, vocabulary)
        self.words = Words(design.text_width, vocabulary, state=WIDTH, pools=1)
        self.visual = nn.Linear(design.visual_width, WIDTH)
        self.hemix = HEMix(WIDTH, WIDTH, design)

    def score(self, phrases: Phrases, anchors: Anchors, *, every_pair: bool = False) -> Scores:
        text, visual = self._sentences(phrases.words, phrases.word_ids), self.visual(anchors.appearance)
        points = None
        if every_pair:
            branches = self.hemix(visual, text.transpose(0, 1)).transpose(0, 1)
        else:
            branches = self.hemix(visual, text)[:, 0]
            points = torch.cat([self.hemix.text_points(text), self.hemix.visual_points(visual)], dim=1)
        return Scores(mix(branches, self.design.alpha).masked_fill(~anchors.eligible, NEVER), branches, points)

    def text_points(self, words: Tensor, ids: Tensor) -> Tensor:
        return self.hemix.text_points(self._sentences(words, ids)[:, 0])

    def _sentences(self, words: Tensor, ids: Tensor) -> Tensor:
        return self.words(words[:, :MAX_WORDS], ids[:, :MAX_WORDS]).pooled
