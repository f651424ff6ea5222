"""What a precision costs in accuracy, row by row against float32: python benchmarks/precision.py DATA [PRECISION]"""

from pathlib import Path
from typing import Annotated

import typer

from accuracy import RUNS
from corpus import evaluate, rows_of
from lihe import Engine
from lihe.analysis import Evaluation
from lihe_app.commands.common import settings_from


def evaluations(data: Path, precision: str) -> list[Evaluation]:
    with Engine(settings_from(precision=precision)).finder() as finder:
        return [evaluate(finder, data, rows_of(data, name), one=one) for name, one in RUNS]


def main(data: Path, precision: Annotated[str, typer.Argument()] = "auto") -> None:
    exact, rounded = evaluations(data, "float32"), evaluations(data, precision)
    for (name, one), before, after in zip(RUNS, exact, rounded, strict=True):
        print(f"{name}{' --one' * one}: Pr {after.against(before)}")


if __name__ == "__main__":
    typer.run(main)
