"""A dictionary of texts on disk, so that an export's memory does not grow with its photos."""

import sqlite3


class Ledger:
    def __init__(self) -> None:
        # With no file name, SQLite makes a temporary database and removes it when it is closed.
        self._db = sqlite3.connect("")
        self._db.execute("CREATE TABLE entries (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID")

    def get(self, key: str, default: str = "") -> str:
        found = self._db.execute("SELECT value FROM entries WHERE key = ?", [key]).fetchone()
        return found[0] if found else default

    def __setitem__(self, key: str, value: str) -> None:
        self._db.execute("REPLACE INTO entries VALUES (?, ?)", [key, value])

    def close(self) -> None:
        self._db.close()
