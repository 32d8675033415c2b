"""Reading one patient: their risk, what is missing, what might be, and their history."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from triage.cohort.patients import patient_of
from triage.decision.assessment import Assessment, Fact, missing
from triage.decision.capacity import Places
from triage.decision.choices import Progress
from triage.decision.information import Information, worth_finding_out
from triage.decision.listing import identities, latest
from triage.errors import TriageError
from triage.extract.columns import standard_column
from triage.model.explain import possible_values
from triage.model.fitted import FittedModel
from triage.reports.patient_letter import patient_letter
from triage.services.assessments import Case, case_of
from triage.services.caseload import FOLLOWED_FOR, cohort_of, today, within_reach
from triage.services.decisions import DecisionRecord, record_of
from triage.services.guard import Call, service
from triage.services.permissions import Permission
from triage.store import decisions
from triage.store.decisions import Decision
from triage.store.model_events import suspension
from triage.typed_text import spellings

MOST_FOUND = 12
MOST_EARLIER = 50
SHORTEST_SEARCH = 2
WITHHELD = "Its risk is withheld while recommendations are suspended."


@dataclass(frozen=True)
class Patient:
    """A decision must quote `seen`, which shows that nothing has changed since this was read."""

    identity: pd.Series
    assessment: Assessment
    decision: Decision | None
    places: Places
    to_find_out: list[tuple[Fact, Information]]
    appealed: bool
    appeal_outcome: str | None  # of the latest that was decided
    other_offer: Decision | None  # still open, from another of this patient's stays
    seen: str


@dataclass(frozen=True)
class History:
    stays: pd.DataFrame  # latest first, with today's model's risk where there is one
    decisions: list[DecisionRecord]
    elsewhere: int  # stays at hospitals that the account does not cover


@dataclass(frozen=True)
class Changeable:
    """An input that a what-if may change. A number has no `levels`."""

    fact: Fact
    levels: tuple[str, ...] | None


@service(Permission.VIEW_PATIENTS, "patient.view")
def view_patient(call: Call, *, stay_id: str) -> Patient:
    case = case_of(call, stay_id)
    gaps = {fact.column: fact for fact in missing(case.assessment.facts)}
    worth = (
        worth_finding_out(case.model, case.stay, list(gaps), case.assessment.policy)
        if case.model and gaps
        else {}
    )
    return Patient(
        identity=case.identity,
        assessment=case.assessment,
        decision=case.decision,
        places=case.places,
        to_find_out=[(gaps[column], found) for column, found in worth.items()],
        appealed=case.appealed,
        appeal_outcome=case.appeal_outcome,
        other_offer=_other_offer(call, case),
        seen=case.seen,
    )


@service(Permission.VIEW_PATIENTS, "patient.search")
def find_patients(call: Call, *, search: str) -> pd.DataFrame:
    """Each patient's latest stay, on the list or not, by whole record or stay number or by part of a name."""
    search, stays = search.strip(), cohort_of(call).stays
    found = patient_of(stays).isin(spellings(search)) | stays["stay_id"].isin(spellings(search))
    words = search.replace(",", " ").split()
    if "patient_name" in stays and call.actor.sees_names and words and len(search) >= SHORTEST_SEARCH:
        names = stays["patient_name"]
        for word in words:
            names = names[names.str.contains(word, case=False, regex=False)]
        found.loc[names.index] = True
    stays = within_reach(call, stays[found])
    rows = identities(latest(stays, len(stays))).drop_duplicates("patient_id").head(MOST_FOUND)
    call.note(patients=rows["patient_id"])
    return rows if call.actor.sees_names else rows.assign(patient_name="")


@service(Permission.VIEW_PATIENTS, "patient.history")
def patient_history(call: Call, *, stay_id: str) -> History:
    case, every = case_of(call, stay_id), cohort_of(call).stays
    patient_id = case.identity["patient_id"]
    own = every[patient_of(every) == patient_id]
    covered = within_reach(call, own)
    stays = latest(covered, MOST_EARLIER)
    rows = identities(stays).drop(columns="patient_name").assign(diagnosis=stays.get("diagnosis_1"))
    if case.model:
        rows = rows.join(case.model.predict(stays[stays["excluded"].isna()]))
    made = decisions.search(
        call.db, patient_ids=[patient_id], hospitals=call.actor.hospitals, limit=MOST_EARLIER
    )
    return History(rows, [_record_to_show(call, decision) for decision in made], len(own) - len(covered))


