"""This tool beside its peers, in one run: python benchmarks/speed.py DATA

The peers' weights are random, since only their time is compared. Every clock starts at a photo's bytes, with no
features cached. The photos are `unlabelled/`, and the expressions are `general-train`'s, written for other photos:
most match nothing, so the VLM is asked more often than in real use.
"""

import io
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import torch
import typer
from PIL import Image

from corpus import rows_of
from lihe import Engine
from lihe.models.detectors import import_yolo
from lihe.models.device import Device
from lihe.photos import Photo
from lihe.rows import Row
from lihe.tasks.labelling import label_file
from lihe_app.commands.common import settings_from
from peer import GroundingDino

EACH = 8  # expressions for a photo


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def enlarged(data: bytes, megapixels: float) -> bytes:
    picture, file = Image.open(io.BytesIO(data)), io.BytesIO()
    scale = (megapixels * 1e6 / (picture.width * picture.height)) ** 0.5
    picture.resize((round(picture.width * scale), round(picture.height * scale))).save(file, "JPEG", quality=90)
    return file.getvalue()


def line(name: str, times: Iterable[float], peer: float | None = None) -> float:
    mean = statistics.mean(times)
    print(f"{name}: {1000 * mean:,.0f} ms" + (f", {peer / mean:.1f}× the peer" if peer else ""), flush=True)
    return mean


def main(data: Path, photos: int = 8, precision: str = "auto") -> None:
    files = iter(sorted((data / "unlabelled").glob("*.jpg")))
    sentences = [row.expression for row in rows_of(data, "general-train")]
    random.Random(0).shuffle(sentences)
    said = iter(sentences)
    with tempfile.TemporaryDirectory() as folder:
        engine = Engine(settings_from(workspace=folder, precision=precision))
        device, warm = engine.models.device, next(files).read_bytes()
        print(f"{device}, {torch.get_num_threads()} threads")
        engine.ground_many(Photo("", warm), [next(said) for _ in range(EACH)])
        dtypes = {torch.float32, Device.choose(str(device.place)).dtype}  # whichever precision this tool is given
        builds = (GroundingDino(Device(device.place, dtype)) for dtype in dtypes)
        dino = min(builds, key=lambda build: min(seconds(partial(build, warm)) for _ in range(2)))

        # Photo by photo, so that both meet the same load.
        times: dict[str, list[float]] = {name: [] for name in ("peer", "first", "further", "large peer", "large")}
        for number in range(photos):
            photo = Photo("", next(files).read_bytes())
            times["peer"].append(seconds(partial(dino, photo.data)))
            times["first"].append(seconds(partial(engine.ground, photo, next(said))))
            times["further"] += [seconds(partial(engine.ground, photo, next(said))) for _ in range(EACH - 1)]
            if number % 3 == 0:
                large = Photo("", enlarged(photo.data, 24))
                times["large peer"].append(seconds(partial(dino, large.data)))
                times["large"].append(seconds(partial(engine.ground, large, next(said))))
        peer = line(f"Grounding DINO-T, 640 px, {dino.device.precision}", times["peer"])
        first = line("First expression", times["first"], peer)
        further = line("Each further expression", times["further"], peer)
        print(f"A further expression is {first / further:.1f}× as fast as the first.")
        large_peer = line("Grounding DINO-T, from 24 megapixels", times["large peer"])
        line("First expression, 24 megapixels", times["large"], large_peer)

        fresh = [str(file.absolute()) for file in islice(files, photos)]
        rows = [Row(image=file, expression=next(said)) for file in fresh for _ in range(EACH)]
        listed = Path(folder, "rows.jsonl")
        listed.write_text("\n".join(row.model_dump_json() for row in rows), "utf-8")
        taken = seconds(partial(label_file, engine, listed, Path(folder, "answers.jsonl")))
        line("lihe label, for each expression", [taken / len(rows)], peer)
        line("Grounding DINO-T, 800 px", [seconds(partial(dino, warm, 800))])
        with torch.no_grad():
            world: Any = import_yolo()("yolov8s-worldv2.yaml").model.to(device.place).eval()
            forward = partial(world, torch.rand(1, 3, 480, 640, device=device.place))
            line("YOLO-World-S, its forward pass alone", [seconds(forward) for _ in range(4)][1:])


if __name__ == "__main__":
    typer.run(main)
