"""One phrase's parts: what it is about, and the other things that it mentions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, takewhile

from lihe.language.words import (
    AGES,
    AMOUNTS,
    ARTICLES,
    ASPECTS,
    COLOURS,
    FRAME,
    PEOPLE,
    PLACES,
    POSSESSIVES,
    SEPARATORS,
    SEQUELS,
    SHOWING,
    UNIVERSALS,
    WORN,
    Word,
    singular,
    spoken,
)

MAX_WORDS = 24  # that the grounder reads
MAX_LANDMARKS = 2
_OPENERS = ARTICLES | POSSESSIVES | UNIVERSALS | {"both"}
_PARTICLES = {"off", "up", "over", "out", "down"}
_VIEW = FRAME - SHOWING - {"one", "ones"}


@dataclass(frozen=True)
class Mention:
    """A thing that a phrase names."""

    text: str  # "small red cup"
    noun: str  # "cup"
    position: int  # of its first word in the phrase

    @property
    def colours(self) -> list[int]:
        # The last word of "big orange" names a fruit.
        describing = self.text.removesuffix(self.noun).replace("-", " ").split()
        return [COLOURS[word] for word in describing if word in COLOURS]


@dataclass(frozen=True)
class Reading:
    """The phrase "small red cup next to the laptop" has the subject "small red cup" and the landmark "laptop"."""

    words: tuple[Word, ...]
    subject: Mention
    landmarks: tuple[Mention, ...]

    @property
    def text(self) -> str:
        """As the models read it, without its opening article."""
        opening = next((index for index, word in enumerate(self.words) if word.text not in _OPENERS), 0)
        return spoken(word.text for word in self.words[opening:])

    @property
    def only_places(self) -> bool:
        """Like "the one on the far left", it names nothing that could be absent."""
        return all(word.is_function or word.text in FRAME - SHOWING for word in self.words) and any(
            word.text in PLACES for word in self.words
        )

    @property
    def shown(self) -> str:
        return spoken(word.shown for word in self.words)


@dataclass(frozen=True)
class Part:
    """A phrase about one thing, and how many such things are meant."""

    reading: Reading
    count: int | None = 1  # None means all of them
    excluded: tuple[Part, ...] = ()


def read(words: Sequence[Word]) -> Reading:
    start, end = subject_span(words)
    head = words[start:end]
    if end + 1 < len(words) and words[end].text == "of" and head and not words[end + 1].is_function:
        # "Bowl of fruit" is described as a whole. "Bunch of bananas" also takes its noun from the end.
        inner = words[end + 1 : _chunk_end(words, end + 1)]
        subject = _mention([*head, words[end], *inner], start, inner if head[-1].text in AMOUNTS else head)
    else:
        subject = _mention(head, start, head)
    landmarks = [mention for mention in _mentions(words, end, subject.noun) if mention.position < MAX_WORDS]
    if start and words[start - 1].text == "'s":
        landmarks[:0] = _mentions(words[: start - 1], 0, "thing")[:1]
    return Reading(tuple(words), subject, tuple(landmarks[:MAX_LANDMARKS]))


def subject_span(words: Sequence[Word]) -> tuple[int, int]:
    """Where the words about the thing itself begin and end: "brown shirt", in "the man's brown shirt on the left"."""
    start = 0
    while start < len(words) - 1 and (words[start].text in _OPENERS or (start and words[start].text == "of")):
        start += 1
    end = _chunk_end(words, start)
    if start < end < len(words) - 1 and words[end].text == "of" and _is_aspect(words[start:end]):
        first, last = (end + 1 + index for index in subject_span(words[end + 1 :]))
        if any(word.text not in FRAME for word in words[first:last]):
            return first, last
    if all(word.text in _VIEW for word in words[start:end]):
        # "Second from left bottle" names its thing late.
        late = (index for index in range(end + 1, len(words)) if words[index - 1].text in PLACES)
        if first := next((index for index in late if _names_a_thing(words, index)), 0):
            start, end = first, _chunk_end(words, first)
    while end + 1 < len(words) and words[end].text == "'s" and not words[end + 1].is_function:
        start, end = end + 1, _chunk_end(words, end + 1)
    return start, end


def head_index(words: Sequence[Word]) -> int | None:
    """Where the subject's noun is."""
    start, end = subject_span(words)
    named = [index for index in range(start, end) if words[index].text not in PLACES]
    return named[-1] if named else None


