"""`lihe label --ray` with the real models on a local cluster, of whose two workers one is killed midway.

python benchmarks/cluster.py ROWS [--photos 24]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from lihe.formats import Record, photo_path, read_rows, write_rows
from local_ray import local_cluster, workers


def label(folder: Path, out: str, *options: str, kill: bool = False) -> float:
    """Gives the seconds of processor that the command's own process took, once its models were loaded."""
    command = [sys.executable, "-m", "lihe_app", "label", "rows.jsonl", "--out", out, "--workspace", "none", *options]
    since, said, busy = time.monotonic(), [], []
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        for line in process.stderr or ():
            said.append(line)
            if line.startswith("Labelling"):
                busy.append(sum(psutil.Process(process.pid).cpu_times()[:2]))
            if kill and len(busy) == 2:
                max(workers(), key=lambda worker: worker.cpu_percent(0.5)).kill()
                kill = False
                print(f"Killed the busier worker at {line.strip()}.")
    assert not process.returncode and not kill, "".join(said)
    print(f"{out}: {time.monotonic() - since:.0f} s. {said[-1].strip()}", flush=True)
    return busy[-1] - busy[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=Path)
    parser.add_argument("--photos", type=int, default=24, help="how many of the file's photos to label")
    options = parser.parse_args()
    rows = [entry.row for entry in read_rows(options.rows) if isinstance(entry, Record)]
    images = list(dict.fromkeys(row.image for row in rows))[: options.photos]
    # A worker has one thread here, and another number of threads rounds differently.
    os.environ.update(OMP_NUM_THREADS="1", LIHE_CACHE_GB="0")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        paths = {row.image: str(photo_path(options.rows, row).absolute()) for row in rows if row.image in images}
        chosen = (row.model_copy(update={"image": paths[row.image]}) for row in rows if row.image in paths)
        write_rows(folder / "rows.jsonl", chosen)
        with local_cluster(cpus=2) as address:
            label(folder, "spread.jsonl", "--ray", address, "--workers", "2", kill=True)
        seconds = label(folder, "alone.jsonl")
        print(f"One process took {seconds / len(images):.2f} s of processor for each photo.", flush=True)
        alone, spread = ((folder / name).read_bytes().splitlines() for name in ("alone.jsonl", "spread.jsonl"))
    differing = [f"{one!r}\n{other!r}" for one, other in zip(alone, spread, strict=True) if one != other]
    assert not differing, f"{len(differing)} of {len(alone)} rows differ. The first:\n{differing[0]}"
    print("The two files are the same, byte for byte.")


if __name__ == "__main__":
    main()
