"""Photo files, kept by the hash of their content."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from lihe.files import write_whole
from lihe.photos import SUFFIXES, Photo
from lihe.workspace.database import Database, NotFoundError, WorkspaceError
from lihe.workspace.datasets import dataset_id, ensure_dataset, is_held_out
from lihe.workspace.loading import AMONG, PHOTO_COLUMNS, photo_from
from lihe.workspace.records import DEFAULT_DATASET, StoredPhoto

PAGE = 500
# Of a photo's entries in a data set, a held-out one stands for it, so that what is added stays held out.
STANDING = """members.rowid = (
    SELECT rowid FROM members m WHERE m.dataset_id = members.dataset_id AND m.photo_id = members.photo_id
    ORDER BY m.held_out DESC, m.split = '', rowid LIMIT 1
)"""


@dataclass(frozen=True, slots=True)
class StagedPhoto:
    """A photo that decodes and whose file is in position, but which the database may not know yet."""

    digest: str
    size: tuple[int, int]
    name: str
    file: str  # relative to the workspace, or absolute if left in place
    in_place: bool
    known: bool  # the workspace had it


@dataclass(frozen=True, slots=True)
class Member:
    """A photo as one data set knows it."""

    dataset: str
    photo: StoredPhoto
    name: str
    split: str | None


class Photos:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._folder = db.file.parent

    def add(
        self, photo: Photo, dataset: str = DEFAULT_DATASET, *, split: str | None = None, in_place: Path | None = None
    ) -> StoredPhoto:
        """Keep a photo under `photo.name`. The same content is stored once."""
        return self.register([(self.stage(photo, in_place), split)], dataset)[photo.digest]

    def stage(self, photo: Photo, in_place: Path | None = None) -> StagedPhoto:
        """The slow half of `add`: check and copy. It takes no lock, so do it outside a transaction, on any thread."""
        known = self._db.rows("SELECT width, height, file, in_place FROM photos WHERE digest = ?", [photo.digest])
        if known:
            width, height, file, outside = known[0]
            size = (width, height)
            if not outside and _holds(self._folder / file, photo):
                return StagedPhoto(photo.digest, size, photo.name, file, False, True)
        else:
            size = photo.check()
        if in_place:
            return StagedPhoto(photo.digest, size, photo.name, str(in_place.absolute()), True, bool(known))
        file = file_for(photo)
        if not _holds(self._folder / file, photo):
            self._copy(photo, self._folder / file)
        return StagedPhoto(photo.digest, size, photo.name, file, False, bool(known))

    def register(self, staged: Sequence[tuple[StagedPhoto, str | None]], dataset: str) -> dict[str, StoredPhoto]:
        """The quick half of `add`, for photos with their splits. Gives them by digest."""
        if not staged:
            return {}
        with self._db.writing() as connection:
            for photo, _ in staged:
                if not (photo.in_place or (self._folder / photo.file).is_file()):
                    raise NotFoundError(f"{photo.name}: the photo was deleted while it was being added. Add it again.")
            connection.executemany(
                """INSERT INTO photos (digest, width, height, name, file, in_place) VALUES (?, ?, ?, ?, ?, ?)
                ON CONFLICT DO UPDATE SET file = excluded.file, in_place = excluded.in_place""",
                [(photo.digest, *photo.size, photo.name, photo.file, photo.in_place) for photo, _ in staged],
            )
            digests, number = json.dumps([photo.digest for photo, _ in staged]), ensure_dataset(self._db, dataset)
            ids = {
                row[0]: row[1]
                for row in self._db.rows(f"SELECT digest, id FROM photos WHERE digest {AMONG}", [digests])
            }
            join(self._db, [(number, ids[photo.digest], photo.name, split) for photo, split in staged])
            return {photo.digest: photo for photo in self._select(f"digest {AMONG}", digests)}

    def get(self, photo_id: int) -> StoredPhoto:
        for photo in self._select("id = ?", photo_id):
            return photo
        raise NotFoundError(f"There is no photo {photo_id}. It may have been deleted.")

    def by_digest(self, digest: str) -> StoredPhoto | None:
        return next(iter(self._select("digest = ?", digest)), None)

    def named(self, name: str) -> list[Member]:
        """Every photo that some data set knows by this file name, in any folder and any letter case."""
        return self._members("file_name = ? ORDER BY members.rowid", [_file_name(name)])

    def members(self, photo_id: int) -> list[Member]:
        """Every data set, name and split that the photo has."""
        return self._members("members.photo_id = ? ORDER BY members.rowid", [photo_id])

    def standing(self, photo_id: int) -> list[Member]:
        """The photo once for each data set that has it."""
        return self._members(f"members.photo_id = ? AND {STANDING} ORDER BY members.rowid", [photo_id])

    def count(self, dataset: str | None = None) -> int:
        if dataset is None:
            return int(self._db.value("SELECT count(*) FROM photos"))
        return int(self._db.value("SELECT photos FROM datasets WHERE id = ?", [dataset_id(self._db, dataset)]))

    def recent(self, *, offset: int = 0, limit: int = 50) -> list[StoredPhoto]:
        """Newest first, with or without items."""
        return self._select("1 ORDER BY id DESC LIMIT ? OFFSET ?", limit, offset)

    def _page(self, dataset: str | None, after: int) -> list[Member]:
        inside = "" if dataset is None else f"AND dataset_id = {dataset_id(self._db, dataset)}"
        return self._members(
            f"""members.photo_id IN (
                SELECT DISTINCT photo_id FROM members WHERE photo_id > ? {inside} ORDER BY photo_id LIMIT ?
            ) {inside} AND {STANDING} ORDER BY members.photo_id""",
            [after, PAGE],
        )

    def stream(self, dataset: str | None = None) -> Iterator[Member]:
        """Photos with or without items, each once for each data set that has it."""
        after = 0
        while members := self._page(dataset, after):
            yield from members
            after = members[-1].photo.id

    def delete(self, photo_id: int) -> None:
        """Remove a photo and all its items. A file that was left in place is not touched."""
        with self._db.writing():
            self._db.change(
                """UPDATE datasets SET photos = photos - 1
                WHERE id IN (SELECT dataset_id FROM members WHERE photo_id = ?)""",
                [photo_id],
            )
            gone = self._db.change("DELETE FROM photos WHERE id = ? RETURNING digest, file, in_place", [photo_id])
        for digest, file, in_place in gone:
            # Only after the commit, and under the lock, in case the photo has just been added again.
            with self._db.writing():
                if not in_place and self.by_digest(digest) is None:
                    (self._folder / file).unlink(missing_ok=True)

    def _select(self, where: str, *values: int | str) -> list[StoredPhoto]:
        rows = self._db.rows(f"SELECT {PHOTO_COLUMNS} FROM photos WHERE {where}", values)
        return [photo_from(row, self._folder) for row in rows]

    def _members(self, where: str, parameters: list[int | str]) -> list[Member]:
        rows = self._db.rows(
            f"""SELECT datasets.name AS dataset, members.name AS known_as, split, {PHOTO_COLUMNS} FROM members
            CROSS JOIN photos ON photos.id = members.photo_id CROSS JOIN datasets ON datasets.id = dataset_id
            WHERE {where}""",
            parameters,
        )
        return [
            Member(row["dataset"], photo_from(row, self._folder), row["known_as"], row["split"] or None) for row in rows
        ]

    def _copy(self, photo: Photo, path: Path) -> None:
        try:
            write_whole(path, photo.data)
        except OSError as error:
            raise WorkspaceError(
                f"{photo.name} cannot be copied into the workspace {self._folder} ({error.strerror})."
            ) from error


def join(db: Database, places: Iterable[tuple[int, int, str, str | None]]) -> None:
    """Record that a data set knows a photo by a name and in a split, for each such four."""
    members = [
        (*ids, name, split or "", _file_name(name), is_held_out(split)) for *ids, name, split in dict.fromkeys(places)
    ]
    with db.writing() as connection:
        connection.executemany(
            """UPDATE datasets SET photos = photos + 1
            WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM members WHERE dataset_id = ?1 AND photo_id = ?2)""",
            {member[:2] for member in members},
        )
        connection.executemany("INSERT INTO members VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", members)


def file_for(photo: Photo) -> str:
    """Where in a workspace the photo is kept."""
    suffix = PurePosixPath(photo.name).suffix.lower()
    return f"photos/{photo.digest[:2]}/{photo.digest}{suffix if suffix in SUFFIXES else ''}"


def _file_name(name: str) -> str:
    return name.replace("\\", "/").rpartition("/")[2].casefold()


def _holds(path: Path, photo: Photo) -> bool:
    return path.is_file() and path.read_bytes() == photo.data
