"""Labelling on a real local Ray cluster. `benchmarks/cluster.py` does the same with the real models."""

import json
import os
import signal
import socket
from functools import partial

import pytest

from generated import ScriptedEngine, photo
from lihe import LiheError, Settings
from lihe.tasks.labelling import Cluster, label_file
from lihe.tasks.labelling.cluster import share_out
from local_ray import local_cluster


def test_a_killed_worker_loses_and_doubles_nothing(tmp_path):
    class Doomed(ScriptedEngine):
        """The first worker to reach photo 20 is killed, in the middle of a task."""

        def ground_many(self, photo, expressions, one=False):
            with (tmp_path / "asked").open("a") as log:
                log.write(f"{os.getpid()} {photo.name} {len(expressions)}\n")
            if photo.name == "20.png" and not (tmp_path / "killed").exists():
                (tmp_path / "killed").touch()
                os.kill(os.getpid(), signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
            return super().ground_many(photo, expressions, one)

    for number in range(39):
        (tmp_path / f"{number}.png").write_bytes(photo(number).data)
    rows = [{"image": f"{n % 40}.png", "expression": f"thing {n}"} for n in range(120)]
    file = tmp_path / "rows.jsonl"
    file.write_text("\n".join(map(json.dumps, rows)))

    alone = label_file(ScriptedEngine(), file, tmp_path / "alone.jsonl")
    with local_cluster(cpus=2) as address:
        cluster = Cluster(address, Settings(checkpoint="untrained"), 2, lambda _: Doomed(seconds=0.02))
        assert label_file(cluster, file, tmp_path / "spread.jsonl") == alone
    assert (alone.rows, alone.failed) == (120, 3)
    assert (tmp_path / "spread.jsonl").read_bytes() == (tmp_path / "alone.jsonl").read_bytes()
    workers, photos, counts = zip(*map(str.split, (tmp_path / "asked").read_text().splitlines()), strict=True)
    assert len(set(workers)) >= 2
    assert photos.count("20.png") == 2
    assert set(counts) == {"3"}


@pytest.mark.parametrize(
    ("resources", "workers", "shared"),
    [
        ({"CPU": 64, "memory": 256e9}, None, (32, {"num_cpus": 2, "num_gpus": 0})),
        ({"CPU": 64, "memory": 20e9}, None, (5, {"num_cpus": 2, "num_gpus": 0})),
        ({"CPU": 2, "memory": 20e9}, 2, (2, {"num_cpus": 1, "num_gpus": 0})),
        ({"CPU": 32, "GPU": 4, "memory": 256e9}, None, (4, {"num_cpus": 2, "num_gpus": 1})),
        ({"CPU": 32, "GPU": 4, "memory": 256e9}, 10, (10, {"num_cpus": 2, "num_gpus": 0.3333})),
    ],
)
def test_workers_fit_the_cluster(resources, workers, shared):
    assert share_out(resources, workers, use_gpus=True) == shared


def test_more_workers_than_fit_are_refused_and_not_waited_for():
    with pytest.raises(LiheError, match="too few for 3 workers"):
        share_out({"CPU": 2}, 3, use_gpus=True)


def test_a_wrong_address_is_refused_at_once():
    cluster = partial(Cluster, settings=Settings(checkpoint="untrained"), make_engine=lambda _: ScriptedEngine())
    with pytest.raises(LiheError, match="HOST:PORT"):
        cluster("local")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(LiheError, match="cannot be reached"):
            cluster(f"127.0.0.1:{deaf.getsockname()[1]}").load()
