"""A scratch database in which a file's rows wait: taken out by photo, and given back in their own order."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lihe.errors import LiheError

PAGE = 500
WAITING, FAILED, ANSWERED = 0, 1, 2
_SCHEMA = """
    DROP TABLE IF EXISTS rows; DROP TABLE IF EXISTS source;
    CREATE TABLE rows (number INTEGER PRIMARY KEY, photo TEXT, state INTEGER NOT NULL, row TEXT NOT NULL);
    CREATE INDEX rows_by_photo ON rows (photo, state);
    CREATE TABLE source (key TEXT NOT NULL);
"""


class Spool:
    """What was answered outlives a crash, and is kept by the next `fill` with the same key."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self._lock = threading.Lock()
        with self._explained():
            self._db = sqlite3.connect(file, timeout=0, check_same_thread=False)
            self._db.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")

    def fill(self, key: str, rows: Iterable[tuple[str | None, str]]) -> None:
        """Take (photo, row) pairs. A row with no photo has failed already, and only keeps its place."""
        if self.filled() and self._run("SELECT 1 FROM source WHERE key = ?", key):
            self._run(f"UPDATE rows SET state = {WAITING} WHERE state = {FAILED} AND photo IS NOT NULL")
            return
        with self._explained(), self._db:
            self._db.executescript(f"BEGIN; {_SCHEMA}")
            self._db.executemany(f"INSERT INTO rows VALUES (NULL, ?1, iif(?1 IS NULL, {FAILED}, {WAITING}), ?2)", rows)
            self._db.execute("INSERT INTO source VALUES (?)", [key])

    def filled(self) -> bool:
        return bool(self._run("SELECT 1 FROM sqlite_master WHERE name = 'source'"))

    def counts(self) -> tuple[int, int]:
        """How many rows have ended, and how many there are."""
        ended, total = self._run(f"SELECT count(*) FILTER (WHERE state != {WAITING}), count(*) FROM rows")[0]
        return ended, total

    def photos(self) -> Iterator[tuple[int, str]]:
        """Each photo with waiting rows, as the number of the first of them and its name, in the file's order."""
        after = 0
        while page := self._run(
            f"""SELECT number, photo FROM rows r WHERE number > ? AND state = {WAITING}
            AND number = (SELECT min(number) FROM rows WHERE photo = r.photo AND state = {WAITING})
            ORDER BY number LIMIT {PAGE}""",
            after,
        ):
            yield from page
            after = page[-1][0]

    def waiting(self, first: int) -> dict[int, str]:
        """The waiting rows, by number, of the photo that has this row."""
        same_photo = "photo = (SELECT photo FROM rows WHERE number = ?)"
        return dict(self._run(f"SELECT number, row FROM rows WHERE {same_photo} AND state = {WAITING}", first))

    def settle(self, rows: Sequence[tuple[int, bool, str]]) -> None:
        """Store (number, whether it failed, row) for all of one photo's rows."""
        with self._lock, self._explained(), self._db:
            self._db.executemany(
                f"UPDATE rows SET state = iif(?2, {FAILED}, {ANSWERED}), row = ?3 WHERE number = ?1", rows
            )

    def ended(self, start: int) -> Iterator[str]:
        """The rows after the first `start`, up to one that still waits."""
        while page := self._run(f"SELECT state, row FROM rows WHERE number > ? ORDER BY number LIMIT {PAGE}", start):
            for state, row in page:
                if state == WAITING:
                    return
                yield row
            start += len(page)

    def close(self) -> None:
        self._db.close()

    def _run(self, sql: str, *parameters: Any) -> list[Any]:
        with self._lock, self._explained(), self._db:
            return self._db.execute(sql, parameters).fetchall()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise LiheError(
                f"The answers so far cannot be kept in {self.file} ({error}). Check that its folder can be written, "
                "that the disk has room and that no other `lihe label` uses it. If it is damaged, delete it."
            ) from error
