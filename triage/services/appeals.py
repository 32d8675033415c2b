"""Asking for a second look at a decision, and giving it."""

from dataclasses import dataclass
from datetime import timedelta

from triage.cohort.patients import patient_of
from triage.decision.assessment import Assessment
from triage.decision.choices import APPEAL_UPHELD, Choice, Outcome
from triage.decision.listing import latest
from triage.errors import Refused, TriageError
from triage.services.assessments import case_of
from triage.services.caseload import check_hospital, cohort_of, today, within_reach
from triage.services.decisions import keep
from triage.services.guard import Call, service
from triage.services.permissions import Permission
from triage.store import appeals, decisions
from triage.store.appeals import Appeal
from triage.store.decisions import Decision
from triage.store.models import same_person
from triage.typed_text import kept_text, spellings

# Support does most in the first days at home, so an answer cannot wait long.
ANSWER_WITHIN = timedelta(days=3)
MOST_LISTED = 100


@dataclass(frozen=True)
class Listed:
    appeal: Appeal
    overdue: bool
    may_decide: bool


@dataclass(frozen=True)
class Evidence:
    """What the decider of an appeal is shown. Upholding must quote `seen`, and keeps `assessment`."""

    assessment: Assessment
    decision: Decision | None
    seen: str


@service(Permission.LODGE_APPEAL, "appeal.lodge", changes=True)
def lodge_appeal(call: Call, *, stay_id: str, grounds: str) -> Appeal:
    """Against the stay's decision or, before there is one, against its recommendation."""
    case = case_of(call, stay_id)
    if case.appealed:
        raise TriageError(
            "This stay already has an open appeal. It must be decided before another is lodged."
        )
    appeal = Appeal(
        stay_id=stay_id,
        patient_id=case.identity["patient_id"],
        hospital=case.identity["hospital"],
        original_decider=case.decision.who if case.decision else None,
        grounds=kept_text(grounds, "reason for the appeal"),
        lodged_by=call.actor.name,
        lodged_at=call.now,
        due=today(call) + ANSWER_WITHIN,
    )
    appeal = appeals.add_appeal(call.db, appeal)
    call.note(appeal=appeal.id, due=appeal.due)
    return appeal


@service(Permission.LODGE_APPEAL, "appeal.find_stay")
def latest_stay(call: Call, *, patient_id: str) -> str:
    """For lodging an appeal by record number."""
    stays = cohort_of(call).stays
    typed = patient_id.strip()
    alike = within_reach(call, stays[patient_of(stays).isin(spellings(typed))])
    exact = patient_of(alike) == typed
    own = alike[exact] if exact.any() else alike
    if own.empty:
        raise TriageError("No patient at your hospitals has that record number. Check it and try again.")
    stay = latest(own, 1)
    call.note(patient=patient_of(stay).iloc[0])
    return stay["stay_id"].iloc[0]


@service(Permission.DECIDE_APPEAL, "appeal.review")
def appeal_evidence(call: Call, *, appeal_id: int) -> Evidence:
    case = case_of(call, _appeal(call, appeal_id).stay_id)
    return Evidence(case.assessment, case.decision, case.seen)


@service(Permission.DECIDE_APPEAL, "appeal.decide", changes=True)
def decide_appeal(call: Call, *, appeal_id: int, outcome: Outcome, explanation: str, seen: str = "") -> None:
    """Upholding makes an offer if the patient has none, even when today's places are gone."""
    if outcome not in Outcome:
        raise TriageError(f"An appeal's outcome must be one of: {', '.join(Outcome)}.")
    appeal = _appeal(call, appeal_id)
    if appeal.outcome:
        raise TriageError(f"{appeal.decided_by} has already decided this appeal: {appeal.outcome}.")
    if _own_decision(call, appeal):
        raise Refused("This appeal is against your own decision, so someone else must decide it.")
    explanation = kept_text(explanation, "explanation")
    if outcome == Outcome.UPHELD:
        case = case_of(call, appeal.stay_id)
        if seen != case.seen:
            raise TriageError(
                "This patient's record, risk or decision changed while you were looking. "
                "Nothing was recorded. Look again, then decide."
            )
        if not (case.decision and case.decision.holds_a_place):
            keep(call, case, Choice.OFFER, reason=APPEAL_UPHELD, note=explanation)
    appeals.close(call.db, appeal.id, outcome, explanation, call.actor.name, call.now)
    call.note(outcome=outcome)


@service(Permission.VIEW_APPEALS, "appeal.view")
def list_appeals(call: Call, *, patient_id: str = "") -> list[Listed]:
    """Open appeals, soonest due first, then the latest decided."""
    typed = kept_text(patient_id, "record number", required=False)
    found = appeals.search(
        call.db,
        patient_ids=spellings(typed) if typed else (),
        hospitals=call.actor.hospitals,
        limit=MOST_LISTED,
    )
    call.note(patients=[appeal.patient_id for appeal in found])
    decides = call.actor.may(Permission.DECIDE_APPEAL)
    return [
        Listed(
            appeal,
            overdue=appeal.overdue(today(call)),
            may_decide=decides and not appeal.outcome and not _own_decision(call, appeal),
        )
        for appeal in found
    ]


def _appeal(call: Call, appeal_id: int) -> Appeal:
    appeal = appeals.by_id(call.db, appeal_id)
    if appeal is None:
        raise TriageError(f"There is no appeal {appeal_id}. Choose one from the list.")
    call.note(patient=appeal.patient_id, appeal=appeal.id)
    check_hospital(call, appeal.hospital)
    return appeal


def _own_decision(call: Call, appeal: Appeal) -> bool:
    """The decision appealed against, or one that has replaced it since."""
    standing = decisions.standing(call.db, [appeal.stay_id]).get(appeal.stay_id)
    deciders = (appeal.original_decider, standing.who if standing else None)
    return any(who and same_person(who, call.actor.name) for who in deciders)
