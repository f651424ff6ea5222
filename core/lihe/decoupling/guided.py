"""The default decoupler: it splits the text by itself, and puts only closed questions to the VLM."""

from collections.abc import Mapping, Sequence

from scipy.special import expit

from lihe.answers import Question, Trace
from lihe.decoupling.decoupler import Sighting
from lihe.decoupling.existence import existence_features, glance_features, question
from lihe.decoupling.splitter import Splitter
from lihe.grounding.ranking import Ranking
from lihe.language.lexicon import Lexicon
from lihe.language.reading import Part
from lihe.logistic import Weights, logit
from lihe.models.scene import Scene

PLAIN_TO_SEE = 3.0  # from this logit on, the VLM hardly ever overturns the detectors, so it is not asked


class Guided:
    def __init__(self, lexicon: Lexicon, decisions: Mapping[str, Weights], *, always_ask: bool) -> None:
        self.lexicon = lexicon
        self.splitter = Splitter(decisions["divides"], decisions["many"])
        self.glance, self.exists = decisions["glance"], decisions["exists"]
        self.always_ask = always_ask

    def split(self, scene: Scene, expression: str) -> tuple[list[Part], Trace]:
        return self.splitter.split(self.lexicon.words(expression)), Trace(decoupler="guided")

    def look_for(self, scene: Scene, rankings: Sequence[Ranking]) -> list[Sighting]:
        sightings = [Sighting(logit(self.glance, glance_features(ranking))) for ranking in rankings]
        # The VLM has never heard of a taught concept, so it has no say in one.
        unsure = {
            index: question(ranking.part.reading)
            for index, ranking in enumerate(rankings)
            if not ranking.taught and (self.always_ask or sightings[index].logit < PLAIN_TO_SEE)
        }
        for (index, text), said in zip(unsure.items(), scene.ask(list(unsure.values())), strict=True):
            asked = Question(text=text, yes=round(float(expit(said)), 4))
            sightings[index] = Sighting(logit(self.exists, existence_features(rankings[index], said)), asked)
        return sightings
