"""The schema, as numbered migrations. A released one is never edited: add the next."""

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite_utils import Database

_TALLIED = ("dataset_id", "status", "flagged", "audit", "targets", "reviewer")


def _tally(row: str, step: int) -> str:
    values = ", ".join(f"{row}.{column}" for column in _TALLIED)
    return f"INSERT INTO tallies VALUES ({values}, {step}) ON CONFLICT DO UPDATE SET total = total + {step};"


def m001_initial(db: Database) -> None:
    db.executescript(f"""
    CREATE TABLE datasets (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, created_at REAL NOT NULL,
        photos INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE photos (
        id INTEGER PRIMARY KEY AUTOINCREMENT, digest TEXT NOT NULL UNIQUE,
        width INTEGER NOT NULL, height INTEGER NOT NULL, name TEXT NOT NULL,
        file TEXT NOT NULL, in_place INTEGER NOT NULL
    );
    -- Each name and split under which a data set knows a photo.
    CREATE TABLE members (
        dataset_id INTEGER NOT NULL REFERENCES datasets ON DELETE CASCADE,
        photo_id INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
        name TEXT NOT NULL, split TEXT NOT NULL, file_name TEXT NOT NULL, held_out INTEGER NOT NULL,
        UNIQUE (dataset_id, photo_id, name, split)
    );
    CREATE INDEX members_by_photo ON members (photo_id, held_out);
    CREATE INDEX members_by_file_name ON members (file_name);

    CREATE TABLE items (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        dataset_id INTEGER NOT NULL REFERENCES datasets ON DELETE CASCADE,
        photo_id INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
        expression TEXT NOT NULL, row_id TEXT NOT NULL, image TEXT NOT NULL, split TEXT, v INTEGER,
        words TEXT NOT NULL, changed_at REAL NOT NULL,
        flagged INTEGER NOT NULL DEFAULT 0, skipped_at REAL NOT NULL DEFAULT 0,
        lot INTEGER NOT NULL DEFAULT (random()), audit INTEGER NOT NULL DEFAULT 0,
        version INTEGER NOT NULL DEFAULT 0,
        -- Copies from the current prediction and review, so that the queue is one walk along an index.
        prediction_id INTEGER, review_id INTEGER, status TEXT NOT NULL DEFAULT 'pending',
        confidence REAL NOT NULL DEFAULT -1, targets INTEGER NOT NULL DEFAULT -1, reviewer TEXT NOT NULL DEFAULT '',
        extras TEXT NOT NULL,
        UNIQUE (photo_id, dataset_id, expression, row_id)
    );
    CREATE INDEX items_by_photo ON items (photo_id);
    CREATE INDEX items_by_dataset ON items (dataset_id, photo_id);
    -- Each order has an index for each column that may lead it; search.py picks one.
    CREATE INDEX doubtful ON items (status, skipped_at, confidence);
    CREATE INDEX doubtful_dataset_id ON items (dataset_id, status, skipped_at, confidence);
    CREATE INDEX doubtful_targets ON items (targets, status, skipped_at, confidence);
    CREATE INDEX doubtful_reviewer ON items (reviewer, status, skipped_at, confidence) WHERE reviewer != '';
    CREATE INDEX recent ON items (status, changed_at);
    CREATE INDEX recent_dataset_id ON items (dataset_id, status, changed_at);
    CREATE INDEX recent_targets ON items (targets, status, changed_at);
    CREATE INDEX recent_reviewer ON items (reviewer, status, changed_at) WHERE reviewer != '';
    CREATE INDEX items_flagged ON items (status) WHERE flagged = 1;
    CREATE INDEX items_audited ON items (status) WHERE audit > 0;
    CREATE VIRTUAL TABLE item_words USING fts5 (words, content=items, content_rowid=id, tokenize=trigram);

    CREATE TABLE tallies ({", ".join(_TALLIED)}, total, PRIMARY KEY ({", ".join(_TALLIED)})) WITHOUT ROWID;
    CREATE TRIGGER item_added AFTER INSERT ON items BEGIN
        {_tally("new", 1)}
    END;
    CREATE TRIGGER item_changed AFTER UPDATE OF {", ".join(_TALLIED)} ON items BEGIN
        {_tally("old", -1)} {_tally("new", 1)}
    END;
    CREATE TRIGGER item_deleted AFTER DELETE ON items BEGIN
        {_tally("old", -1)}
        INSERT INTO item_words (item_words, rowid, words) VALUES ('delete', old.id, old.words);
    END;

    CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, created_at REAL NOT NULL,
        provenance TEXT NOT NULL, predictions INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE predictions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        item_id INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
        run_id INTEGER NOT NULL REFERENCES runs,
        created_at REAL NOT NULL, failed INTEGER NOT NULL, said TEXT NOT NULL
    );
    CREATE INDEX predictions_by_item ON predictions (item_id, run_id);
    CREATE TRIGGER prediction_edited BEFORE UPDATE ON predictions BEGIN
        SELECT RAISE(ABORT, 'a prediction is never edited');
    END;
    CREATE TRIGGER prediction_added AFTER INSERT ON predictions BEGIN
        UPDATE runs SET predictions = predictions + 1 WHERE id = new.run_id;
    END;
    CREATE TRIGGER prediction_deleted AFTER DELETE ON predictions BEGIN
        UPDATE runs SET predictions = predictions - 1 WHERE id = old.run_id;
    END;
    -- Apart from predictions, as an answer with its candidates is many times their size.
    CREATE TABLE answers (
        prediction_id INTEGER PRIMARY KEY REFERENCES predictions ON DELETE CASCADE, answer TEXT NOT NULL
    );

    CREATE TABLE bulk_accepts (
        id INTEGER PRIMARY KEY AUTOINCREMENT, reviewer TEXT NOT NULL, created_at REAL NOT NULL,
        min_confidence REAL NOT NULL, accepted INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE reviews (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        item_id INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
        version INTEGER NOT NULL, reviewer TEXT NOT NULL, created_at REAL NOT NULL,
        source TEXT NOT NULL, picked TEXT NOT NULL,
        prediction_id INTEGER REFERENCES predictions, agreed INTEGER,
        bulk_id INTEGER REFERENCES bulk_accepts, label TEXT NOT NULL,
        UNIQUE (item_id, version)
    );
    CREATE INDEX reviews_by_prediction ON reviews (prediction_id) WHERE prediction_id IS NOT NULL;
    CREATE INDEX reviews_by_bulk ON reviews (bulk_id) WHERE bulk_id IS NOT NULL;

    CREATE TABLE leases (
        item_id INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE, holder TEXT NOT NULL, expires_at REAL NOT NULL
    );
    CREATE TABLE notes (
        item_id INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE, tags TEXT NOT NULL, text TEXT NOT NULL
    );
    CREATE TABLE causes (
        prediction_id INTEGER PRIMARY KEY REFERENCES predictions ON DELETE CASCADE, cause TEXT NOT NULL
    );
    CREATE TABLE jobs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, parameters TEXT NOT NULL,
        state TEXT NOT NULL, progress TEXT NOT NULL DEFAULT '{{}}', error TEXT,
        cancel_requested INTEGER NOT NULL DEFAULT 0, created_at REAL NOT NULL, updated_at REAL NOT NULL,
        token TEXT, host TEXT, pid INTEGER, expires_at REAL NOT NULL
    );
    """)


# The database's `user_version` is how many of these it has had.
MIGRATIONS: list[Callable[[Database], None]] = [m001_initial]
