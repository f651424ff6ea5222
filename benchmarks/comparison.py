"""The three papers' grounders and LIHE's variants, over three seeds: python benchmarks/comparison.py DATA

Each trains from untrained weights on the same RefCOCO sentences of `layouts-train`, and is scored on all those of
`layouts-val`. To keep it short, only layouts with few objects train. Only the rows marked so are shown a box.
"""

import random
import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch
import typer

import label_free
from corpus import layouts
from lihe.checkpoints.checkpoint import Checkpoint
from lihe.finder import Finder
from lihe.grounding.kinds import build_grounder
from lihe.models.scene import Models
from lihe.recipes import Recipe
from lihe.training.lessons import Layout, Lesson, Unit
from lihe.training.loop import accuracy, fit
from lihe.training.preparing import streams_in, with_vocabulary, write_examples
from lihe.training.shards import Stream
from lihe.training.trainer import completed
from lihe_app.commands.common import settings_from

VARIANTS = {
    "HEMix": Recipe(),
    "Euclidean only (RefCLIP)": Recipe(alpha=0),
    "Hyperbolic only": Recipe(alpha=1),
    "α = 0.2": Recipe(alpha=0.2),
    "α = 0.8": Recipe(alpha=0.8),
    "Exponential map": Recipe(mapping="exponential"),
    "Hierarchy loss": Recipe(hierarchy=0.1),
    "With v = 0 rows": Recipe(keep_v0=True),
    "Eq. 3 as printed": Recipe(weak_loss="paper"),
    "ARN": Recipe(grounder="arn", epochs=2),
    "CCD, with boxes": Recipe(grounder="ccd", epochs=2),
    "HEMix, with boxes": Recipe(),
}
ABSENT_SHARE = 0.1


def refcoco(data: Path, name: str, *, weak: bool = False) -> Iterator[Unit]:
    return layouts(data, name, weak=weak, keep=lambda source, target: source == "refcoco")


def layout_of(unit: Unit) -> Layout:
    assert isinstance(unit.source, Layout)
    return unit.source


def largest_box(units: list[Unit]) -> float:
    def largest(layout: Layout) -> tuple[float, ...]:
        return max(layout.boxes, key=lambda box: (box[2] - box[0]) * (box[3] - box[1]))

    hits = [each.boxes == [largest(layout_of(unit))] for unit in units for each in unit.lessons]
    return 100 * statistics.mean(hits)


def with_absent(units: list[Unit]) -> Iterator[Unit]:
    """Some layouts also get a sentence of a layout that has none of their classes."""
    chance = random.Random(0)
    for unit in units:
        others = [chance.choice(units) for _ in unit.lessons if chance.random() < 2 * ABSENT_SHARE]
        apart = [each for each in others if not set(layout_of(each).names) & set(layout_of(unit).names)]
        absent = [Lesson(chance.choice(each.lessons).expression, "weak labels", present=False) for each in apart]
        yield replace(unit, lessons=[*unit.lessons, *absent])


def main(data: Path, most_objects: int = 6, seeds: int = 3, only: str = "") -> None:
    models = Models(settings_from())
    weak, boxed = (
        [unit for unit in refcoco(data, "layouts-train", weak=way) if len(layout_of(unit).boxes) <= most_objects]
        for way in (True, False)
    )
    held = list(refcoco(data, "layouts-val"))
    finder = Finder(models, Checkpoint.untrained(models))
    finder = finder.with_checkpoint(with_vocabulary(finder, weak, finder.checkpoint.card.design))
    start = finder.checkpoint
    with tempfile.TemporaryDirectory() as folder:

        def stream(name: str, units: list[Unit]) -> Stream:
            write_examples(finder, units, Path(folder, name), keep_v0=True)
            return next(iter(streams_in(Path(folder, name)).values()))

        named = {"weak": weak, "boxed": boxed, "absent": list(with_absent(weak)), "held": held}
        streams = {name: stream(name, units) for name, units in named.items()}
        print(f"{len(streams['weak']):,} sentences train, and {len(streams['held']):,} are scored.")
        print(f"Largest box: {largest_box(held):.1f}")
        for name, variant in VARIANTS.items():
            own, scores = streams["boxed" if "boxes" in name else "absent" if variant.keep_v0 else "weak"], []
            for seed in range(seeds * (only in name)):
                torch.manual_seed(seed)
                grounder = build_grounder(variant.design(start.card.design), len(start.knowledge.vocabulary))
                recipe = variant.over(epochs=1).model_copy(update={"seed": seed})
                fit(grounder, [own], completed(recipe, grounder, len(own), afresh=True, weak="boxes" not in name))
                scores.append(accuracy(grounder, streams["held"]))
            if scores:
                print(f"{name}: {statistics.mean(scores):.1f} ± {statistics.pstdev(scores):.1f}", flush=True)
    if only in "Label-free":
        label_free.main(data, seeds)


if __name__ == "__main__":
    typer.run(main)
