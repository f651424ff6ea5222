"""Files to read, on disk or in an archive, and files to write so that none is left half-written."""

import io
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from lihe.errors import LiheError

MAX_LINE_CHARACTERS = 10_000_000
MAX_DOCUMENT_BYTES = 2_000_000_000
MAX_MEMBERS = 1_000_000
MAX_EXPANSION = 100
ALWAYS_UNPACKED_BYTES = 200_000_000

# What opening or reading a file can raise. zipfile raises the last two for features that it lacks.
READ_ERRORS = (OSError, EOFError, zipfile.BadZipFile, zlib.error, UnicodeError, NotImplementedError)


class FormatError(LiheError):
    """A file that cannot be read any further. The message leaves out the file's name."""


@dataclass(frozen=True, eq=False)
class Source:
    """A file to read. Its name is a label, and never becomes a path."""

    name: str
    size: int
    open: Callable[[], IO[bytes]]
    path: Path | None = None  # None inside an archive
    archive: str = ""  # the name of the archive that holds it
    uploaded: bool = False  # so what lies around it is not its sender's

    @property
    def title(self) -> str:
        return f"{self.archive}/{self.name}" if self.archive else self.name

    @classmethod
    def at(cls, path: Path, name: str | None = None, uploaded: bool = False) -> Source:
        return cls(name or path.name, path.stat().st_size, lambda: path.open("rb"), path, uploaded=uploaded)

    def whole(self, limit: int = MAX_DOCUMENT_BYTES) -> bytes:
        if self.size > limit:
            raise FormatError(f"the file is over the limit of {limit // 10**6:,} MB")
        with self.open() as file:
            return file.read(self.size)

    def lines(self) -> Iterator[str]:
        # Bytes that are not UTF-8 are carried along, so that they cost only their own line.
        with io.TextIOWrapper(self.open(), encoding="utf-8-sig", errors="surrogateescape") as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE_CHARACTERS + 1), ""), 1):
                if len(line) > MAX_LINE_CHARACTERS:
                    raise FormatError(f"line {number} is over the limit of {MAX_LINE_CHARACTERS:,} characters")
                yield line


def cause(error: Exception) -> str:
    """Why a file could not be read, for a message that already names it."""
    if isinstance(error, FormatError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"the file cannot be read ({error.strerror})"
    return f"the file is damaged or cut short ({error})"


def check_archive(archive: zipfile.ZipFile, size: int) -> None:
    """Refuse a zip of this many bytes that would unpack to far more. zipfile never reads past a declared size."""
    members = archive.infolist()
    if len(members) > MAX_MEMBERS:
        raise FormatError(f"the archive is over the limit of {MAX_MEMBERS:,} files")
    unpacked = sum(member.file_size for member in members)
    if unpacked > max(MAX_EXPANSION * size, ALWAYS_UNPACKED_BYTES):
        raise FormatError(
            f"the archive would unpack to {unpacked // 10**6:,} MB, over the limit of {MAX_EXPANSION} times its size"
        )
    if any(member.flag_bits & 1 for member in members):
        raise FormatError("the archive has a password; unpack it, and import the folder")
    # The other methods' decoders cannot be told to stop at the declared size.
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise FormatError("the archive is packed with another method than Deflate; unpack it, and import the folder")


def scratch_for(path: Path, folder: Path) -> tempfile.TemporaryDirectory[str]:
    """A hidden folder inside `folder`, for drafts that are to be renamed to `path`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(prefix=".lihe-", dir=folder)
    except OSError as error:
        raise LiheError(f"{path} cannot be written ({error.strerror}).") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write a file or a folder at. It takes the place of `path` if the block ends well."""
    with scratch_for(path, path.parent) as scratch:
        draft = Path(scratch, path.name)
        yield draft
        draft.replace(path)
