"""The verdict on a model and the evidence for it. Each part is worked out once and cached."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import pandas as pd

from triage.cohort.patients import among
from triage.errors import TriageError
from triage.evaluation.review import model_checks
from triage.evaluation.review.contest import Contest, contest
from triage.evaluation.review.model_checks import Check, Grade
from triage.evaluation.review.predictive_checks import PriorPredictive, posterior_predictive, prior_predictive
from triage.evaluation.review.sensitivity import Sensitivity, offers_changed, sensitivity_check
from triage.evaluation.review.standardised_rates import standardised_rates
from triage.model.effects import Effects, effects
from triage.model.fitted import FittedModel
from triage.services.fairness import audit_json, model_audit
from triage.services.guard import Call, service
from triage.services.models import named_version
from triage.services.permissions import Permission
from triage.store import models
from triage.store.files import DamagedFile
from triage.store.models import ModelVersion, State
from triage.store.policies import live_policy
from triage.store.stays import imports
from triage.store.tables import read_table

_KEPT = 6  # results of each kind: enough to flick between recent versions


@dataclass(frozen=True)
class Review:
    version: ModelVersion
    fitted: ModelVersion  # itself, or the version that it recalibrates
    checks: list[Check]
    fairness_findings: list[str]
    held_out: Contest | None
    beside_live: Contest | None
    sensitivity: Sensitivity | None

    @property
    def grade(self) -> Grade:
        return model_checks.overall(self.checks)[0]

    @property
    def verdict(self) -> str:
        return f"Model {self.version.id} {model_checks.overall(self.checks)[1]}"


@dataclass(frozen=True)
class Structure:
    model: FittedModel
    effects: Effects


@dataclass(frozen=True)
class FitEvidence:
    """What the fitted stays say of the model."""

    prior: PriorPredictive
    posterior: pd.DataFrame
    rates: dict[str, pd.DataFrame]


@service(Permission.VIEW_MODELS, "model.view")
def review(call: Call, *, model_id: int | None = None) -> Review:
    return review_of(call, named_version(call, model_id))


@service(Permission.VIEW_MODELS, "model.evaluate")
def evaluation(call: Call, *, model_id: int | None = None, search: bool = False) -> dict[str, Any]:
    """The held-out figures, the verdict and the subgroups, ready for JSON."""
    version = named_version(call, model_id)
    found = review_of(call, version)
    if found.held_out is None:
        raise TriageError(
            f"Model {version.id} was fitted with no stays held out, so it cannot be judged. "
            "Fit again with --holdout 0.2."
        )
    lace = found.held_out.lace
    return {
        "model": version.id,
        **found.held_out.first.performance.to_json(),
        "lace": lace and lace.performance.to_json(),
        "verdict": found.verdict,
        "checks": [asdict(check) for check in found.checks],
        **audit_json(call, version, search=search),
    }


@service(Permission.VIEW_MODELS, "model.view")
def structure(call: Call, *, model_id: int) -> Structure:
    return _structure(call, named_version(call, model_id))


@service(Permission.VIEW_MODELS, "model.view")
def fit_evidence(call: Call, *, model_id: int) -> FitEvidence:
    return _fit_evidence(call, named_version(call, model_id))


@service(Permission.VIEW_MODELS, "model.compare")
def side_by_side(call: Call, *, model_id: int, other_id: int) -> Contest | None:
    """On held-out stays that neither was fitted to. None if there are none."""
    call.note(other=other_id)
    return _contest(call, named_version(call, model_id), models.version(call.db, other_id))


def review_of(call: Call, version: ModelVersion) -> Review:
    fitted, live = models.lineage(call.db, version)[-1], models.approved(call.db)
    held_out, beside_live, findings = _contest(call, version), None, []
    checks = [model_checks.sampling_check(version.diagnostics), model_checks.ranking_check(held_out)]
    if held_out:
        audit = model_audit(call, version)
        checks.append(model_checks.benefit_check(held_out))
        checks += [model_checks.calibration_check(audit), model_checks.fairness_check(audit)]
        findings = [*audit.findings, *audit.limits]
    sensitivity = _sensitivity(call, fitted)
    steady = sensitivity_check(sensitivity)
    whose = f"For model {fitted.id}, before recalibration. " if sensitivity and version.parent else ""
    checks.append(replace(steady, finding=whose + steady.finding))
    if withdrawn := _withdrawn_imports(call, fitted):
        finding = f"It was fitted to data since withdrawn (import {withdrawn}). Fit again without them."
        checks.append(Check("Data", Grade.CAUTION, finding))
    # A damaged file is a finding, not an error: this page is where someone rolls back.
    try:
        if added := model_checks.inputs_check(models.read_model(call.workspace, version).spec):
            checks.append(added)
    except DamagedFile as damage:
        checks.insert(0, Check("Model file", Grade.FAIL, str(damage)))
    else:
        try:
            if live and live.id != version.id and (beside_live := _contest(call, version, live)):
                checks.append(model_checks.rivalry_check(beside_live))
        except DamagedFile as damage:
            checks.append(Check("Against the live model", Grade.UNKNOWN, str(damage)))
    return Review(version, fitted, checks, findings, held_out, beside_live, sensitivity)


def warm_review(call: Call) -> None:
    """For the version that the page opens on."""
    if version := next((v for v in models.versions(call.db) if v.state is not State.RETIRED), None):
        review_of(call, version)
        _fit_evidence(call, version)


def _withdrawn_imports(call: Call, version: ModelVersion) -> str:
    return ", ".join(
        str(entry.id)
        for entry in imports(call.db, with_withdrawn=True)
        if entry.withdrawn_at and entry.at < version.created_at < entry.withdrawn_at
    )


def _structure(call: Call, version: ModelVersion) -> Structure:
    model = models.load_model(call.workspace, version)
    return Structure(
        model, call.workspace.cache.get("effects", version.model_file, lambda: effects(model), keep=_KEPT)
    )


def _fit_evidence(call: Call, version: ModelVersion) -> FitEvidence:
    version = models.lineage(call.db, version)[-1]  # a recalibration has no fitted stays of its own

    def compute() -> FitEvidence:
        model, stays = (
            models.load_model(call.workspace, version),
            models.fitting_stays(call.workspace, version),
        )
        return FitEvidence(
            prior=prior_predictive(model, stays),
            posterior=posterior_predictive(model, stays, version.mapping),
            rates=standardised_rates(model, stays),
        )

    return call.workspace.cache.get("fit-evidence", version.id, compute, keep=_KEPT)


def _sensitivity(call: Call, version: ModelVersion) -> Sensitivity | None:
    """The refits' risks are stored, so a new policy needs no new refits."""
    checksum, workspace, live = version.sensitivity_file, call.workspace, live_policy(call.db)
    if checksum is None:
        return None

    def compute() -> Sensitivity:
        risks = read_table(workspace, checksum)
        return offers_changed(risks, models.held_out(workspace, version), live.policy)

    return workspace.cache.get("sensitivity", (checksum, live.id), compute, keep=_KEPT)


def _contest(call: Call, *entrants: ModelVersion) -> Contest | None:
    workspace, live = call.workspace, live_policy(call.db)

    def compute() -> Contest | None:
        # The newer version's held-out stays are the later ones, so the older is unlikely to have seen them.
        for host in sorted(entrants, key=lambda version: -version.id):
            stays = models.held_out(workspace, host)
            for other in entrants:
                if other is not host:
                    stays = stays[~among(stays["stay_id"], models.fitting_stays(workspace, other)["stay_id"])]
            if not stays.empty:
                scored = {
                    version.id: stays
                    if version is host
                    else models.load_model(workspace, version).predict(stays)
                    for version in entrants
                }
                risks = {f"Model {model_id}": table["risk"].to_numpy() for model_id, table in scored.items()}
                return contest(stays, risks, live.policy)
        return None

    return workspace.cache.get("contest", (*(v.id for v in entrants), live.id), compute, keep=2 * _KEPT)
