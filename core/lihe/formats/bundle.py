"""The files that an import is given: named one by one, in folders, or in zip archives."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath

from PIL import Image

from lihe import photos
from lihe.formats import xlsx
from lihe.formats.files import READ_ERRORS, FormatError, Source, cause, check_archive

# In a folder, other files are taken for notes, licences and the like. A file that is named outright is always read.
DATA_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xlsx", ".xls", ".p", ".pkl", ".pickle", ".zip")
LITTER = ("__macosx", "thumbs.db", "desktop.ini")


@dataclass
class Bundle(ExitStack):
    """Files, sorted by kind. Archives are read where they are, and stay open until the `with` block ends."""

    photos: list[Source] = field(default_factory=list)
    data: list[Source] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    refused: list[tuple[str, str]] = field(default_factory=list)  # a name and the reason

    def __post_init__(self) -> None:
        super().__init__()

    def add(self, path: Path, avoid: Path | None = None) -> None:
        """Take in a file or a folder, but nothing from the folder `avoid`."""
        if path.is_dir():
            for file in self._walk(path, avoid):
                self._add_file(file, file.relative_to(path).as_posix(), outright=False)
        else:
            self._add_file(path, path.name, outright=True)

    def add_upload(self, path: Path, name: str) -> None:
        """Take in a visitor's file. Its name has folders if a whole folder was sent."""
        if not any(map(_is_litter, name.split("/"))):
            self._add_file(path, name, outright="/" not in name, uploaded=True)

    def _walk(self, root: Path, avoid: Path | None) -> Iterator[Path]:
        def unreadable(error: OSError) -> None:
            self.refused.append((printable(error.filename), cause(error)))

        seen = {avoid.resolve()} if avoid else set()
        for folder, folders, files in os.walk(root, onerror=unreadable, followlinks=True):
            if (real := Path(folder).resolve()) in seen:  # also a link that leads round in a circle
                folders.clear()
                continue
            seen.add(real)
            folders[:] = sorted(name for name in folders if not _is_litter(name))
            yield from (Path(folder, name) for name in sorted(files) if not _is_litter(name))

    def _add_file(self, path: Path, name: str, outright: bool, uploaded: bool = False) -> None:
        name = printable(name)
        try:
            source = Source.at(path, name, uploaded)
            if not path.is_file():
                raise FormatError("this is not a plain file")
            if (kind := _kind(source, outright)) != "data" or not self._add_archive(source):
                self._keep(source, kind)
        except (FormatError, *READ_ERRORS) as error:
            self.refused.append((name, cause(error)))

    def _add_archive(self, source: Source) -> bool:
        with source.open() as file:
            if file.read(2) != b"PK":
                return False
        try:
            archive = self.enter_context(zipfile.ZipFile(source.path or "", metadata_encoding="utf-8"))
        except UnicodeError:
            raise FormatError("the archive's file names are not UTF-8; unpack it, and import the folder") from None
        if xlsx.is_workbook(archive):
            archive.close()
            return False
        check_archive(archive, source.size)
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            name = member.filename.replace("\\", "/")
            if not name.endswith("/") and not any(map(_is_litter, name.split("/"))):
                packed = Source(name, member.file_size, partial(archive.open, member), archive=source.name)
                try:
                    self._keep(packed, _kind(packed, outright=False))
                except READ_ERRORS as error:
                    self.refused.append((packed.title, cause(error)))
        return True

    def _keep(self, source: Source, kind: str) -> None:
        if kind == "other":
            self.others.append(source.title)
        else:
            (self.photos if kind == "photo" else self.data).append(source)


def printable(name: str) -> str:
    """A file's name without the bytes that are not text, which no database or page can hold."""
    return name.encode(errors="replace").decode()


def _is_litter(name: str) -> bool:
    return (name.startswith((".", "~$")) and name not in (".", "..")) or name.lower() in LITTER


def _kind(source: Source, outright: bool) -> str:
    suffix = PurePosixPath(source.name).suffix.lower()
    if suffix in photos.SUFFIXES or _looks_like_photo(source):
        return "photo"
    return "data" if outright or suffix in DATA_SUFFIXES else "other"


def _looks_like_photo(source: Source) -> bool:
    with source.open() as file:
        try:
            Image.open(file, formats=photos.FORMATS)
        except Image.DecompressionBombError:
            return True
        except OSError, ValueError, SyntaxError, EOFError, RuntimeError:
            return False
    return True
