"""Opening the page, going to the next item and filtering, in a large workspace beside one of 100 photos.

python benchmarks/review_scale.py [--photos 10000]

Each photo has ten expressions with imported predictions. The two pages take turns, and each figure is a median.
"""

import argparse
import statistics
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from playwright.sync_api import Page

from generated import answer, fill
from lihe.workspace import Workspace
from timed_page import PHOTO, chromium, laptop, machine, milliseconds, open_review, served

SMALL = 100
THINGS = ["dog", "cat", "cup", "bus", "hat", "kite", "door", "boat", "lamp", "tree"]
ITEM = f"{PHOTO}, #review .headline h2"
# Neighbouring values share no first item, so each change shows a new one.
FILTERS = {
    "a common word": ("words", THINGS),
    "one file's name": ("words", [f"{number}.png" for number in range(10, 20)]),
    "number of targets": ("targets", ["none", "one", "many"] * 3),
    "confidence": ("min_confidence", [str(level) for level in range(5, 100, 10)]),
}
_SET = "(field, value) => ((field.value = value), field.dispatchEvent(new Event('change', { bubbles: true })))"


def build(folder: Path, photos: int) -> Path:
    with Workspace(folder) as workspace:
        run = workspace.runs.ensure("imported")
        for start in range(0, photos, 500):
            with workspace.transaction():
                items = fill(workspace, range(start, min(start + 500, photos)), [f"the {thing}" for thing in THINGS])
                rows = [(item.id, item.row().answered(answer(item.expression, str(item.id)))) for item in items]
                workspace.predictions.add_many(run, rows)
    return folder


def reopen(page: Page) -> float:
    page.reload()
    return open_review(page)


def accept(shown: str, page: Page) -> float:
    return milliseconds(page, shown, lambda: page.keyboard.press("Enter"))


def choose(name: str, value: str, page: Page) -> object:
    return page.locator(f"#review [name={name}]").evaluate(_SET, value)


def narrow(name: str, value: str, page: Page) -> float:
    return milliseconds(page, ITEM, lambda: choose(name, value, page))


def compare(title: str, pages: Sequence[Page], steps: Sequence[Callable[[Page], float]]) -> None:
    times: list[list[float]] = [[] for _ in pages]
    for step in steps:
        for page, taken in zip(pages, times, strict=True):
            page.wait_for_timeout(400)
            taken.append(step(page))
    small, large = map(statistics.median, times)
    print(f"| {title} | {small:,.0f} | {large:,.0f} | {large / small:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=10_000)
    photos = parser.parse_args().photos
    with (
        tempfile.TemporaryDirectory() as scratch,
        served(build(Path(scratch, "small"), SMALL)) as small,
        served(build(Path(scratch, "large"), photos)) as large,
        chromium() as browser,
    ):
        pages = [laptop(browser, url) for url in (small, large)]
        print(f"| Milliseconds | {SMALL} photos | {photos:,} photos | Ratio |\n|---|---|---|---|")
        compare("Load the page, to the first photo in Review", pages, [reopen] * 5)
        compare("Enter, to the next item painted", pages, [partial(accept, ITEM)] * 15)
        compare("Enter, to saved and the queue refilled", pages, [partial(accept, "#review [data-part=left]")] * 15)
        for title, (name, (first, *values)) in FILTERS.items():
            for page in pages:
                choose(name, first, page)
                page.wait_for_timeout(2000)
            compare(f"Filter by {title}", pages, [partial(narrow, name, value) for value in values])
            for page in pages:
                choose(name, "", page)
    print(machine())


if __name__ == "__main__":
    main()
