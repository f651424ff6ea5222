"""The paper's decoupler (Eq. 2): one prompt of four parts, and one free reply. It needs a large VLM."""

import re
from collections import Counter
from collections.abc import Sequence

from lihe.answers import Trace
from lihe.decoupling.decoupler import Sighting
from lihe.decoupling.splitter import tidy
from lihe.errors import LiheError
from lihe.grounding.ranking import Ranking
from lihe.language.lexicon import Lexicon
from lihe.language.reading import Part, read
from lihe.language.words import NUMBERS, spoken, tokenise
from lihe.models.chat import chat
from lihe.models.scene import Scene

TASK = (
    "You are shown a photo and a description. The description may point to one thing in the photo, to several, or to "
    "nothing. Work out which things it points to, and name each so that it cannot be mistaken for another: by its "
    "colour, its place, its size or what it is doing."
)
FORMAT = (
    "On the first line, write only how many things the description points to. If none fits it in every detail, "
    "write 0 and stop. Otherwise go on with one numbered line for each thing, holding a short phrase for that thing "
    "alone. Never list a thing twice, and write nothing else."
)
EXAMPLE = (
    'If the description were "the kite and both children", a good reply could be:\n'
    "3\n1. red kite\n2. child on the left\n3. child holding the string"
)
QUERY = 'The description is: "{}"'
MAX_TOKENS = 300
MAX_COUNT = 100
TAKEN_AS_SEEN = 3.0  # the logit given to a phrase that the VLM listed

_COUNTS = NUMBERS | {"zero": 0, "none": 0, "nothing": 0, "no": 0, "one": 1}
_COUNT = re.compile(
    rf"(?:[a-z ]{{1,30}}[:=] *)?(\d{{1,9}}|{'|'.join(_COUNTS)})(?: targets?| things?| matches)?[.:]?", re.I
)
_ITEM = re.compile(r"(?:\d+[.):]|[-•]) *(.*)")


class Prompted:
    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon

    def split(self, scene: Scene, expression: str) -> tuple[list[Part], Trace]:
        settings, words = scene.models.settings, self.lexicon.words(expression)
        # A team's own word goes to the VLM as the plain word that it stands for.
        plain = expression if words == tokenise(expression) else spoken(word.text for word in words)
        prompt = "\n\n".join([FORMAT, *([EXAMPLE] if settings.prompt_example else []), QUERY.format(plain)])
        reply = chat(scene, TASK, prompt, MAX_TOKENS)
        counts, notes = parse(reply, expression)
        parts = [Part(read(tidy(self.lexicon.words(phrase))), count) for phrase, count in counts.items()]
        return parts, Trace(decoupler="prompted", reply=reply, notes=notes)

    def look_for(self, scenes: Sequence[Scene], rankings: Sequence[Ranking]) -> list[Sighting]:
        return [Sighting(TAKEN_AS_SEEN)] * len(rankings)


def parse(reply: str, expression: str) -> tuple[dict[str, int], list[str]]:
    """Each phrase with how many things it means, and notes on what had to be settled."""
    unmarked = re.sub(r"<think>.*</think>|[*`\"“”]", "", reply, flags=re.DOTALL).replace("\\n", "\n")
    lines = [line.strip() for line in unmarked.splitlines() if line.strip()]
    stated = next((found[1].lower() for line in lines[:3] if (found := _COUNT.fullmatch(line))), None)
    count = None if stated is None else int(stated) if stated.isdecimal() else _COUNTS[stated]
    items = (found[1].strip(" .…") for line in lines if (found := _ITEM.fullmatch(line)))
    listed = [item.lower() for item in items if re.search(r"\w", item)][:MAX_COUNT]
    if not listed:
        if count is None or count > MAX_COUNT:
            raise LiheError(
                f'The VLM gave no count and no phrases: "{" ".join(lines)[:80]}". '
                "Use a larger VLM, or the guided decoupler."
            )
        return ({expression: count}, ["It listed no phrases, so the expression is used."]) if count else ({}, [])
    phrases, notes = Counter(listed), []
    # "2, dog, dog" means two dogs. Where the count does not bear a repeat out, the VLM was stuck in a loop.
    if count != len(listed) and len(phrases) < len(listed):
        phrases = Counter(list(phrases))
        notes.append("Repeated phrases were dropped.")
    if count is not None and count != phrases.total():
        notes.append(f"It counted {count} but listed {phrases.total()}. The list is used.")
    return dict(phrases), notes
