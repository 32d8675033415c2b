from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from threading import Barrier

import pytest

from tests.clinic import everyone, first, logged, look_and_decide, set_policy
from triage.errors import Refused, TriageError
from triage.services.decisions import decide, decision_record, find_decisions, record_progress
from triage.services.models import retire, suspend
from triage.services.patients import view_patient
from triage.services.worklist import View
from triage.store.decisions import decision_table, decisions, with_support

sqlite_only = pytest.mark.parametrize("database", ["sqlite"])


@pytest.fixture
def nurse(demo, signed_in):
    return signed_in(demo, "clinician", name="nurse")


def standing(workspace):
    with workspace.transaction() as db:
        return decisions(db)


def at_once(offers):
    """Each clinician looks, then all press Offer together. Gives the refusals."""
    ready = Barrier(len(offers))

    def offer(caller, stay_id):
        seen = view_patient(caller, stay_id=stay_id).seen
        ready.wait()
        decide(caller, stay_id=stay_id, choice="offer", seen=seen, reason="clinical_concern")

    with ThreadPoolExecutor(len(offers)) as threads:
        attempts = [threads.submit(offer, *pair) for pair in offers]
    return [str(attempt.exception()) for attempt in attempts if attempt.exception()]


def test_only_one_of_several_people_decides_a_patient(demo, nurse, signed_in):
    stay_id = first(nurse)["stay_id"]
    refusals = at_once([(signed_in(demo, "clinician", name=f"nurse {n}"), stay_id) for n in range(4)])
    (winner,) = standing(demo)["who"]
    assert [refusal.split(" has decided")[0] for refusal in refusals] == [winner] * 3


def test_only_one_of_several_people_takes_the_last_place(demo, nurse, signed_in):
    set_policy(demo, default_places=1)
    stay_ids = everyone(nurse, hospital=everyone(nurse)["hospital"].mode()[0])["stay_id"][:4]
    refusals = at_once([(signed_in(demo, "clinician", name=f"nurse {stay}"), stay) for stay in stay_ids])
    assert len(standing(demo)) == 1
    assert [refusal[:22] for refusal in refusals] == ["No place is left today"] * 3


def test_a_place_comes_back_when_declined_or_withdrawn_and_with_a_new_week(demo, nurse):
    set_policy(demo, default_places=1)
    stay_id = first(nurse)["stay_id"]

    def left():
        return view_patient(nurse, stay_id=stay_id).places.left

    offer = look_and_decide(nurse, stay_id, "offer")
    assert left() == 0
    record_progress(nurse, decision_id=offer.id, progress="declined")
    assert left() == 1
    look_and_decide(nurse, stay_id, "offer")
    look_and_decide(nurse, stay_id, "no_offer", reason="not_suitable")
    assert left() == 1
    look_and_decide(nurse, stay_id, "offer")
    with demo.transaction(changes=True) as db:
        db.execute(decision_table.update().values(at=datetime.now(UTC) - timedelta(days=7)))
    assert left() == 1


@sqlite_only
def test_going_against_the_recommendation_needs_a_coded_reason(demo, nurse):
    high, low = first(nurse)["stay_id"], everyone(nurse)["stay_id"].iloc[-1]
    for stay_id, choice, details, message in [
        (high, "no_offer", {}, "needs a reason"),
        (low, "offer", {"note": "A note is not a code"}, "needs a reason"),
        (low, "offer", {"reason": "out_of_area"}, "does not go with"),
        (low, "offer", {"reason": "appeal_upheld"}, "does not go with"),
        (low, "offer", {"reason": "other", "note": " "}, "Write the reason"),
        (high, "offer", {"note": "x" * 2001}, "Shorten the note"),
        (high, "maybe", {}, "offer, no_offer, defer"),
    ]:
        with pytest.raises(TriageError, match=message):
            look_and_decide(nurse, stay_id, choice, **details)
    assert standing(demo).empty

    assert look_and_decide(nurse, low, "offer", reason="other", note="Very \0frail").note == "Very frail"
    assert not look_and_decide(nurse, high, "defer").override
    assert not look_and_decide(nurse, first(nurse, "judgement")["stay_id"], "no_offer").override
    assert standing(demo)["override"].tolist() == [True, False, False]


