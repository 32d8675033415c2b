"""Fitting and scoring a folder of partitions that is too large to import, here or on a Dask cluster."""

from dataclasses import replace
from pathlib import Path

from triage.extract.mapping import Mapping
from triage.inference.partitioned_fit import fit_partitions, score_partitions
from triage.inference.request import FitRequest, fit_request
from triage.model.fitted import FittedModel
from triage.progress import ProgressCallback
from triage.services.fits import unsaved_version
from triage.services.guard import Call, Caller, service
from triage.services.models import suspension_notices
from triage.services.permissions import Permission
from triage.store import models
from triage.store.models import ModelVersion


def fit_folder(
    caller: Caller,
    *,
    folder: Path,
    mapping: Mapping,
    scheduler: str | None,
    progress: ProgressCallback,
    **asked: object,
) -> ModelVersion:
    """A candidate like any other. The workspace keeps only a sample of the stays, for its review."""
    request = fit_request(**asked)
    author = _start_fit(caller, request=request, folder=folder, scheduler=scheduler)
    done = fit_partitions(folder, mapping, request, scheduler=scheduler, progress=progress)
    version = unsaved_version(
        caller,
        done.fit,
        request=request,
        mapping=done.mapping,
        data_version=done.checksum + models.OF_PARTITIONS,
        fitting=done.fitting,
        held_out=done.held_out,
        author=author,
    )
    note = "\n".join([*version.note.splitlines(), *done.notes])
    return _save(caller, version=replace(version, note=note, fitting_count=done.fit.model.spec.stays))


def score_folder(
    caller: Caller,
    *,
    folder: Path,
    out: Path,
    model_id: int | None,
    mapping: Mapping | None,
    scheduler: str | None,
) -> tuple[ModelVersion, int, list[str]]:
    """Gives the model that was used, the number of stays, and cautions."""
    version, model, cautions = _start_scoring(caller, model_id=model_id, folder=folder, scheduler=scheduler)
    count, found = score_partitions(model, folder, mapping or version.mapping, out=out, scheduler=scheduler)
    return version, count, found + cautions


@service(Permission.OPERATE, "partitions.start_fit", every_time=True)
def _start_fit(call: Call, *, request: FitRequest, folder: Path, scheduler: str | None) -> str:
    call.note(
        folder=str(folder), scheduler=scheduler, **request.model_dump(mode="json", exclude_defaults=True)
    )
    return call.actor.name


@service(Permission.OPERATE, "partitions.fit", changes=True)
def _save(call: Call, *, version: ModelVersion) -> ModelVersion:
    version = models.add(call.db, replace(version, created_at=call.now))
    call.note(model=version.id, data=version.data_version, seed=version.seed)
    return version


@service(Permission.OPERATE, "partitions.score", every_time=True)
def _start_scoring(
    call: Call, *, model_id: int | None, folder: Path, scheduler: str | None
) -> tuple[ModelVersion, FittedModel, list[str]]:
    version = models.in_use(call.db, model_id)
    call.note(model=version.id, folder=str(folder), scheduler=scheduler)
    return version, models.read_model(call.workspace, version), suspension_notices(call)
