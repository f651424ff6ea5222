"""Find each true row's prediction in another file. What is in doubt stays unpaired, and is reported."""

import os
import unicodedata
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from lihe.errors import PhotoError
from lihe.photos import Photo
from lihe.rows import Row

Parts = tuple[str, ...]
RECODING_NOISE = 4  # of 255, between thumbnails of one picture saved twice


@dataclass(frozen=True)
class Listing:
    """A file's rows, with the absolute path of each `image` that they name."""

    rows: Sequence[Row]
    paths: dict[str, str]
    on_disk: bool = True  # else the paths are mere names, and no file is looked at

    @classmethod
    def of(cls, rows: Sequence[Row], locate: Callable[[Row], Path]) -> Listing:
        named = {row.image: row for row in rows}
        return cls(rows, {image: _real_path(locate(row)) for image, row in named.items()})


@dataclass(frozen=True)
class Pairing:
    partners: list[int | None]  # for each true row, the position of its prediction
    spare: list[int]  # predictions that no true row took
    by_order: int  # repeated rows, with differing truths and predictions, that only their order could pair


def pair(truth: Listing, predictions: Listing) -> Pairing:
    """Pair rows of the same photo and expression, by `id` where that tells repeated ones apart."""
    photos = _same_photos(truth, predictions)
    true_keys = [(truth.paths[row.image], _folded(row.expression), row.id) for row in truth.rows]
    said_keys = [(photos.get(row.image), _folded(row.expression), row.id) for row in predictions.rows]
    passes: list[Callable[[str | None, str, str | int | None], Hashable]] = [
        lambda photo, text, name: (photo, text, str(name)),
        lambda photo, text, _: (photo, text),
        lambda photo, text, _: (photo, text.casefold()),
    ]
    partners: list[int | None] = [None] * len(true_keys)
    spare, by_order = set(range(len(said_keys))), 0
    for key_of in passes:
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for index in sorted(spare):
            waiting[key_of(*said_keys[index])].append(index)
        groups: dict[Hashable, list[tuple[Row, Row]]] = defaultdict(list)
        for index, true_key in enumerate(true_keys):
            if partners[index] is None and (queue := waiting.get(key := key_of(*true_key))):
                partners[index] = partner = queue.popleft()
                spare.remove(partner)
                groups[key].append((truth.rows[index], predictions.rows[partner]))
        by_order += sum(len(group) for group in groups.values() if len(group) > 1 and _order_matters(group))
    return Pairing(partners, sorted(spare), by_order)


def _order_matters(group: list[tuple[Row, Row]]) -> bool:
    return all(any(row.boxes != side[0].boxes for row in side) for side in zip(*group, strict=True))


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _real_path(path: Path) -> str:
    return os.path.realpath(str(path).replace("\0", "\ufffd"))


def _parts(image: str) -> Parts:
    parts = PurePosixPath(unicodedata.normalize("NFC", image).replace("\\", "/")).parts
    return tuple(part for part in parts if part != "..")


def _same_photos(truth: Listing, predictions: Listing) -> dict[str, str]:
    """For each `image` of the predictions, the truth's path to the same photo."""
    true_paths = set(truth.paths.values())
    same = {image: path for image, path in predictions.paths.items() if path in true_paths}
    if len(same) == len(predictions.paths):
        return same
    present = set(filter(os.path.isfile, predictions.paths.values() if predictions.on_disk else ()))
    copied = {image: truth.paths[image] for image in predictions.paths if image in truth.paths}
    if len(copied) > len(same) and any(predictions.paths[image] not in present for image in copied):
        same |= copied  # the file was written or moved elsewhere, and its paths still start from the truth's folder
    for find in (_by_name, _by_content):
        taken = set(same.values())
        left = {image: path for image, path in predictions.paths.items() if image not in same}
        found = {image: path for image, path in find(truth, left, present).items() if path not in taken}
        claims = Counter(true_path for true_path, _ in {(found[image], left[image]) for image in found})
        same |= {image: path for image, path in found.items() if claims[path] == 1}
    return same


def _by_name(truth: Listing, images: dict[str, str], present: set[str]) -> dict[str, str]:
    """Photos whose path in one file is the end of their path in the other."""
    written: dict[Parts, set[str]] = defaultdict(set)
    endings: dict[Parts, set[str]] = defaultdict(set)
    for image, path in truth.paths.items():
        written[_parts(image)].add(path)
        for ending in _endings(_parts(path)):
            endings[ending].add(path)
    found = {}
    for image, path in images.items():
        parts = _parts(image)
        options = [written.get(parts), endings.get(parts), *map(written.get, _endings(parts))]
        matches = next(filter(None, options), set())
        if len(matches) == 1 and (path not in present or _may_be_one_picture(path, *matches)):
            (found[image],) = matches
    return found


def _endings(parts: Parts) -> list[Parts]:
    return [parts[-length:] for length in range(min(len(parts), 32), 0, -1)]


def _may_be_one_picture(first: str, second: str) -> bool:
    try:
        photos = Photo.open(first), Photo.open(second)
        if photos[0].data == photos[1].data:
            return True
        a, b = (np.asarray(photo.pixels(256).resize((16, 16)), dtype=float) for photo in photos)
        return photos[0].size == photos[1].size and bool(abs(a - b).mean() < RECODING_NOISE)
    except PhotoError:
        return True  # nothing speaks against the name


def _by_content(truth: Listing, images: dict[str, str], present: set[str]) -> dict[str, str]:
    """Copies under other names."""
    digests = {image: digest_of(path) for image, path in images.items() if path in present}
    originals: dict[str | None, set[str]] = defaultdict(set)
    for path in set(truth.paths.values()) if digests else ():
        originals[digest_of(path)].add(path)
    return {image: min(originals[key]) for image, key in digests.items() if key and len(originals[key]) == 1}


def digest_of(path: str) -> str | None:
    try:
        return Photo.open(path).digest
    except PhotoError:
        return None
