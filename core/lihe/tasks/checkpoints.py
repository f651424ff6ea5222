"""Choosing and importing checkpoints. Each is loaded first, so that one that cannot answer is refused."""

import re
from pathlib import Path

from lihe.checkpoints.catalogue import Catalogue
from lihe.checkpoints.checkpoint import Checkpoint
from lihe.files import write_whole
from lihe.models.scene import Models
from lihe.settings import Settings


def put_in_use(settings: Settings, name: str) -> None:
    catalogue = Catalogue(settings)
    Checkpoint.named(name, catalogue, Models(settings))
    catalogue.activate(name)


def add_checkpoint(settings: Settings, file: Path, name: str | None = None) -> str:
    """Gives its name in the workspace."""
    catalogue = Catalogue(settings)
    Checkpoint.load(file).check_fits(Models(settings))
    if name is None:
        name = re.sub(r"[^\w.]+", "-", file.stem).strip("-.")[:70] or "imported"
        name = catalogue.free_name(name) if name.casefold() in map(str.casefold, catalogue.names()) else name
    write_whole(catalogue.new_path(name), file.read_bytes())
    return name
