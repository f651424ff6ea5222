"""Which photo a row means, and bringing each photo in once."""

import os
import posixpath
import re
import shutil
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path

from lihe import photos
from lihe.errors import PhotoError
from lihe.formats.files import READ_ERRORS, FormatError, Source, cause
from lihe.formats.reading import places
from lihe.photos import Photo
from lihe.workspace import StagedPhoto, StoredPhoto, Workspace, WorkspaceError

# The database and the reviews still to come need room too.
SPARE_BYTES = 500_000_000
# Label Studio puts this before the name of an uploaded file.
UPLOAD_PREFIX = re.compile(r"^data/upload/\d+/[0-9a-f]{8}-")

Found = Source | StoredPhoto


class Finder:
    """Looks beside the rows file, then by name among the import's photos, then by name in the workspace."""

    def __init__(self, workspace: Workspace, dataset: str, given: Sequence[Source], notes: Counter[str]) -> None:
        self._workspace, self._dataset, self._notes = workspace, dataset, notes
        # Two uploads can have one name, and then neither is the one beside the rows.
        uploads = Counter(_place(source) for source in given if source.uploaded)
        self._by_place = {place: source for source in given if uploads[place := _place(source)] < 2}
        self._by_name: dict[str, list[Source]] = defaultdict(list)
        for source in given:
            self._by_name[_parts(source.name)[-1]].append(source)
        self._claimed: dict[Found, tuple[str, ...]] = {}

    def find(self, rows_file: Source, image: str) -> Found:
        """Raises PhotoError. An uploaded or packed file can name only files that came with it."""
        for place in places(rows_file.name, image):
            if rows_file.path and not rows_file.uploaded:
                # Links stay as they are, and pathlib would take longer than reading the photo.
                path = os.path.abspath(os.path.join(rows_file.path, "..", place))  # noqa: PTH100, PTH118
                if (known := self._by_place.get(path)) or os.path.isfile(path):  # noqa: PTH113 (never raises)
                    return known or self._by_place.setdefault(path, Source.at(Path(path), image))
            elif known := self._by_place.get(beside(rows_file, place)):
                return known
        wanted = _parts(UPLOAD_PREFIX.sub("", image))
        given = [(source.name, source) for source in self._by_name.get(wanted[-1], [])]
        found = _only(image, wanted, given) or self._stored(image, wanted)
        if found is None:
            raise PhotoError(f"{image}: there is no such photo; import the rows together with their photos.")
        # "a/1.jpg" and "b/1.jpg" are not both the one "1.jpg".
        if not _fits(wanted, first := self._claimed.setdefault(found, wanted)):
            raise PhotoError(f"{image}: the only photo of this name was taken for {'/'.join(first)}; keep the folders.")
        return found

    def _stored(self, image: str, wanted: tuple[str, ...]) -> Found | None:
        name = posixpath.basename(UPLOAD_PREFIX.sub("", image))
        forms = dict.fromkeys([unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)])
        members = [member for form in forms for member in self._workspace.photos.named(form)]
        if own := _only(image, wanted, [(m.name, m.photo) for m in members if m.dataset == self._dataset]):
            return own
        if other := _only(image, wanted, [(m.name, m.photo) for m in members]):
            self._notes["photos not beside their rows were found by name in another data set"] += 1
        return other


def beside(source: Source, name: str) -> str:
    """The place of a file that lies beside this one, in the same archive or upload."""
    return f"{source.archive}\0{posixpath.normpath(posixpath.join(posixpath.dirname(source.name), name))}"


def _place(source: Source) -> str:
    if source.path and not source.uploaded:
        return os.path.abspath(source.path)  # noqa: PTH100
    return beside(source, posixpath.basename(source.name))


def _parts(name: str) -> tuple[str, ...]:
    parts = unicodedata.normalize("NFC", name).casefold().split("/")
    return tuple(part for part in parts if part not in ("", ".", "..")) or ("",)


def _fits(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    """Whether one path ends with the other."""
    return all(a == b for a, b in zip(reversed(first), reversed(second), strict=False))


def _only(image: str, wanted: tuple[str, ...], named: Sequence[tuple[str, Found]]) -> Found | None:
    fitting = [(name, found) for name, found in named if _fits(wanted, _parts(name))]
    matches = {found: name for name, found in [pair for pair in fitting if _parts(pair[0]) == wanted] or fitting}
    if len(matches) > 1:
        first, second, *_ = matches.values()
        raise PhotoError(f"{image}: {len(matches)} photos have this name ({first}, {second}); give its folder too.")
    return next(iter(matches), None)


@dataclass(frozen=True, slots=True)
class Arrived:
    """A photo that decodes."""

    digest: str
    size: tuple[int, int]
    known: bool  # the workspace had it
    kept: StagedPhoto | StoredPhoto | None  # None in a dry run


class Intake:
    """Checks and copies photos on several threads. A photo that fails is remembered as its PhotoError."""

    def __init__(self, workspace: Workspace, threads: Executor, *, in_place: bool, dry_run: bool) -> None:
        self._workspace, self._threads, self._in_place, self._dry_run = workspace, threads, in_place, dry_run
        self.arrived: dict[Found, Arrived | PhotoError] = {}

    def take(self, wanted: Iterable[Found], tick: Callable[[], None]) -> None:
        fresh = [found for found in dict.fromkeys(wanted) if found not in self.arrived]
        if not self._dry_run:
            self._check_room(sum(f.size for f in fresh if isinstance(f, Source) and not self._left_at(f)))
        for found, result in zip(fresh, self._threads.map(self._take, fresh), strict=True):
            self.arrived[found] = result
            tick()

    def _left_at(self, source: Source) -> Path | None:
        return source.path if self._in_place and not source.uploaded else None

    def _check_room(self, size: int) -> None:
        free = shutil.disk_usage(self._workspace.folder).free
        if size and size + SPARE_BYTES > free:
            raise WorkspaceError(
                f"The import stopped before it filled the workspace's disk, which has {free // 10**6:,} MB free. "
                "Free some space and import again, or leave a folder's photos where they are with --in-place."
            )

    def _take(self, found: Found) -> Arrived | PhotoError:
        if isinstance(found, StoredPhoto):
            return Arrived(found.digest, found.size, True, found)
        try:
            photo = open_photo(found)
            if not self._dry_run:
                staged = self._workspace.photos.stage(photo, self._left_at(found))
                return Arrived(staged.digest, staged.size, staged.known, staged)
            known = self._workspace.photos.by_digest(photo.digest)
            return Arrived(photo.digest, known.size if known else photo.check(), known is not None, None)
        except PhotoError as error:
            return PhotoError(str(error))  # without its traceback, which holds the photo's bytes


def open_photo(found: Found) -> Photo:
    if isinstance(found, StoredPhoto):
        return found.open()
    try:
        return Photo(found.name, found.whole(photos.MAX_BYTES))
    except (FormatError, *READ_ERRORS) as error:
        raise PhotoError(f"{found.name}: {cause(error)}.") from error
