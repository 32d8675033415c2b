import math

import pytest

from tests.clinic import everyone, first, logged, look_and_decide, set_policy
from triage.decision.words import in_100
from triage.errors import TriageError
from triage.services.models import resume, suspend
from triage.services.patients import (
    changeable_inputs,
    explanation_letter,
    find_patients,
    patient_history,
    view_patient,
    what_if,
)
from triage.store.stays import current_cohort, data_version

pytestmark = pytest.mark.parametrize("database", ["sqlite"])


@pytest.fixture
def nurse(demo, signed_in):
    return signed_in(demo, "clinician", name="nurse")


@pytest.fixture
def stays(demo):
    with demo.transaction() as db:
        return current_cohort(db, demo).stays


def test_drivers_add_up_to_the_risk_in_clinical_words(nurse):
    for row in everyone(nurse).iloc[::6].itertuples():
        score = view_patient(nurse, stay_id=row.stay_id).assessment.score
        assert score.typical + sum(driver.change for driver in score.drivers) == pytest.approx(
            score.risk, abs=1e-5
        )
        assert all(driver.low <= driver.change <= driver.high for driver in score.drivers)
        assert not any("_" in driver.words or "10:" in driver.words for driver in score.drivers)


def test_the_worth_of_a_missing_fact_is_greatest_at_the_threshold(demo, nurse, stays):
    listed = stays[stays["stay_id"].isin(everyone(nurse)["stay_id"])]
    stay_id = listed[listed["lives_alone"].isna()]["stay_id"].iloc[0]

    def found():
        return {fact.column: worth for fact, worth in view_patient(nurse, stay_id=stay_id).to_find_out}

    low, high = sorted(
        what_if(nurse, stay_id=stay_id, changes={"lives_alone": level})["risk"] for level in ("no", "yes")
    )
    set_policy(demo, offer_cost=(low + high) / 2 * 0.18 * 16_300)
    assert (found()["lives_alone"].risk_low, found()["lives_alone"].risk_high) == pytest.approx((low, high))
    assert found()["lives_alone"].worth > 0
    worths = [worth.worth for worth in found().values()]
    assert worths == sorted(worths, reverse=True)
    set_policy(demo, offer_cost=1)
    assert {worth.worth for worth in found().values()} == {0}


def test_a_what_if_moves_the_risk_and_stores_nothing(demo, nurse):
    stay_id = first(nurse)["stay_id"]
    before = view_patient(nurse, stay_id=stay_id)
    with demo.transaction() as db:
        version = data_version(db)
    recorded = {own.fact.column: own.fact.value for own in changeable_inputs(nurse, stay_id=stay_id)}

    assert what_if(nurse, stay_id=stay_id, changes=recorded)["risk"] == before.assessment.score.risk
    few, many = (what_if(nurse, stay_id=stay_id, changes={"emergency_visits": n})["risk"] for n in (0, 4))
    assert few < many
    assert view_patient(nurse, stay_id=stay_id).seen == before.seen
    with demo.transaction() as db:
        assert data_version(db) == version


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"age": 300}, "from 0 to 120"),
        ({"age": "old"}, "must be a number"),
        ({"sodium": math.inf}, "must be a number"),
        ({"disposition": "the moon"}, "Choose from the list"),
        ({"patient_name": "Someone"}, "Only this patient's inputs"),
    ],
)
def test_an_impossible_what_if_is_refused(nurse, changes, message):
    with pytest.raises(TriageError, match=message):
        what_if(nurse, stay_id=first(nurse)["stay_id"], changes=changes)


def test_history_has_every_stay_and_decision_that_the_account_covers(demo, nurse, stays, signed_in):
    travelled = stays.groupby("patient_id")["hospital"].transform("nunique") > 1
    own = stays[stays["patient_id"] == stays[travelled & stays["excluded"].isna()]["patient_id"].iloc[0]]
    stay = own[own["excluded"].isna()].iloc[0]
    made = look_and_decide(nurse, stay["stay_id"], "defer")

    history = patient_history(nurse, stay_id=stay["stay_id"])
    assert set(history.stays["stay_id"]) == set(own["stay_id"])
    assert history.stays["discharged_at"].dropna().is_monotonic_decreasing
    assert [record.decision for record in history.decisions] == [made]

    limited = signed_in(demo, "clinician", hospitals=[stay["hospital"]])
    history = patient_history(limited, stay_id=stay["stay_id"])
    assert set(history.stays["hospital"]) == {stay["hospital"]}
    assert history.elsewhere == (own["hospital"] != stay["hospital"]).sum()


def test_an_open_offer_from_another_stay_is_pointed_out(nurse, stays):
    counted = stays[stays["excluded"].isna()]
    earlier, later = counted[counted["patient_id"] == counted["patient_id"].mode()[0]]["stay_id"][:2]
    offer = look_and_decide(nurse, earlier, "offer", reason="requested")
    assert [view_patient(nurse, stay_id=stay).other_offer for stay in (earlier, later)] == [None, offer]


def test_any_stored_patient_can_be_found(nurse, stays):
    stay = stays.iloc[0]
    for search in (stay["patient_id"], stay["stay_id"], stay["patient_name"].lower()):
        assert stay["patient_id"] in set(find_patients(nurse, search=search)["patient_id"])
    for search in ("", " , ", ".*", "a"):
        assert find_patients(nurse, search=search).empty
    with pytest.raises(TriageError, match="not in the data"):
        view_patient(nurse, stay_id="no such stay")


def test_a_stay_that_ended_in_death_is_not_scored(nurse, stays):
    shown = view_patient(nurse, stay_id=stays[stays["excluded"] == "died"]["stay_id"].iloc[0]).assessment
    assert (shown.score, shown.recommendation, shown.by_hand) == (
        None,
        "none",
        "This stay is not scored: died.",
    )


def test_the_letter_explains_the_decision_by_what_was_seen(demo, nurse, signed_in):
    patient = first(nurse)
    made = look_and_decide(nurse, patient["stay_id"], "offer")
    set_policy(demo, offer_cost=310)

    letter = explanation_letter(nurse, stay_id=patient["stay_id"]).decode()

    assert f"About {in_100(patient['risk'])} come back" in letter
    assert letter.count('fill="none"') == 100 - in_100(patient["risk"])
    assert "We would like to offer you" in letter
    assert "The patient is simulated" in letter
    (entry,) = logged(demo, "patient.letter")
    assert (entry["patient"], entry["model"], entry["policy"]) == (made.patient_id, made.model, made.policy)


def test_a_suspension_withholds_earlier_risks_until_it_ends(demo, nurse, signed_in):
    stay_id, lead = first(nurse)["stay_id"], signed_in(demo, "lead")
    made = look_and_decide(nurse, stay_id, "offer")
    suspend(lead, reason="Under review")

    history = patient_history(nurse, stay_id=stay_id)
    assert "risk" not in history.stays
    assert [(record.decision.risk, record.assessment.score) for record in history.decisions] == [(None, None)]
    letter = explanation_letter(nurse, stay_id=stay_id).decode()
    assert "We have paused that tool" in letter
    assert "come back" not in letter
    assert logged(demo, "patient.letter")[0]["model"] is None
    undecided = explanation_letter(nurse, stay_id=first(nurse, "none")["stay_id"]).decode()
    assert "not yet decided" in undecided
    assert "No computer score was used" in undecided

    resume(lead, reason="Reviewed")
    assert patient_history(nurse, stay_id=stay_id).decisions[0].assessment.score.risk == made.risk
