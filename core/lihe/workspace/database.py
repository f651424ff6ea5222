"""Connections and transactions. Any thread of any process may use the database at any time."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from lihe.errors import LiheError
from lihe.workspace.migrations import MIGRATIONS

PATIENCE_SECONDS = 60
NETWORK_FILE_SYSTEMS = (
    *("nfs", "cifs", "smb", "afp", "afs", "9p", "ceph", "lustre", "gpfs", "beegfs", "panfs", "wekafs", "gluster"),
    *("webdav", "davfs", "fuse.", "macfuse", "osxfuse", "virtiofs", "vboxsf", "drvfs"),
)
_CAUSES = {
    sqlite3.SQLITE_FULL: "is on a full disk. Free some space and try again; what was saved before is safe",
    sqlite3.SQLITE_READONLY: "is read-only, so nothing can be saved. Allow writing to it, or work in a copy",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check that the folder is there and that you may write to it",
    sqlite3.SQLITE_IOERR: "could not be read or written. Check that its disk is connected and not full",
    sqlite3.SQLITE_BUSY: "is held by another program that is writing to it. Close that program and try again",
    sqlite3.SQLITE_CORRUPT: "has a damaged lihe.db. Go back to a copy made by `lihe backup`",
    sqlite3.SQLITE_NOTADB: "has a lihe.db that is no database. Go back to a copy made by `lihe backup`",
}


class WorkspaceError(LiheError):
    """The workspace cannot be read or written. Every later request would fail the same way."""


class NotFoundError(LiheError):
    """No such item, data set, run or job."""


def on_network_drive(folder: Path, mounts: Sequence[Any]) -> bool:
    """Whether a resolved folder is on a shared file system, given `psutil.disk_partitions(all=True)`."""
    if folder.drive.startswith("\\\\"):
        return True
    # Reversed, because a later mount hides an earlier one at the same place.
    holding = [mount for mount in reversed(mounts) if folder.is_relative_to(mount.mountpoint)]
    nearest = max(holding, key=lambda mount: len(mount.mountpoint), default=None)
    return nearest is not None and (
        nearest.fstype.lower().startswith(NETWORK_FILE_SYSTEMS) or "remote" in nearest.opts.split(",")
    )


class Database:
    """A pool of connections. A `reading` or `writing` block inside another joins the outer transaction."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.read_only = not os.access(file.parent, os.W_OK) or (file.exists() and not os.access(file, os.W_OK))
        self._idle: list[sqlite3.Connection] = []
        self._local = threading.local()
        # Threads wait here and wake at once, where SQLite's own wait polls with ever longer sleeps.
        self._writer = threading.Lock()
        self._prepare()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view. Never yield from a generator inside it: the block belongs to its thread."""
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on disk when the outermost block ends."""
        if getattr(self._local, "connection", None):
            with self._transaction("BEGIN IMMEDIATE") as connection:
                yield connection
        else:
            with self._writer, self._transaction("BEGIN IMMEDIATE") as connection:
                yield connection

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[sqlite3.Row]:
        # An import asks many times for each row. The enclosing block names the cause of an error.
        if held := getattr(self._local, "connection", None):
            return list(held.execute(sql, parameters))
        with self._connection() as connection:
            return connection.execute(sql, parameters).fetchall()

    def value(self, sql: str, parameters: Sequence[Any] = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, parameters)
        return rows[0][0] if rows else None

    def change(self, sql: str, parameters: Sequence[Any] = ()) -> list[sqlite3.Row]:
        """Run one statement that writes, and give what it is `RETURNING`."""
        with self.writing() as connection:
            return connection.execute(sql, parameters).fetchall()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self._connection() as connection:
            if connection.in_transaction:
                yield connection
                return
            connection.execute(begin)
            with connection:  # commits, or rolls back
                yield connection

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        held = getattr(self._local, "connection", None)
        try:
            self._local.connection = held or self._borrow()
            try:
                yield self._local.connection
            finally:
                if not held:
                    self._idle.append(self._local.connection)
                    self._local.connection = None
        except sqlite3.Error as error:
            if cause := _CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF):
                raise WorkspaceError(f"The workspace {self.file.parent} {cause} ({error}).") from error
            raise

    def _borrow(self) -> sqlite3.Connection:
        with suppress(IndexError):
            return self._idle.pop()
        return self.connect()

    def connect(self) -> sqlite3.Connection:
        """A connection outside the pool, whose errors are SQLite's own."""
        address = str(self.file)
        if self.read_only:
            # A reader of a WAL database makes files beside it, unless it is told that nothing will change.
            live = self.file.with_name(f"{self.file.name}-wal").exists()
            address = f"{self.file.as_uri()}?{'mode=ro' if live else 'mode=ro&immutable=1'}"
        connection = sqlite3.connect(
            address, timeout=PATIENCE_SECONDS, isolation_level=None, check_same_thread=False, uri=self.read_only
        )
        connection.row_factory = sqlite3.Row
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA cache_size = -16000")
        return connection

    def _prepare(self) -> None:
        # WAL shares memory between processes, which machines on a network drive cannot do.
        shared = on_network_drive(self.file.parent.resolve(), psutil.disk_partitions(all=True))
        journal = "delete" if shared else "wal"
        if self._version() == len(MIGRATIONS) and (self.read_only or self.value("PRAGMA journal_mode") == journal):
            return
        if self.read_only:
            raise WorkspaceError(f"The workspace {self.file.parent} {_CAUSES[sqlite3.SQLITE_READONLY]}.")
        self._migrate(journal)

    def _migrate(self, journal: str) -> None:
        # Imported here, as they are slow to import and seldom needed.
        import sqlite_utils
        from filelock import FileLock

        # SQLite does not wait for its turn to change the journal mode.
        with FileLock(self.file.with_suffix(".lock")):
            self.value(f"PRAGMA journal_mode = {journal}")
            with self.writing() as connection:
                db = sqlite_utils.Database(connection, execute_plugins=False, recursive_triggers=False)
                for migration in MIGRATIONS[self._version() :]:
                    migration(db)
                connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _version(self) -> int:
        version: int = self.value("PRAGMA user_version")
        if version > len(MIGRATIONS):
            raise WorkspaceError(
                f"The workspace {self.file.parent} was made by a newer release of LIHE Studio. "
                "Update LIHE Studio to open it; nothing in it was changed."
            )
        return version
