"""Running a model's sensitivity refits as a job, and keeping their risks with the model."""

from dataclasses import dataclass

import pandas as pd

from triage.errors import TriageError
from triage.model.fitted import FittedModel
from triage.progress import ProgressCallback, unwatched
from triage.services.guard import Call, Caller, service
from triage.services.jobs import attending, launch, open_job, still_running
from triage.services.permissions import Permission
from triage.store import jobs, models
from triage.store.jobs import Job, JobKind, JobState
from triage.store.models import ModelVersion


@dataclass(frozen=True)
class _Task:
    version: ModelVersion
    model: FittedModel
    fitting: pd.DataFrame
    held_out: pd.DataFrame


def run_sensitivity(
    caller: Caller, *, model_id: int | None = None, progress: ProgressCallback = unwatched
) -> int:
    """In this process. Gives the model's id, which by default is the newest."""
    return carry_out_sensitivity(caller, _open(caller, model_id=model_id, alone=False).id, progress)


def start_sensitivity(caller: Caller, *, model_id: int | None = None) -> Job:
    """In another process, returning at once."""
    job = _open(caller, model_id=model_id, alone=True)
    launch(caller, job)
    return job


def carry_out_sensitivity(caller: Caller, job_id: str, progress: ProgressCallback = unwatched) -> int:
    from triage.inference.sensitivity import refit_risks  # Numba, which the web process does without

    with attending(caller, job_id, progress) as report:
        task = _read(caller, job_id=job_id)
        risks = refit_risks(task.model, task.fitting, task.held_out, task.version.mapping, progress=report)
        _save(caller, job_id=job_id, checksum=caller.workspace.files.put(risks.to_parquet()))
    return task.version.id


@service(Permission.FIT, "sensitivity.start", changes=True)
def _open(call: Call, *, model_id: int | None, alone: bool) -> Job:
    asked = models.version(call.db, model_id)
    version = models.lineage(call.db, asked)[-1]  # a recalibration has no priors or terms of its own
    if not version.held_out_count:
        raise TriageError(f"Model {version.id} has no held-out stays to count offers on. Fit with some.")
    return open_job(call, JobKind.SENSITIVITY, {}, model=version.id, alone=alone)


@service(Permission.FIT, "sensitivity.read_stays")
def _read(call: Call, *, job_id: str) -> _Task:
    workspace, version = call.workspace, models.version(call.db, still_running(call, job_id).model)
    call.note(model=version.id)
    model, fitting = models.load_model(workspace, version), models.fitting_stays(workspace, version)
    return _Task(version, model, fitting, models.held_out(workspace, version))


@service(Permission.FIT, "model.sensitivity", changes=True)
def _save(call: Call, *, job_id: str, checksum: str) -> None:
    version = models.version(call.db, still_running(call, job_id).model)
    models.change(call.db, version.id, sensitivity_file=checksum)
    jobs.change(call.db, job_id, state=JobState.FINISHED)
    call.note(model=version.id)
