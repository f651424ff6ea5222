"""From the key that accepts an item to the next photo painted, beside Label Studio.

python benchmarks/review_peer.py LABEL_STUDIO_ENV [--items 10000]

Both have the same 640 x 480 photos, each with one predicted box, and take turns in one Chromium.
"""

import argparse
import statistics
import tempfile
from functools import partial
from pathlib import Path

from playwright.sync_api import Browser, Page

from import_export import generate, lihe
from label_studio import LabelStudio, running
from lihe.workspace import Workspace
from timed_page import PHOTO, chromium, laptop, machine, milliseconds, open_review, served

ROUNDS, ACCEPTS = 3, 7
PEER_PHOTO = "img[alt=image]"


def label_stream(browser: Browser, peer: LabelStudio, project: int) -> Page:
    page = laptop(browser, f"{peer.url}/user/login/")
    page.fill("[name=email]", peer.email)
    page.fill("[name=password]", peer.password)
    page.keyboard.press("Enter")
    page.wait_for_url(lambda url: "login" not in url)
    page.goto(f"{peer.url}/projects/{project}/data?labeling=1")
    page.wait_for_selector("canvas")
    return page


def accepts(page: Page, photo: str, key: str, pause: int) -> list[float]:
    page.wait_for_timeout(2000)
    times = []
    for _ in range(ACCEPTS):
        times.append(milliseconds(page, photo, partial(page.keyboard.press, key)))
        page.wait_for_timeout(pause)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environment", type=Path, help="where Label Studio is installed")
    parser.add_argument("--items", type=int, default=10_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, running(options.environment, root := Path(scratch)) as peer:
        generate(root, options.items)
        lihe(root / "workspace", "import", root / "rows.jsonl", "--predictions", "--in-place")
        lihe(root / "workspace", "export", root / "tasks.json", "--format", "labelstudio", "--pseudo", "--no-photos")
        project = peer.project("review", photos=root / "images")
        peer.add_tasks(project, root / "tasks.json")
        times: dict[str, list[float]] = {}
        with served(root / "workspace") as url, chromium() as browser:
            theirs, ours = label_stream(browser, peer, project), laptop(browser, url)
            open_review(ours)
            turns = {
                f"Label Studio {peer.version}, a second on each item": (theirs, PEER_PHOTO, "Control+Enter", 1000),
                "LIHE Studio, a second on each item": (ours, PHOTO, "Enter", 1000),
                "LIHE Studio, with no pause": (ours, PHOTO, "Enter", 0),
            }
            for _ in range(ROUNDS):
                for title, turn in turns.items():
                    times.setdefault(title, []).extend(accepts(*turn))
            ours.wait_for_timeout(2000)
        with Workspace(root / "workspace") as workspace:
            saved = workspace.items.statuses()["reviewed"]
        annotated = peer.client.get(f"/api/projects/{project}/").json()["total_annotations_number"]
    if (saved, annotated) != (2 * ROUNDS * ACCEPTS, ROUNDS * ACCEPTS):
        raise SystemExit(f"Not every key saved an item: {saved} here and {annotated} in Label Studio.")
    print(f"| {options.items:,} items, milliseconds | Median | Slowest |\n|---|---|---|")
    for title, taken in times.items():
        print(f"| {title} | {statistics.median(taken):,.0f} | {max(taken):,.0f} |")
    print(machine())


if __name__ == "__main__":
    main()
