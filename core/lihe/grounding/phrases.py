"""Phrases as the grounder reads them: frozen features of their words and parts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from lihe.grounding.colours import COLOUR_COUNT
from lihe.language.reading import MAX_LANDMARKS, MAX_WORDS, Mention, Reading
from lihe.models.owl import Owl

# The rows of `Phrases.texts`. The landmarks follow, and `Phrases.nouns` has the subject's and then theirs.
WHOLE, NOUN, SUBJECT = 0, 1, 2
UNKNOWN_WORD = 1  # 0 is padding


class Phrases(NamedTuple):
    """One phrase or, with a leading axis on every field, a batch of them."""

    words: Tensor  # [W, D] pretrained word vectors
    word_ids: Tensor  # [W] places in the grounder's vocabulary
    texts: Tensor  # [3 + L, D] for matching appearance
    nouns: Tensor  # [1 + L, D] for matching classes
    positions: Tensor  # [L] each landmark's first word, or -1
    colours: Tensor  # [2, 11] those named of the subject, and of its landmarks


class PhraseEncoder:
    def __init__(self, owl: Owl, vocabulary: Sequence[str], concepts: Mapping[str, Tensor]) -> None:
        self.owl = owl
        self.concepts = concepts
        self.ids = {word: index for index, word in enumerate(vocabulary, start=UNKNOWN_WORD + 1)}

    def encode(self, readings: Sequence[Reading], *, appearance: bool = True) -> list[Phrases]:
        """Without `appearance`, only the nouns pass through the text encoder: a layout has no pixels to match."""
        if not readings:
            return []
        named = [self._texts(reading, appearance=appearance) for reading in readings]
        texts = sorted({text for group in named for text in group} - self.concepts.keys() - {""})
        vectors = dict(zip(texts, self.owl.embed(texts), strict=True)) | dict(self.concepts)
        vectors[""] = torch.zeros(self.owl.width)
        spellings = sorted({word.text for reading in readings for word in reading.words[:MAX_WORDS]})
        word_vectors = dict(zip(spellings, self.owl.word_vectors(spellings), strict=True))

        encoded = []
        for reading, group in zip(readings, named, strict=True):
            words = [word.text for word in reading.words[:MAX_WORDS]]
            stacked = torch.stack([vectors[text] for text in group])
            positions = [landmark.position for landmark in reading.landmarks] + [-1] * MAX_LANDMARKS
            encoded.append(
                Phrases(
                    words=torch.stack([word_vectors[word] for word in words]),
                    word_ids=torch.tensor([self.ids.get(word, UNKNOWN_WORD) for word in words]),
                    texts=stacked[: 3 + MAX_LANDMARKS],
                    nouns=stacked[3 + MAX_LANDMARKS :],
                    positions=torch.tensor(positions[:MAX_LANDMARKS]),
                    colours=torch.tensor([_colours([reading.subject]), _colours(reading.landmarks[:1])]),
                )
            )
        return encoded

    def concept_in(self, mention: Mention) -> str | None:
        """The taught concept that a mention names, if any."""
        return next((name for name in self.concepts if f" {mention.text}".endswith(f" {name}")), None)

    def _texts(self, reading: Reading, *, appearance: bool) -> list[str]:
        subject, absent = reading.subject, [""] * (MAX_LANDMARKS - len(reading.landmarks))

        def say(text: str, mention: Mention) -> str:
            return self.concept_in(mention) or f"a {text}"

        looks = [say(text, subject) for text in (reading.text, subject.noun, subject.text)]
        looks += [say(landmark.text, landmark) for landmark in reading.landmarks] + absent
        nouns = [say(mention.noun, mention) for mention in (subject, *reading.landmarks)] + absent
        return (looks if appearance else [""] * len(looks)) + nouns


def _colours(mentions: Sequence[Mention]) -> list[float]:
    named = {colour for mention in mentions for colour in mention.colours}
    return [1 / len(named) if colour in named else 0.0 for colour in range(COLOUR_COUNT)]
