"""Learning what a team's own words mean, from the boxes that they were used for.

The frozen models cannot learn a word. So each doubtful word is tried with plain words in its place, and the one
that best explains the boxes is what they are given from then on. A thing that no plain word fits becomes a concept.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.special import log_expit

from lihe.boxes import Box, overlaps
from lihe.checkpoints.checkpoint import Checkpoint
from lihe.decoupling.splitter import as_one, tidy
from lihe.errors import PhotoError
from lihe.finder import Finder
from lihe.grounding.anchors import AnchorPool
from lihe.grounding.concepts import Example, learn_concept, name_scores, nearest_names
from lihe.grounding.phrases import SUBJECT
from lihe.grounding.ranking import SAME_THING, Ranking, rank
from lihe.language.lexicon import Lexicon
from lihe.language.reading import Part, head_index, read
from lihe.language.words import FRAME, in_dictionary, singular, tokenise
from lihe.progress import Progress, quiet
from lihe.training.examples import pool_of
from lihe.training.lessons import Unit

PLAIN_WORDS = (
    "left right top bottom front back middle big small black white grey red orange yellow green blue pink brown"
)
NEAREST_NOUNS = 6
MAX_WORDS = 24  # that one run looks into
MAX_USES = 20  # of each word
HEAT, FINALISTS = 5, 5  # every plain word is tried on this many uses, and then this many on all
CLEAR_GAIN = 1.0  # in mean log-likelihood, for a real word to lose its usual meaning
WORST = -5.0  # the log-likelihood of a target that no anchor is on
POOR = -1.5
FAINT = -2.0  # OWL-ViT's logit for a name


@dataclass(frozen=True, eq=False)
class Use:
    """A phrase about one thing, and that thing's box."""

    unit: Unit
    text: str
    box: Box  # in shares of the photo's sides


class Judge:
    """Scores how well a reading of the words explains their boxes."""

    def __init__(self, finder: Finder) -> None:
        self.finder = finder
        self._pools: dict[str, AnchorPool] = {}

    def pool(self, use: Use) -> AnchorPool:
        if use.unit.key not in self._pools:
            self._pools[use.unit.key] = pool_of(use.unit, self.finder)
        return self._pools[use.unit.key]

    def fits(self, uses: Sequence[Use], lexicons: Sequence[Lexicon]) -> np.ndarray:
        """[uses, lexicons]"""
        encoder, grounder = self.finder.encoder, self.finder.checkpoint.grounder
        parts = [[Part(read(as_one(tidy(lexicon.words(use.text))))) for lexicon in lexicons] for use in uses]
        encoder.prepare([part.reading for own in parts for part in own])
        ranked = (rank(own, self.pool(use), encoder, grounder) for use, own in zip(uses, parts, strict=True))
        return np.array([[_fit(each, use.box) for each in own] for use, own in zip(uses, ranked, strict=True)])

    def examples(self, uses: Sequence[Use]) -> list[Example]:
        return [Example(self.pool(use), torch.tensor([use.box])) for use in uses]


def with_meanings(finder: Finder, units: Sequence[Unit], progress: Progress = quiet) -> Checkpoint:
    """The finder's checkpoint, with the meanings and concepts that these photos' boxes teach."""
    doubtful = _doubtful(finder, list(_uses(units))) if not finder.models.own_features else {}
    for done, (word, uses) in enumerate(doubtful.items(), start=1):
        with suppress(PhotoError):
            finder = finder.with_checkpoint(_learn(finder, word, uses))
        progress("Learning new words", done, len(doubtful))
    return finder.checkpoint


def _uses(units: Sequence[Unit]) -> Iterator[Use]:
    for unit in units:
        for lesson in unit.lessons:
            boxes = unit.shares(lesson.boxes or [])
            texts = [lesson.expression] if len(boxes) == 1 else lesson.phrases or []
            yield from (Use(unit, text, box) for text, box in zip(texts, boxes, strict=False) if text.strip())


