"""Deciding on support, following an offer through, and showing later why it was decided."""

from dataclasses import dataclass

import pandas as pd

from triage.decision.assessment import Assessment
from triage.decision.choices import NEXT_PROGRESS, OTHER, REASONS, Choice, Progress, is_override
from triage.decision.words import decision_words
from triage.errors import TriageError
from triage.services.assessments import Case, case_of
from triage.services.caseload import check_hospital
from triage.services.guard import Call, service
from triage.services.permissions import Permission
from triage.store import decisions
from triage.store.decisions import Decision, Step
from triage.typed_text import kept_text, spellings

MOST_LISTED = 50


@dataclass(frozen=True)
class DecisionRecord:
    decision: Decision
    assessment: Assessment  # exactly as it was shown
    steps: list[Step]


@service(Permission.DECIDE, "decision.record", changes=True)
def decide(
    call: Call, *, stay_id: str, choice: Choice, seen: str, reason: str | None = None, note: str = ""
) -> Decision:
    """`seen` comes from `view_patient`. The decision is refused if anything shown there has changed since."""
    if choice not in Choice:
        raise TriageError(f"A decision must be one of: {', '.join(Choice)}.")
    case = case_of(call, stay_id)
    standing = case.decision
    if seen != case.seen:
        raise TriageError(f"{_what_changed(case, choice)} Nothing was recorded. Look again, then decide.")
    if standing and standing.progress in (Progress.ACCEPTED, Progress.COMPLETED):
        raise TriageError("The patient has accepted support. If they no longer want it, record that instead.")
    if standing and standing.choice == choice and standing.progress is None:
        raise TriageError(f"{_already(standing)} Nothing more was recorded.")
    if choice == Choice.OFFER and not case.places.left:
        raise TriageError(f"{_no_place(case)} Defer the decision, or ask the programme lead for more places.")
    if reason is None and is_override(case.assessment.recommendation, choice):
        raise TriageError("This goes against the recommendation, so it needs a reason. Choose one.")
    if reason is not None and reason not in REASONS[choice]:
        raise TriageError("That reason does not go with this decision. Choose one from the list.")
    if reason == OTHER and not note.strip():
        raise TriageError("Write the reason in the note, then choose it again.")
    return keep(call, case, choice, reason=reason, note=kept_text(note, "note", required=False))


def keep(call: Call, case: Case, choice: Choice, *, reason: str | None, note: str) -> Decision:
    """Make this the stay's standing decision, with all that was shown."""
    shown = case.assessment
    decision = Decision(
        stay_id=shown.stay_id,
        patient_id=case.identity["patient_id"],
        hospital=case.identity["hospital"],
        choice=choice,
        recommended=shown.recommendation,
        override=is_override(shown.recommendation, choice),
        reason=reason,
        note=note,
        risk=shown.score.risk if shown.score else None,
        model=shown.model_id,
        policy=shown.policy_id,
        rehearsal=bool(pd.notna(case.identity["readmitted"])),
        who=call.actor.name,
        at=call.now,
    )
    added = decisions.add_decision(call.db, decision, shown.model_dump(mode="json"))
    call.note(decision=added.id, choice=choice, recommended=shown.recommendation, reason=reason)
    return added


@service(Permission.DECIDE, "decision.progress", changes=True)
def record_progress(call: Call, *, decision_id: int, progress: Progress) -> None:
    offer = _decision(call, decision_id)
    if not offer.standing or offer.choice != Choice.OFFER:
        raise TriageError("This patient no longer has that offer, so nothing was recorded. Look again.")
    if progress not in NEXT_PROGRESS[offer.progress]:
        marked = decision_words(offer.choice, offer.progress).lower()
        raise TriageError(f"This offer is marked “{marked}”, so it cannot become “{progress}”. Look again.")
    decisions.add_step(call.db, offer.id, Step(progress, call.actor.name, call.now))
    call.note(progress=progress)


@service(Permission.VIEW_DECISIONS, "decision.search")
def find_decisions(call: Call, *, patient_id: str = "", overrides_only: bool = False) -> list[Decision]:
    """The latest that match, superseded ones too."""
    typed = kept_text(patient_id, "record number", required=False)
    found = decisions.search(
        call.db,
        patient_ids=spellings(typed) if typed else (),
        hospitals=call.actor.hospitals,
        overrides_only=overrides_only,
        limit=MOST_LISTED,
    )
    call.note(patients=[decision.patient_id for decision in found])
    return found


@service(Permission.VIEW_DECISIONS, "decision.view")
def decision_record(call: Call, *, decision_id: int) -> DecisionRecord:
    return record_of(call, _decision(call, decision_id))


def record_of(call: Call, decision: Decision) -> DecisionRecord:
    assessment = Assessment(**decisions.assessment_of(call.db, decision.id))
    return DecisionRecord(decision, assessment, decisions.steps(call.db, decision.id))


def _decision(call: Call, decision_id: int) -> Decision:
    decision = decisions.by_id(call.db, decision_id)
    if decision is None:
        raise TriageError(f"There is no decision {decision_id}. Choose one from the list.")
    call.note(patient=decision.patient_id, model=decision.model, policy=decision.policy, decision=decision.id)
    check_hospital(call, decision.hospital)
    return decision


def _what_changed(case: Case, choice: Choice) -> str:
    if case.decision:
        return _already(case.decision)
    if choice == Choice.OFFER and not case.places.left:
        return _no_place(case)
    return "This patient's record, risk or recommendation changed while you were looking."


def _already(decision: Decision) -> str:
    return f"{decision.who} has decided about this patient: {decision_words(decision.choice).lower()}."


def _no_place(case: Case) -> str:
    return f"No place is left today ({case.identity['hospital']})."
