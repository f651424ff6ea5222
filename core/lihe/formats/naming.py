"""Names for exported photos: the original ones, as far as every file system allows."""

import re
import unicodedata
from pathlib import PurePosixPath

from lihe.formats.ledger import Ledger

UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"|?*\\/]')
WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
MAX_NAME_BYTES = 150
MAX_FOLDERS = 4


def safe_name(name: str) -> str:
    """One part of a path."""
    plain = UNSAFE.sub("_", name).encode()[:MAX_NAME_BYTES].decode(errors="ignore").strip(" .")
    return f"_{plain}" if not plain or WINDOWS_DEVICE.match(plain) else plain


class Names:
    """Hands out relative paths that differ even where letter case and accents' encoding do not count."""

    def __init__(self, taken: Ledger, flat: bool) -> None:
        self._taken, self._flat = taken, flat

    def claim(self, original: str) -> tuple[str, bool]:
        """A path for this photo, and whether it had to be numbered."""
        path = PurePosixPath(original)
        folders = [part for part in path.parts[:-1] if part != ".."]
        # An absolute path tells of its owner's machine, and is no use elsewhere.
        if self._flat or path.is_absolute() or original[1:2] == ":":
            folders = []
        # Exports put photos in a folder named so: without this, each round trip would nest another.
        if folders and (folders[0] == "images" or folders[0].endswith("_images")):
            del folders[0]
        # With no dot, a folder cannot have the name of a photo.
        first = "/".join(
            [*(safe_name(part.replace(".", "_")) for part in folders[-MAX_FOLDERS:]), safe_name(path.stem)]
        )
        suffix = UNSAFE.sub("_", path.suffix)
        # YOLO finds a photo's labels by its stem, so in a flat folder "a.jpg" and "a.png" are the same name.
        tail = "" if self._flat else suffix
        number = last = int(self._taken.get(_key(first + tail), "0"))
        stem = first
        while self._taken.get(_key(stem + tail)):
            number += 1
            stem = f"{first}-{number}"
        self._taken[_key(stem + tail)] = "1"
        if last:
            self._taken[_key(first + tail)] = str(number)
        return stem + suffix, bool(last)


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
