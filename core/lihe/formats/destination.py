"""Where an export goes: a folder, a zip archive or one file. Nothing appears there until it is whole."""

import shutil
import time
import zipfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from lihe.errors import LiheError
from lihe.formats.files import scratch_for
from lihe.formats.writing import Format

REPORT = "lihe-export.txt"
HOLDS = "Holds: "
FILE_SUFFIXES = (".jsonl", ".json", ".csv", ".xlsx", ".yaml", ".txt")


class Destination(ExitStack):
    """Write into `folder`, then call `finish`."""

    def __init__(self, path: Path, form: Format, overwrite: bool) -> None:
        super().__init__()
        self.path = path = path.resolve()
        suffix = "" if path.is_dir() else path.suffix.lower()
        self.single = path.name if suffix in FILE_SUFFIXES else None
        if self.single and suffix != form.suffix:
            fitting = f", or a name that ends in {form.suffix}" if form.suffix else ""
            raise LiheError(f"{form.title} cannot be written as {path.name}. Give a folder or a .zip{fitting}.")
        self._refuse_loss(bool(self.single) or suffix == ".zip", overwrite)
        # In an empty folder itself, since it may be a mount or someone's working folder.
        self._scratch = Path(self.enter_context(scratch_for(path, path if path.is_dir() else path.parent)))
        self.folder = self._scratch / "new"
        self.folder.mkdir()
        self._archive = None
        if suffix == ".zip":
            self._archive = self.enter_context(zipfile.ZipFile(self._scratch / "new.zip", "w", strict_timestamps=False))

    def _refuse_loss(self, is_file: bool, overwrite: bool) -> None:
        if self.path.is_dir():
            there = [entry.name for entry in self.path.iterdir() if not entry.name.startswith(".")]
            if there and REPORT not in there:
                raise LiheError(f"The folder {self.path} holds other files. Give a new or empty folder.")
            if not there:
                return
        elif not self.path.exists():
            return
        elif not is_file:
            raise LiheError(f"{self.path} is a file, and the export is a folder. Give another name.")
        if not overwrite:
            raise LiheError(f"{self.path} is there already. Give another name, or replace it with --overwrite.")

    def add_photo(self, name: str, data: bytes) -> None:
        if self._archive:
            member = zipfile.ZipInfo(name, time.localtime()[:6])
            member.external_attr = 0o644 << 16
            self._archive.writestr(member, data)
        else:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(data)

    def finish(self, summary: Iterable[str]) -> None:
        if self.single:
            # The file comes last, so that it never names a photo that is not there.
            main = self.folder / self.single
            for file in [*(file for file in self.folder.rglob("*") if file.is_file() and file != main), main]:
                target = self.path.parent / file.relative_to(self.folder)
                target.parent.mkdir(parents=True, exist_ok=True)
                file.replace(target)
            return
        lines = [*summary, *(HOLDS + entry.name for entry in sorted(self.folder.iterdir()))]
        (self.folder / REPORT).write_text("\n".join(lines) + "\n", encoding="utf-8")
        if self._archive:
            for file in self.folder.rglob("*"):
                self._archive.write(file, file.relative_to(self.folder), zipfile.ZIP_DEFLATED, compresslevel=1)
            self._archive.close()
            (self._scratch / "new.zip").replace(self.path)
        elif not self.path.exists():
            self.folder.replace(self.path)
        else:
            self._replace_earlier()

    def _replace_earlier(self) -> None:
        """Remove only what the earlier export listed as its own: a user's notes or training runs may lie here too."""
        earlier = self.path / REPORT
        listed = earlier.read_text(encoding="utf-8").splitlines() if earlier.exists() else []
        for entry in self.path.iterdir():
            if HOLDS + entry.name in listed or (self.folder / entry.name).exists():
                shutil.move(entry, self._scratch / f"old-{entry.name}")
        for entry in list(self.folder.iterdir()):
            entry.replace(self.path / entry.name)
