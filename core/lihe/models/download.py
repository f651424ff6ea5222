"""Fetching the models ahead of their use, with progress."""

from lihe.models.detectors import is_ultralytics
from lihe.models.hub import Pretrained
from lihe.progress import Progress
from lihe.settings import Settings


def download(settings: Settings, progress: Progress) -> None:
    """Those that are already here cost no request."""
    names = [settings.owl, *([] if is_ultralytics(settings.detector) else [settings.detector])]
    for name in names + ([] if settings.endpoint else [settings.vlm]):
        Pretrained(name).fetch(progress)
