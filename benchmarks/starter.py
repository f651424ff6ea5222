"""Make the starter weights: python benchmarks/starter.py DATA

They learn from `layouts-train`, and from `general-train` with the sentences of `sentences.tsv` on its photos.
With --hold-out, the val2017 photos of `general-train` are kept out of everything, and are scored at the end.
"""

import random
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import typer

from collages import collages
from corpus import GENERAL, coco_objects, evaluate, layouts, more_rows, rows_of, units_of
from lihe.checkpoints.catalogue import STARTER, Catalogue
from lihe.checkpoints.checkpoint import Checkpoint
from lihe.finder import Finder
from lihe.models.scene import Models
from lihe.progress import Progress
from lihe.recipes import Recipe
from lihe.rows import Row
from lihe.training.decisions import photo_cases, refitted, text_cases
from lihe.training.judging import verdicts
from lihe.training.lessons import Lesson, Unit
from lihe.training.loop import fit
from lihe.training.preparing import Written, streams_in, with_vocabulary, write_examples
from lihe.training.probing import with_probe
from lihe.training.trainer import descended
from lihe_app.commands.common import progress_bars, settings_from
from made_rows import class_rows, presence_rows, side_rows

ON_LAYOUTS = Recipe(learning_rate=3e-3, batch=64, epochs=3)
ON_BOTH = Recipe(learning_rate=1.5e-3, batch=48, epochs=1)
COLLAGES = 1800
PHOTO_PASSES = 3  # in the last epoch, which has the layouts once
OTHERS = "further true and false sentences"
NOTES = [
    "It saw boxes: COCO's, and those of model-labelled sentences.",
    "It saw RefCOCO's validation and test sentences, so it gives no official RefCOCO or gRefCOCO score.",
]


def grounder(models: Models, data: Path, rows: Sequence[Row], progress: Progress) -> tuple[Checkpoint, Written]:
    """Layouts teach places and order. Photos then teach how far to trust each detector, with the layouts mixed in."""
    units = [*layouts(data, "layouts-train"), *units_of(data, [row for row in rows if row.boxes])]
    units += units_of(data, side_rows(data, rows), kind="sentences made by rule, with boxes")
    finder = Finder(models, Checkpoint.untrained(models))
    finder = finder.with_checkpoint(with_vocabulary(finder, units, finder.checkpoint.card.design))
    with tempfile.TemporaryDirectory() as folder:
        every, total = chain(units, collages(models, data, rows, COLLAGES)), len(units) + COLLAGES
        written = write_examples(finder, every, Path(folder), total=total, progress=progress)
        streams = streams_in(Path(folder))
        placed, seen = streams["layouts-boxes"], streams["photos-boxes"]
        fit(finder.checkpoint.grounder, [placed], ON_LAYOUTS, progress=progress)
        fit(finder.checkpoint.grounder, [placed, *[seen] * PHOTO_PASSES], ON_BOTH, progress=progress)
    return finder.checkpoint, written


def decisions(finder: Finder, data: Path, general: list[Row], more: list[Row], progress: Progress) -> Checkpoint:
    rows = general + more
    photos, placed = units_of(data, rows), list(layouts(data, "layouts-train"))[::3]
    cases = text_cases(finder, (lesson for unit in photos for lesson in unit.lessons))
    # Layouts teach only where to divide. Each sentence has one box, which would make "women" and "carrots" singular.
    on_layouts = [lesson for unit in placed for lesson in unit.lessons]
    cases["divides"] += text_cases(finder, [*on_layouts, *_joined(placed)])["divides"]
    finder = finder.with_checkpoint(refitted(finder, cases, 3))

    # Those two kinds have no false counterparts, so the probe would learn their wording.
    others = [*presence_rows(data, general), *(row for row in more if row.extras["kind"] not in ("many", "reasoned"))]
    made = {unit.key: unit.lessons for unit in units_of(data, others, weak=True, kind=OTHERS)}
    both = [replace(unit, lessons=[*unit.lessons, *made.get(unit.key, [])]) for unit in units_of(data, general)]
    finder = finder.with_checkpoint(with_probe(finder, both, {GENERAL: 1.0, OTHERS: 0.6}, progress))

    plurals = units_of(data, [*(row for row in rows if len(row.boxes or []) > 1), *class_rows(data, rows)])
    members = photo_cases(finder, plurals, progress)["members"]
    finder = finder.with_checkpoint(refitted(finder, {"members": members}, 1))

    # DETR is overconfident on the photos that it trained on.
    known = coco_objects(data)
    unseen = [row for row in rows if known[row.image]["coco_split"] == "val2017"] or rows
    judged = verdicts(finder, units_of(data, unseen), "Calibrating", progress)
    return refitted(finder, {"confidence": [(each.features, each.outcome.right) for each in judged]}, 2)


def _joined(units: Sequence[Unit]) -> Iterator[Lesson]:
    """Two sentences about one layout as one expression, to show where an "and" divides."""
    chance = random.Random(0)
    for unit in units:
        first, second = chance.choice(unit.lessons), chance.choice(unit.lessons)
        if first.boxes and second.boxes and first.boxes != second.boxes:
            yield Lesson(f"{first.expression} and {second.expression}", "", boxes=[*first.boxes, *second.boxes])


def main(data: Path, out: Path | None = None, hold_out: bool = False) -> None:
    settings, known = settings_from(), coco_objects(data)
    models, sources = Models(settings), [rows_of(data, "general-train"), list(more_rows(data))]
    held = {image for image, photo in known.items() if hold_out and photo["coco_split"] == "val2017"}
    general, more = ([row for row in rows if row.image not in held] for rows in sources)
    with progress_bars() as progress:
        checkpoint, written = grounder(models, data, general + more, progress)
        checkpoint = decisions(Finder(models, checkpoint), data, general, more, progress)
    checkpoint = descended(checkpoint, ON_LAYOUTS, written)
    checkpoint = replace(checkpoint, card=checkpoint.card.model_copy(update={"name": STARTER, "notes": NOTES}))
    if out or not hold_out:
        checkpoint.save(out or Catalogue(settings).path(STARTER))
    if hold_out:
        print(evaluate(Finder(models, checkpoint), data, [row for row in sources[0] if row.image in held]))


if __name__ == "__main__":
    typer.run(main)
