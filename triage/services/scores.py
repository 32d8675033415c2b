"""What leaves a workspace from a model: the risks of stays, and the posterior."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from triage.cohort.feed_checks import lost_zeros
from triage.errors import TriageError
from triage.extract.columns import label
from triage.extract.mapping import Mapping
from triage.extract.reading import read_extract
from triage.phrases import counted
from triage.services.guard import Call, service
from triage.services.models import named_version, suspension_notices
from triage.services.permissions import Permission
from triage.store import models
from triage.store.models import ModelVersion
from triage.store.stays import cohort_with, current_cohort

RISKS = ["risk", "risk_low", "risk_high"]


@dataclass(frozen=True)
class Scored:
    version: ModelVersion
    risks: pd.DataFrame  # stay_id and RISKS: a row for every stay, in the file's order
    cautions: list[str]


@service(Permission.SCORE, "stays.score", every_time=True)
def score_files(
    call: Call, *, files: Sequence[Path], model_id: int | None = None, mapping: Mapping | None = None
) -> Scored:
    """By the approved model, else the newest, unless one is named. Stored stays supply patients' history."""
    version = models.in_use(call.db, model_id)
    model = models.read_model(call.workspace, version)
    extract = read_extract(files, mapping or version.mapping, for_scoring=True)
    stays = cohort_with(call.db, call.workspace, extract).stays
    scores = model.predict(stays)
    call.note(model=version.id, stays=len(stays))

    imported = current_cohort(call.db, call.workspace) if "patient_id" in stays else None
    zeros = lost_zeros(imported.stays, extract) if imported else []
    cautions = [str(problem) for problem in [*zeros, *extract.problems]]
    if absent := [label(column, version.mapping) for column in model.spec.inputs if column not in stays]:
        cautions.append(f"These inputs are not in the file, so count as not recorded: {', '.join(absent)}.")
    if len(unusual := scores.loc[scores["unusual"] != "", "unusual"]):
        # A stay's reasons are sentences in a row, and a label within one may hold a full stop.
        reasons = unusual.str.findall(r"\S.*?(?:seen\.|$)").explode().value_counts()
        lines = [f"- {counted(count, 'stay')}: {reason}" for reason, count in reasons.items()]
        cautions.append("\n".join([f"Stays unlike those fitted: {len(unusual):,}.", *lines]))
    return Scored(version, stays[["stay_id"]].join(scores[RISKS]), cautions + suspension_notices(call))


@service(Permission.SCORE, "held_out.export", every_time=True)
def held_out_risks(call: Call, *, model_id: int) -> pd.DataFrame:
    stays = models.held_out(call.workspace, models.version(call.db, model_id))
    call.note(model=model_id, stays=len(stays))
    return stays[["stay_id", "readmitted", *RISKS]].astype({"readmitted": int})


@service(Permission.FIT, "model.export", every_time=True)
def posterior_netcdf(call: Call, *, model_id: int | None = None) -> bytes:
    """The draws and the sampler's statistics, for ArviZ. It holds no stays."""
    version = named_version(call, model_id)
    if version.posterior_file is None:
        fitted = models.lineage(call.db, version)[-1]
        raise TriageError(
            f"Model {version.id} is a recalibration. Export model {fitted.id}, which was sampled."
        )
    return call.workspace.files.get(version.posterior_file)
