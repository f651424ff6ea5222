"""What every writer is given: photos with their rows, one at a time, and a folder to stream into."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from pydantic_core import from_json, to_json

from lihe.rows import Row
from lihe.workspace import is_held_out

QWEN_PIXELS = (28 * 28 * 16, 28 * 28 * 576)  # min_pixels and max_pixels in Qwen2.5-VL's training scripts


def json_text(value: Any) -> str:
    """Strict JSON on one line."""
    return to_json(value, inf_nan_mode="null").decode()


@dataclass(frozen=True)
class PhotoRows:
    """One photo, with all its rows."""

    name: str  # a relative path, safe on any system, that no other photo of the export has
    size: tuple[int, int]
    split: str | None  # safe as a file name
    rows: list[Row]
    # Puts the upright photo at a path in the export. None when the export has no photos.
    copy_to: Callable[[str], None] | None = None

    @property
    def part(self) -> str:
        return part_of(self.split)


def part_of(split: str | None) -> str:
    """train, val or test, for formats that know no other splits."""
    if not is_held_out(split):
        return "train"
    return "test" if "test" in (split or "").lower() else "val"


class Spool:
    """Values kept on disk until a file's head can be written."""

    def __init__(self, file: IO[str]) -> None:
        self.file = file
        self.count = 0

    def add(self, value: Any) -> None:
        self.file.write((",\n" if self.count else "") + json_text(value))
        self.count += 1

    def __iter__(self) -> Iterator[Any]:
        self.file.seek(0)
        return (from_json(line.removesuffix(",\n")) for line in self.file)


@dataclass
class Output(ExitStack):
    """The folder of an export. Its files are whole once the `with` block ends."""

    folder: Path
    single: str | None = None  # the export is this one file, and what lies beside it starts with its name
    classes: list[str] = field(default_factory=list)  # for formats whose rows' expressions are class names
    pixels: tuple[int, int] = QWEN_PIXELS
    left_out: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        super().__init__()
        self._files: dict[str, IO[str]] = {}
        self._documents: dict[str, dict[str, Spool]] = {}

    def main(self, stem: str, suffix: str, split: str | None = None) -> str:
        """The name of the format's own file, of which a folder has one for each split."""
        return self.single or (f"{stem}_{split}{suffix}" if split else stem + suffix)

    def beside(self, name: str) -> str:
        return f"{Path(self.single).stem}_{name}" if self.single else name

    def place(self, photo: PhotoRows, folder: str = "images") -> str:
        """Put the photo in a folder, if photos are wanted. Gives the path for rows to name it by."""
        if photo.copy_to is None:
            return photo.name
        photo.copy_to(path := f"{self.beside(folder)}/{photo.name}")
        return path

    def path(self, name: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def text(self, name: str, encoding: str = "utf-8") -> IO[str]:
        """A file that stays open, so that it can be asked for again."""
        if name not in self._files:
            self._files[name] = self.enter_context(self.path(name).open("w", encoding=encoding, newline=""))
        return self._files[name]

    def line(self, name: str, value: Any) -> None:
        self.text(name).write(json_text(value) + "\n")

    def spool(self) -> Spool:
        # Beside the export, as the system's temporary folder may be in memory.
        return Spool(self.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8", newline="", dir=self.folder)))

    def array(self, name: str) -> Spool:
        """A file that holds one JSON array."""
        file = self.text(name)
        file.write("[\n")
        self.callback(file.write, "\n]\n")
        return Spool(file)

    def document(self, name: str, head: dict[str, Any], *lists: str) -> dict[str, Spool]:
        """A file that holds one JSON object: the keys of `head`, then lists that can grow side by side."""
        if name not in self._documents:
            file = self.text(name)
            self._documents[name] = {key: self.spool() for key in lists}
            self.callback(_join, file, head, self._documents[name])
        return self._documents[name]


def _join(file: IO[str], head: dict[str, Any], lists: dict[str, Spool]) -> None:
    file.write(json_text(head).removesuffix("}"))
    for key, spool in lists.items():
        file.write(f',\n"{key}":[\n')
        spool.file.seek(0)
        shutil.copyfileobj(spool.file, file)
        file.write("\n]")
    file.write("}\n")


def placed_rows(photos: Iterable[PhotoRows], out: Output) -> Iterator[Row]:
    """Rows in our own format, each naming the photo that was placed for it."""
    for photo in photos:
        image = out.place(photo)
        for row in photo.rows:
            yield row.model_copy(update={"image": image})
