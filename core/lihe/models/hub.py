"""Finding a pretrained model's files, and loading them."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from tqdm import tqdm

from lihe.errors import LiheError, ModelError
from lihe.models.device import Device
from lihe.models.tuning import tune, widen
from lihe.progress import Progress

# Safetensors only: a pickled model can run code.
WANTED = ["*.json", "*.txt", "*.jinja", "*.model", "*.safetensors"]
UNWANTED = ["onnx/*", "openvino/*"]


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Turn any of the many ways that a library can fail to load a model into one message."""
    try:
        yield
    except LiheError:
        raise
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise ModelError(
            f'The model "{name}" could not be downloaded or loaded: {cause}\n'
            "Check its name and the network. To work offline, run `lihe download` first."
        ) from error


@dataclass(frozen=True)
class Pretrained:
    """A model named by its Hugging Face id or by its folder."""

    name: str

    @cached_property
    def folder(self) -> Path:
        return self.fetch()

    def fetch(self, progress: Progress | None = None) -> Path:
        """Downloads it if need be. Once it is here, no one is contacted."""
        if Path(self.name).is_dir():
            return Path(self.name)
        snapshot = partial(snapshot_download, self.name, allow_patterns=WANTED, ignore_patterns=UNWANTED)
        with loading(self.name):
            try:
                return Path(snapshot(local_files_only=True))
            except FileNotFoundError:
                return Path(
                    snapshot(tqdm_class=_reporting(f"Downloading {self.name} (MB)", progress) if progress else None)
                )

    @cached_property
    def revision(self) -> str:
        return revision_of(sorted(self.folder.glob("*.safetensors")) + sorted(self.folder.glob("*config.json")))

    def network(self, kind: Any, device: Device) -> Any:
        from transformers.utils import logging

        logging.disable_progress_bar()
        logging.set_verbosity_error()
        # Weights that are stored in half precision are widened last, as a tuned layer does that only if it runs.
        wide = device.dtype == torch.float32
        with loading(self.name):
            model, report = kind.from_pretrained(
                self.folder, dtype="auto" if wide else device.dtype, use_safetensors=True, output_loading_info=True
            )
            if missing := sorted(report["missing_keys"]):
                # transformers would fill them with random numbers.
                raise ModelError(f'The model "{self.name}" is not a {kind.__name__}: it lacks {missing[0]}.')
            tune(model.to(device.place).eval().requires_grad_(False), device)
            return widen(model) if wide else model


def _reporting(stage: str, progress: Progress) -> type[tqdm]:
    """A progress bar that draws nothing, and passes on the bytes written."""

    class Bar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"file": io.StringIO(), "disable": False})

        def display(self, *args: Any, **options: Any) -> None:
            if self.unit == "B" and self.total and not self.desc.startswith("Downloading bytes"):
                progress(stage, int(self.n) // 10**6, int(self.total) // 10**6)

    return Bar


def revision_of(files: list[Path]) -> str:
    """Tells one set of weights from another by each file's size and ends, without reading gigabytes."""
    digest = hashlib.sha256()
    for file in files:
        size = file.stat().st_size
        with file.open("rb") as stream:
            digest.update(str(size).encode() + stream.read(2**16))
            for position in (size // 2, max(size - 2**16, 0)):
                stream.seek(position)
                digest.update(stream.read(2**16))
    return digest.hexdigest()[:16]
