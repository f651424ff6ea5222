"""The two stages joined, for one checkpoint: a scene and its expressions in, answers out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
from cachetools import LRUCache
from scipy.special import expit

from lihe.answers import Answer, Candidate, Phrase, Trace
from lihe.boxes import Box, overlaps
from lihe.checkpoints.checkpoint import Checkpoint
from lihe.confidence import UNTRAINED_CONFIDENCE, confidence_features
from lihe.decoupling.decoupler import Decoupler, Sighting
from lihe.decoupling.existence import UNTRAINED_EXISTS, UNTRAINED_GLANCE
from lihe.decoupling.guided import Guided
from lihe.decoupling.prompted import Prompted
from lihe.decoupling.splitter import FOLLOW_THE_GUESS, tidy
from lihe.grounding.anchors import AnchorPool
from lihe.grounding.assignment import TAKEN, UNTRAINED_MEMBERS, Choice, add_members, assign
from lihe.grounding.concepts import Example, Nouns, nearest_names
from lihe.grounding.phrases import PhraseEncoder
from lihe.grounding.presenting import candidate, present
from lihe.grounding.ranking import AKIN, SAME_THING, Ranking, rank
from lihe.language.lexicon import Lexicon
from lihe.language.reading import Part, read
from lihe.language.words import tokenise
from lihe.logistic import Features, probability
from lihe.models.scene import SCENES_IN_MEMORY, Models, Scene

MISSING = -3.5  # the logit below which one phrase of several is dropped
NO_FIT = -7.0  # OWL-ViT's logit below which a box is no better than a guess
SURELY_SEEN = 0.9
UNTRAINED_DECISIONS = {
    "divides": FOLLOW_THE_GUESS,
    "many": FOLLOW_THE_GUESS,
    "members": UNTRAINED_MEMBERS,
    "glance": UNTRAINED_GLANCE,
    "exists": UNTRAINED_EXISTS,
    "probed": UNTRAINED_EXISTS,
    "confidence": UNTRAINED_CONFIDENCE,
}


@dataclass
class Finding:
    """An answer in the making, with all that led to it. Training learns its decisions from these."""

    expression: str
    parts: list[Part]
    trace: Trace
    rankings: list[Ranking] = field(default_factory=list)
    sightings: list[Sighting] = field(default_factory=list)
    kept: list[Choice] = field(default_factory=list)
    dismissed: list[Choice] = field(default_factory=list)

    @property
    def features(self) -> Features:
        return confidence_features(self.kept, self.sightings)


class Finder:
    def __init__(self, models: Models, checkpoint: Checkpoint) -> None:
        knowledge = checkpoint.knowledge
        self.models = models
        self.checkpoint = checkpoint
        self.encoder = PhraseEncoder(models.owl, knowledge.vocabulary, checkpoint.concepts)
        taught = {word: word for name in checkpoint.concepts for word in name.split()}
        self.lexicon = Lexicon(knowledge.meanings | taught, knowledge.vocabulary, models.owl.knows)
        self.decisions = UNTRAINED_DECISIONS | knowledge.decisions
        self.members, self.calibration = self.decisions["members"], self.decisions["confidence"]
        self.guided = Guided(models, self.lexicon, self.decisions, knowledge)
        self._pools: LRUCache[str, AnchorPool] = LRUCache(SCENES_IN_MEMORY)

    def with_checkpoint(self, checkpoint: Checkpoint) -> Finder:
        return self if checkpoint is self.checkpoint else Finder(self.models, checkpoint)

    @cached_property
    def decoupler(self) -> Decoupler:
        return self.guided if self.models.settings.decoupler == "guided" else Prompted(self.lexicon)

    @cached_property
    def nouns(self) -> Nouns:
        return Nouns.known(self.models.owl, self.checkpoint.knowledge.vocabulary, self.models.detector.names)

    def answers(self, scene: Scene, expressions: Sequence[str], *, one: bool = False) -> list[Answer]:
        return [self.answer(finding, scene.size) for finding in self.find(scene, expressions, one=one)]

    def find(self, scene: Scene, expressions: Sequence[str], *, one: bool = False) -> list[Finding]:
        return self.find_each([(scene, expressions)], one=one)[0]

    def find_each(self, asked: Sequence[tuple[Scene, Sequence[str]]], *, one: bool = False) -> list[list[Finding]]:
        """All the photos, and all their expressions, go through each network together."""
        whole = one or self.models.settings.selection == "threshold"
        found = [
            [
                Finding(text, *(([self.as_one(text)], Trace()) if whole else self.decoupler.split(scene, text)))
                for text in expressions
            ]
            for scene, expressions in asked
        ]
        scenes = [scene for scene, _ in asked]
        parts = [[part for finding in findings for part in finding.parts] for findings in found]
        rankings = self._rank_each(scenes, parts)
        owners = [scene for scene, own in zip(scenes, parts, strict=True) for _ in own]
        flat = [ranked[part] for ranked, own in zip(rankings, parts, strict=True) for part in own]
        sightings = iter([] if whole else self.decoupler.look_for(owners, flat))
        for finding, ranked in ((each, own) for group, own in zip(found, rankings, strict=True) for each in group):
            finding.rankings = [ranked[part] for part in finding.parts]
            if whole:
                finding.kept = assign(finding.rankings, self.members) if one else self._above_threshold(finding)
                continue
            finding.sightings = [next(sightings) for _ in finding.parts]
            excluded = assign([ranked[each] for part in finding.parts[:1] for each in part.excluded], self.members)
            self._settle(finding, [box for choice in excluded for box in choice.boxes])
        return found

    def answer(self, finding: Finding, size: tuple[int, int]) -> Answer:
        questions = [sighting.question for sighting in finding.sightings if sighting.question]
        dismissed = [present(choice, size) for choice in finding.dismissed]
        unplaced = any(not choice.chosen for choice in finding.kept)
        return Answer(
            expression=finding.expression,
            phrases=[present(choice, size) for choice in finding.kept],
            confidence=0.0 if unplaced else round(probability(self.calibration, finding.features), 4),
            alpha=self.checkpoint.card.design.alpha,
            trace=finding.trace.model_copy(update={"questions": questions, "dismissed": dismissed}),
        )

    def phrase(self, scene: Scene, text: str, taken: Sequence[Box]) -> Phrase:
        """One phrase's best box, other than those `taken` (in pixels)."""
        shares = (np.reshape(taken, (-1, 4)) / (scene.size * 2)).tolist()
        (ranking,) = self.rank(scene, [self.as_one(text)])
        choice = Choice(ranking, np.ones(len(ranking.logits), dtype=bool))
        choice.keep_off(shares, TAKEN)
        choice.chosen = [int(choice.allowed.argmax())]
        phrase = present(choice, scene.size)
        targets = [target.model_copy(update={"phrase": text}) for target in phrase.targets]
        return phrase.model_copy(update={"text": text, "targets": targets})

    def similar(self, scene: Scene, box: Box) -> list[Candidate]:
        """The other things that look like the one in this box (in pixels)."""
        shares = (np.array([box]) / (scene.size * 2)).tolist()
        pool = self.pool(scene)
        concept = nearest_names([Example(pool, torch.tensor(shares))], self.nouns.vectors)
        encoder = PhraseEncoder(self.models.owl, self.checkpoint.knowledge.vocabulary, {"thing": concept})
        (ranking,) = rank([Part(read(tokenise("thing")), None)], pool, encoder, self.checkpoint.grounder)
        choice = Choice(ranking, np.ones(len(ranking.logits), dtype=bool))
        choice.chosen = [int(overlaps(shares, ranking.boxes.tolist()).argmax())]
        choice.keep_off(shares, SAME_THING)
        add_members(choice, self.members)
        found = zip(choice.chosen[1:], expit(choice.margins), strict=False)
        return [candidate(ranking, anchor, score, scene.size) for anchor, score in found]

    def as_one(self, text: str) -> Part:
        return Part(read(tidy(self.lexicon.words(text))))

    def pool(self, scene: Scene) -> AnchorPool:
        if scene.photo.digest not in self._pools:
            self._pools[scene.photo.digest] = AnchorPool.of(scene)
        return self._pools[scene.photo.digest]

    def rank(self, scene: Scene, parts: Sequence[Part]) -> list[Ranking]:
        return rank(parts, self.pool(scene), self.encoder, self.checkpoint.grounder) if parts else []

    def _rank_each(self, scenes: Sequence[Scene], parts: Sequence[Sequence[Part]]) -> list[dict[Part, Ranking]]:
        """Each scene's parts, and those that they exclude."""
        every = [list(dict.fromkeys([*own, *(each for part in own for each in part.excluded)])) for own in parts]
        for feature in self.models.anchor_features:
            Scene.look([scene for scene, own in zip(scenes, every, strict=True) if own], feature)
        self.encoder.prepare([part.reading for own in every for part in own], appearance=not self.models.own_features)
        return [dict(zip(own, self.rank(scene, own), strict=True)) for scene, own in zip(scenes, every, strict=True)]

    def _settle(self, finding: Finding, excluded: Sequence[Box]) -> None:
        """The sentence stands or falls as a whole, and then loses only a phrase that is plainly missing."""
        logits = [sighting.logit for sighting in finding.sightings]
        if self.models.settings.selection == "argmax":
            choices = [assign([ranking], self.members)[0] for ranking in finding.rankings]
        else:
            choices = assign(finding.rankings, self.members, excluded)
        for choice, sighting in zip(choices, finding.sightings, strict=True):
            if self._seen_but_no_fit(choice.ranking, sighting):
                choice.chosen = []
                finding.kept.append(choice)
            elif sum(logits) > 0 and sighting.logit > MISSING:
                finding.kept.append(choice)
            else:
                finding.dismissed.append(choice)

    def _seen_but_no_fit(self, ranking: Ranking, sighting: Sighting) -> bool:
        seen = sighting.question.yes > SURELY_SEEN if sighting.question else sighting.logit > 0
        fits = bool(ranking.looks.max() >= NO_FIT or ranking.match.max() >= AKIN)
        return seen and not (fits or self.models.own_features)

    def _above_threshold(self, finding: Finding) -> list[Choice]:
        """The baseline of the paper's appendix E."""
        (ranking,) = finding.rankings
        choice = Choice(ranking, ranking.logits > self.models.settings.threshold)
        while choice.allowed.any():
            choice.chosen.append(int(choice.allowed.argmax()))
            choice.keep_off(choice.boxes[-1:], SAME_THING)
        return [choice] if choice.chosen else []
