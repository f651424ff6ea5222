"""What can be read from an expression's words without a model. English only; other text gets no class."""

import re
from functools import lru_cache

from lihe.rows import Row

CLASS_KEYS = ("classes", "categories", "class", "category")
POSITIONS = {
    "left or right": "left right leftmost rightmost",
    "top or bottom": "top bottom upper lower topmost highest lowest",
    "middle": "middle center centre central",
    "near or far": "front back foreground background closest nearest farthest furthest far rear",
    "order": "first second third fourth fifth last 1st 2nd 3rd 4th",
    "relation": "next beside behind between under underneath below above beneath near opposite",
}
_POSITION_OF = {word: kind for kind, words in POSITIONS.items() for word in words.split()}
_LINKS = re.compile(r"in|on|at|to|of|by|for|from|with|without|and|or|that|who|which|whose|is|are|except|but|not|over")
_FILLERS = re.compile(r"the|an?|all|both|each|every|one|ones|two|three|four|five|most|side|corner|\d+")
_PARTICIPLE = re.compile(r"(?!thing|string|swing|building|painting|ceiling)\w{2,}ing")
_LIST = re.compile(r"[,&+]|\b(and|plus|with|as well as)\b", re.IGNORECASE)
_WORD = re.compile(r"[^\W_]+")


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def position_kinds(words: list[str]) -> list[str]:
    return list(dict.fromkeys(_POSITION_OF[word] for word in words if word in _POSITION_OF))


@lru_cache(maxsize=4096)
def head_word(text: str) -> str | None:
    """A guess at the thing that a phrase names: "dog" in "the two brown dogs lying on the left"."""
    head = None
    for word in words_of(text):
        if head and (_LINKS.fullmatch(word) or word in _POSITION_OF or _PARTICIPLE.fullmatch(word)):
            break
        if len(word) > 1 and not (word in _POSITION_OF or _LINKS.fullmatch(word) or _FILLERS.fullmatch(word)):
            head = word
    if head is None or not head.isascii():
        return None
    return re.sub(r"(?<=[^isu])s$|(?<=ss|ch|sh)es$|(?<=x)es$", "", head)


def guessed_classes(row: Row) -> list[str | None]:
    """A guess at the class of each true box. "The dog and the cat" does not say which box is which."""
    count = len(row.boxes or [])
    if row.phrases and count:
        return list(map(head_word, row.phrases))
    return [None if count > 1 and _LIST.search(row.expression) else head_word(row.expression)] * count


def stated_classes(row: Row) -> list[str] | None:
    """The class of each true box, where the row names them: one for all, or one for each."""
    count = len(row.boxes or [])
    for key in CLASS_KEYS:
        value = row.extras.get(key)
        if isinstance(value, str) and value:
            return [value] * count
        if isinstance(value, list) and len(value) == count and all(isinstance(name, str) for name in value):
            return value
    return None
