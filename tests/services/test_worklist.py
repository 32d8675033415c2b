from datetime import date

import pytest

from tests.clinic import everyone, first, logged, look_and_decide, set_policy
from triage.cohort.simulation import simulate
from triage.errors import Refused, TriageError
from triage.extract.mapping import load_mapping
from triage.services.decisions import record_progress
from triage.services.imports import import_files
from triage.services.models import retire, suspend
from triage.services.patients import find_patients, view_patient
from triage.services.worklist import PAGE_SIZE, View, worklist
from triage.store import models
from triage.store.decisions import decisions, with_support
from triage.store.stays import current_cohort

pytestmark = pytest.mark.parametrize("database", ["sqlite"])


@pytest.fixture
def nurse(demo, signed_in):
    return signed_in(demo, "clinician", name="nurse")


def cohort(workspace):
    with workspace.transaction() as db:
        return current_cohort(db, workspace)


def test_every_current_patient_is_listed_in_order_of_benefit(demo, nurse):
    rows = everyone(nurse)
    last_stays = cohort(demo).stays.sort_values("admitted_at").drop_duplicates("patient_id", keep="last")
    assert set(rows["stay_id"]) == set(cohort(demo).current["stay_id"]) & set(last_stays["stay_id"])
    assert rows["risk"].is_monotonic_decreasing
    assert (rows["risk_low"] < rows["risk"]).all()
    assert (rows["risk"] < rows["risk_high"]).all()
    assert rows["reason"].str.contains(": ").all()


def test_the_list_and_the_patient_page_agree(demo, nurse):
    set_policy(demo, default_places=1)
    rows = everyone(nurse).groupby("recommendation").head(3)
    assert {"offer", "overflow", "no_offer"} <= set(rows["recommendation"])
    for row in rows.itertuples():
        shown = view_patient(nurse, stay_id=row.stay_id).assessment
        assert (shown.recommendation, shown.score.risk) == (row.recommendation, row.risk)


def test_taking_a_place_moves_the_patient_who_had_it_to_the_overflow(demo, nurse):
    set_policy(demo, default_places=1)
    hospital = everyone(nurse, View.OVERFLOW)["hospital"].mode()[0]
    top, other = first(nurse, hospital=hospital), first(nurse, "overflow", hospital=hospital)
    look_and_decide(nurse, other["stay_id"], "offer", reason="clinical_concern")

    found = worklist(nurse, view=View.OVERFLOW, hospital=hospital)
    assert found.rows["stay_id"].iloc[0] == top["stay_id"]
    assert (found.places[hospital].used, found.places[hospital].left) == (1, 0)


def test_views_follow_decisions(demo, nurse, signed_in):
    before = worklist(nurse)
    offered, deferred, refused = before.rows["stay_id"][:3]
    look_and_decide(nurse, offered, "offer")
    look_and_decide(nurse, deferred, "defer")
    look_and_decide(signed_in(demo, "clinician"), refused, "no_offer", reason="not_suitable")

    assert worklist(nurse).counts[View.TO_REVIEW] == before.counts[View.TO_REVIEW] - 2
    assert worklist(nurse).rows["stay_id"].iloc[0] == deferred
    assert everyone(nurse, View.OFFERED)["stay_id"].tolist() == [offered]
    assert everyone(nurse, View.MINE)["stay_id"].tolist() == [offered, deferred]


def test_search_and_filters(nurse):
    patient = first(nurse)
    backwards = ", ".join(reversed(patient["patient_name"].upper().split()))
    for search in (backwards, patient["patient_id"]):
        assert patient["stay_id"] in set(everyone(nurse, search=search)["stay_id"])
    assert worklist(nurse, search=".*").rows.empty
    rows = everyone(nurse, hospital=patient["hospital"], department=patient["department"])
    assert set(zip(rows["hospital"], rows["department"], strict=True)) == {
        (patient["hospital"], patient["department"])
    }
    assert worklist(nurse, page=999).rows.equals(worklist(nurse).rows)


