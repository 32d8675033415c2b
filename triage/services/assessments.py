"""One stay as it stands now: what showing a patient and deciding about them share."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from triage.decision.allocation import Recommendation, recommend
from triage.decision.assessment import Assessment, Score, facts, fingerprint, score
from triage.decision.capacity import Places
from triage.decision.listing import identities
from triage.errors import TriageError
from triage.model.fitted import FittedModel
from triage.services.caseload import Caseload, caseload, check_hospital, cohort_of, places_today
from triage.services.guard import Call
from triage.store import decisions
from triage.store.decisions import Decision
from triage.store.stays import data_version

STAYS_KEPT = 64


@dataclass(frozen=True)
class Case:
    stay: pd.DataFrame  # one row of the cohort
    identity: pd.Series  # a row of `decision.listing.identities`
    assessment: Assessment
    decision: Decision | None
    places: Places
    model: FittedModel | None  # None when this stay has no score
    appealed: bool
    appeal_outcome: str | None  # of the latest that was decided

    @property
    def seen(self) -> str:
        return fingerprint(self.assessment, self.decision.id if self.decision else None)


def case_of(call: Call, stay_id: str) -> Case:
    """Checks that the account covers the stay's hospital, and names the patient in the audit entry."""
    load, cohort = caseload(call), cohort_of(call)
    advice, live = load.adviser, load.live
    key = (data_version(call.db), stay_id, advice.model_id, live.id)
    stay, identity, scored = call.workspace.cache.get(
        "stay", key, lambda: _look_up(call, stay_id, load), keep=STAYS_KEPT, disk=False
    )
    call.note(patient=identity["patient_id"], stay=stay_id, model=advice.model_id, policy=live.id)
    hospital = identity["hospital"]
    check_hospital(call, hospital)

    decision = decisions.standing(call.db, [stay_id]).get(stay_id)
    places = places_today(call, live, [hospital])[hospital]
    left = np.inf if decision and decision.holds_a_place else places.left
    columns = advice.model.spec.inputs if advice.model else cohort.inputs.columns
    own_places = {name: limit for name, limit in live.policy.places.items() if name == hospital}
    assessment = Assessment(
        stay_id=stay_id,
        facts=facts(stay.iloc[0], columns, cohort.mapping),
        model_id=advice.model_id,
        policy_id=live.id,
        policy=live.policy.model_copy(update={"places": own_places}),
        score=scored,
        by_hand=f"This stay is not scored: {identity['excluded']}."
        if identity["excluded"]
        else advice.by_hand,
        recommendation=_recommendation(load, identity, scored, left) if scored else Recommendation.NONE,
    )
    if not call.actor.sees_names:
        identity = identity.mask(identity.index == "patient_name", "")
    model, outcome = advice.model if scored else None, load.appeal_outcomes.get(stay_id)
    return Case(stay, identity, assessment, decision, places, model, stay_id in load.appealed, outcome)


def _look_up(call: Call, stay_id: str, load: Caseload) -> tuple[pd.DataFrame, pd.Series, Score | None]:
    cohort, model = cohort_of(call), load.adviser.model
    stay = cohort.stays[cohort.stays["stay_id"] == stay_id]
    if stay.empty:
        raise TriageError("That stay is not in the data. Its import may have been withdrawn.")
    identity = identities(stay).iloc[0]
    scored = (
        score(model, stay, load.live.policy, cohort.mapping) if model and not identity["excluded"] else None
    )
    return stay, identity, scored


def _recommendation(load: Caseload, identity: pd.Series, scored: Score, left: float) -> Recommendation:
    """As if the patient were waiting with the rest of their hospital, whether or not they still are."""
    hospital, rows = identity["hospital"], load.rows
    own = {
        "stay_id": identity["stay_id"],
        "hospital": hospital,
        "risk": scored.risk,
        "risk_low": scored.low,
        "risk_high": scored.high,
        "unusual": scored.unusual,
    }
    others = rows["waiting"] & (rows["hospital"] == hospital) & (rows["stay_id"] != identity["stay_id"])
    queue = pd.concat([pd.DataFrame([own]), rows.loc[others, list(own)]])
    return Recommendation(recommend(queue, load.live.policy, {hospital: left})[0])
