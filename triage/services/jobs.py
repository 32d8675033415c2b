"""Long work, in this process or in one of its own: its record, its progress, and cancelling it."""

import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from triage.errors import FileError, TriageError
from triage.progress import ProgressCallback
from triage.services.guard import Call, Caller, service
from triage.services.permissions import Permission
from triage.store import jobs
from triage.store.jobs import Job, JobKind, JobState

JOBS_SHOWN = 20
_SECONDS_BETWEEN_REPORTS = 0.5
_LOST = (JobState.FAILED, JobState.INTERRUPTED)
_NEWS_FOR = timedelta(days=3)
_KILLED = "Its process ended before it finished. Nothing was saved."


@dataclass(frozen=True)
class JobStatus:
    job: Job
    fraction: float
    text: str
    killed: bool
    recently_lost: bool  # it came to nothing, unasked, and that is still news


def recent_jobs(caller: Caller) -> list[JobStatus]:
    """Newest first. Any whose process has died is recorded as interrupted on the way."""
    found = _statuses(caller)
    if not any(status.killed for status in found):
        return found
    _record_killed(caller)
    return _statuses(caller)


@service(Permission.FIT, "job.cancel", changes=True)
def cancel(call: Call, *, job_id: str) -> None:
    """From now on the job can save nothing. Its process stops at its next step."""
    job = still_running(call, job_id)
    jobs.change(call.db, job.id, state=JobState.CANCELLED, message=f"Cancelled by {call.actor.name}.")


def open_job(call: Call, kind: JobKind, request: dict[str, Any], *, model: int | None, alone: bool) -> Job:
    """With `alone`, refuse while another of its kind runs, so that pages cannot swamp the server."""
    _interrupt_killed(call)
    for other in jobs.under_way(call.db):
        if alone and other.kind is kind:
            raise TriageError(f"{other.author} has a {kind} running. Wait for it to finish, or cancel it.")
    job = Job(uuid.uuid4().hex[:12], kind, JobState.RUNNING, call.actor.name, call.now, request, model)
    jobs.add(call.db, job)
    call.note(job=job.id, model=model)
    return job


def still_running(call: Call, job_id: str) -> Job:
    job = jobs.job(call.db, job_id)
    if job is None:
        raise TriageError("There is no such job. Reload the page.")
    call.note(job=job.id)
    if not job.under_way:
        raise TriageError(f"The {job.kind} has ended: {job.state}. {job.message}".strip())
    return job


def launch(caller: Caller, job: Job) -> None:
    """Run a job in a process of its own, which gives way to everything else on the machine."""
    log = caller.workspace.folder("jobs") / "errors.log"
    log.touch(mode=0o600)
    with log.open("ab") as errors:
        process = subprocess.Popen(
            [sys.executable, "-m", "triage.cli.job", str(caller.workspace.root), job.id],
            cwd=Path(__file__).parents[2],  # where `triage` is, installed or not
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            creationflags=getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0),
        )
    threading.Thread(target=process.wait, daemon=True).start()


@contextmanager
def attending(caller: Caller, job_id: str, progress: ProgressCallback) -> Iterator[ProgressCallback]:
    """Hold a job's lock and record why, if it fails. Gives a `progress` that raises once it is cancelled."""
    workspace = caller.workspace
    reported, step = 0.0, ""

    def report(fraction: float, text: str) -> None:
        nonlocal reported, step
        progress(fraction, text)
        if text != step or time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
            reported, step = time.monotonic(), text
            jobs.report_progress(workspace, job_id, fraction, text)
            with workspace.transaction() as db:
                job = jobs.job(db, job_id)
            if job and not job.under_way:
                raise TriageError(f"The {job.kind} has ended: {job.state}. {job.message}")

    try:
        with jobs.lock(workspace, job_id):
            try:
                report(0.0, "Reading the stays")
                yield report
            except (Exception, KeyboardInterrupt) as error:
                # If even this cannot be written, the freed lock shows that the job has ended.
                with suppress(TriageError):
                    _record_failure(caller, job_id=job_id, error=error)
                raise
    finally:
        jobs.remove_files(workspace, job_id)


@service(Permission.VIEW_MODELS, "job.list")
def _statuses(call: Call) -> list[JobStatus]:
    workspace = call.workspace
    return [
        JobStatus(
            job,
            *jobs.progress(workspace, job.id),
            killed=jobs.was_killed(workspace, job, call.now),
            recently_lost=job.state in _LOST and call.now - job.started_at < _NEWS_FOR,
        )
        for job in jobs.jobs(call.db, limit=JOBS_SHOWN)
    ]


@service(Permission.VIEW_MODELS, "job.found_interrupted", changes=True)
def _record_killed(call: Call) -> None:
    _interrupt_killed(call)


def _interrupt_killed(call: Call) -> None:
    killed = [job.id for job in jobs.under_way(call.db) if jobs.was_killed(call.workspace, job, call.now)]
    for job_id in killed:
        jobs.change(call.db, job_id, state=JobState.INTERRUPTED, message=_KILLED)
        jobs.remove_files(call.workspace, job_id)
    call.note(interrupted=killed or None)


@service(Permission.FIT, "job.fail", changes=True)
def _record_failure(call: Call, *, job_id: str, error: BaseException) -> None:
    still_running(call, job_id)
    state = JobState.INTERRUPTED if isinstance(error, KeyboardInterrupt) else JobState.FAILED
    match error:
        case KeyboardInterrupt():
            message = _KILLED
        case TriageError():
            message = str(error)
        case OSError():
            message = str(FileError.of(error))
        case _:
            # Another library's message might quote a patient's values.
            message = f"It met an unexpected {type(error).__name__}. See its terminal, or jobs/errors.log."
    jobs.change(call.db, job_id, state=state, message=message)
    call.note(state=state)
