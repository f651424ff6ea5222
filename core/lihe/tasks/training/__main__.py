"""The process that `run_apart` starts."""

import json
import os
import sys

import psutil

from lihe.errors import LiheError
from lihe.settings import Settings
from lihe.tasks.training.jobs import run
from lihe.workspace import Workspace

if __name__ == "__main__":
    given = json.load(sys.stdin)
    # People who go on labelling come first, and threads that wait for each other suffer most from sharing cores.
    psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", max(10, psutil.Process().nice())))
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, (psutil.cpu_count(logical=False) or 2) // 2)))
    settings = Settings(**given["settings"])
    try:
        with Workspace(settings.workspace) as workspace:
            run(workspace, settings, given["job"])
    except (LiheError, OSError) as error:
        sys.exit(f"Training stopped: {error}")
