from datetime import date, timedelta

import pytest

from tests.clinic import everyone, first, logged, look_and_decide, set_policy
from triage.errors import Refused, TriageError
from triage.services.appeals import appeal_evidence, decide_appeal, latest_stay, list_appeals, lodge_appeal
from triage.services.decisions import decision_record, find_decisions, record_progress
from triage.services.demo_activity import seed_activity
from triage.services.patients import find_patients, view_patient
from triage.services.worklist import View
from triage.store.appeals import appeals
from triage.store.decisions import decisions


@pytest.fixture
def nurse(demo, signed_in):
    return signed_in(demo, "clinician", name="nurse")


@pytest.fixture
def lead(demo, signed_in):
    return signed_in(demo, "lead")


@pytest.fixture
def appeal(nurse, lead):
    refused = look_and_decide(nurse, first(nurse)["stay_id"], "no_offer", reason="out_of_area")
    return lodge_appeal(lead, stay_id=latest_stay(lead, patient_id=refused.patient_id), grounds="Has moved")


def test_an_open_appeal_is_due_soon_and_shows_everywhere(demo, nurse, appeal, signed_in):
    assert appeal.due == date.today() + timedelta(days=3)
    assert [appeal.overdue(appeal.due + timedelta(days=days)) for days in (0, 1)] == [False, True]
    assert view_patient(nurse, stay_id=appeal.stay_id).appealed
    assert appeal.stay_id in set(everyone(nurse, View.TO_REVIEW)["stay_id"])
    (listed,) = list_appeals(signed_in(demo, "auditor"))
    assert (listed.appeal, listed.may_decide) == (appeal, False)
    assert logged(demo, "appeal.lodge")[0]["patient"] == appeal.patient_id
    with pytest.raises(TriageError, match="already has an open appeal"):
        lodge_appeal(nurse, stay_id=appeal.stay_id, grounds="Again")


def test_the_original_decider_cannot_decide_the_appeal(demo, nurse, appeal, signed_in):
    colleague = signed_in(demo, "clinician")
    assert [list_appeals(caller)[0].may_decide for caller in (nurse, colleague)] == [False, True]
    with pytest.raises(Refused, match="your own decision"):
        decide_appeal(nurse, appeal_id=appeal.id, outcome="not upheld", explanation="I was right")
    with pytest.raises(TriageError, match="Write the explanation"):
        decide_appeal(colleague, appeal_id=appeal.id, outcome="not upheld", explanation=" ")

    decide_appeal(colleague, appeal_id=appeal.id, outcome="not upheld", explanation="Still out of area")

    assert view_patient(nurse, stay_id=appeal.stay_id).decision.choice == "no_offer"
    with pytest.raises(TriageError, match="already decided"):
        decide_appeal(colleague, appeal_id=appeal.id, outcome="upheld", explanation="Second thoughts")


def test_an_upheld_appeal_makes_an_offer_even_with_no_place(demo, nurse, lead, appeal):
    stale = appeal_evidence(lead, appeal_id=appeal.id)
    set_policy(demo, default_places=0)
    with pytest.raises(TriageError, match="changed while you were looking"):
        decide_appeal(lead, appeal_id=appeal.id, outcome="upheld", explanation="In area", seen=stale.seen)
    shown = appeal_evidence(lead, appeal_id=appeal.id)
    assert shown.decision.reason == "out_of_area"

    decide_appeal(lead, appeal_id=appeal.id, outcome="upheld", explanation="In area", seen=shown.seen)

    patient = view_patient(nurse, stay_id=appeal.stay_id)
    assert decision_record(lead, decision_id=patient.decision.id).assessment == shown.assessment
    assert (patient.decision.choice, patient.decision.who, patient.decision.reason) == (
        "offer",
        "lead",
        "appeal_upheld",
    )
    assert (patient.appealed, patient.places.used, patient.places.left) == (False, 1, 0)


@pytest.mark.parametrize("database", ["sqlite"])
def test_appeals_at_other_hospitals_are_out_of_reach(demo, appeal, signed_in):
    outsider = signed_in(demo, "lead", name="outsider", hospitals=["Elsewhere"])
    assert list_appeals(outsider) == []
    with pytest.raises(TriageError, match="No patient at your hospitals"):
        latest_stay(outsider, patient_id=appeal.patient_id)
    with pytest.raises(Refused):
        lodge_appeal(outsider, stay_id=appeal.stay_id, grounds="Not mine")
    with pytest.raises(Refused):
        decide_appeal(outsider, appeal_id=appeal.id, outcome="not upheld", explanation="Not mine")


@pytest.mark.parametrize("database", ["sqlite"])
def test_the_demo_starts_with_some_work_done_and_some_to_do(demo, nurse, lead):
    seed_activity(clinician=nurse, lead=lead)
    with demo.transaction() as db:
        made, lodged = decisions(db), appeals(db)
    assert set(made["decision"]) == {"offer", "no_offer", "defer"}
    assert made["override"].any()
    assert lodged["outcome"].fillna("open").tolist() == ["open", "upheld"]
    assert (everyone(nurse, View.TO_REVIEW)["choice"] == "").any()


def test_a_record_number_is_found_in_either_case(nurse, lead, appeal):
    typed = appeal.patient_id.lower()
    assert typed != appeal.patient_id
    assert [listed.appeal for listed in list_appeals(lead, patient_id=typed)] == [appeal]
    assert [made.stay_id for made in find_decisions(lead, patient_id=typed)] == [appeal.stay_id]
    assert latest_stay(lead, patient_id=typed) == appeal.stay_id
    assert find_patients(nurse, search=typed)["patient_id"].tolist() == [appeal.patient_id]


@pytest.mark.parametrize(("outcome", "to_review"), [("upheld", True), ("not upheld", False)])
def test_the_ward_learns_the_outcome_and_keeps_an_upheld_offer_until_the_patient_answers(
    nurse, lead, appeal, outcome, to_review
):
    seen = appeal_evidence(lead, appeal_id=appeal.id).seen
    decide_appeal(lead, appeal_id=appeal.id, outcome=outcome, explanation="Looked again", seen=seen)
    patient = view_patient(nurse, stay_id=appeal.stay_id)
    assert patient.appeal_outcome == outcome
    assert everyone(nurse).set_index("stay_id").loc[appeal.stay_id, "appeal_outcome"] == outcome
    assert (appeal.stay_id in set(everyone(nurse, View.TO_REVIEW)["stay_id"])) == to_review
    if to_review:
        record_progress(nurse, decision_id=patient.decision.id, progress="accepted")
        assert appeal.stay_id not in set(everyone(nurse, View.TO_REVIEW)["stay_id"])
