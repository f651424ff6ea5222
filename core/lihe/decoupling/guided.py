"""The default decoupler: it splits the text by itself, and puts only closed questions to the VLM."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import torch
from scipy.special import expit

from lihe.answers import Question, Trace
from lihe.checkpoints.cards import Encoder, Knowledge, Probe
from lihe.decoupling.decoupler import Sighting
from lihe.decoupling.existence import A_CLASS, by_looks_alone, existence_features, glance_features, question
from lihe.decoupling.splitter import Splitter
from lihe.grounding.ranking import Ranking
from lihe.language.lexicon import Lexicon
from lihe.language.reading import Part
from lihe.logistic import Weights, logit
from lihe.models.scene import Models, Scene

PLAIN_TO_SEE = 3.0  # from this logit on, the VLM hardly ever overturns the detectors, so it is not asked


class Guided:
    def __init__(
        self, models: Models, lexicon: Lexicon, decisions: Mapping[str, Weights], knowledge: Knowledge
    ) -> None:
        self.models, self.lexicon, self.decisions, self.knowledge = models, lexicon, decisions, knowledge
        self.splitter = Splitter(decisions["divides"], decisions["many"])
        self.always_ask = models.settings.preset == "thorough" or "glance" not in knowledge.decisions

    @cached_property
    def probe(self) -> Probe | None:
        """None if the checkpoint has none for this VLM, whose own yes and no are then read."""
        probe, source = self.knowledge.probe, self.models.vlm.source
        return probe if probe and probe.vlm.fits(Encoder(name=source.name, revision=source.revision)) else None

    @property
    def depth(self) -> int | None:
        return self.probe.depth if self.probe else None

    def split(self, scene: Scene, expression: str) -> tuple[list[Part], Trace]:
        return self.splitter.split(self.lexicon.words(expression)), Trace(decoupler="guided")

    def look_for(self, scenes: Sequence[Scene], rankings: Sequence[Ranking]) -> list[Sighting]:
        glances = list(map(glance_features, rankings))
        sightings = [Sighting(logit(self.decisions["glance"], each), None, {"glance": each}) for each in glances]
        unsure = {}
        for index, ranking in enumerate(rankings):
            if ranking.part.reading.only_places:
                sightings[index] = Sighting(PLAIN_TO_SEE)
            elif ranking.taught and ranking.familiar < A_CLASS:
                sightings[index] = Sighting(min(sightings[index].logit, by_looks_alone(ranking)))
            # The VLM has never heard of a taught concept, so it has no say in one.
            elif not ranking.taught and (self.always_ask or sightings[index].logit < PLAIN_TO_SEE):
                unsure[index] = question(ranking.part.reading, short=bool(self.probe))
        replies = self._said([(scenes[index], text) for index, text in unsure.items()])
        for (index, text), said in zip(unsure.items(), replies, strict=True):
            name, features = "probed" if self.probe else "exists", existence_features(rankings[index], said)
            asked = Question(text=text, yes=round(float(expit(said)), 4))
            evidence = {**sightings[index].evidence, name: features}
            sightings[index] = Sighting(logit(self.decisions[name], features), asked, evidence)
        return sightings

    def _said(self, questions: list[tuple[Scene, str]]) -> list[float]:
        if not questions:
            return []
        answers = Scene.ask_each(questions, self.depth)
        return (answers @ torch.tensor(self.probe.weights) + self.probe.bias if self.probe else answers[:, 0]).tolist()
