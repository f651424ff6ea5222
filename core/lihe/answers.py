"""What the engine says about one expression in one photo."""

import re
import unicodedata
from typing import Literal

from pydantic import BaseModel

from lihe.boxes import Box
from lihe.errors import LiheError

MAX_EXPRESSION_CHARACTERS = 1000
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
Point = tuple[float, float]  # in the Poincaré disc of the location module; None from a grounder that has none


def clean_expression(text: str) -> str:
    """An expression with its white space folded. Refuses one that is empty or past the limit."""
    expression = " ".join(_CONTROLS.sub(" ", unicodedata.normalize("NFC", text)).split())
    if not expression:
        raise LiheError('The expression is empty. Say what to find, such as "the dog on the left".')
    if len(expression) > MAX_EXPRESSION_CHARACTERS:
        raise LiheError(
            f"The expression has {len(expression):,} characters, and the limit is {MAX_EXPRESSION_CHARACTERS:,}. "
            "Shorten it, or ask for one thing at a time."
        )
    return expression


class Candidate(BaseModel):
    """A box that the grounder weighed for a phrase."""

    box: Box
    score: float  # from 0 to 1
    euclidean: float = 0.0  # the logit's two branches: Eq. 7 mixes them as (1 - α) euclidean + α hyperbolic
    hyperbolic: float = 0.0
    label: str | None = None  # the detector's class; None for a box that only OWL-ViT proposed
    point: Point | None = None  # at its true distance from the centre and from its phrase's point


class Target(BaseModel):
    """A box that is part of the answer."""

    phrase: str
    box: Box
    score: float  # from 0 to 1
    runners_up: list[Candidate] = []


class Module(BaseModel):
    """How a grounder such as ARN shared out a phrase."""

    name: str  # subject, location or context
    weight: float  # a phrase's three add up to 1
    words: list[tuple[str, float]]  # the attention that this module gave each word


class Phrase(BaseModel):
    """One part of an expression, with the boxes that it owns."""

    text: str
    subject: str = ""
    count: int | None = 1  # None means "all", settled after scoring
    excluded: list[str] = []  # "the woman", in "everyone except the woman"
    targets: list[Target] = []
    candidates: list[Candidate] = []  # the best boxes weighed, best first
    point: Point | None = None
    modules: list[Module] = []


class Question(BaseModel):
    """A closed question put to the VLM."""

    text: str
    yes: float  # the probability of "yes" against "no"


class Trace(BaseModel):
    """How the decoupler reached its phrases."""

    decoupler: str = ""
    questions: list[Question] = []
    reply: str | None = None  # the prompted decoupler's raw reply
    notes: list[str] = []
    dismissed: list[Phrase] = []  # judged absent; their boxes let a person overrule a wrong "nothing"


class Answer(BaseModel):
    expression: str
    phrases: list[Phrase] = []
    confidence: float = 0.0  # that the whole answer is right
    alpha: float = 0.5  # the grounder's mix of the candidates' two branches
    trace: Trace = Trace()

    @property
    def targets(self) -> list[Target]:
        return [target for phrase in self.phrases for target in phrase.targets]

    @property
    def unplaced(self) -> list[str]:
        """Phrases that were seen but got no box."""
        return [phrase.text for phrase in self.phrases if not phrase.targets]

    @property
    def status(self) -> Literal["found", "unplaced", "nothing"]:
        return "found" if self.targets else "unplaced" if self.phrases else "nothing"
