"""A model's life, on a demo whose model 1 was fitted by the analyst and approved by the lead."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from triage.errors import Refused, TriageError
from triage.services import models as lifecycle
from triage.services.guard import Caller
from triage.services.model_review import review, side_by_side
from triage.services.scores import posterior_netcdf
from triage.store import accounts, audit, model_events, models
from triage.store.files import DamagedFile
from triage.store.model_events import Kind, ModelEvent


@pytest.fixture
def ann(demo, signed_in):
    return signed_in(demo, "analyst", "auditor", name="ann")


@pytest.fixture
def bob(demo, signed_in):
    return signed_in(demo, "lead", "auditor", name="bob")


def candidate(workspace, author, **changes):
    with workspace.transaction(changes=True) as db:
        fresh = {"state": models.State.CANDIDATE, "author": author, "approver": None, "approved_at": None}
        return models.add(db, replace(models.version(db, 1), **fresh | changes)).id


def states(caller):
    return {version.id: version.state for version in lifecycle.register(caller).versions}


def test_approval_needs_another_person_and_retires_the_live_model(demo, ann, bob):
    new = candidate(demo, "ann")
    for author in (ann, Caller(demo, os_user="Ann")):
        with pytest.raises(Refused, match="someone else must approve"):
            lifecycle.approve(author, model_id=new, reason="Mine")
    with pytest.raises(TriageError, match="Write the reason"):
        lifecycle.approve(bob, model_id=new, reason=" ")
    assert states(bob) == {1: "approved", 2: "candidate"}

    live = lifecycle.approve(bob, model_id=new, reason="Checked")
    assert (live.approver, live.self_approved, states(bob)) == ("bob", False, {1: "retired", 2: "approved"})
    with demo.transaction() as db:
        logged = [e for e in audit.entries(db, audit.Search(), limit=20) if e["model"] == new]
    assert [(e["actor"], e["action"], e["outcome"] == "refused") for e in logged] == [
        ("bob", "model.approve", False),
        ("os:Ann", "model.approve", True),
        ("ann", "model.approve", True),
    ]


@pytest.mark.parametrize("active", [[], ["ann"]])
def test_with_no_second_account_the_author_may_approve_and_the_record_says_so(demo, ann, active):
    with demo.transaction(changes=True) as db:
        for account in accounts.accounts(db):
            accounts.save(db, replace(account, active=account.name in active))
    author = ann if active else Caller(demo, os_user="ann")
    assert lifecycle.approve(author, model_id=candidate(demo, "os:ann"), reason="Alone here").self_approved


def test_rollback_is_only_to_what_was_approved(demo, ann, bob):
    second, rejected = candidate(demo, "ann"), candidate(demo, "ann")
    lifecycle.approve(bob, model_id=second, reason="Checked")
    lifecycle.retire(bob, model_id=rejected, reason="No better")
    with pytest.raises(TriageError, match="never approved"):
        lifecycle.roll_back(ann, model_id=rejected, reason="By the back door")
    with pytest.raises(TriageError, match="Only a candidate"):
        lifecycle.approve(bob, model_id=rejected, reason="After all")
    lifecycle.roll_back(ann, model_id=1, reason="Too many offers")
    assert states(ann) == {1: "approved", 2: "retired", 3: "retired"}


def test_a_model_with_nothing_held_out_cannot_be_approved(demo, bob):
    with pytest.raises(Refused, match="no stays held out"):
        lifecycle.approve(bob, model_id=candidate(demo, "ann", held_out_count=0), reason="Trust me")


def test_a_damaged_model_fails_its_review_and_never_displaces_a_sound_one(demo, bob):
    checksum = demo.files.put(b"a model")
    (demo.files.folder / checksum).write_bytes(b"a modem")
    damaged = candidate(demo, "ann", model_file=checksum)
    with pytest.raises(DamagedFile, match="fails its checksum"):
        lifecycle.approve(bob, model_id=damaged, reason="Checked")
    assert states(bob)[1] == "approved"
    assert review(bob, model_id=damaged).verdict == "Model 2 is not fit to use: model file."


def test_everyone_is_told_of_a_suspension_until_it_is_lifted(demo, bob, signed_in):
    nurse = signed_in(demo, "clinician", name="nia")
    with pytest.raises(Refused):
        lifecycle.suspend(nurse, reason="Not my role")
    lifecycle.suspend(bob, reason="The feed is wrong")
    (notice,) = lifecycle.notices(nurse)
    assert notice.startswith("bob suspended")
    assert notice.endswith("The feed is wrong")
    lifecycle.resume(bob, reason="Mended")
    assert lifecycle.notices(nurse) == []


def test_independent_review_falls_overdue_and_needs_someone_uninvolved(demo, ann, bob, signed_in):
    long_ago = datetime.now(UTC) - timedelta(days=91)
    with demo.transaction(changes=True) as db:
        model_events.record(db, ModelEvent(Kind.APPROVED, 1, "bob", long_ago, "Checked"))
    new = candidate(demo, "ann")
    lifecycle.approve(bob, model_id=new, reason="A new model does not restart the clock")
    assert "overdue" in lifecycle.notices(ann)[0]

    for involved in (ann, bob):
        with pytest.raises(Refused, match="built or approved"):
            lifecycle.sign_off(involved, model_id=new, passed=True, findings="Fine")
    cat, today = signed_in(demo, "auditor", name="cat"), datetime.now(UTC).date()
    with pytest.raises(TriageError, match="Set the next review between"):
        lifecycle.sign_off(
            cat, model_id=new, passed=True, findings="Fine", next_review=today + timedelta(days=400)
        )
    lifecycle.sign_off(cat, model_id=new, passed=False, findings="Understates one group")
    assert lifecycle.register(ann).review_due == today + timedelta(days=90)
    assert ["needs changes" in notice for notice in lifecycle.notices(ann)] == [True]
    lifecycle.sign_off(cat, model_id=new, passed=True, findings="Acceptable")
    assert lifecycle.notices(ann) == []
    assert lifecycle.register(ann).review_due == today + timedelta(days=365)


@pytest.mark.parametrize("database", ["sqlite"])
def test_two_versions_meet_only_on_stays_that_neither_was_fitted_to(demo, ann):
    with demo.transaction() as db:
        first = models.version(db, 1)
    held_out = models.held_out(demo, first)
    saw_some = candidate(demo, "ann", fitting_file=models.put_stays(demo, held_out.head(500)))
    saw_all = candidate(demo, "ann", fitting_file=first.held_out_file)
    latest = candidate(demo, "ann")
    pair = side_by_side(ann, model_id=latest, other_id=saw_some)
    assert pair.first.performance.stays == len(held_out) - 500
    assert pair.entrants[1].offer_change.changed == 0
    both = candidate(demo, "ann", fitting_file=first.held_out_file)
    assert side_by_side(ann, model_id=both, other_id=saw_all) is None


@pytest.mark.parametrize("database", ["sqlite"])
def test_a_recalibration_is_a_candidate_with_its_own_scores_and_its_parents_fit(demo, ann):
    with demo.transaction(changes=True) as db:
        parent = models.version(db, 1)
        model, stays = (
            models.load_model(demo, parent).recalibrated([1.0], [1.0]),
            models.held_out(demo, parent),
        )
        scored = stays.assign(**model.predict(stays))
        made = {"data_version": "later", "author": "ann", "now": datetime.now(UTC), "note": ""}
        models.add_recalibrated(db, demo, parent=parent, model=model, held_out=scored, **made)
    found = review(ann)
    assert (found.version.state, found.version.approver, found.fitted.id) == ("candidate", None, 1)
    assert "calibration" in found.verdict
    assert "against the live model" in found.verdict
    with pytest.raises(TriageError, match="Export model 1"):
        posterior_netcdf(ann)
