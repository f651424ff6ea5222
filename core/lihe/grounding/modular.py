"""The default grounder: the sum of three HEMix modules' scores, weighted by the words."""

import torch
from torch import Tensor

from lihe.grounding.anchors import Anchors
from lihe.grounding.context import Context
from lihe.grounding.contrastive import Contrastive
from lihe.grounding.geometry import measure
from lihe.grounding.grounder import NEVER, Scores
from lihe.grounding.hemix import mix
from lihe.grounding.modules import Evidence, Location, Subject
from lihe.grounding.phrases import Phrases
from lihe.grounding.words import Words
from lihe.recipes import Design


class Modular(Contrastive):
    def __init__(self, design: Design, vocabulary: int) -> None:
        super().__init__(design, vocabulary)
        self.words = Words(design.text_width, vocabulary)
        self.subject = Subject(design)
        self.location = Location(design)
        self.context = Context(design)

    def score(self, phrases: Phrases, anchors: Anchors, *, every_pair: bool = False) -> Scores:
        words = self.words(phrases.words, phrases.word_ids)
        asked = words.pooled
        relations = words.states.take_along_dim(phrases.positions.clamp(min=0)[..., None], dim=1)
        relations = torch.cat([asked[:, :1], relations], dim=1)
        if every_pair:
            asked, relations = asked[:, None], relations[:, None]
            phrases = Phrases._make(field[:, None] for field in phrases)
            anchors = Anchors._make(field[None] for field in anchors)
        geometry, alpha = measure(anchors.boxes), self.design.alpha
        subject, evidence = self.subject(phrases, asked[..., 0, :], anchors, geometry)
        if every_pair and anchors.scales.any():
            # OWL-ViT already knows what things look like, and contrast between a few photos would only spoil that.
            subject, evidence = subject.detach(), Evidence._make(field.detach() for field in evidence)
        places = self.location.places(anchors, geometry)
        branches = subject + self.location(asked[..., 1, :], places, anchors, geometry, mix(subject, alpha).detach())
        branches = branches + self.context(phrases, relations, anchors, geometry, evidence)
        points = None
        if not self.training and not every_pair:
            place = self.location.place
            points = torch.cat([place.text_points(asked[:, 1:2]), place.visual_points(places)], dim=1)
        return Scores(mix(branches, alpha).masked_fill(~anchors.eligible, NEVER), branches, points)

    def text_points(self, words: Tensor, ids: Tensor) -> Tensor:
        return self.location.place.text_points(self.words(words, ids).pooled[:, 1])