def _is_aspect(words: Sequence[Word]) -> bool:
    return words[-1].text in ASPECTS and all(word.text in FRAME for word in words[:-1])


def _chunk_end(words: Sequence[Word], start: int) -> int:
    named = False
    for index in range(start, len(words)):
        word = words[index]
        following = words[index + 1] if index + 1 < len(words) else None
        closes = following is None or following.is_function
        if word.text in SEPARATORS and not named and index > start and following and following.is_modifier:
            continue  # "black and white dog"
        if word.text in _PARTICLES and index == start + 1 and not closes and _takes_a_particle(words[index - 1]):
            continue  # "cut off person"
        if word.is_function and not (word.text == "near" and index == start):
            return index
        if named and _ends_after_person(words[index - 1], word):
            return index
        if named and _is_sequel(words, start, index):
            return index
        if word.is_participle and index > start:
            # "Man holding cup" ends at "man", but "chocolate covered donut" goes on.
            if closes or (named and (word.text.endswith("ing") or (following and following.text in FRAME))):
                return index
        elif named and (word.text in PLACES or (word.is_verb and following and _opens_object(following))):
            return index
        named = named or not (word.is_modifier or word.number or word.text in _VIEW or _takes_a_particle(word))
    return len(words)


def _takes_a_particle(word: Word) -> bool:
    return word.text in ("cut", "pick", "bent", "lit") or (word.text.endswith("ed") and word.is_participle)


def _is_sequel(words: Sequence[Word], start: int, index: int) -> bool:
    """Whether a word after a noun says something about it: "bottle 3", "suitcase black", "a zebra grazes"."""
    word, rest = words[index], takewhile(lambda word: not (word.is_function or word.text in FRAME), words[index:])
    after_a = start > 0 and words[start - 1].text in ("a", "an")
    if word.text in COLOURS:
        return words[index - 1].text in WORN or (word.text != "orange" and all(each.text in COLOURS for each in rest))
    last = len(list(rest)) == 1
    acts = after_a and word.is_verb and last and index + 1 < len(words)
    return word.text in SEQUELS or word.only_follows or (last and word.number is not None) or acts


def _ends_after_person(previous: Word, word: Word) -> bool:
    """As "woman drawing" and "guy plaid shirt" do, but not "baby elephant"."""
    if singular(previous.text) not in PEOPLE or singular(word.text) in PEOPLE or (previous.is_plural and word.is_noun):
        return False
    return previous.text not in AGES or word.text.endswith("ing") or word.text in COLOURS


def _opens_object(word: Word) -> bool:
    return word.text in ARTICLES or word.text in POSSESSIVES


def _mention(words: Sequence[Word], position: int, naming: Sequence[Word]) -> Mention:
    described = [word for word in words if word.text not in PLACES]
    named = [word for word in naming if word.text not in FRAME and word.text not in SEPARATORS]
    named = named or [word for word in naming if word.text in SHOWING]
    if not named:
        return Mention(
            spoken([*(word.text for word in described if word.text not in FRAME), "thing"]), "thing", position
        )
    compound = len(named) > 1 and not (named[-2].is_modifier or named[-2].number)
    noun = spoken(word.text for word in named[-2 if compound else -1 :])
    return Mention(spoken(word.text for word in described), noun, position)


def _names_a_thing(words: Sequence[Word], index: int) -> bool:
    word = words[index]
    acts = word.is_participle and not (index and words[index - 1].text in ARTICLES) and "ing" in word.text[-3:]
    return not (word.is_function or word.text in FRAME or word.number or acts or word.only_follows)


def _mentions(words: Sequence[Word], start: int, noun: str) -> list[Mention]:
    """`noun` is what "one" stands for: "the car behind the red one"."""
    mentions = []
    for names, run in groupby(range(start, len(words)), partial(_names_a_thing, words)):
        indices = list(run)
        chunk = [words[index] for index in indices]
        if not names or all(word.is_participle for word in chunk):
            continue
        end = indices[-1] + 1
        if end < len(words) and words[end].text in ("one", "ones"):
            chunk.append(Word(noun, ""))
        elif chunk[-1].text in COLOURS and indices[0] and words[indices[0] - 1].text in ("in", "wearing"):
            chunk.append(Word("clothes", ""))
        mentions.append(_mention(chunk, indices[0], chunk))
    return mentions
