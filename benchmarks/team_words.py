"""How much training wins back when a team has its own words: python benchmarks/team_words.py DATA

"Left", "right" and the three commonest names of things become invented words, in training and in scoring.
"""

import random
import re
import tempfile
from collections import Counter
from pathlib import Path

import typer

from corpus import evaluate, rows_of, units_of
from lihe import Engine
from lihe.finder import Finder
from lihe.language.reading import read
from lihe.language.words import plural, singular, tokenise
from lihe.recipes import Recipe
from lihe.rows import Row
from lihe.training.trainer import Trainer
from lihe_app.commands.common import settings_from

INVENTED = ["zib", "vorn", "blicket", "dax", "toma"]
SIZES = [25, 100, 300, None]


def reworded(rows: list[Row], words: dict[str, str]) -> list[Row]:
    forms = {plural(word): f"{new}s" for word, new in words.items() if word not in ("left", "right")} | words
    pattern = re.compile(rf"\b({'|'.join(forms)})\b", re.IGNORECASE)

    def say(text: str) -> str:
        return pattern.sub(lambda found: forms[found[0].lower()], text)

    changes = ({"expression": say(row.expression), "phrases": row.phrases and [*map(say, row.phrases)]} for row in rows)
    return [row.model_copy(update=change) for row, change in zip(rows, changes, strict=True)]


def curve(points: list[tuple[int, float]], file: Path) -> None:
    import matplotlib.pyplot as plots

    figure, axes = plots.subplots(figsize=(5, 2.6), layout="constrained")
    axes.plot(*zip(*points, strict=True), marker="o", color="#4f46e5")
    axes.set(xscale="log", xlabel="Corrections", ylabel="Lost Pr won back (%)", ylim=(0, None))
    axes.set_xticks([size for size, _ in points], [f"{size:,}" for size, _ in points])
    axes.minorticks_off()
    figure.savefig(file, dpi=130)


def main(data: Path, plot: Path | None = None) -> None:
    train, dev, refcoco = (rows_of(data, name) for name in ("general-train", "general-dev", "refcoco-dev"))
    nouns = Counter(singular(read(tokenise(row.expression)).subject.noun) for row in train)
    words = dict(zip(["left", "right", *(noun for noun, _ in nouns.most_common(3))], INVENTED, strict=True))
    pairs = [(row, new) for row, new in zip(dev, reworded(dev, words), strict=True) if row != new and row.boxes]
    plain, changed = ([pair[side] for pair in pairs] for side in (0, 1))
    corrections = reworded(train, words)
    random.Random(0).shuffle(corrections)
    with Engine(settings_from(checkpoint="starter")).finder() as starter:
        best, worst = (evaluate(starter, data, rows).scores["pr"] or 0 for rows in (plain, changed))
        print(f"{words}\nOn {len(changed)} changed rows, Pr falls from {best:.1f} to {worst:.1f}.", flush=True)
        points = []
        for size in SIZES:
            units = units_of(data, corrections[:size], kind="corrections")
            with tempfile.TemporaryDirectory() as folder:
                trainer = Trainer(starter.models, Path(folder))
                trained, _ = trainer.train(starter.checkpoint, units.copy, Recipe())
            finder = Finder(starter.models, trained)
            score = evaluate(finder, data, changed).scores["pr"] or 0
            points.append((len(corrections[:size]), 100 * (score - worst) / (best - worst)))
            learned = trained.knowledge.meanings, list(trained.concepts)
            print(f"{points[-1][0]:,} corrections: Pr {score:.1f}, {points[-1][1]:.0f}% won back", *learned, flush=True)
        before, after = (evaluate(each, data, refcoco, one=True) for each in (starter, finder))
    print(f"refcoco-dev, before and after all of them: {after.against(before, 'acc')}")
    if plot:
        curve(points, plot)


if __name__ == "__main__":
    typer.run(main)
