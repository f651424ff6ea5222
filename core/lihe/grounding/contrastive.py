"""What the HEMix grounders share: how they learn from boxes and from weak labels."""

import torch
from torch import Tensor

from lihe.grounding.anchors import Anchors
from lihe.grounding.grounder import Batch, Grounder, Scores
from lihe.grounding.losses import box_loss, hierarchy_loss, weak_loss
from lihe.grounding.phrases import Phrases
from lihe.recipes import Recipe


class Contrastive(Grounder):
    def score(self, phrases: Phrases, anchors: Anchors, *, every_pair: bool = False) -> Scores:
        """With `every_pair`, each phrase against each photo's anchors: [B, B, N]."""
        raise NotImplementedError

    def text_points(self, words: Tensor, ids: Tensor) -> Tensor:
        """Where word sequences [B, W] lie on the hyperboloid: [B, width]."""
        raise NotImplementedError

    def losses(self, batch: Batch, recipe: Recipe) -> dict[str, Tensor]:
        phrases, anchors, truth = batch
        logits = self.score(phrases, anchors, every_pair=batch.weak).logits
        terms = {"contrast": weak_loss(logits, truth.photo, recipe)} if batch.weak else {"box": box_loss(logits, truth)}
        if recipe.hierarchy:
            head = torch.arange(len(phrases.head))[:, None], phrases.head[:, None]
            terms["hierarchy"] = recipe.hierarchy * hierarchy_loss(
                self.text_points(phrases.words[head], phrases.word_ids[head]),
                self.text_points(truth.parent_words, truth.parent_ids),
                self.text_points(phrases.words, phrases.word_ids),
                self.design.curvature,
            )
        return terms
