"""Scores on the dev files, each with its 95% interval by photo: python benchmarks/accuracy.py DATA

Also how well `confidence` tells right from wrong, and the work that is left for a reviewer who knows the truth.
"""

from pathlib import Path

import typer
from sklearn.metrics import roc_auc_score

from corpus import answered, rows_of
from lihe import Engine
from lihe.analysis import Evaluation
from lihe.analysis.intervals import Estimate
from lihe_app.commands.common import CheckpointOption, PresetOption, settings_from
from reviewer import Effort, effort_from_nothing, effort_to_correct

RUNS = [
    ("general-dev", False),
    ("grefcoco-dev", False),
    ("refcoco-dev", True),
    ("refcoco-dev", False),
    ("hard-dev", True),
]


def shown(estimates: dict[str, Estimate]) -> str:
    return ", ".join(f"{name} {each}" for name, each in estimates.items())


def main(data: Path, checkpoint: CheckpointOption = None, preset: PresetOption = None) -> None:
    with Engine(settings_from(checkpoint=checkpoint, preset=preset)).finder() as finder:
        for name, one in RUNS:
            rows = rows_of(data, name)
            answers = answered(finder, data, rows, one=one)
            found = Evaluation(zip(rows, answers, strict=True))
            print(f"{name}{' --one' * one}: {shown(found.intervals)}", flush=True)
            if name != "general-dev":
                continue
            for kind, estimates in found.by("kind").items():
                print(f"  {kind}: {shown({'pr': estimates['pr']})}")
            right = [each.outcome.right for each in found.diagnoses]
            print(f"  AUROC of confidence: {roc_auc_score(right, [each.confidence for each in answers]):.3f}")
            work = sum(map(effort_to_correct, rows, answers, strict=True), Effort())
            alone = sum(map(effort_from_nothing, rows), Effort())
            print(f"  reviewer: draws {work.drawn} of {alone.drawn} boxes; {work.edits} edits against {alone.edits}")


if __name__ == "__main__":
    typer.run(main)