@service(Permission.VIEW_PATIENTS, "patient.view")
def changeable_inputs(call: Call, *, stay_id: str) -> list[Changeable]:
    case = case_of(call, stay_id)
    return _changeable(case, _model(case))


@service(Permission.VIEW_PATIENTS, "patient.what_if")
def what_if(call: Call, *, stay_id: str, changes: Mapping[str, float | str | None]) -> pd.Series:
    """`risk`, `risk_low`, `risk_high` and `unusual`, were these inputs different. Nothing is stored."""
    case = case_of(call, stay_id)
    model = _model(case)
    inputs = {changeable.fact.column: changeable for changeable in _changeable(case, model)}
    for column, value in changes.items():
        if column not in inputs:
            raise TriageError("Only this patient's inputs to the model can be changed. Choose from the list.")
        if value is not None:
            _check_value(inputs[column], value)
    changed = {column: math.nan if value is None else value for column, value in changes.items()}
    return model.predict(case.stay.assign(**changed)).iloc[0]


@service(Permission.VIEW_PATIENTS, "patient.letter", every_time=True)
def explanation_letter(call: Call, *, stay_id: str) -> bytes:
    """A page to print for the patient. It explains the standing decision by what was seen at the time."""
    case = case_of(call, stay_id)
    shown = _record_to_show(call, case.decision).assessment if case.decision else case.assessment
    call.note(model=shown.model_id if shown.score else None, policy=shown.policy_id)
    return patient_letter(
        shown,
        withheld=bool(case.decision and case.decision.risk is not None and shown.score is None),
        name=case.identity["patient_name"],
        record=case.identity["patient_id"],
        choice=(case.decision.progress or case.decision.choice) if case.decision else None,
        appeal="open" if case.appealed else case.appeal_outcome,
        written=today(call),
        simulated=call.workspace.is_demo,
    ).encode()


def _record_to_show(call: Call, decision: Decision) -> DecisionRecord:
    """A suspension takes earlier risks from clinicians too. Governance still shows them."""
    record = record_of(call, decision)
    if record.assessment.score is None or not suspension(call.db):
        return record
    unscored = record.assessment.model_copy(update={"score": None, "by_hand": WITHHELD})
    return replace(record, decision=replace(decision, risk=None), assessment=unscored)


def _other_offer(call: Call, case: Case) -> Decision | None:
    for made in decisions.search(
        call.db, patient_ids=[case.identity["patient_id"]], hospitals=call.actor.hospitals
    ):
        is_open = made.standing and made.holds_a_place and made.progress != Progress.COMPLETED
        if is_open and made.stay_id != case.assessment.stay_id and call.now - made.at < FOLLOWED_FOR:
            return made
    return None


def _model(case: Case) -> FittedModel:
    if case.model is None:
        raise TriageError(case.assessment.by_hand)
    return case.model


def _changeable(case: Case, model: FittedModel) -> list[Changeable]:
    numbers = {number.column for number in model.spec.numbers}

    def levels(fact: Fact) -> tuple[str, ...]:
        own = [fact.value] if isinstance(fact.value, str) else []
        return tuple(dict.fromkeys([*own, *sorted(possible_values(model, fact.column)[0])]))

    return [
        Changeable(fact, None if fact.column in numbers else levels(fact)) for fact in case.assessment.facts
    ]


def _check_value(changeable: Changeable, value: float | str) -> None:
    name = changeable.fact.label
    if changeable.levels is not None:
        if value not in changeable.levels:
            raise TriageError(f"{name} must be one of the values that the model knows. Choose from the list.")
    elif isinstance(value, str) or not math.isfinite(value):
        raise TriageError(f"{name} must be a number.")
    elif (limits := standard_column(changeable.fact.column)) and not limits.low <= value <= limits.high:
        raise TriageError(f"{name} must be from {limits.low:g} to {limits.high:,g}.")
