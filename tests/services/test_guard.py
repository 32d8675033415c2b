from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from triage.errors import Refused, SignedOut, TriageError
from triage.roles import Role
from triage.services.accounts import change_account
from triage.services.guard import Caller, service, who_is
from triage.services.permissions import Permission
from triage.store import accounts, audit


def log(workspace):
    with workspace.transaction() as db:
        return audit.entries(db, audit.Search(), limit=99)[::-1]


@service(Permission.VIEW_PATIENTS, "test.look")
def look(call, *patients):
    call.note(patients=patients, model=3, policy=0, view="all")
    return "seen"


@service(Permission.DECIDE, "test.change", changes=True)
def change(call, then=None):
    accounts.save(call.db, accounts.Account("made", (), call.now))
    if then:
        raise then


def was_changed(workspace):
    with workspace.transaction() as db:
        return accounts.named(db, "made") is not None


def test_reruns_are_recorded_once_for_each_patient_and_sign_in(workspace, signed_in):
    nurse = signed_in(workspace, "clinician")
    for patients in (["a", "b"], ["a", "b"], ["b", "c"]):
        assert look(nurse, *patients) == "seen"
    look(signed_in(workspace, "clinician", name="other"), "a")
    assert [(e["actor"], e["patient"], e["model"], e["policy"]) for e in log(workspace)] == [
        *(("clinician", patient, 3, 0) for patient in "abc"),
        ("other", "a", 3, 0),
    ]


@pytest.mark.parametrize(("error", "outcomes"), [(Refused("no"), ["refused"]), (TriageError("bad"), [])])
def test_a_failed_change_is_undone_and_only_a_refusal_is_kept(workspace, signed_in, error, outcomes):
    with pytest.raises(type(error)):
        change(signed_in(workspace, "clinician"), error)
    assert not was_changed(workspace)
    assert [e["outcome"] for e in log(workspace)] == outcomes


def test_nothing_is_changed_or_shown_if_the_log_cannot_be_written(workspace, signed_in):
    nurse = signed_in(workspace, "clinician")
    (workspace.root / "audit.head").unlink()
    for attempt in (change, look):
        with pytest.raises(TriageError, match="audit log"):
            attempt(nurse)
    assert not was_changed(workspace)


def test_each_call_reloads_the_account(workspace, signed_in):
    nurse, operator = signed_in(workspace, "clinician"), Caller(workspace, os_user="ops")
    look(nurse)
    change_account(operator, name="clinician", roles=[Role.AUDITOR])
    with pytest.raises(Refused, match="may not see patients"):
        look(nurse)
    change_account(operator, name="clinician", roles=[Role.CLINICIAN], active=False)
    change_account(operator, name="clinician", active=True)
    with pytest.raises(SignedOut):
        look(nurse)


def test_use_extends_a_sign_in_but_watching_does_not_and_idleness_ends_it(workspace, signed_in):
    nurse = signed_in(workspace, "clinician")
    impatient = Caller(
        replace(workspace, settings=workspace.settings.model_copy(update={"idle_minutes": 10})), nurse.token
    )
    with workspace.transaction(changes=True) as db:
        accounts.keep_active(db, nurse.token, datetime.now(UTC) - timedelta(minutes=14))
    assert who_is(nurse).name == "clinician"
    assert who_is(impatient) is None
    with pytest.raises(SignedOut):
        look(impatient)
    look(nurse)
    assert who_is(impatient).name == "clinician"


def test_a_sign_in_ends_after_twelve_hours_however_busy(workspace, signed_in):
    signed_in(workspace, "clinician")
    now = datetime.now(UTC)
    with workspace.transaction(changes=True) as db:
        token = accounts.start_sign_in(db, "clinician", now - timedelta(hours=12))
        accounts.keep_active(db, token, now)
    assert who_is(Caller(workspace, token)) is None
