"""Peak memory while labelling new photos, eight expressions each: python benchmarks/memory.py DATA [--photos N]"""

import tempfile
import threading
import time
from itertools import cycle, islice
from pathlib import Path

import psutil
import typer

from lihe import Engine, Settings
from lihe.photos import Photo
from lihe.rows import Row


class Peak:
    """The most that this process has had resident, in GB."""

    def __init__(self) -> None:
        self.gigabytes = 0.0
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while True:
            self.gigabytes = max(self.gigabytes, psutil.Process().memory_info().rss / 1e9)
            time.sleep(0.02)


def main(data: Path, photos: int = 1000) -> None:
    peak, lines = Peak(), cycle((data / "general-train.jsonl").read_text("utf-8").splitlines())
    files = islice(cycle(sorted((data / "unlabelled").glob("*.jpg"))), photos)
    with tempfile.TemporaryDirectory() as folder:
        engine = Engine(Settings(workspace=Path(folder)))
        for done, file in enumerate(files, start=1):
            # Other bytes each time round, so that the cache knows none of them.
            photo = Photo(file.name, file.read_bytes() + bytes(done))
            engine.ground_many(photo, [Row.model_validate_json(line).expression for line in islice(lines, 8)])
            if done in (10, 30, 100, 300, photos):
                # Only Linux says how much is mapped from files, which the system can drop at will.
                mapped = getattr(psutil.Process().memory_info(), "shared", 0) / 1e9
                print(f"{done:,} photos: {peak.gigabytes:.2f} GB, of which {mapped:.2f} are mapped files", flush=True)


if __name__ == "__main__":
    typer.run(main)