@sqlite_only
@pytest.mark.parametrize(
    "change",
    [lambda demo, _: set_policy(demo, offer_cost=310), lambda _, lead: suspend(lead, reason="Under review")],
)
def test_nothing_is_decided_on_a_page_that_has_gone_stale(demo, nurse, signed_in, change):
    stay_id = first(nurse)["stay_id"]
    seen = view_patient(nurse, stay_id=stay_id).seen
    change(demo, signed_in(demo, "lead"))
    with pytest.raises(TriageError, match="changed while you were looking"):
        decide(nurse, stay_id=stay_id, choice="offer", seen=seen)
    assert standing(demo).empty


@sqlite_only
def test_looking_at_one_patient_cannot_decide_another(nurse):
    one, other = everyone(nurse)["stay_id"][:2]
    with pytest.raises(TriageError, match="Nothing was recorded"):
        decide(nurse, stay_id=other, choice="offer", seen=view_patient(nurse, stay_id=one).seen)


def test_a_decision_is_shown_later_exactly_as_it_was_seen(demo, nurse, signed_in):
    policy, patient = set_policy(demo, offer_cost=250, default_places=70), first(nurse)
    shown = view_patient(nurse, stay_id=patient["stay_id"]).assessment
    made = look_and_decide(nurse, patient["stay_id"], "offer")
    set_policy(demo, offer_cost=900)
    retire(signed_in(demo, "lead"), model_id=1, reason="Replaced")

    record = decision_record(signed_in(demo, "auditor"), decision_id=made.id)

    assert (record.assessment, record.decision) == (shown, made)
    assert patient["patient_name"] not in repr(record)
    for action in ("patient.view", "decision.record"):
        (entry,) = logged(demo, action)
        assert (entry["patient"], entry["model"], entry["policy"]) == (patient["patient_id"], 1, policy.id)


def test_an_offer_is_followed_in_order_and_counts_as_support_once_accepted(demo, nurse):
    rows = everyone(nurse).head(2)
    offer = look_and_decide(nurse, rows["stay_id"].iloc[0], "offer")

    def supported():
        with demo.transaction() as db:
            return with_support(db, rows)["supported"].tolist()

    assert supported() == [0, 0]
    with pytest.raises(TriageError, match="cannot become"):
        record_progress(nurse, decision_id=offer.id, progress="completed")
    record_progress(nurse, decision_id=offer.id, progress="accepted")
    with pytest.raises(TriageError, match="has accepted"):
        look_and_decide(nurse, offer.stay_id, "no_offer", reason="not_suitable")
    record_progress(nurse, decision_id=offer.id, progress="completed")
    assert supported() == [1, 0]
    assert everyone(nurse, View.OFFERED)["progress"].tolist() == ["completed"]


def test_a_changed_decision_stays_in_the_record(demo, nurse, signed_in):
    patient = first(nurse)
    offer = look_and_decide(nurse, patient["stay_id"], "offer")
    look_and_decide(nurse, patient["stay_id"], "no_offer", reason="planned_return")
    with pytest.raises(TriageError, match="no longer has that offer"):
        record_progress(nurse, decision_id=offer.id, progress="accepted")

    auditor = signed_in(demo, "auditor")
    found = find_decisions(auditor, patient_id=patient["patient_id"])
    assert [(made.choice, made.standing) for made in found] == [("no_offer", True), ("offer", False)]
    assert find_decisions(auditor, overrides_only=True) == found[:1]


def test_decisions_at_other_hospitals_are_out_of_reach(demo, nurse, signed_in):
    offer = look_and_decide(nurse, first(nurse)["stay_id"], "offer")
    outsider = signed_in(demo, "clinician", "auditor", hospitals=["Elsewhere"])
    assert find_decisions(outsider) == []
    seen = view_patient(nurse, stay_id=offer.stay_id).seen
    for attempt in (
        lambda: decision_record(outsider, decision_id=offer.id),
        lambda: record_progress(outsider, decision_id=offer.id, progress="accepted"),
        lambda: decide(outsider, stay_id=offer.stay_id, choice="defer", seen=seen),
    ):
        with pytest.raises(Refused):
            attempt()
