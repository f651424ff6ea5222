"""A workspace's checkpoints, and which one is active."""

import re
from contextlib import suppress
from importlib.resources import files
from itertools import count
from pathlib import Path

from lihe.checkpoints.cards import Card, read_header
from lihe.errors import LiheError, ModelError
from lihe.files import write_whole
from lihe.settings import Settings

STARTER, UNTRAINED = "starter", "untrained"
SUFFIX = ".safetensors"
_NAME = re.compile(r"\w[\w.-]{0,79}")


class Catalogue:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.folder = settings.checkpoint_folder

    @property
    def active(self) -> str:
        try:
            return (self.folder / "active.txt").read_text("utf-8", errors="replace").strip() or STARTER
        except FileNotFoundError, NotADirectoryError:
            return STARTER

    @property
    def chosen(self) -> str:
        """The one that answers: the settings' if they name one, else the active one."""
        # The starter weights are not made for a detector's own features.
        active = UNTRAINED if self.settings.anchors == "grid" and self.active == STARTER else self.active
        return self.settings.checkpoint or active

    def names(self) -> list[str]:
        """Newest first."""
        own = sorted(self.folder.glob(f"*{SUFFIX}"), key=lambda path: path.stat().st_mtime, reverse=True)
        return [path.stem for path in own] + [STARTER, UNTRAINED]

    def cards(self) -> list[Card]:
        """Of those that can be read, newest first."""
        cards = []
        for name in self.names():
            with suppress(ModelError):
                cards.append(self.card(name))
        return cards

    def card(self, name: str) -> Card:
        if name == UNTRAINED:
            return Card(name=UNTRAINED)
        return read_header(self.path(name)).card.model_copy(update={"name": name})

    def path(self, name: str) -> Path:
        """The file of a checkpoint that is given by its name, or by its path."""
        if name == STARTER:
            return Path(str(files("lihe_assets") / f"{STARTER}{SUFFIX}"))
        for path in (self.folder / f"{name}{SUFFIX}", Path(name)):
            if path.is_file():
                return path
        raise ModelError(
            f'There is no checkpoint "{name}". This workspace has: {", ".join(self.names())}. '
            "Choose one in the Train tab or with `lihe checkpoints use NAME`."
        )

    def new_path(self, name: str) -> Path:
        """Where a new checkpoint of this name goes. None is ever overwritten."""
        if not _NAME.fullmatch(name):
            raise LiheError(f'"{name}" cannot name a checkpoint. Use up to 80 letters, digits, dots and hyphens.')
        if name.casefold() in map(str.casefold, self.names()):
            raise LiheError(f'There is already a checkpoint "{name}". Choose another name.')
        return self.folder / f"{name}{SUFFIX}"

    def free_name(self, stem: str) -> str:
        taken = set(map(str.casefold, self.names()))
        return next(name for number in count(1) if (name := f"{stem}-{number}").casefold() not in taken)

    def activate(self, name: str) -> None:
        if name not in self.names():
            raise LiheError(f'There is no checkpoint "{name}". This workspace has: {", ".join(self.names())}.')
        self.card(name)
        write_whole(self.folder / "active.txt", name.encode())

    def export(self, name: str, file: Path) -> None:
        if name == UNTRAINED:
            raise LiheError("The untrained grounder has no weights to export.")
        write_whole(file, self.path(name).read_bytes())
