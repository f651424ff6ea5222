"""Writing files so that none is left half-written."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lihe.errors import LiheError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write a file or a folder at. It takes the place of `path` if the block ends well."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=".lihe-", dir=path.parent)
    except OSError as error:
        raise LiheError(f"{path} cannot be written ({error.strerror}).") from error
    with scratch:
        draft = Path(scratch.name, path.name)
        yield draft
        draft.replace(path)
