"""How the time of `lihe evaluate --report` grows with the rows. They are generated, with traces, eight to a photo.

python benchmarks/report.py [--rows 10000]
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from generated import answer, photo
from lihe.answers import Candidate
from lihe.formats import row_line
from lihe.rows import Row

ROWS_A_PHOTO = 8
CANDIDATES = 8
WORDS = ("the", "two", "left", "red", "dog", "cups", "man", "near", "window", "tall", "behind", "car")


def pairs(count: int) -> Iterator[tuple[Row, Row]]:
    """True rows and predictions, of which about half are right."""
    dice = random.Random(0)
    for number in range(count):
        expression = " ".join(dice.choices(WORDS, k=dice.randint(2, 10)))
        said = answer(expression, str(number))
        for phrase in said.phrases:
            others = [(x, 5, x + 20, 30) for x in dice.sample(range(40), CANDIDATES - len(phrase.targets))]
            phrase.candidates = [
                Candidate(box=box, score=dice.random(), euclidean=dice.gauss(), hyperbolic=dice.gauss(), label="dog")
                for box in [*(target.box for target in phrase.targets), *others]
            ]
        true = said if dice.random() < 0.5 else answer(expression, f"other {number}")
        known = {"id": number, "image": f"{number // ROWS_A_PHOTO}.png", "expression": expression}
        truth = Row.model_validate(known | {"boxes": [each.box for each in true.targets], "kind": dice.choice(WORDS)})
        yield truth, truth.answered(said).model_copy(update={"answer": said.model_dump(mode="json")})


def measure(count: int) -> tuple[float, float]:
    """Seconds on the clock and of the processor."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for number in range(count // ROWS_A_PHOTO + 1):
            (folder / f"{number}.png").write_bytes(photo(number).data)
        with (folder / "truth.jsonl").open("w") as true_rows, (folder / "said.jsonl").open("w") as said_rows:
            for truth, said in pairs(count):
                print(row_line(truth), file=true_rows)
                print(row_line(said), file=said_rows)
        command = "-m lihe_app evaluate truth.jsonl said.jsonl --report report.html --workspace none"
        since = time.perf_counter()
        quiet = subprocess.DEVNULL
        process = subprocess.Popen([sys.executable, *command.split()], cwd=folder, stdout=quiet, stderr=quiet)
        usage = os.wait4(process.pid, 0)[2]
        seconds, busy = time.perf_counter() - since, usage.ru_utime + usage.ru_stime
        peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        size = (folder / "report.html").stat().st_size / 1e6
    print(f"{count:,} rows: {seconds:.1f} s, {busy:.1f} s of processor, {peak:,.0f} MB of memory, a {size:.1f} MB file")
    return seconds, busy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000, help="the smaller size; the other is ten times this")
    rows = parser.parse_args().rows
    small, large = measure(rows), measure(10 * rows)
    print(f"Ten times the rows: {large[0] / small[0]:.1f} times as long, {large[1] / small[1]:.1f} times the processor")


if __name__ == "__main__":
    main()
