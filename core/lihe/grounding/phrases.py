"""Phrases as the grounder reads them: frozen features of their words and parts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from lihe.grounding.colours import COLOUR_COUNT
from lihe.language.reading import MAX_LANDMARKS, MAX_WORDS, Mention, Reading, head_index
from lihe.language.words import PLACES, Word
from lihe.models.owl import Owl

# The rows of `Phrases.texts`. The landmarks follow, and `Phrases.nouns` has the subject's and then theirs.
WHOLE, NOUN, SUBJECT = 0, 1, 2
LOOKS, CLASS = 0, 1  # the rows of a taught concept
UNKNOWN_WORD = 1  # 0 is padding


class Phrases(NamedTuple):
    """One phrase or, with a leading axis on every field, a batch of them."""

    words: Tensor  # [W, D] pretrained word vectors
    word_ids: Tensor  # [W] places in the grounder's vocabulary
    describing: Tensor  # [W] true for an attribute of the subject, such as "red"
    head: Tensor  # [] the place of the subject's noun
    texts: Tensor  # [3 + L, D] for matching appearance
    nouns: Tensor  # [1 + L, D] for matching classes
    positions: Tensor  # [L] each landmark's first word, or -1
    named_colours: Tensor  # [2, 11] of the subject, and of its landmarks


class PhraseEncoder:
    def __init__(self, owl: Owl, vocabulary: Sequence[str], concepts: Mapping[str, Tensor]) -> None:
        self.owl = owl
        self.concepts = concepts
        self.ids = {word: index for index, word in enumerate(vocabulary, start=UNKNOWN_WORD + 1)}

    def encode(self, readings: Sequence[Reading], *, appearance: bool = True) -> list[Phrases]:
        """Without `appearance`, only the nouns pass through the text encoder: a layout has no pixels to match."""
        named = [self._texts(reading, appearance=appearance) for reading in readings]
        texts = sorted({text for group in named for text in group if isinstance(text, str)})
        vectors = dict(zip(texts, self.owl.embed(texts), strict=True))
        encoded = []
        for reading, group in zip(readings, named, strict=True):
            words = reading.words[:MAX_WORDS]
            head, start = min(head_index(reading.words) or 0, len(words) - 1), reading.subject.position
            stacked = torch.stack([vectors[text] if isinstance(text, str) else text for text in group])
            positions = [landmark.position for landmark in reading.landmarks] + [-1] * MAX_LANDMARKS
            encoded.append(
                Phrases(
                    *self.words(words, self.concept_in(reading.subject)),
                    describing=torch.tensor(
                        [start <= at < head and w.text not in PLACES for at, w in enumerate(words)]
                    ),
                    head=torch.tensor(head),
                    texts=stacked[: 3 + MAX_LANDMARKS],
                    nouns=stacked[3 + MAX_LANDMARKS :],
                    positions=torch.tensor(positions[:MAX_LANDMARKS]),
                    named_colours=torch.tensor([_colours([reading.subject]), _colours(reading.landmarks[:1])]),
                )
            )
        return encoded

    def prepare(self, readings: Sequence[Reading], *, appearance: bool = True) -> None:
        """Have their texts in the encoder's cache. It is many times faster on many texts at once."""
        named = (text for reading in readings for text in self._texts(reading, appearance=appearance))
        self.owl.embed(list({text for text in named if isinstance(text, str)}))

    def words(self, words: Sequence[Word], concept: str | None = None) -> tuple[Tensor, Tensor]:
        """Vectors and ids. A concept's name says nothing of its meaning, so it is read as "thing"."""
        name = concept.split() if concept and concept not in self.ids else []
        texts = ["thing" if word.text in name else word.text for word in words[:MAX_WORDS]]
        vectors = torch.stack([self.owl.word_vector(text) for text in texts])
        return vectors, torch.tensor([self.ids.get(text, UNKNOWN_WORD) for text in texts])

    def concept_in(self, mention: Mention) -> str | None:
        """The taught concept that a mention names, if any."""
        named = [name for name in self.concepts if f" {mention.text}".endswith(f" {name}")]
        return max(named, key=len, default=None)

    def _texts(self, reading: Reading, *, appearance: bool) -> list[str | Tensor]:
        subject, blank = reading.subject, torch.zeros(self.owl.width)
        absent = [blank] * (MAX_LANDMARKS - len(reading.landmarks))

        def say(text: str, mention: Mention, row: int) -> str | Tensor:
            concept = self.concept_in(mention)
            # OWL-ViT finds a thing better by its bare words. Classes are compared in the form that they were given in.
            return self.concepts[concept][row] if concept else prompt(text) if row == CLASS else text

        looks = [say(text, subject, LOOKS) for text in (reading.text, subject.noun, subject.text)]
        looks += [say(landmark.text, landmark, LOOKS) for landmark in reading.landmarks]
        nouns = [say(mention.noun, mention, CLASS) for mention in (subject, *reading.landmarks)]
        return [*(looks if appearance else [blank] * len(looks)), *absent, *nouns, *absent]


def prompt(text: str) -> str:
    return f"a {text}"


def _colours(mentions: Sequence[Mention]) -> list[float]:
    named = {colour for mention in mentions for colour in mention.colours}
    return [1 / len(named) if colour in named else 0.0 for colour in range(COLOUR_COUNT)]
