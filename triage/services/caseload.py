"""The patients on the list, their scores and today's places: what the worklist and a patient's page share."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd

from triage.cohort.derive import Cohort
from triage.cohort.patients import among
from triage.decision.allocation import Recommendation, priority, recommend
from triage.decision.assessment import main_reasons
from triage.decision.capacity import Places, hospital_of, monday_of, places_on
from triage.decision.choices import Choice
from triage.decision.listing import identities, latest, still_current
from triage.errors import Refused, TriageError
from triage.model.fitted import FittedModel
from triage.services.guard import Call
from triage.services.models import suspension_notices
from triage.store import appeals, decisions, models
from triage.store.policies import PolicyVersion, live_policy
from triage.store.stays import data_version, required_cohort

PAST_STAYS_LISTED = 200
FOLLOWED_FOR = timedelta(days=60)


@dataclass(frozen=True)
class Adviser:
    """The approved model, or else why decisions are made by hand."""

    model_id: int | None = None
    model: FittedModel | None = None
    by_hand: str = ""
    suspended: bool = False


@dataclass(frozen=True)
class Caseload:
    """Every hospital's list. `rows` is in order of expected benefit; `waiting` rows still need a decision."""

    rows: pd.DataFrame
    places: dict[str, Places]
    adviser: Adviser
    live: PolicyVersion
    is_past: bool  # nobody is current, so the latest past stays are listed instead
    extract_end: date | None
    appealed: frozenset[str]  # stays with an open appeal, listed or not
    appeal_outcomes: dict[str, str]


def today(call: Call) -> date:
    """Days and weeks turn over at the server's midnight."""
    return call.now.astimezone().date()


def cohort_of(call: Call) -> Cohort:
    return required_cohort(call.db, call.workspace)


def check_hospital(call: Call, hospital: str) -> None:
    if call.actor.hospitals and hospital not in call.actor.hospitals:
        raise Refused("This patient is at a hospital that your account does not cover. Ask an administrator.")


def within_reach(call: Call, stays: pd.DataFrame) -> pd.DataFrame:
    """The stays at the hospitals that this account covers."""
    return stays[hospital_of(stays).isin(call.actor.hospitals)] if call.actor.hospitals else stays


def adviser(call: Call) -> Adviser:
    if notices := suspension_notices(call):
        return Adviser(by_hand=notices[0], suspended=True)
    version = models.approved(call.db)
    if version is None:
        return Adviser(by_hand="No model is approved, so there are no risks or recommendations.")
    try:
        return Adviser(version.id, models.load_model(call.workspace, version))
    except TriageError as error:
        return Adviser(by_hand=str(error))


def places_today(call: Call, live: PolicyVersion, hospitals: list[str]) -> dict[str, Places]:
    day = today(call)
    this_week, this_day = (
        decisions.places_used(call.db, datetime.combine(start, time.min).astimezone())
        for start in (monday_of(day), day)
    )
    return {
        name: places_on(
            day,
            weekly=live.policy.weekly_places(name),
            used_earlier=this_week[name] - this_day[name],
            used_today=this_day[name],
        )
        for name in hospitals
    }


def caseload(call: Call) -> Caseload:
    advice, live, appealed = adviser(call), live_policy(call.db), appeals.under_appeal(call.db)
    heard = appeals.outcomes(call.db, call.now - FOLLOWED_FOR)
    state = (advice.model_id, advice.by_hand, live.id, decisions.revision(call.db), appealed, today(call))
    key = _source(call), state, tuple(heard.items())
    return call.workspace.cache.get(
        "caseload", key, lambda: _caseload(call, advice, live, appealed, heard), disk=False
    )


def _source(call: Call) -> tuple[str | None, str | None]:
    """What decides who is listed: the data, and whose held-out stays stand in when nobody is current."""
    version = models.current(call.db)
    return data_version(call.db), version.held_out_file if version else None


def _caseload(
    call: Call, advice: Adviser, live: PolicyVersion, appealed: frozenset[str], heard: dict[str, str]
) -> Caseload:
    cohort, cache, key = cohort_of(call), call.workspace.cache, (_source(call), advice.model_id)
    rows = cache.get("listed", key, lambda: _scored(call, _listed(call, cohort), advice))
    # An offer or an appeal keeps a patient on the list after they have gone home.
    unfinished = decisions.unfinished(call.db, call.now - FOLLOWED_FOR) | appealed
    if followed := frozenset(unfinished.difference(rows["stay_id"].tolist())):

        def with_followed() -> pd.DataFrame:
            return _scored(call, cohort.stays[cohort.stays["stay_id"].isin(followed)], advice)

        rows = pd.concat([rows, cache.get("followed", (key, followed), with_followed, disk=False)])
    by_hand_order = rows.reset_index(drop=True).sort_values(["discharged_at", "stay_id"]).index
    rows = rows.iloc[priority(rows) if advice.model else by_hand_order].reset_index(drop=True)

    standing = decisions.standing(call.db, rows["stay_id"].tolist())
    for name in ("choice", "progress", "who"):
        by_stay = pd.Series({stay: getattr(found, name) for stay, found in standing.items()}, dtype="str")
        rows[name] = by_stay.reindex(rows["stay_id"]).fillna("").to_numpy()
    rows["appealed"] = rows["stay_id"].isin(appealed)
    rows["appeal_outcome"] = pd.Series(heard, dtype="str").reindex(rows["stay_id"]).fillna("").to_numpy()
    rows["waiting"] = rows["choice"].isin(["", Choice.DEFER]) & (rows["excluded"] == "")
    places = places_today(call, live, sorted(rows["hospital"].unique()))
    advised = rows["waiting"] & rows["risk"].notna()
    rows["recommendation"] = Recommendation.NONE.value
    rows.loc[advised, "recommendation"] = recommend(
        rows[advised], live.policy, {name: own.left for name, own in places.items()}
    )
    return Caseload(rows, places, advice, live, cohort.current.empty, cohort.extract_end, appealed, heard)


def _listed(call: Call, cohort: Cohort) -> pd.DataFrame:
    if not cohort.current.empty:
        return still_current(cohort)
    stays = cohort.stays[cohort.stays["excluded"].isna()]
    if version := models.current(call.db):
        held = among(stays["stay_id"], models.held_out(call.workspace, version)["stay_id"])
        stays = stays[held] if held.any() else stays
    return latest(stays, PAST_STAYS_LISTED)


def _scored(call: Call, stays: pd.DataFrame, advice: Adviser) -> pd.DataFrame:
    rows = identities(stays)
    rows["searched"] = (
        rows["patient_name"] + " " + rows["patient_id"] + " " + rows["stay_id"]
    ).str.casefold()
    scorable = stays[stays["excluded"].isna()]
    if advice.model is None or scorable.empty:
        return rows.assign(risk=np.nan, risk_low=np.nan, risk_high=np.nan, unusual="", raised=True, reason="")
    reasons = main_reasons(advice.model, scorable, cohort_of(call).mapping)
    return rows.join([advice.model.predict(scorable), reasons]).fillna({"unusual": "", "reason": ""})
