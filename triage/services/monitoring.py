"""Watching the live model: checking for change, acknowledging alerts and proposing a recalibration."""

import hashlib
from dataclasses import dataclass, replace

import pandas as pd

from triage.cohort.derive import Cohort
from triage.errors import TriageError
from triage.evaluation.monitoring.findings import Finding
from triage.evaluation.monitoring.monitor import Monitoring, last_discharge, monitor, recalibrate
from triage.evaluation.monitoring.programme import Practice, practice
from triage.model.fitted import FittedModel
from triage.services.guard import Call, Caller, service
from triage.services.permissions import Permission
from triage.store import alerts, decisions, models
from triage.store.alerts import Alert
from triage.store.models import ModelVersion, State
from triage.store.policies import live_policy
from triage.store.stays import data_version, required_cohort
from triage.typed_text import kept_text


@dataclass(frozen=True)
class MonitoringSummary:
    """`monitoring` is None when change cannot be followed, and `why_not` then gives the cause and remedy."""

    version: ModelVersion | None
    monitoring: Monitoring | None
    why_not: str | None
    alerts: list[Alert]
    unraised: list[Finding]  # found, but not yet recorded as alerts by `check`
    practice: Practice
    proposal: ModelVersion | None  # a recalibration on today's data that awaits approval

    @property
    def open_alerts(self) -> list[Alert]:
        return [alert for alert in self.alerts if alert.is_open]


def monitoring_summary(call: Call) -> MonitoringSummary:
    """For the approved model, or else the newest."""
    version = models.current(call.db)
    monitoring, why_not = None, None
    try:
        monitoring = _monitoring(call, models.in_use(call.db))
    except TriageError as error:
        why_not = str(error)
    return MonitoringSummary(
        version=version,
        monitoring=monitoring,
        why_not=why_not,
        alerts=alerts.alerts(call.db),
        unraised=alerts.unraised(call.db, monitoring.findings, version.id) if monitoring and version else [],
        practice=call.workspace.cache.get(
            "practice",
            decisions.revision(call.db),
            lambda: practice(decisions.decisions(call.db)),
            disk=False,
        ),
        proposal=_waiting(call, version) if version else None,
    )


def check(caller: Caller) -> MonitoringSummary:
    """Look for change, and raise an alert for each that has none."""
    summary = _view(caller)
    if summary.version is None or not summary.unraised:
        return summary
    return replace(summary, alerts=_raise(caller, summary.unraised, summary.version.id), unraised=[])


@service(Permission.ACKNOWLEDGE, "alert.acknowledge", changes=True)
def acknowledge(call: Call, *, alert_id: int, note: str) -> None:
    """Close an alert, recording what was found or done about it."""
    alert = next((alert for alert in alerts.alerts(call.db) if alert.id == alert_id), None)
    if alert is None:
        raise TriageError(f"There is no alert {alert_id}. `triage monitor` lists the open ones.")
    if not alert.is_open:
        raise TriageError(f"{alert.acknowledged_by} has acknowledged alert {alert_id} already.")
    note = kept_text(note, "note")
    alerts.acknowledge(call.db, alert_id, by=call.actor.name, at=call.now, note=note)
    call.note(model=alert.model, alert=alert_id, note=note)


def propose_recalibration(caller: Caller) -> ModelVersion:
    """Add a candidate: the watched model at its latest calibration. It needs approval like any other."""
    return _add_candidate(caller, *_recalibrate(caller))


@service(Permission.VIEW_MONITORING, "monitoring.view")
def _view(call: Call) -> MonitoringSummary:
    summary = monitoring_summary(call)
    call.note(model=summary.version and summary.version.id)
    return summary


@service(Permission.VIEW_MONITORING, "alert.raise", changes=True)
def _raise(call: Call, findings: list[Finding], model: int) -> list[Alert]:
    # Someone else may have raised them since they were found.
    raised = [alerts.add(call.db, new, model, call.now) for new in alerts.unraised(call.db, findings, model)]
    call.note(model=model, alerts=raised)
    return alerts.alerts(call.db)


@service(Permission.FIT, "model.recalibrate")
def _recalibrate(call: Call) -> tuple[ModelVersion, FittedModel, pd.DataFrame, str]:
    parent = models.in_use(call.db)
    call.note(model=parent.id)
    model, held_out = recalibrate(
        models.load_model(call.workspace, parent),
        decisions.with_support(call.db, _cohort(call).eligible),
        after=_recalibrated_until(call, parent)
        or last_discharge(models.fitting_stays(call.workspace, parent)),
        policy=live_policy(call.db).policy,
    )
    return parent, model, held_out, str(data_version(call.db))


@service(Permission.FIT, "model.propose_recalibration", changes=True)
def _add_candidate(
    call: Call, parent: ModelVersion, model: FittedModel, held_out: pd.DataFrame, data: str
) -> ModelVersion:
    if waiting := _waiting(call, parent):
        raise TriageError(f"Model {waiting.id} is this recalibration already. It is waiting for approval.")
    candidate = models.add_recalibrated(
        call.db,
        call.workspace,
        parent=parent,
        model=model,
        held_out=held_out,
        data_version=data,
        author=call.actor.name,
        now=call.now,
        note=f"Model {parent.id}, recalibrated on discharges up to {last_discharge(held_out):%d %b %Y}.",
    )
    call.note(model=candidate.id, parent=parent.id)
    return candidate


def _waiting(call: Call, parent: ModelVersion) -> ModelVersion | None:
    wanted = (parent.id, State.CANDIDATE, data_version(call.db))
    return next((v for v in models.versions(call.db) if (v.parent, v.state, v.data_version) == wanted), None)


def _cohort(call: Call) -> Cohort:
    cohort = required_cohort(call.db, call.workspace)
    if cohort.extract_end is None or "discharged_at" not in cohort.stays:
        raise TriageError(
            "These stays have no calendar dates of discharge, so change over time cannot be followed. "
            "Import an extract with real dates in `discharged_at`."
        )
    return cohort


def _recalibrated_until(call: Call, version: ModelVersion) -> pd.Timestamp | None:
    return None if version.parent is None else last_discharge(models.held_out(call.workspace, version))


def _monitoring(call: Call, version: ModelVersion) -> Monitoring:
    cache, data, policy = call.workspace.cache, data_version(call.db), live_policy(call.db).policy

    def supported() -> str:
        """Most decisions are about stays with no outcome yet, and so change nothing here."""
        stays = decisions.with_support(call.db, _cohort(call).eligible.filter(["stay_id", "supported"]))
        return hashlib.sha256(stays["supported"].to_numpy().tobytes()).hexdigest()

    def compute() -> Monitoring:
        cohort = _cohort(call)
        return monitor(
            models.load_model(call.workspace, version),
            models.fitting_stays(call.workspace, version),
            decisions.with_support(call.db, cohort.stays),
            policy=policy,
            mapping=cohort.mapping,
            recalibrated_until=_recalibrated_until(call, version),
        )

    support = cache.get("supported", (data, decisions.revision(call.db)), supported)
    return cache.get("monitoring", (data, version.id, support, policy.effect, policy.effect_sd), compute)
