"""Fitting a candidate model to the stored stays."""

import importlib.metadata
import platform
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import pandas as pd

from triage.cohort.derive import Cohort
from triage.cohort.holdout import split_holdout
from triage.extract.columns import label
from triage.extract.mapping import Mapping
from triage.inference.request import FitRequest, fit_request
from triage.model.terms import choose_inputs
from triage.progress import ProgressCallback, unwatched
from triage.services.guard import Call, Caller, service
from triage.services.jobs import attending, launch, open_job, still_running
from triage.services.permissions import Permission
from triage.store import jobs, models
from triage.store.decisions import with_support
from triage.store.jobs import Job, JobKind, JobState
from triage.store.models import ModelVersion
from triage.store.stays import data_version, required_cohort

if TYPE_CHECKING:
    from triage.inference.fitting import Fit

LIBRARIES = ("triage", "pymc", "pytensor", "nutpie", "numba", "arviz", "numpy", "scipy", "pandas")
PROTECTED = ("ethnicity", "language")


@dataclass(frozen=True)
class InputChoices:
    """Column names, with their words."""

    usual: dict[str, str]
    optional: dict[str, str]


@dataclass(frozen=True)
class _Task:
    job: Job
    request: FitRequest
    cohort: Cohort
    data_version: str
    fitting: pd.DataFrame
    held_out: pd.DataFrame


def run_fit(caller: Caller, *, progress: ProgressCallback = unwatched, **asked: object) -> ModelVersion:
    """Fit in this process. `asked` is any of a `FitRequest`'s method, holdout, seed and options."""
    return carry_out_fit(caller, _request(caller, asked=asked, alone=False).id, progress)


def start_fit(caller: Caller, **asked: object) -> Job:
    """Fit in another process, and return at once."""
    job = _request(caller, asked=asked, alone=True)
    launch(caller, job)
    return job


def carry_out_fit(caller: Caller, job_id: str, progress: ProgressCallback = unwatched) -> ModelVersion:
    with attending(caller, job_id, progress) as report:
        return _save(caller, job_id=job_id, version=_fit(caller, _read(caller, job_id=job_id), report))


@service(Permission.FIT, "fit.choices")
def input_choices(call: Call) -> InputChoices:
    cohort = required_cohort(call.db, call.workspace)
    usual = cohort.inputs.columns
    optional = [c for c in (*PROTECTED, *cohort.mapping.audit.attributes) if c in cohort.stays]
    return InputChoices(
        usual={column: label(column, cohort.mapping) for column in usual},
        optional={column: label(column, cohort.mapping) for column in optional if column not in usual},
    )


def _request(caller: Caller, *, asked: dict[str, object], alone: bool) -> Job:
    return _open(caller, request=_checked(caller, asked=asked), alone=alone)


@service(Permission.FIT, "fit.check")
def _checked(call: Call, *, asked: dict[str, object]) -> FitRequest:
    """Refuse at once what could only fail, so that a mistake leaves no job behind."""
    request, cohort = fit_request(**asked), required_cohort(call.db, call.workspace)
    choose_inputs(cohort.inputs, request.options, cohort.stays.dtypes)
    return request


@service(Permission.FIT, "fit.start", changes=True)
def _open(call: Call, *, request: FitRequest, alone: bool) -> Job:
    call.note(**request.model_dump(mode="json", exclude_defaults=True))
    return open_job(call, JobKind.FIT, request.model_dump(mode="json"), model=None, alone=alone)


@service(Permission.FIT, "fit.read_stays")
def _read(call: Call, *, job_id: str) -> _Task:
    job, cohort = still_running(call, job_id), required_cohort(call.db, call.workspace)
    request = fit_request(**job.request)
    parts = split_holdout(cohort, share=request.holdout, seed=request.seed)
    fitting, held_out = (with_support(call.db, stays) for stays in parts)
    call.note(stays=len(fitting) + len(held_out))
    return _Task(job, request, cohort, str(data_version(call.db)), fitting, held_out)


def _fit(caller: Caller, task: _Task, report: ProgressCallback) -> ModelVersion:
    report(0.02, "Loading PyMC")
    from triage.inference.fitting import fit_model  # here, because the web process must never import it

    request, cohort = task.request, task.cohort
    fit = fit_model(
        task.fitting,
        cohort.inputs,
        options=request.options,
        mapping=cohort.mapping,
        method=request.method,
        seed=request.seed,
        progress=lambda fraction, text: report(0.03 + 0.92 * fraction, text),
    )
    report(0.95, "Scoring the held-out stays")
    return unsaved_version(
        caller,
        fit,
        request=request,
        mapping=cohort.mapping,
        data_version=task.data_version,
        fitting=task.fitting,
        held_out=task.held_out,
        author=task.job.author,
    )


def unsaved_version(
    caller: Caller,
    fit: "Fit",
    *,
    request: FitRequest,
    mapping: Mapping,
    data_version: str,
    fitting: pd.DataFrame,
    held_out: pd.DataFrame,
    author: str,
) -> ModelVersion:
    """Puts a fit's files, which count for nothing until a service adds the version."""
    workspace, model = caller.workspace, fit.model
    assert model.diagnostics
    return ModelVersion(
        author=author,
        created_at=datetime.now(UTC),
        note="\n".join(model.spec.notes),
        data_version=data_version,
        mapping=mapping,
        request=request.model_dump(mode="json"),
        libraries=_libraries(),
        diagnostics=asdict(model.diagnostics),
        fitting_count=len(fitting),
        held_out_count=len(held_out),
        model_file=workspace.files.put(model.to_bytes()),
        fitting_file=models.put_stays(workspace, fitting),
        held_out_file=models.put_stays(workspace, held_out.assign(**model.predict(held_out))),
        posterior_file=workspace.files.put(bytes(fit.data.to_netcdf(engine="h5netcdf"))),
    )


def _libraries() -> dict[str, str]:
    """Triage itself has no version where it runs from a clone that was not installed."""
    installed = (found for name in LIBRARIES for found in importlib.metadata.distributions(name=name))
    return {"python": platform.python_version()} | {found.name: found.version for found in installed}


@service(Permission.FIT, "model.fit", changes=True)
def _save(call: Call, *, job_id: str, version: ModelVersion) -> ModelVersion:
    still_running(call, job_id)
    version = models.add(call.db, version)
    jobs.change(call.db, job_id, state=JobState.FINISHED, model=version.id)
    call.note(model=version.id, author=version.author, data=version.data_version, seed=version.seed)
    return version
