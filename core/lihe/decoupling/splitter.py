"""Splitting an expression from its text alone.

Grammar finds the places where it might divide, and a learned decision settles each one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from lihe.language.reading import Part, head_index, read, subject_span
from lihe.language.words import (
    AMOUNTS,
    ARTICLES,
    COLOURS,
    EVERYONE,
    FRAME,
    PAIRED,
    PEOPLE,
    PLACES,
    POSSESSIVES,
    PREPOSITIONS,
    SEPARATORS,
    UNIVERSALS,
    WORN,
    Word,
    singular,
    tokenise,
)
from lihe.logistic import Features, Weights, logit

# Before training, each decision follows the grammar's guess.
FOLLOW_THE_GUESS = {"guess": 2.0}
_EXCLUDERS = [
    tokenise(text)
    for text in ("except for", "except", "excluding", "but not", "other than", "apart from", "besides", "but", "not")
]
_JOINERS = [tokenise(text) for text in ("as well as", "along with")]
_REQUESTS = [
    tokenise(text)
    for text in (
        *("please", "find me", "find", "show me", "locate", "select", "detect", "where is", "where are", "where's"),
        *("it is", "it's", "this is", "that is", "there is", "there are", "there's"),
    )
]
_AND = Word("and", "and")
_WORN = {singular(word) for word in WORN}


@dataclass(frozen=True)
class Splitter:
    divides: Weights = field(default_factory=lambda: FOLLOW_THE_GUESS)  # does this "and" or comma start a new target?
    many: Weights = field(default_factory=lambda: FOLLOW_THE_GUESS)  # does this phrase mean more than one thing?

    def split(self, words: Sequence[Word]) -> list[Part]:
        wanted, unwanted = exclusion(tidy(words))
        parts = [self._part(piece) for piece in self.pieces(wanted)]
        if unwanted:
            noun = Word(parts[-1].reading.subject.noun, parts[-1].reading.subject.noun)
            excluded = tuple(self._part(_named(piece, noun)) for piece in self.pieces(unwanted))
            parts = [replace(part, excluded=excluded) for part in parts]
        return parts

    def pieces(self, words: Sequence[Word]) -> list[list[Word]]:
        """The words of each phrase, with any noun that it shares filled in."""
        cuts = [-1]
        for index in separators(words):
            if logit(self.divides, division_features(words, cuts[-1] + 1, index)) > 0:
                cuts.append(index)
        return cut(words, cuts[1:])

    def _part(self, words: list[Word]) -> Part:
        count = stated_count(words)
        if count is None and logit(self.many, number_features(words)) <= 0:
            count = 1
        return Part(read(words if count == 1 else as_one(words)), count)


def cut(words: Sequence[Word], cuts: Sequence[int]) -> list[list[Word]]:
    pieces = [_trimmed(words[first + 1 : last]) for first, last in pairwise([-1, *cuts, len(words)])]
    return _share_nouns([piece for piece in pieces if piece] or [list(words)])


def tidy(words: Sequence[Word]) -> list[Word]:
    """Without a leading request such as "find", and with every joiner as "and"."""
    tidied = list(words)
    for request in _REQUESTS:
        if _find(tidied, request) == 0 and len(tidied) > len(request):
            tidied = tidied[len(request) :]
    for joiner in _JOINERS:
        while index := _find(tidied, joiner):
            tidied[index : index + len(joiner)] = [_AND]
    for index, (before, word) in enumerate(pairwise(tidied), start=1):
        # "In a pink top" names no place, but "jar with a red top" names no shirt.
        if word.text == "top" and before.text in COLOURS and _is_worn(tidied[:index], tidied[index + 1 :]):
            tidied[index] = Word("shirt", word.shown)
    return _plainer(_trimmed(tidied) or tidied)


def _is_worn(before: Sequence[Word], after: Sequence[Word]) -> bool:
    by_a_person = any(singular(word.text) in PEOPLE for word in before) or _only_modifiers(before)
    return by_a_person and not (after and (after[0].text in PLACES or after[0].is_noun) and not after[0].is_participle)


def _plainer(words: list[Word]) -> list[Word]:
    """ "The smaller of the two cats" as "the smaller cat", and "left hand side" as "left side"."""
    for index, (before, word, after) in enumerate(zip(words, words[1:], words[2:], strict=False), start=1):
        rest = words[index + 1 :]
        if word.text == "hand" and before.text in PLACES and after.text in ("side", "corner", "edge"):
            return words[:index] + _plainer(rest)
        if word.text == "of" and _is_plural(rest) and (before.compares or (before.is_modifier and stated_count(rest))):
            return words[:index] + as_one(rest)
    return words


def separators(words: Sequence[Word]) -> list[int]:
    """The places where an expression might divide. Of ", and", the last word counts."""
    return [
        index
        for index in range(1, len(words) - 1)
        if words[index].text in SEPARATORS and words[index + 1].text not in SEPARATORS
    ]


def division_features(words: Sequence[Word], start: int, index: int) -> Features:
    """Describes the separator at `index`, in a phrase that began at `start`."""
    stop = next((later for later in separators(words) if later > index), len(words))
    left, right = _trimmed(words[start:index]) or [words[index]], _trimmed(words[index + 1 : stop])
    first, last = right[0], left[-1]
    left_noun, right_noun = (singular(side[head_index(side) or 0].text) for side in (left, right))
    opens = first.text in ARTICLES | POSSESSIVES | UNIVERSALS or first.number is not None
    goes_on = subject_span(left)[1] < len(left)
    relations = [word.text for word in left if word.text in PREPOSITIONS or word.is_participle]
    facts = {
        "places share a noun": _only_places(left) and not _only_places(right) and _starts_with_place(right),
        "places share a subject": _only_places(right) and last.text in PLACES and _is_plural(left),
        "articles share a noun": _only_modifiers(left) and left[0].text == first.text == "the",
        "modifiers run on": first.is_modifier
        and (last.text in COLOURS or (_only_modifiers(left) and not last.is_noun)),
        "between is open": "between" in relations and "and" not in [word.text for word in left],
        "right is a clause": (first.is_function and not opens)
        or (first.is_participle and subject_span(right)[1] != 2)
        or (first.is_verb and len(right) > 1 and right[1].is_function and goes_on),
        "right only describes": _only_modifiers(right) and (goes_on or len(right) > 1) and not opens,
        "right is worn": goes_on and right_noun in _WORN and left_noun not in _WORN,
        "right is held": goes_on and not opens and right_noun not in PEOPLE and right_noun != left_noun
        and bool(relations) and relations[-1] in ("with", "of", "holding", "wearing", "has"),
        "aside": words[index].text == "," and goes_on and "and" not in [word.text for word in words[index:]]
        and right_noun not in PEOPLE,
    }  # fmt: skip
    shares = any(holds for name, holds in facts.items() if " share " in name)
    guess = shares or not any(facts.values())
    names = [name for name, holds in facts.items() if holds] + [
        "bias",
        f"separator={words[index].text}",
        f"first={first.text}",
        f"last={last.text}",
        f"right noun={right_noun}",
        f"goes on={goes_on}, opens={opens}",
        f"relation={relations[-1] if relations else ''}, opens={opens}",
        f"openers={left[0].text if left[0].is_function else ''}, {first.text if first.is_function else ''}",
        f"people={left_noun in PEOPLE}, {right_noun in PEOPLE}, goes on={goes_on}",
        f"same noun={left_noun == right_noun}",
        f"right goes on={subject_span(right)[1] < len(right)}, goes on={goes_on}",
        f"ends in a place={last.text in FRAME}, right has one={any(word.text in PLACES for word in right)}",
    ]
    return dict.fromkeys(names, 1.0) | {"guess": 1.0 if guess else -1.0}


def stated_count(words: Sequence[Word]) -> int | None:
    """The number that the phrase gives for its own subject."""
    head = head_index(words)
    if head is None:
        return None
    if words[head].text in ("couple", "pair"):
        paired = words[head].text == "pair" and any(
            word.text in PAIRED or singular(word.text) in WORN for word in words
        )
        return 1 if paired else 2
    start, end = subject_span(words)
    for index, word in enumerate(words[: head + 1]):
        if not word.number or (index < start and words[start - 1].text == "'s"):
            continue
        # Digits before a singular are more often a name or an order: "the 66 bus", "2 person from left".
        spelled = word.text.isalpha() and not (
            index < head and (words[index + 1].is_participle or words[0].text == "a") and not _is_plural(words)
        )
        if _is_plural(words) or spelled or (index + 2 == end == len(words) and word.number < 6):
            return word.number
    return None


def number_features(words: Sequence[Word]) -> Features:
    """Describes a phrase that gives no number."""
    head = head_index(words)
    noun = "" if head is None else words[head].text
    # "All" is no quantifier in "all the way left" and "all black horse".
    universal = noun in EVERYONE or (
        words[0].text in UNIVERSALS
        and (
            words[0].text != "all" or _is_plural(words) or not any(w.text in COLOURS or w.text == "way" for w in words)
        )
    )
    compound = noun == "glasses" and head is not None and head > 0 and words[head - 1].text in ("wine", "water", "beer")
    guess = universal or compound or (_is_plural(words) and noun not in PAIRED)
    return {"guess": 2.0 if universal else 1.0 if guess else -1.0, f"noun={noun}": 1.0}


def as_one(words: Sequence[Word]) -> list[Word]:
    """ "All three men on the left" as "man on the left"."""
    head = head_index(words)
    if head is None:
        return list(words)
    word, rest = words[head], list(words[head + 1 :])
    if (word.text in ("couple", "pair") or word.number) and len(rest) > 1 and rest[0].text == "of":
        return as_one(rest[1:])
    one = "person" if word.text == "couple" else "one" if word.number else EVERYONE.get(word.text)
    dropped = ARTICLES | UNIVERSALS | {"of", "several", "many", "few"}
    before = [word for word in words[:head] if not (word.number or word.text in dropped)]
    return [*before, Word(one, one) if one else word.as_singular(), *rest]


def exclusion(words: list[Word]) -> tuple[list[Word], list[Word]]:
    for marker in _EXCLUDERS:
        index = _find(words, marker)
        if not index or index + len(marker) == len(words):
            continue
        wanted, unwanted = _trimmed(words[:index]), words[index + len(marker) :]
        # "Dogs not wearing collars" describes the dogs.
        names_a_thing = marker[0].text not in ("but", "not") or unwanted[0].text in ARTICLES or len(marker) > 1
        if names_a_thing and (number_features(wanted)["guess"] > 0 or stated_count(wanted)):
            return wanted, unwanted
    return words, []


def _share_nouns(pieces: list[list[Word]]) -> list[list[Word]]:
    if len(pieces) == 1:
        return pieces
    if pieces[0][0].text == "both" and not _is_plural(pieces[0]) and len(pieces[0]) > 1:
        pieces[0] = pieces[0][1:]
    shared = list(_from_the_left(pieces))
    for index in reversed(range(len(shared) - 1)):
        piece, following = shared[index], shared[index + 1]
        head = head_index(following)
        sharing = _only_places(piece) or (_only_modifiers(piece) and len(piece) > 1 and piece[-1].text in COLOURS)
        if head is not None and sharing and following[subject_span(following)[0]].is_modifier:
            # "Left and right bowls" means one bowl each.
            shared[index + 1] = following = [*following[:head], following[head].as_singular(), *following[head + 1 :]]
            start = next(place for place in range(head + 1) if place == head or not _only_modifiers([following[place]]))
            shared[index] = piece + following[start:]
    return shared


def _from_the_left(pieces: list[list[Word]]) -> Iterator[list[Word]]:
    previous = pieces[0]
    for piece in pieces[1:]:
        head = head_index(previous)
        if head is not None and _only_places(piece) and not _only_places(previous):
            # "The men on the left and right" means one man each.
            previous = as_one(previous)
            subject_end = subject_span(previous)[1]
            place = next((index for index in range(subject_end, len(previous)) if previous[index].text in PLACES), None)
            piece = previous[: subject_end if piece[0].is_function else place] + piece
        elif head is not None:
            piece = _named(piece, previous[head].as_singular())
        yield previous
        previous = piece
    yield previous


def _named(words: list[Word], noun: Word) -> list[Word]:
    """With the noun in place of "one": "the white one" as "the white horse"."""
    head = head_index(words)
    if head is None or words[head].text not in ("one", "ones"):
        return words
    text = noun.text if words[head].text == "one" else f"{noun.text}s"
    return [*words[:head], Word(text, noun.shown), *words[head + 1 :]]


def _is_plural(words: Sequence[Word]) -> bool:
    head = head_index(words)
    return head is not None and words[head].is_plural and words[head].text not in AMOUNTS


def _only_places(words: Sequence[Word]) -> bool:
    plain = all(word.is_function or word.text in PLACES or word.text in ("side", "most") for word in words)
    return plain and any(word.text in PLACES for word in words)


def _only_modifiers(words: Sequence[Word]) -> bool:
    return all(word.is_modifier or word.text in ARTICLES | SEPARATORS for word in words)


def _starts_with_place(words: Sequence[Word]) -> bool:
    return next((word.text in PLACES for word in words if word.text not in ARTICLES), False)


def _trimmed(words: Sequence[Word]) -> list[Word]:
    kept = [index for index, word in enumerate(words) if word.text not in SEPARATORS]
    return list(words[kept[0] : kept[-1] + 1]) if kept else []


def _find(words: Sequence[Word], wanted: Sequence[Word]) -> int | None:
    texts, run = [word.text for word in words], [word.text for word in wanted]
    return next((index for index in range(len(texts)) if texts[index : index + len(run)] == run), None)
