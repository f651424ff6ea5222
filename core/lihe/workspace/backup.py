"""A consistent copy of a workspace that is in use."""

import shutil
import sqlite3
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lihe.errors import LiheError, PhotoError
from lihe.files import write_whole
from lihe.progress import Progress
from lihe.workspace.database import Database
from lihe.workspace.photo_store import PAGE, Photos, file_for
from lihe.workspace.records import StoredPhoto

WEIGHTS = ("checkpoints", "students")
LOGINS = "users.json"  # without it, the copy would be served to anyone on its machine
COPIERS = 8  # most of their time is a wait for the disk


@dataclass(frozen=True)
class Backup:
    photos: int
    items: int
    missing: list[str]  # why each photo that the copy lacks could not be read; its labels are in the copy


def back_up(db: Database, out: Path, progress: Progress) -> Backup:
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise LiheError(f"{out} exists already, and a backup never overwrites anything. Choose a new name.")
    if out.resolve().is_relative_to(db.file.parent.resolve()):
        raise LiheError(f"{out} is inside the workspace, and would be lost with it. Choose another place.")
    scratch = out.with_name(f".{out.name}.lihe-partial")
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        made = _copy(db, scratch / "copy", progress)
        if out.suffix.lower() == ".zip":
            Path(shutil.make_archive(str(scratch / "copy"), "zip", scratch / "copy")).replace(out)
        else:
            with suppress(FileNotFoundError):
                out.rmdir()
            (scratch / "copy").rename(out)
    except (OSError, sqlite3.Error) as error:
        raise LiheError(f"The backup {out} could not be written ({error}). The workspace is unharmed.") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return made


def _copy(db: Database, folder: Path, progress: Progress) -> Backup:
    folder.mkdir(parents=True)
    with closing(sqlite3.connect(folder / db.file.name)) as target, closing(db.connect()) as source:
        source.backup(target)
    with closing(Database(folder / db.file.name)) as copy:
        if (fault := copy.value("PRAGMA quick_check")) != "ok":
            raise LiheError(f"The workspace {db.file.parent} has a damaged lihe.db ({fault}). Keep your last backup.")
        missing = list(_copy_photos(db, copy, progress))
        with copy.writing():
            copy.change("DELETE FROM leases")
            copy.change("UPDATE jobs SET expires_at = 0")
        made = Backup(Photos(copy).count(), copy.value("SELECT count(*) FROM items"), missing)
    for name in WEIGHTS:
        _copy_weights(db.file.parent / name, folder / name)
    with suppress(FileNotFoundError):
        shutil.copy2(db.file.parent / LOGINS, folder)
    return made


def _copy_photos(db: Database, copy: Database, progress: Progress) -> Iterator[str]:
    """Photos that were left in place come too, so that the copy opens on another machine."""
    live, photos = Photos(db), Photos(copy)
    ids = [row[0] for row in copy.rows("SELECT id FROM photos")]
    with ThreadPoolExecutor(COPIERS) as pool:
        for start in range(0, len(ids), PAGE):
            page = [photos.get(photo_id) for photo_id in ids[start : start + PAGE]]
            files = list(pool.map(partial(_copy_photo, live, copy.file.parent), page))
            with copy.writing():
                for photo, file in zip(page, files, strict=True):
                    if isinstance(file, str):
                        copy.change("UPDATE photos SET file = ?, in_place = 0 WHERE id = ?", [file, photo.id])
            for photo, file in zip(page, files, strict=True):
                if isinstance(file, PhotoError) and live.by_digest(photo.digest):
                    yield str(file)
                elif isinstance(file, PhotoError):  # someone deleted it meanwhile
                    photos.delete(photo.id)
            progress("Copying photos", start + len(page), len(ids))


def _copy_photo(live: Photos, folder: Path, photo: StoredPhoto) -> str | PhotoError:
    try:
        content = (live.by_digest(photo.digest) or photo).open()
    except PhotoError as error:
        return error
    write_whole(folder / file_for(content), content.data)
    return file_for(content)


def _copy_weights(source: Path, target: Path) -> None:
    """Repeats until nothing is new, so that a checkpoint activated meanwhile is there too. Drafts are hidden."""
    seen: set[Path] = set()
    while new := {file.relative_to(source) for file in source.glob("[!.]*") if file.is_file()} - seen:
        for name in new:
            with suppress(FileNotFoundError):
                write_whole(target / name, (source / name).read_bytes())
        seen |= new
