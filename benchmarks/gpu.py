"""Labelling on a CUDA GPU: does it agree with the CPU, survive a lack of memory, and beat Grounding DINO-T?

python benchmarks/gpu.py DATA [--random-weights CONFIGS]

CONFIGS has a folder for each default model, such as `google/owlvit-base-patch32`, with its files but no weights.
The photos are `unlabelled/`, each used several times with other bytes at its end, so that none is found in a cache.
The expressions are `general-train`'s, written for other photos, so the VLM is asked more often than in real use.
"""

import gc
import random
import statistics
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, closing
from functools import partial
from importlib.metadata import version
from itertools import count, cycle, islice
from pathlib import Path
from typing import Any

import psutil
import torch
import typer
from PIL import Image
from torch import Tensor

from corpus import rows_of
from lihe import Engine, Settings
from lihe.answers import Answer
from lihe.boxes import overlaps
from lihe.formats import write_rows
from lihe.models.scene import Scene
from lihe.photos import Photo
from lihe.rows import Row
from lihe.tasks.labelling import Processes, label_file, label_rows
from lihe.tasks.labelling.answering import MAX_READERS
from lihe_app.commands.common import settings_from
from peer import GroundingDino
from random_models import write_random_models
from speed import EACH, seconds

Job = list[tuple[Path, list[str]]]  # photos with their expressions
RUNS = 3
_names = count()


def jobs_of(data: Path) -> Iterator[tuple[Path, list[str]]]:
    sentences = [row.expression for row in rows_of(data, "general-train")]
    random.Random(0).shuffle(sentences)
    said = cycle(sentences)
    for file in cycle(sorted((data / "unlabelled").glob("*.jpg"))):
        copy = Path(f"{next(_names)}.jpg").absolute()
        copy.write_bytes(file.read_bytes() + copy.name.encode())
        yield copy, list(islice(said, EACH))


def rows_file(job: Job) -> Path:
    file = Path(f"{next(_names)}.jsonl")
    write_rows(file, (Row(image=str(photo), expression=text) for photo, texts in job for text in texts))
    return file


def settings(**given: Any) -> Settings:
    """With an empty workspace, and so an empty cache."""
    return settings_from(**{"workspace": Path(f"workspace-{next(_names)}"), "device": "cuda"} | given)


def loaded(**given: Any) -> Engine:
    engine = Engine(settings(**given))
    engine.load()
    return engine


def answers(engine: Engine, job: Job) -> list[Answer]:
    return [Answer.model_validate(row.extras["answer"]) for row in label_rows(engine, rows_file(job), trace=True)]


def same(first: Sequence[Answer], second: Sequence[Answer]) -> str:
    def alike(one: Answer, other: Answer) -> bool:
        ours, theirs = ([target.box for target in each.targets] for each in (one, other))
        return len(ours) == len(theirs) and (not ours or float(overlaps(ours, theirs).max(1).min()) > 0.9)

    found = [pair for pair in zip(first, second, strict=True) if pair[0].targets]
    return (
        f"{sum(map(alike, first, second, strict=True))} of {len(first)} answers are the same "
        f"({sum(alike(*pair) for pair in found)} of the {len(found)} with boxes)"
    )


def features(engine: Engine, job: Job) -> dict[str, Tensor]:
    scenes = [Scene(Photo.open(photo), engine.models) for photo, _ in job]
    regions, detections = (Scene.look(scenes, name) for name in ("regions", "detections"))
    asked = [(scene, f"Is there {text}?") for scene, (_, texts) in zip(scenes, job, strict=True) for text in texts]
    with engine.finder() as finder:
        states = Scene.ask_each(asked, finder.guided.depth)
    return {
        "OWL-ViT": torch.stack([each["embeddings"] for each in regions]).float(),
        "DETR": torch.stack([each["probabilities"].sum(0) for each in detections]),
        "VLM": states,
    }


def agreement(job: Job) -> None:
    """Against the CPU in float32. The CPU in half precision shows how much of a difference is only rounding."""
    engine = loaded(device="cpu", precision="float32")
    half, truth, expected = Engine(settings()).models.device.precision, answers(engine, job), features(engine, job)
    for device, precision, batch in [
        ("cuda", "float32", None),
        ("cuda", half, None),
        ("cuda", half, 1),
        ("cpu", half, 1),
    ]:
        # Else convolutions in float32 keep only ten bits.
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            engine = loaded(device=device, precision=precision, batch_photos=batch)
            said, got = answers(engine, job), features(engine, job)
        errors = ", ".join(f"{name} {(got[name] - own).norm() / own.norm():.1e}" for name, own in expected.items())
        print(f"{device}, {precision}, batch of {engine.batch_size}: {same(truth, said)}. Relative errors: {errors}")


