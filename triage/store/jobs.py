"""Fits and sensitivity checks under way, and how earlier ones ended.

The process that runs a job holds a file lock, which the operating system frees however that process
ends. So a job that is recorded as running while its lock is free was killed.
"""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import JSON, Column, ColumnElement, Connection, ForeignKey, Integer, Table, Text, select

from triage.store.schema import UtcTime, metadata
from triage.store.workspace import Workspace

LONGEST_START = timedelta(minutes=2)

job_table = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("author", Text, nullable=False),
    Column("started_at", UtcTime, nullable=False),
    Column("request", JSON, nullable=False),
    Column("model", Integer, ForeignKey("models.id")),
    Column("message", Text, nullable=False),
)


class JobKind(StrEnum):
    FIT = "fit"
    SENSITIVITY = "sensitivity check"


class JobState(StrEnum):
    RUNNING = "running"
    FINISHED = "finished"
    FAILED = "failed"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"


@dataclass(frozen=True)
class Job:
    id: str
    kind: JobKind
    state: JobState
    author: str
    started_at: datetime
    request: dict[str, Any]
    model: int | None = None  # the version that a fit made, or that a check is of
    message: str = ""

    @property
    def under_way(self) -> bool:
        return self.state is JobState.RUNNING


def jobs(db: Connection, *where: ColumnElement[bool], limit: int | None = None) -> list[Job]:
    """Newest first."""
    rows = db.execute(select(job_table).where(*where).order_by(job_table.c.started_at.desc()).limit(limit))
    return [replace(Job(**row._mapping), kind=JobKind(row.kind), state=JobState(row.state)) for row in rows]


def job(db: Connection, job_id: str) -> Job | None:
    return next(iter(jobs(db, job_table.c.id == job_id)), None)


def under_way(db: Connection) -> list[Job]:
    return jobs(db, job_table.c.state == JobState.RUNNING)


def add(db: Connection, new: Job) -> None:
    db.execute(job_table.insert(), asdict(new))


def change(db: Connection, job_id: str, **values: object) -> None:
    db.execute(job_table.update().where(job_table.c.id == job_id), values)


def _path(workspace: Workspace, job_id: str, suffix: str) -> Path:
    return workspace.folder("jobs") / f"{job_id}.{suffix}"


def lock(workspace: Workspace, job_id: str) -> FileLock:
    return FileLock(_path(workspace, job_id, "lock"), mode=0o600)


def was_killed(workspace: Workspace, of: Job, now: datetime) -> bool:
    """A process reports progress only once it holds the lock. Until then it may still be starting."""
    starting = not _path(workspace, of.id, "progress").exists() and now - of.started_at < LONGEST_START
    if starting or not of.under_way:
        return False
    with suppress(Timeout), lock(workspace, of.id).acquire(blocking=False):
        return True
    return False


def report_progress(workspace: Workspace, job_id: str, fraction: float, text: str) -> None:
    """Kept in a file, so that a fit never holds up the database's writers or floods the audit log."""
    part = _path(workspace, job_id, "part")
    # Progress that cannot be shown is no reason to lose a fit.
    with suppress(OSError):
        part.touch(mode=0o600)
        part.write_text(json.dumps([float(fraction), text]))
        part.replace(_path(workspace, job_id, "progress"))


def progress(workspace: Workspace, job_id: str) -> tuple[float, str]:
    with suppress(FileNotFoundError):
        return tuple(json.loads(_path(workspace, job_id, "progress").read_text()))
    return 0.0, "Starting"


def remove_files(workspace: Workspace, job_id: str) -> None:
    for path in workspace.folder("jobs").glob(f"{job_id}.*"):
        # Windows keeps a lock's file until its holder has gone.
        with suppress(OSError):
            path.unlink()
