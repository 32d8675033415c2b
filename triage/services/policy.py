"""Exploring a policy on the held-out stays, which changes nothing, and adopting one."""

from dataclasses import dataclass
from datetime import date, timedelta

import pandas as pd

from triage.decision.capacity import hospital_of
from triage.decision.policy import Policy
from triage.errors import Refused, TriageError
from triage.evaluation.attributes import attribute_name, attributes
from triage.evaluation.decision_curve import decision_curve
from triage.evaluation.lace import lace
from triage.evaluation.policy.consequences import (
    Consequences,
    Past,
    consequences,
    cost_curve,
    past,
    week_by_week,
)
from triage.evaluation.policy.offer_shifts import offer_shifts
from triage.services.caseload import cohort_of, within_reach
from triage.services.guard import Call, service
from triage.services.permissions import Permission
from triage.store import models, policies
from triage.store.models import ModelVersion, State
from triage.store.policies import PolicyVersion, live_policy
from triage.store.stays import data_version
from triage.typed_text import kept_text


@dataclass(frozen=True)
class Basis:
    """What exploring starts from."""

    versions: list[PolicyVersion]  # the last is live
    model_id: int
    approved: bool
    stays: int
    dates: tuple[date, date] | None
    discharges: dict[str, float]  # a week, by hospital
    attributes: dict[str, str]  # column: name


@dataclass(frozen=True)
class Exploration:
    explored: Consequences
    live: Consequences
    costs: pd.DataFrame
    weeks: pd.DataFrame  # whole weeks where there are any, since part of one would look like a dip


@dataclass(frozen=True)
class _Evidence:
    version: ModelVersion
    past: Past
    attributes: pd.DataFrame
    hospitals: list[str]  # in the data now, whether or not among the held-out stays


@service(Permission.VIEW_POLICY, "policy.view")
def policy_basis(call: Call) -> Basis:
    evidence = _evidence(call)
    arrived, monday = evidence.past.arrived, evidence.past.arrived.first_monday
    first, last = (timedelta(days=int(day)) for day in (arrived.day.min(), arrived.day.max()))
    discharges = _under_live_policy(call, evidence).by_hospital.set_index("hospital")["discharges"]
    return Basis(
        versions=policies.policies(call.db),
        model_id=evidence.version.id,
        approved=evidence.version.state is State.APPROVED,
        stays=len(arrived.day),
        dates=(monday + first, monday + last) if monday else None,
        discharges=dict.fromkeys(evidence.hospitals, 0.0) | discharges.to_dict(),
        attributes={name: attribute_name(name, evidence.version.mapping) for name in evidence.attributes},
    )


@service(Permission.VIEW_POLICY, "policy.view")
def explore_policy(call: Call, *, policy: Policy) -> Exploration:
    evidence = _evidence(call)
    explored = _consequences(call, evidence, policy)
    weeks = week_by_week(evidence.past, explored.offered, policy)
    whole = evidence.past.arrived.whole_weeks
    return Exploration(
        explored=explored,
        live=_under_live_policy(call, evidence),
        costs=cost_curve(evidence.past, policy),
        weeks=weeks.iloc[whole] if len(whole) else weeks,
    )


@service(Permission.VIEW_POLICY, "policy.view")
def who_gains(call: Call, *, policy: Policy, attribute: str) -> pd.DataFrame:
    """Offers by subgroup under this policy, against the live one."""
    evidence = _evidence(call)
    if attribute not in evidence.attributes:
        raise TriageError(f"Choose an attribute from: {', '.join(evidence.attributes)}.")
    return offer_shifts(
        evidence.attributes[attribute],
        before=_under_live_policy(call, evidence).offered,
        after=_consequences(call, evidence, policy).offered,
        weeks=evidence.past.arrived.weeks,
    )


@service(Permission.VIEW_POLICY, "policy.view")
def decision_curves(call: Call) -> pd.DataFrame:
    """Triage against offering to everyone and, where the data allow it, against LACE."""
    return _decision_curves(call)


def warm_policy(call: Call) -> None:
    _decision_curves(call)


@service(Permission.ADOPT_POLICY, "policy.adopt", changes=True)
def adopt_policy(call: Call, *, policy: Policy, reason: str, replaces: int) -> PolicyVersion:
    """Make a new live version. `replaces` is the version that was live when this one was explored."""
    live = live_policy(call.db)
    if live.id != replaces:
        raise TriageError(
            f"{live.who} adopted version {live.id} while you were exploring. Reload to start from it."
        )
    if policy == live.policy:
        raise TriageError("This is already the live policy. Move a slider first.")
    if (own := call.actor.hospitals) and _apart_from(policy, own) != _apart_from(live.policy, own):
        raise Refused("Your account covers some hospitals, so it may change only their places.")
    reason = kept_text(reason, "reason")
    adopted = policies.add_policy(call.db, policy, who=call.actor.name, at=call.now, reason=reason)
    call.note(policy=adopted.id, reason=reason, **policy.model_dump())
    return adopted


def _evidence(call: Call) -> _Evidence:
    """The held-out stays of the approved model, or else of the newest, at the account's hospitals."""
    version = models.in_use(call.db)
    call.note(model=version.id, policy=live_policy(call.db).id)

    def prepare() -> _Evidence:
        stays = within_reach(call, models.held_out(call.workspace, version))
        if stays.empty:
            raise TriageError(
                f"Model {version.id} has no held-out stays at your hospitals to try a policy on. "
                "Fit a model with some held out."
            )
        if version.mapping.time_order == "none":
            stays = stays.drop(columns="discharged_at", errors="ignore")
        places = cohort_of(call).stays.filter(["hospital"])
        hospitals = hospital_of(within_reach(call, places.drop_duplicates())).drop_duplicates()
        return _Evidence(version, past(stays), attributes(stays, version.mapping), sorted(hospitals))

    key = (version.id, version.state, data_version(call.db), call.actor.hospitals)
    return call.workspace.cache.get("policy-evidence", key, prepare, keep=4)


def _decision_curves(call: Call) -> pd.DataFrame:
    version, effect = _evidence(call).version, live_policy(call.db).policy.effect

    def compute() -> pd.DataFrame:
        stays = within_reach(call, models.held_out(call.workspace, version))
        points = lace(stays)
        scores = {"Triage": "risk"} | ({} if points is None else {"LACE": "lace"})
        return decision_curve(stays.assign(lace=points), scores=scores, effect=effect)

    return call.workspace.cache.get(
        "policy-curves", (version.id, effect, call.actor.hospitals), compute, keep=4
    )


def _consequences(call: Call, evidence: _Evidence, policy: Policy) -> Consequences:
    key = (evidence.version.id, call.actor.hospitals, policy.model_dump_json())
    return call.workspace.cache.get(
        "consequences", key, lambda: consequences(evidence.past, policy), keep=16, disk=False
    )


def _under_live_policy(call: Call, evidence: _Evidence) -> Consequences:
    return _consequences(call, evidence, live_policy(call.db).policy)


def _apart_from(policy: Policy, hospitals: tuple[str, ...]) -> Policy:
    places = {name: limit for name, limit in policy.places.items() if name not in hospitals}
    return policy.model_copy(update={"places": places})
