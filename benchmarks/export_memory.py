"""The peak memory of `lihe export`, for a small workspace and a large one with ten answers on each photo.

python benchmarks/export_memory.py [--photos 1000 10000] [--formats rows coco]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from generated import answer, fill
from lihe.tasks.exporting import FORMATS
from lihe.workspace import Workspace

EXPRESSIONS = [f"thing number {number}" for number in range(10)]
BATCH = 100


def grow(workspace: Workspace, photos: int) -> None:
    run = workspace.runs.ensure("generated")
    for start in range(workspace.photos.count(), photos, BATCH):
        with workspace.transaction():
            items = fill(workspace, range(start, min(start + BATCH, photos)), EXPRESSIONS)
            workspace.predictions.add_many(run, [(item.id, answer(item.expression, item.image)) for item in items])


def peak_megabytes(workspace: Path, name: str) -> float:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "lihe_app", "export", out, "--format", name, "--pseudo"]
        export = psutil.Popen([*command, "--workspace", workspace], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        peak = 0
        while export.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, export.memory_info().rss)
            time.sleep(0.02)
        if export.returncode:
            raise SystemExit(export.stderr.read().decode())
    return peak / 10**6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    options = parser.parse_args()
    print(f"| Photos | {' | '.join(options.formats)} |\n|{'---|' * (1 + len(options.formats))}")
    with tempfile.TemporaryDirectory() as folder, Workspace(folder) as workspace:
        for photos in sorted(options.photos):
            grow(workspace, photos)
            peaks = [f"{peak_megabytes(workspace.folder, name):.0f} MB" for name in options.formats]
            print(f"| {photos:,} | {' | '.join(peaks)} |", flush=True)


if __name__ == "__main__":
    main()
