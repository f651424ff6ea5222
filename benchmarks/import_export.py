"""Import generated photos and export their labels, beside Label Studio.

python benchmarks/import_export.py LABEL_STUDIO_ENV [--photos 10000]

Our clock covers the whole `lihe` command, with its start. Label Studio's covers requests to a server that is up.
"""

import argparse
import io
import json
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil
from PIL import Image

from label_studio import LabelStudio, running
from lihe.formats import write_rows
from lihe.rows import Row

SIZE = (640, 480)
BOX = (100, 80, 300, 240)
FILES_A_REQUEST = 100  # Label Studio's limit
PHOTOS_ONLY = """<View><Image name="image" value="$image"/>
<RectangleLabels name="boxes" toName="image"><Label value="target"/></RectangleLabels></View>"""


def generate(folder: Path, count: int) -> None:
    """JPEGs of about 60 kB, and `rows.jsonl` with one box for each."""
    grain = Image.frombytes("RGB", (80, 60), random.Random(0).randbytes(80 * 60 * 3))
    grain.resize(SIZE, Image.Resampling.BICUBIC).save(file := io.BytesIO(), "JPEG", comment="#" * 10)
    (folder / "images").mkdir(parents=True)
    names = [f"images/{number}.jpg" for number in range(count)]
    for number, name in enumerate(names):
        (folder / name).write_bytes(file.getvalue().replace(b"#" * 10, b"%10d" % number))  # so no two are one photo
    write_rows(folder / "rows.jsonl", (Row(image=name, expression="the card", boxes=[BOX]) for name in names))


def lihe(workspace: Path, *arguments: object) -> dict:
    command = [sys.executable, "-m", "lihe_app", *map(str, arguments), "--json", "--workspace", str(workspace)]
    return dict(json.loads(subprocess.run(command, capture_output=True, check=True).stdout))


def upload(peer: LabelStudio, project: int, photos: list[Path]) -> int:
    batches = (photos[start : start + FILES_A_REQUEST] for start in range(0, len(photos), FILES_A_REQUEST))
    return sum(
        peer.post(f"/api/projects/{project}/import", files={p.name: (p.name, p.read_bytes()) for p in batch})[
            "task_count"
        ]
        for batch in batches
    )


def timed(work: Callable[[], int], expected: int, peer: LabelStudio) -> tuple[float, float]:
    """Seconds on the clock, and of processor time in our commands and the peer's server."""

    def now() -> tuple[float, float]:
        ours, theirs = os.times(), peer.process.cpu_times()
        return time.perf_counter(), ours.children_user + ours.children_system + theirs.user + theirs.system

    start = now()
    if (count := work()) != expected:
        raise SystemExit(f"{count:,} of {expected:,} went through.")
    end = now()
    return end[0] - start[0], end[1] - start[1]


def compare(folder: Path, peer: LabelStudio, count: int) -> None:
    def show(title: str, ours: tuple[float, float], theirs: Callable[[], int]) -> None:
        pairs = zip(ours, timed(theirs, count, peer), strict=True)
        cells = [f"{mine:.1f} | {other:.1f} | {other / mine if mine else math.nan:.1f}×" for mine, other in pairs]
        print(f"| {title} | {' | '.join(cells)} |", flush=True)

    def run(workspace: str, *arguments: object) -> tuple[float, float]:
        def work() -> int:
            report = lihe(folder / workspace, *arguments)
            return int(report["photos"]["new"] if arguments[0] == "import" else report["photos"])

        return timed(work, count, peer)

    def labels_in_json() -> int:
        response = peer.client.get(f"/api/projects/{project}/export", params={"exportType": "JSON"})
        return len(response.raise_for_status().json())

    images, tasks = folder / "images", folder / "tasks.json"
    bare, project = peer.project("photos", PHOTOS_ONLY), peer.project("labels", photos=images)
    columns = f"ours | Label Studio {peer.version} | ratio"
    print(f"| {count:,} photos | Seconds: {columns} | Processor seconds: {columns} |\n|{'---|' * 7}")
    copying = run("bare", "import", images)
    show("Import the photos, copying them", copying, lambda: upload(peer, bare, sorted(images.iterdir())))
    importing = run("labelled", "import", folder / "rows.jsonl", "--reviewed", "--in-place")
    exporting = run("labelled", "export", tasks, "--format", "labelstudio", "--no-photos")
    # It stores the photos' addresses and opens none, where we decode and hash each.
    show("Import their labels, leaving the photos in place", importing, lambda: peer.add_tasks(project, tasks))
    show("Export the labels as Label Studio's JSON", exporting, labels_in_json)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environment", type=Path, help="where Label Studio is installed")
    parser.add_argument("--photos", type=int, default=10_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, running(options.environment, Path(scratch)) as peer:
        generate(Path(scratch), options.photos)
        compare(Path(scratch), peer, options.photos)
    print(f"{os.cpu_count()} processors, load {psutil.getloadavg()[1]:.1f}")


if __name__ == "__main__":
    main()
