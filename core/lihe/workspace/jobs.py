"""Long work whose state is in the database, so that it outlives a closed tab and resumes after a crash."""

import json
import os
import platform
import sqlite3
import threading
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal

import psutil

from lihe.errors import LiheError
from lihe.workspace.database import Database, NotFoundError, WorkspaceError

LEASE_SECONDS = 60.0

# "interrupted": its process died, or nothing took it up, before it ended.
JobState = Literal["queued", "running", "interrupted", "cancelled", "failed", "done"]

# By token: the ends that a full disk kept out of the database. Other processes see those jobs as interrupted.
_UNRECORDED: dict[str, dict[str, Any]] = {}


class JobCancelledError(LiheError):
    """Raised inside a job that was asked to stop. `Jobs.running` catches it."""


@dataclass(frozen=True)
class Job:
    id: int
    kind: str
    parameters: dict[str, Any]
    state: JobState
    progress: dict[str, Any]
    error: str | None
    cancel_requested: bool
    created_at: float
    updated_at: float

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")

    @property
    def resumable(self) -> bool:
        return self.state in ("interrupted", "cancelled", "failed")


class RunningJob:
    """The worker's side of a job."""

    def __init__(self, db: Database, job: Job, token: str) -> None:
        self._db = db
        self.token = token
        self.id = job.id
        self.parameters = job.parameters
        self.progress = dict(job.progress)  # as last reported, so a resumed job starts from it

    def report(self, **progress: Any) -> None:
        """Merge these keys into the job's progress. Inside a transaction, they commit with the work they describe."""
        self.progress |= progress
        if not self.update("progress = ?", json.dumps(self.progress)):
            raise JobCancelledError(f"Job {self.id} was taken over by another process.")

    def check(self) -> None:
        """Raise JobCancelledError if the job should stop. Call it wherever stopping is safe."""
        if self._db.value("SELECT cancel_requested OR token IS NOT ? FROM jobs WHERE id = ?", [self.token, self.id]):
            raise JobCancelledError(f"Job {self.id} was cancelled.")

    def update(self, assignments: str, *values: Any) -> bool:
        """Change the job and renew its lease, unless another process has taken it over."""
        now = time.time()
        return bool(
            self._db.change(
                f"UPDATE jobs SET {assignments}, updated_at = ?, expires_at = ? WHERE id = ? AND token = ? RETURNING 1",
                [*values, now, now + LEASE_SECONDS, self.id, self.token],
            )
        )


class Jobs:
    """One job of each kind is active at a time."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def create(self, kind: str, parameters: Mapping[str, Any]) -> Job:
        """Queue a job, for this or another process to take up with `running`."""
        with self._db.writing():
            self._refuse_second(kind)
            now = time.time()
            job_id = self._db.value(
                """INSERT INTO jobs (kind, parameters, state, created_at, updated_at, expires_at, host, pid)
                VALUES (?, ?, 'queued', ?, ?, ?, ?, ?) RETURNING id""",
                [kind, json.dumps(dict(parameters)), now, now, now + LEASE_SECONDS, platform.node(), os.getpid()],
            )
            return self.get(job_id)

    def get(self, job_id: int) -> Job:
        for row in self._db.rows("SELECT * FROM jobs WHERE id = ?", [job_id]):
            return _job_from(row)
        raise NotFoundError(f"There is no job {job_id}.")

    def recent(self, kind: str | None = None, limit: int = 20) -> list[Job]:
        """Newest first."""
        rows = self._db.rows(
            "SELECT * FROM jobs WHERE kind = coalesce(?, kind) ORDER BY id DESC LIMIT ?", [kind, limit]
        )
        return [_job_from(row) for row in rows]

    def cancel(self, job_id: int) -> None:
        """Ask a running job to stop at its next `check`. One that no process holds is cancelled at once."""
        with self._db.writing():
            state = self.get(job_id).state
            if state in ("queued", "running", "interrupted"):
                self._db.change(
                    "UPDATE jobs SET cancel_requested = 1, state = ? WHERE id = ?",
                    ["running" if state == "running" else "cancelled", job_id],
                )

    def resume(self, job_id: int) -> Job:
        """Queue a stopped job again, with the progress that it had."""
        with self._db.writing():
            job = self.get(job_id)
            if not job.resumable:
                raise LiheError(f"Job {job_id} is {job.state}, so there is nothing to resume.")
            self._refuse_second(job.kind)
            self._db.change(
                """UPDATE jobs SET state = 'queued', cancel_requested = 0, error = NULL, token = NULL,
                expires_at = ?, host = ?, pid = ? WHERE id = ?""",
                [time.time() + LEASE_SECONDS, platform.node(), os.getpid(), job_id],
            )
            return self.get(job_id)

    @contextmanager
    def running(self, job_id: int) -> Iterator[RunningJob]:
        """Hold a queued or interrupted job, renewing its lease from a thread, and record how the block ends."""
        worker = self._claim(job_id)
        ended = threading.Event()
        threading.Thread(target=_keep_lease, args=(worker, ended), daemon=True).start()
        state, message = "done", None
        try:
            yield worker
        except JobCancelledError:
            state = "cancelled"
        except BaseException as error:
            state, message = (
                ("failed", str(error) or repr(error)) if isinstance(error, Exception) else ("cancelled", None)
            )
            raise
        finally:
            ended.set()
            try:
                worker.update("state = ?, error = ?", state, message)
            except WorkspaceError:
                _UNRECORDED[worker.token] = {"state": state, "error": message}

    def _claim(self, job_id: int) -> RunningJob:
        token = uuid.uuid4().hex
        with self._db.writing():
            job = self.get(job_id)
            if job.state == "interrupted":
                self._refuse_second(job.kind)
            elif job.state != "queued":
                raise LiheError(f"Job {job_id} is {job.state}.")
            self._db.change(
                "UPDATE jobs SET state = 'running', token = ?, host = ?, pid = ?, expires_at = ? WHERE id = ?",
                [token, platform.node(), os.getpid(), time.time() + LEASE_SECONDS, job_id],
            )
        return RunningJob(self._db, job, token)

    def _refuse_second(self, kind: str) -> None:
        for row in self._db.rows("SELECT * FROM jobs WHERE kind = ? AND state IN ('queued', 'running')", [kind]):
            if _job_from(row).active:
                raise LiheError(f"Job {row['id']} ({kind}) is running. Wait for it, or cancel it.")


def _keep_lease(worker: RunningJob, ended: threading.Event) -> None:
    while not ended.wait(LEASE_SECONDS / 6):
        with suppress(WorkspaceError):
            worker.update("state = state")


def _job_from(stored: sqlite3.Row) -> Job:
    row = dict(stored) | _UNRECORDED.get(stored["token"], {})
    # On this machine a dead process shows at once; on another, only the lease tells.
    abandoned = row["expires_at"] < time.time() or (row["host"] == platform.node() and not _alive(row["pid"]))
    return Job(
        id=row["id"],
        kind=row["kind"],
        parameters=json.loads(row["parameters"]),
        state="interrupted" if abandoned and row["state"] in ("queued", "running") else row["state"],
        progress=json.loads(row["progress"]),
        error=row["error"],
        cancel_requested=bool(row["cancel_requested"]),
        created_at=row["created_at"],
        updated_at=row["updated_at"],
    )


def _alive(pid: int) -> bool:
    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.Error as error:
        return isinstance(error, psutil.AccessDenied)
