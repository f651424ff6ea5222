"""Computed features on disk. The folder has a size cap, and can be deleted at any time."""

import hashlib
from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from lihe.files import write_whole

Tensors = dict[str, Tensor]


class Cache:
    def __init__(self, folder: Path, gigabytes: float) -> None:
        self.folder = folder / "features"
        self.cap = int(gigabytes * 10**9)
        self._size: int | None = None  # counted at the first write

    def get(self, *key: str) -> Tensors | None:
        path = self._path(key)
        try:
            content = path.read_bytes()
            # A damaged entry is computed again, never believed.
            if hashlib.sha256(content[32:]).digest() != content[:32]:
                return None
            tensors = load(content[32:])
        except OSError, SafetensorError:
            return None
        with suppress(OSError):
            path.touch()  # the entries used least lately go first
        return tensors

    def put(self, tensors: Tensors, *key: str) -> None:
        if not self.cap:
            return
        content = save({name: tensor.contiguous() for name, tensor in tensors.items()})
        # A full or read-only disk costs speed, not the answer.
        with suppress(OSError):
            write_whole(self._path(key), hashlib.sha256(content).digest() + content, durable=False)
            if self._size is None or self._size + len(content) > self.cap:
                self._trim()
            else:
                self._size += len(content)

    def _path(self, key: tuple[str, ...]) -> Path:
        name = hashlib.sha256("\0".join(key).encode()).hexdigest()[:32]
        return self.folder / name[:2] / name

    def _trim(self) -> None:
        entries = sorted(((path.stat(), path) for path in self.folder.glob("*/*")), key=lambda entry: entry[0].st_mtime)
        self._size = sum(stat.st_size for stat, _ in entries)
        if self._size <= self.cap:
            return
        for stat, path in entries:
            if self._size <= 0.9 * self.cap:  # with room to spare, so that not every write lists the folder
                break
            path.unlink(missing_ok=True)
            self._size -= stat.st_size
