from dataclasses import replace

import pytest

from triage.errors import Refused, TriageError
from triage.roles import Role
from triage.services import sign_in as entry
from triage.services.accounts import add_account, change_account, reset_password, start_serving
from triage.services.audit_log import Search, export_log
from triage.services.guard import Caller, who_is
from triage.store.settings import Settings

PASSWORD, OTHER = "plum tree lantern", "a different phrase"


@pytest.fixture
def visitor(workspace):
    return Caller(workspace)


@pytest.fixture
def operator(workspace):
    return Caller(workspace, os_user="ops")


@pytest.fixture
def nurse(visitor, operator):
    link = add_account(operator, name="Nurse", roles=[Role.CLINICIAN])
    return replace(visitor, token=entry.accept_invitation(visitor, token=link, password=PASSWORD))


def test_the_first_link_works_once_and_survives_a_weak_password(visitor, operator):
    stale, link = start_serving(operator), start_serving(operator)
    with pytest.raises(TriageError, match="12 to"):
        entry.accept_invitation(visitor, token=link, name="first", password="short")
    with pytest.raises(TriageError, match="account name"):
        entry.accept_invitation(visitor, token=link, name="os:ops", password=PASSWORD)
    token = entry.accept_invitation(visitor, token=link, name="first", password=PASSWORD)
    assert who_is(replace(visitor, token=token)).roles == set(Role)
    for spent in (stale, link):
        with pytest.raises(Refused, match="used or has expired"):
            entry.accept_invitation(visitor, token=spent, name="second", password=PASSWORD)
    assert start_serving(operator) is None


def test_five_failures_lock_an_account_until_a_reset(visitor, operator, nurse):
    def fail(times):
        for _ in range(times):
            with pytest.raises(Refused):
                entry.sign_in(visitor, name="nurse", password="wrong")

    for _ in range(2):
        fail(4)
        assert entry.sign_in(visitor, name=" NURSE ", password=PASSWORD)
    fail(5)
    with pytest.raises(Refused, match="locked"):
        entry.sign_in(visitor, name="nurse", password=PASSWORD)
    link = reset_password(operator, name="nurse")
    assert who_is(nurse) is None
    entry.accept_invitation(visitor, token=link, password=OTHER)
    assert entry.sign_in(visitor, name="nurse", password=OTHER)


def test_a_new_password_ends_the_old_one_and_the_other_sign_ins(visitor, nurse):
    elsewhere = replace(visitor, token=entry.sign_in(visitor, name="nurse", password=PASSWORD))
    with pytest.raises(Refused):
        entry.change_password(nurse, current="wrong", new=OTHER)
    entry.change_password(nurse, current=PASSWORD, new=OTHER)
    assert (who_is(nurse).name, who_is(elsewhere)) == ("nurse", None)
    with pytest.raises(Refused):
        entry.sign_in(visitor, name="nurse", password=PASSWORD)
    entry.sign_out(nurse)
    assert who_is(nurse) is None


def test_no_secret_is_stored_or_logged(workspace, visitor, operator, nurse):
    with pytest.raises(Refused):
        entry.sign_in(visitor, name=PASSWORD, password="typed in the wrong box")
    with workspace.transaction() as db:
        stored = repr([db.exec_driver_sql(f"SELECT * FROM {t}").all() for t in ("accounts", "sign_ins")])
    stored += export_log(operator, search=Search()).decode()
    assert "$argon2id$" in stored
    assert "(unknown account),sign_in.password,refused" in stored
    assert PASSWORD not in stored
    assert nurse.token not in stored


def test_a_deactivated_account_cannot_sign_in(visitor, operator, nurse):
    change_account(operator, name="nurse", active=False)
    with pytest.raises(Refused):
        entry.sign_in(visitor, name="nurse", password=PASSWORD)


def test_a_real_workspace_has_no_one_click_sign_in(visitor):
    with pytest.raises(Refused, match="Only the demo"):
        entry.sign_in_to_demo(visitor, role=Role.ADMIN)


def test_an_administrator_cannot_lock_themselves_out(workspace, signed_in):
    admin = signed_in(workspace, "admin")
    for change in ({"active": False}, {"roles": [Role.AUDITOR]}):
        with pytest.raises(TriageError, match="your own access"):
            change_account(admin, name="admin", **change)


def test_claims_give_roles_and_hospitals_but_never_another_persons_account(workspace, nurse):
    provider = {
        "issuer": "http://127.0.0.1",
        "client_id": "a",
        "client_secret": "b",
        "hospitals_claim": "sites",
    }
    settings = Settings(oidc=provider | {"roles": {"clinician": ["ward"], "auditor": ["audit"]}})
    visitor = Caller(replace(workspace, settings=settings))

    def enter(**claims):
        token = entry.sign_in_with_claims(
            visitor, claims={"iss": "i", "preferred_username": "nurse"} | claims
        )
        return who_is(replace(visitor, token=token))

    first = enter(sub="1", groups=["ward", "canteen"], sites="North")
    assert (first.name, first.roles, first.hospitals) == ("sso:nurse", {Role.CLINICIAN}, ("North",))
    assert enter(sub="2", groups="ward", sites="*").name not in ("nurse", first.name)
    again = enter(sub="1", groups=["audit"], sites=["*"])
    assert (again.name, again.roles, again.hospitals) == ("sso:nurse", {Role.AUDITOR}, ())
    with pytest.raises(Refused, match="no role"):
        enter(sub="1", groups=["canteen"], sites="North")
    with pytest.raises(Refused, match="no hospital"):
        enter(sub="1", groups=["ward"])
