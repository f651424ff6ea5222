"""What a precision costs in accuracy, row by row against float32: python benchmarks/precision.py DATA [PRECISION]

The dev files are small, so every sentence on some of the training photos is compared too.
"""

from itertools import chain, islice
from pathlib import Path
from typing import Annotated

import typer

from accuracy import RUNS
from corpus import by_photo, evaluate, more_rows, rows_of
from lihe import Engine
from lihe.analysis import Evaluation
from lihe_app.commands.common import settings_from

TRAINING_PHOTOS = 150


def evaluations(data: Path, precision: str) -> dict[str, Evaluation]:
    trained = by_photo(chain(rows_of(data, "general-train"), more_rows(data))).values()
    runs = [(f"{name}{' --one' * one}", rows_of(data, name), one) for name, one in RUNS]
    runs.append(("training photos", list(chain.from_iterable(islice(trained, TRAINING_PHOTOS))), False))
    with Engine(settings_from(precision=precision)).finder() as finder:
        return {name: evaluate(finder, data, rows, one=one) for name, rows, one in runs}


def main(data: Path, precision: Annotated[str, typer.Argument()] = "auto") -> None:
    exact = evaluations(data, "float32")
    for name, rounded in evaluations(data, precision).items():
        for metric in rounded.intervals:
            print(f"{name} ({len(rounded.cases):,} rows), {metric}: {rounded.against(exact[name], metric)}")


if __name__ == "__main__":
    typer.run(main)
