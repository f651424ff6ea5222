"""Import generated photos and export their labels, beside Label Studio.

python benchmarks/import_export.py LABEL_STUDIO_ENV [--photos 10000]

Our clock covers the whole `lihe` command, with its start. Label Studio's covers requests to a server that is up.
"""

import argparse
import io
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import httpx
import psutil
from PIL import Image, ImageDraw

from label_studio import LabelStudio, running
from lihe.formats import write_rows
from lihe.rows import Row

SIZE = (640, 480)
FILES_A_REQUEST = 100  # Label Studio's limit
PHOTOS_ONLY = """<View><Image name="image" value="$image"/>
<RectangleLabels name="boxes" toName="image"><Label value="target"/></RectangleLabels></View>"""


def generate(folder: Path, count: int) -> None:
    """JPEGs with a photo's amount of detail, and `rows.jsonl` with one box for each."""
    dice = random.Random(0)
    grain = Image.frombytes("RGB", (80, 60), dice.randbytes(80 * 60 * 3)).resize(SIZE, Image.Resampling.BICUBIC)
    (folder / "images").mkdir(parents=True)
    rows = []
    for number in range(count):
        x, y = dice.randrange(400), dice.randrange(280)
        picture, file = grain.copy(), io.BytesIO()
        ImageDraw.Draw(picture).rectangle((x, y, x + 200, y + 160), fill=tuple(dice.randbytes(3)))
        picture.save(file, "JPEG", comment=str(number))
        (folder / (name := f"images/{number}.jpg")).write_bytes(file.getvalue())
        rows.append(Row(image=name, expression="the plain card", boxes=[(x, y, x + 200, y + 160)]))
    write_rows(folder / "rows.jsonl", rows)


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


def timed(work: Callable[[], int], expected: int) -> float:
    start = time.perf_counter()
    if (count := work()) != expected:
        raise SystemExit(f"{count:,} of {expected:,} went through.")
    return time.perf_counter() - start


def compare(folder: Path, peer: LabelStudio, count: int) -> None:
    def show(title: str, ours: Callable[[], int], theirs: Callable[[], int]) -> None:
        mine, other = timed(ours, count), timed(theirs, count)
        print(f"| {title} | {mine:.1f} | {other:.1f} | {other / mine:.1f}× |", flush=True)

    def export(name: str, *options: str) -> int:
        return int(lihe(labelled, "export", folder / name, "--no-photos", *options)["rows"])

    def download(kind: str) -> httpx.Response:
        options = {"exportType": kind, "download_resources": False}
        return peer.client.get(f"/api/projects/{project}/export", params=options).raise_for_status()

    def labels_in_coco() -> int:
        return len(json.loads(zipfile.ZipFile(io.BytesIO(download("COCO").content)).read("result.json"))["annotations"])

    images, rows, labelled = folder / "images", folder / "rows.jsonl", folder / "labelled"
    bare, project = peer.project("photos", PHOTOS_ONLY), peer.project("labels", photos=images)
    print(f"| {count:,} photos, seconds | LIHE Studio | Label Studio {peer.version} | Ratio |\n|---|---|---|---|")
    show(
        "Import the photos, copying them",
        lambda: lihe(folder / "bare", "import", images)["photos"]["new"],
        lambda: upload(peer, bare, sorted(images.iterdir())),
    )
    # The same labels as its tasks. It stores their addresses and opens no photo, where we decode and hash each.
    lihe(folder / "bare", "import", rows, "--reviewed")
    lihe(folder / "bare", "export", folder / "given.json", "--format", "labelstudio", "--no-photos")
    show(
        "Import their labels, leaving the photos in place",
        lambda: lihe(labelled, "import", rows, "--reviewed", "--in-place")["rows"]["new"],
        lambda: peer.add_tasks(project, folder / "given.json"),
    )
    show(
        "Export the labels as Label Studio's JSON",
        lambda: export("tasks.json", "--format", "labelstudio"),
        lambda: len(download("JSON").json()),
    )
    show("Export the labels as COCO", lambda: export("coco.json", "--format", "coco"), labels_in_coco)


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