def test_an_account_sees_only_its_own_hospitals(demo, nurse, signed_in):
    outsider = first(nurse)
    own = next(name for name in worklist(nurse).hospitals if name != outsider["hospital"])
    limited = signed_in(demo, "clinician", hospitals=[own])

    assert set(everyone(limited)["hospital"]) == set(worklist(limited).places) == {own}
    assert worklist(limited, view=View.ALL, hospital=outsider["hospital"]).rows.empty
    assert find_patients(limited, search=outsider["stay_id"]).empty
    with pytest.raises(Refused, match="does not cover"):
        view_patient(limited, stay_id=outsider["stay_id"])
    refusal = logged(demo, "patient.view")[0]
    assert (refusal["outcome"], refusal["patient"]) == ("refused", outsider["patient_id"])


def test_each_patient_shown_is_logged_once(demo, nurse):
    shown = worklist(nurse, view=View.ALL).rows
    worklist(nurse, view=View.ALL)
    entries = logged(demo, "worklist.view")
    assert len(shown) == PAGE_SIZE
    assert sorted(entry["patient"] for entry in entries) == sorted(set(shown["patient_id"]))
    assert {(entry["model"], entry["policy"]) for entry in entries} == {(1, 0)}


def damage_model(workspace, _):
    with workspace.transaction() as db:
        checksum = models.approved(db).model_file
    path = next(workspace.root.rglob(f"{checksum}*"))
    path.chmod(0o600)
    path.write_bytes(b"not a model")


@pytest.mark.parametrize(
    ("stop", "why"),
    [
        (lambda _, lead: suspend(lead, reason="Coding has changed"), "Coding has changed"),
        (lambda _, lead: retire(lead, model_id=1, reason="Too old"), "No model is approved"),
        (damage_model, "fails its checksum"),
    ],
)
def test_without_a_model_the_list_is_worked_by_hand(demo, nurse, signed_in, stop, why):
    stop(demo, signed_in(demo, "lead"))
    found = worklist(nurse)
    assert why in found.by_hand
    assert found.threshold is None
    assert found.counts[View.TO_REVIEW] == found.counts[View.ALL] > 0
    assert found.rows["risk"].isna().all()

    made = look_and_decide(nurse, found.rows["stay_id"].iloc[0], "offer")
    assert (made.recommended, made.override, made.risk, made.model) == ("none", False, None, None)


def test_an_offer_keeps_a_patient_listed_until_it_is_finished(demo, nurse):
    stays = cohort(demo).stays.drop(cohort(demo).current.index)
    at_home = stays[stays["readmitted"].isna() & stays["excluded"].isna()]["stay_id"].iloc[0]
    offer = look_and_decide(nurse, at_home, "offer", reason="requested")
    record_progress(nurse, decision_id=offer.id, progress="accepted")
    assert everyone(nurse, View.OFFERED)["stay_id"].tolist() == [at_home]
    record_progress(nurse, decision_id=offer.id, progress="completed")
    assert at_home not in set(everyone(nurse)["stay_id"])


def test_with_nobody_current_past_stays_are_listed_for_practice(workspace, signed_in, tmp_path):
    stays = simulate(stays=600, seed=1, end=date(2025, 1, 1))[["stay_id", "age"]].assign(
        readmitted=[0, 0, 1] * 200
    )
    stays.to_csv(tmp_path / "stays.csv", index=False)
    import_files(signed_in(workspace, "analyst"), [tmp_path / "stays.csv"], load_mapping(None))
    nurse = signed_in(workspace, "clinician")

    assert worklist(nurse).is_past
    assert sorted(everyone(nurse)["stay_id"]) == sorted(stays["stay_id"])[-200:]
    offer = look_and_decide(nurse, first(nurse, "none")["stay_id"], "offer")
    record_progress(nurse, decision_id=offer.id, progress="accepted")
    with workspace.transaction() as db:
        assert decisions(db)["rehearsal"].tolist() == [True]
        assert not with_support(db, stays)["supported"].any()


def test_an_empty_workspace_says_what_to_do(workspace, signed_in):
    with pytest.raises(TriageError, match="import"):
        worklist(signed_in(workspace, "clinician"))
