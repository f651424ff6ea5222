"""Mended typos, and the words that a team has taught."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne

from lihe.language.words import Word, in_dictionary, plural, singular, tokenise

MIN_TYPO_LENGTH = 5  # shorter words are one slip away from too many others


@dataclass(frozen=True)
class Lexicon:
    """Puts a known word in place of one that the frozen models would not understand."""

    meanings: dict[str, str] = field(default_factory=dict)  # a team's word -> the plain word for it
    vocabulary: Sequence[str] = ()  # the words trained on, commonest first
    is_familiar: Callable[[str], bool] = lambda word: False  # to the text encoder, as names and brands are

    def words(self, text: str) -> list[Word]:
        return [Word(self._remembered(word.text), word.shown) for word in tokenise(text)]

    @cached_property
    def _remembered(self) -> Callable[[str], str]:
        return lru_cache(20_000)(self._meaning)

    @cached_property
    def _spellings(self) -> list[str]:
        return [word for word in self.vocabulary if in_dictionary(word) or self.is_familiar(word)]

    def _meaning(self, word: str) -> str:
        if word in self.meanings:
            return self.meanings[word]
        if singular(word) in self.meanings:
            return plural(self.meanings[singular(word)])
        if len(word) < MIN_TYPO_LENGTH or not word.isalpha() or in_dictionary(word) or self.is_familiar(word):
            return word
        nearest = extractOne(word, self._spellings, scorer=OSA.distance, score_cutoff=1)
        return nearest[0] if nearest else word
