"""The grounders by name."""

from lihe.grounding.arn import Arn
from lihe.grounding.ccd import Ccd
from lihe.grounding.grounder import Grounder
from lihe.grounding.modular import Modular
from lihe.grounding.single import Single
from lihe.recipes import Design, Kind

GROUNDERS: dict[Kind, type[Grounder]] = {"hemix": Modular, "arn": Arn, "ccd": Ccd, "paper": Single}


def build_grounder(design: Design, vocabulary: int) -> Grounder:
    return GROUNDERS[design.grounder](design, vocabulary).eval()
