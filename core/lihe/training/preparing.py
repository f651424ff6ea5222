"""All that comes before the loop: a larger vocabulary, and the examples written to disk."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from lihe.checkpoints.checkpoint import Checkpoint
from lihe.errors import LiheError, ModelError
from lihe.finder import Finder
from lihe.progress import Progress, quiet
from lihe.recipes import Design
from lihe.training.examples import asks, examples
from lihe.training.lessons import Layout, Unit
from lihe.training.shards import ShardWriter, Stream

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
    for done, unit in enumerate(units, start=1):
        source = "layouts" if isinstance(unit.source, Layout) else "photos"
        try:
            wanted = asks(unit, finder, keep_v0=keep_v0)
            made = list(examples(unit, wanted, finder)) if wanted else []
        except ModelError:
            raise
        except LiheError as error:
            written.failures.append(str(error))
            continue
        for example in made:
            name = f"{source}-{'weak' if example.weak else 'boxes'}"
            if not example.weak or finder.checkpoint.grounder.LEARNS_WEAKLY:
                writers.setdefault(name, ShardWriter(folder / name)).add(example)
        written.labels.update(lesson.kind for lesson in unit.lessons)
        written.photos += [unit.key] * (source == "photos")
        progress("Reading the photos", done, total)
    for writer in writers.values():
        writer.flush()
    return written


def streams_in(folder: Path) -> dict[str, Stream]:
    return {each.name: Stream(each) for each in sorted(folder.glob("*-*"))}