def _doubtful(finder: Finder, uses: Sequence[Use]) -> dict[str, list[Use]]:
    """Words that no model knows, and nouns whose things are mostly missed. Nouns come first: they need no context."""
    used, heads = defaultdict(list), defaultdict(list)
    for use in uses:
        for word in dict.fromkeys(singular(word.text) for word in tokenise(use.text) if word.text.isalpha()):
            used[word].append(use)
        heads[_head(use.text)].append(use)
    strange = [word for word, own in used.items() if _photos(own) >= 2 and _is_strange(finder, word)]
    ordinary = [word for word, own in heads.items() if _photos(own) >= 3 and word not in [*strange, *FRAME]]
    trials = [use for word in ordinary for use in _spread(heads[word], HEAT)]
    fits = dict(zip(trials, _own_fits(finder, trials), strict=True))
    missed = [word for word in ordinary if np.median([fits[use] for use in _spread(heads[word], HEAT)]) < 2 * POOR]
    chosen = {word: used[word] for word in strange} | {word: heads[word] for word in missed}
    commonest = sorted(chosen, key=lambda word: -len(chosen[word]))[:MAX_WORDS]
    commonest.sort(key=lambda word: len(heads[word]) < len(chosen[word]) / 2)
    return {word: _spread(chosen[word], MAX_USES) for word in commonest}


def _own_fits(finder: Finder, uses: Sequence[Use]) -> list[float]:
    by_photo, fits = defaultdict(list), dict.fromkeys(uses, 0.0)
    for use in uses:
        by_photo[use.unit.key].append(use)
    for own in by_photo.values():
        with suppress(PhotoError):
            fits.update(zip(own, Judge(finder).fits(own, [finder.lexicon])[:, 0], strict=True))
    return [fits[use] for use in uses]


def _learn(finder: Finder, word: str, uses: Sequence[Use]) -> Checkpoint:
    judge, checkpoint = Judge(finder), finder.checkpoint
    naming = [use for use in uses if _head(use.text) == word]
    strange, nouns, faint = _is_strange(finder, word), [], False
    if naming:
        scores, nearest = name_scores(judge.examples(naming), finder.nouns.vectors).topk(NEAREST_NOUNS)
        nouns = [finder.nouns.words[index] for index in nearest]
        # A vague word such as "tag" may pick the right boxes, but would then be found in every photo.
        looks, kind = nearest_names(judge.examples(naming), finder.nouns.vectors)
        faint = strange and bool(scores[0] < FAINT) and looks.equal(kind)
    options = [option for option in [*nouns, *(PLAIN_WORDS.split() if strange else [])] if option != word]

    def lexicons(meanings: Sequence[str]) -> list[Lexicon]:
        return [replace(finder.lexicon, meanings=finder.lexicon.meanings | {word: each}) for each in meanings]

    heat = judge.fits(uses[:HEAT], lexicons(options)).mean(0)
    options = [options[index] for index in np.argsort(-heat, kind="stable")[:FINALISTS]]
    now, *fits = judge.fits(uses, [finder.lexicon, *lexicons(options)]).mean(0)
    best = int(np.argmax(fits))
    if (faint or max(now, fits[best]) < POOR) and len(naming) > len(uses) / 2:
        concept = learn_concept(judge.examples(naming), finder.nouns.vectors)
        return replace(checkpoint, concepts=checkpoint.concepts | {word: concept})
    # One use can be explained by chance, so the fewer there are, the more the gain must be.
    if fits[best] - now > (0.5 if strange else 2 * CLEAR_GAIN) / len(uses) ** 0.5 + (0 if strange else CLEAR_GAIN):
        meanings = checkpoint.knowledge.meanings | {word: options[best]}
        return replace(checkpoint, knowledge=checkpoint.knowledge.model_copy(update={"meanings": meanings}))
    return checkpoint


def _head(text: str) -> str:
    words = tokenise(text)
    return singular(words[head_index(words) or 0].text)


def _fit(ranking: Ranking, box: Box) -> float:
    """The log-likelihood of choosing the box, and of OWL-ViT seeing the subject in it."""
    on = overlaps([box], ranking.boxes.tolist())[0] >= SAME_THING
    if not on.any():
        return WORST + WORST / 2
    chosen = np.logaddexp.reduce(ranking.logits[on]) - np.logaddexp.reduce(ranking.logits)
    return float(max(chosen, WORST) + max(log_expit(ranking.looks[on, SUBJECT].max() + 2), WORST) / 2)


def _is_strange(finder: Finder, word: str) -> bool:
    known = in_dictionary(word) or finder.models.owl.knows(word) or word in finder.checkpoint.concepts
    return word in finder.checkpoint.knowledge.meanings or not (known or word in finder.checkpoint.knowledge.vocabulary)


def _photos(uses: Sequence[Use]) -> int:
    return len({use.unit.key for use in uses})


def _spread(uses: Sequence[Use], count: int) -> list[Use]:
    """Up to `count`, from as many photos as there are."""
    seen: dict[str, int] = defaultdict(int)
    turns = []
    for use in uses:
        turns.append(seen[use.unit.key])
        seen[use.unit.key] += 1
    return [uses[index] for index in np.argsort(turns, kind="stable")[:count].tolist()]
