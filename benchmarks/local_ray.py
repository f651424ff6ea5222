"""A real Ray cluster on loopback that contacts nobody, and a way to kill one of its workers."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import psutil


@contextmanager
def local_cluster(cpus: int) -> Iterator[str]:
    """Gives the address. This process is connected to it, and others may connect."""
    alone = {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, keeps Ray on loopback
        "PYTHONPATH": str(Path(__file__).parent),
    }
    with patch.dict(os.environ, alone), tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        import ray
        from ray._private import ray_constants
        from ray._private.node import Node

        if ray_constants.ENABLE_RAY_CLUSTER:
            raise RuntimeError("Ray was imported before it could be told to stay on loopback.")

        # Even with usage reports off, the dashboard's process asks the clouds' metadata services where it runs.
        with patch.object(Node, "start_api_server"):
            started = ray.init(
                "local", num_cpus=cpus, num_gpus=0, include_dashboard=False, object_store_memory=10**8, _temp_dir=folder
            )
        try:
            yield started.address_info["gcs_address"]
        finally:
            ray.shutdown()


def workers() -> list[psutil.Process]:
    """The labelling actors of the cluster that this process started."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if "MapBatches(RayWorker)" in " ".join(process.cmdline()):
                found.append(process)
    return found
