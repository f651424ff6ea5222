"""All that comes before the loop: a larger vocabulary, and the examples written to disk."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from lihe.checkpoints.checkpoint import Checkpoint
from lihe.errors import LiheError, ModelError
from lihe.finder import Finder
from lihe.progress import Progress, quiet
from lihe.recipes import Design
from lihe.training.examples import Ask, asks, examples
from lihe.training.lessons import Layout, Unit
from lihe.training.shards import ShardWriter, Stream

PHRASES_AT_ONCE = 400
MAX_VOCABULARY = 12_000
COMMON = 20_000  # lessons for each time that a word must occur, beyond twice, to get a vector of its own


@dataclass
class Written:
    labels: Counter[str] = field(default_factory=Counter)
    photos: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)  # why a photo was left out


def with_vocabulary(finder: Finder, units: Iterable[Unit], design: Design) -> Checkpoint:
    """A copy of the finder's checkpoint that has room for the lessons' recurring words."""
    parent, counts, lessons = finder.checkpoint, Counter[str](), 0
    for unit in units:
        lessons += len(unit.lessons)
        for lesson in unit.lessons:
            texts = [lesson.expression, *(lesson.phrases or [])]
            counts.update(list(dict.fromkeys(word.text for text in texts for word in finder.lexicon.words(text))))
    known = set(parent.knowledge.vocabulary) | parent.concepts.keys()
    new = [word for word, count in counts.most_common() if count >= 2 + lessons // COMMON and word not in known]
    vocabulary = (parent.knowledge.vocabulary + new)[:MAX_VOCABULARY]
    return replace(
        parent,
        card=parent.card.model_copy(update={"design": design}),
        grounder=parent.grounder.grown(design, len(vocabulary)),
        knowledge=parent.knowledge.model_copy(update={"vocabulary": vocabulary}),
    )


def write_examples(
    finder: Finder,
    units: Iterable[Unit],
    folder: Path,
    *,
    keep_v0: bool = False,
    total: int | None = None,
    progress: Progress = quiet,
) -> Written:
    """One stream of shards, in a folder of its own, for each kind of example."""
    writers: dict[str, ShardWriter] = {}
    written = Written()
    for done, (unit, wanted) in enumerate(_asked(finder, units, written, keep_v0), start=1):
        source = "layouts" if isinstance(unit.source, Layout) else "photos"
        with _noting(written):
            for example in examples(unit, wanted, finder) if wanted else []:
                name = f"{source}-{'weak' if example.weak else 'boxes'}"
                if not example.weak or finder.checkpoint.grounder.LEARNS_WEAKLY:
                    writers.setdefault(name, ShardWriter(folder / name)).add(example)
            written.labels.update(lesson.kind for lesson in unit.lessons)
            written.photos += [unit.key] * callable(unit.source)
        progress("Reading the photos", done, total)
    for writer in writers.values():
        writer.flush()
    return written


def _asked(finder: Finder, units: Iterable[Unit], written: Written, keep_v0: bool) -> Iterator[tuple[Unit, list[Ask]]]:
    """Each unit with its phrases, which have been through the text encoder some hundreds at a time."""
    ready: list[tuple[Unit, list[Ask]]] = []
    for unit in chain(units, [None]):
        if unit:
            with _noting(written):
                ready.append((unit, asks(unit, finder, keep_v0=keep_v0)))
        if unit is None or sum(1 + len(wanted) for _, wanted in ready) > PHRASES_AT_ONCE:
            for layout in (False, True):
                own = (wanted for each, wanted in ready if isinstance(each.source, Layout) == layout)
                finder.encoder.prepare([ask.reading for wanted in own for ask in wanted], appearance=not layout)
            yield from ready
            ready = []


@contextmanager
def _noting(written: Written) -> Iterator[None]:
    """One photo's fault does not cost the others."""
    try:
        yield
    except ModelError:
        raise
    except LiheError as error:
        written.failures.append(str(error))


def streams_in(folder: Path) -> dict[str, Stream]:
    return {each.name: Stream(each) for each in sorted(folder.glob("*-*"))}
