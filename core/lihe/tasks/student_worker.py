"""The process that runs Ultralytics' trainer. It writes a line of JSON for each step, and ends if no one reads."""

import json
import os
import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

SERVICES = ("sync", "clearml", "comet", "dvc", "mlflow", "raytune", "tensorboard", "wandb")
SCORES = {"map50": "mAP50", "map": "mAP50-95", "precision": "precision", "recall": "recall"}


def train(work: Path, say: Callable[..., None]) -> None:
    from ultralytics import YOLO
    from ultralytics.utils import SETTINGS, USER_CONFIG_DIR

    from lihe.models.device import Device

    plan = json.loads((work / "plan.json").read_text())
    SETTINGS.update(dict.fromkeys(SERVICES, False) | {"weights_dir": str(work.parent), "runs_dir": str(work)})
    # Ultralytics downloads its fonts unless it finds them here. With no plots it never opens them.
    for font in ("Arial.ttf", "Arial.Unicode.ttf"):
        (USER_CONFIG_DIR / font).touch()

    last = work / "run" / "weights" / "last.pt"
    model = YOLO(last) if last.exists() else None
    resume = model is not None and 0 <= model.ckpt.get("epoch", -1) < plan["epochs"] - 1
    if model is None or not resume:
        model = YOLO(plan["model"], task="detect")
    steps = count(1)

    def stepped(trainer: Any) -> None:
        each = len(trainer.train_loader)
        say(done=trainer.start_epoch * each + next(steps), total=trainer.epochs * each)

    model.add_callback("on_train_batch_end", stepped)
    metrics = model.train(
        data=str(work / "data" / "data.yaml"),
        project=str(work),
        name="run",
        exist_ok=True,
        resume=resume,
        epochs=plan["epochs"],
        imgsz=plan["size"],
        batch=plan["batch"],
        nbs=plan["batch"],  # else the weights move once in 64 photos, which starves a small data set
        seed=plan["seed"],
        device=Device.choose(plan["device"], "float32").place,
        plots=False,
        amp=False,  # its self-test downloads a model
        # A class may be "the left cup" or "the red car", which these would turn into another.
        fliplr=0.0,
        mosaic=0.0,
        hsv_h=0.0,
    )
    say(scores={key: float(metrics.results_dict[f"metrics/{name}(B)"]) for key, name in SCORES.items()})


def main() -> None:
    # Whatever Ultralytics prints goes to the log, so the parent reads only these lines.
    channel = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def say(**message: Any) -> None:
        print(json.dumps(message), file=channel, flush=True)

    try:
        train(Path(sys.argv[1]), say)
    except Exception as error:
        say(error=str(error).strip().rstrip(".") or repr(error))
        raise


if __name__ == "__main__":
    main()