def short_of_memory(job: Job) -> None:
    """Allow the weights and a third of what a whole batch needs beside them."""
    engine = loaded(cache_gb=0)
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    before, weights = engine.batch_size, torch.cuda.memory_reserved()
    expected, peak = answers(engine, job), torch.cuda.max_memory_reserved()
    allowed = weights + (peak - weights) / 3
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    said = answers(engine, job)
    torch.cuda.set_per_process_memory_fraction(1.0)
    print(f"A batch of {before} takes {peak / 1e9:.1f} GB, of which {weights / 1e9:.1f} are weights.")
    print(f"With {allowed / 1e9:.1f} GB allowed, it fell to {engine.batch_size}: {same(expected, said)}.")


def waits(jobs: Iterator[tuple[Path, list[str]]]) -> None:
    engine = loaded()
    answers(engine, list(islice(jobs, 2)))
    for photos in (2, engine.batch_size):
        job = list(islice(jobs, photos))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            answers(engine, job)
            torch.cuda.set_sync_debug_mode("default")
        times = sum("synchronizing CUDA" in str(each.message) for each in caught)
        print(f"A batch of {photos} photos waits for the GPU {times} times.")


def workload(job: Job) -> None:
    """The grounder's time depends on these, so with random weights they should be about the real ones."""
    with loaded().finder() as finder:
        found = finder.find_each([(Scene(Photo.open(photo), finder.models), texts) for photo, texts in job])
    findings = [finding for own in found for finding in own]
    anchors = statistics.mean(len(ranking.boxes) for each in findings for ranking in each.rankings)
    asked = statistics.mean(bool(sighting.question) for each in findings for sighting in each.sightings)
    print(f"A phrase has {anchors:.0f} anchors, and the VLM is asked about {asked:.0%} of phrases.")


def rate(name: str, job: Job, times: Iterable[float], peer: float | None = None) -> float:
    rates = sorted(len(job) * EACH / each for each in times)
    middle = statistics.median(rates)
    against = f", {middle / peer:.1f}× the peer" if peer else ""
    print(f"{name}: {middle:.0f} expressions a second ({rates[0]:.0f} to {rates[-1]:.0f}){against}", flush=True)
    return middle


def peer_rate(job: Job) -> float:
    """At its best batch. Photos of like shape go together and are decoded once, by threads, ahead of the GPU."""
    dino = GroundingDino(Engine(settings()).models.device)
    files = sorted((photo for photo, _ in job), key=lambda photo: (size := Photo.open(photo).size)[0] / size[1])

    def label(photos: int) -> None:
        with ThreadPoolExecutor(MAX_READERS) as readers:
            prepared = readers.map(lambda file: dino.prepare(file.read_bytes()), files)
            while batch := list(islice(prepared, photos)):
                dino.look(batch, EACH)

    rates = []
    for photos in (4, 8):
        times = [seconds(partial(label, photos)) for _ in range(1 + RUNS)][1:]
        rates.append(rate(f"Grounding DINO-T, batch of {photos * EACH}", job, times))
    return max(rates)


def labelling_time(job: Job, warm: Job, **given: Any) -> float:
    """From the photos' bytes to the finished file. A new engine each time, which has seen none of the texts."""
    engine = loaded(**given)
    answers(engine, warm)
    return seconds(partial(label_file, engine, rows_file(job), f"{next(_names)}.out"))


def workers_time(workers: int, job: Job, warm: Job) -> float:
    with closing(Processes(workers, settings())) as processes:
        label_file(processes, rows_file(warm), f"{next(_names)}.out")
        return seconds(partial(label_file, processes, rows_file(job), f"{next(_names)}.out"))


def main(data: Path, random_weights: Path | None = None, photos: int = 256, workers: int = 6) -> None:
    data, configs = data.absolute(), random_weights and random_weights.absolute()
    libraries = ", ".join(f"{name} {version(name)}" for name in ("torch", "torchvision", "transformers", "timm"))
    print(f"{torch.cuda.get_device_name()}, {psutil.cpu_count()} processors, CUDA {torch.version.cuda}, {libraries}")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        jobs = jobs_of(data)
        few, job = list(islice(jobs, 16)), list(islice(jobs, photos))
        if configs:
            # A model's name is now also a folder here, which comes first. So the starter weights are used as they are.
            write_random_models(configs.joinpath, Path(), Image.open(few[0][0]))
            print("The networks have random weights.")
        workload(few)
        agreement(few)
        short_of_memory(few)
        waits(jobs)
        peer = peer_rate(job[:64])
        rate("lihe label, a photo at a time", job[:64], [labelling_time(job[:64], few, batch_photos=1)], peer)
        rate("lihe label", job, (labelling_time(job, few) for _ in range(RUNS)), peer)
        many = list(islice(jobs, 4 * photos))
        rate(f"lihe label --workers {workers}", many, [workers_time(workers, many, job)], peer)


if __name__ == "__main__":
    typer.run(main)
