"""Who may sign in. Nobody sets another's password: an administrator hands over a one-time link."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from triage.errors import TriageError
from triage.phrases import quoted
from triage.roles import Role
from triage.services.guard import Call, service
from triage.services.permissions import Permission
from triage.store import accounts
from triage.store.accounts import Account

DEMO_PREFIX = "demo-"


@dataclass(frozen=True)
class AccountSummary:
    name: str
    roles: tuple[Role, ...]
    hospitals: tuple[str, ...]
    active: bool
    single_sign_on: bool
    status: str


def _status(account: Account, in_demo: bool) -> str:
    if not account.active:
        return "Deactivated"
    if account.subject:
        return "Single sign-on"
    if account.password_hash:
        return "Active"
    return "One-click sign-in" if in_demo and account.name.startswith(DEMO_PREFIX) else "No password yet"


def account_name(typed: str, /) -> str:
    name = typed.strip().lower()
    if not re.fullmatch(r"[a-z0-9][a-z0-9._@+'-]{0,79}", name):
        raise TriageError("An account name is up to 80 letters, digits and . _ @ + ' -, with no spaces.")
    return name


def _existing(call: Call, name: str) -> Account:
    account = accounts.named(call.db, name.strip().lower())
    if account is None:
        raise TriageError(f"There is no account named {name}. Check the list of accounts.")
    return account


def _save(call: Call, account: Account) -> None:
    if not account.roles:
        raise TriageError("Give the account at least one role.")
    if account.name == call.actor.name and not (account.active and Role.ADMIN in account.roles):
        raise TriageError("You cannot remove your own access as administrator. Ask another administrator.")
    accounts.save(call.db, account)
    call.note(account=account.name, roles=account.roles, hospitals=account.hospitals, active=account.active)


def _in_order(roles: Sequence[Role]) -> tuple[Role, ...]:
    return tuple(role for role in Role if role in roles)


@service(Permission.MANAGE_ACCOUNTS, "account.list")
def list_accounts(call: Call) -> list[AccountSummary]:
    in_demo = call.workspace.is_demo
    return [
        AccountSummary(a.name, a.roles, a.hospitals, a.active, a.subject is not None, _status(a, in_demo))
        for a in accounts.accounts(call.db)
    ]


@service(Permission.MANAGE_ACCOUNTS, "account.list")
def known_hospitals(call: Call) -> list[str]:
    """The hospitals that an account can be limited to."""
    return _imported_hospitals(call)


def _imported_hospitals(call: Call) -> list[str]:
    from triage.store.stays import current_cohort  # pandas is slow to import, and signing in needs none

    cohort = current_cohort(call.db, call.workspace)
    return list(cohort.stays["hospital"].cat.categories) if cohort and "hospital" in cohort.stays else []


def _as_spelt(call: Call, typed: Sequence[str], kept: Sequence[str] = ()) -> tuple[str, ...]:
    """A misspelt hospital would show nobody. Before the first import, any name is taken on trust."""
    names = tuple(name.strip() for name in typed)
    if not names or not (imported := _imported_hospitals(call)):
        return names
    known = {name.casefold(): name for name in (*kept, *imported)}
    if unknown := [name for name in names if name.casefold() not in known]:
        raise TriageError(
            f"No imported stay is at {quoted(unknown)}. Import its stays first, or choose from "
            f"{quoted(imported, most=10)}."
        )
    return tuple(known[name.casefold()] for name in names)


@service(Permission.MANAGE_ACCOUNTS, "account.add", changes=True)
def add_account(call: Call, *, name: str, roles: Sequence[Role], hospitals: Sequence[str] = ()) -> str:
    """The token of the link with which the new person sets a password."""
    name = account_name(name)
    if accounts.named(call.db, name):
        raise TriageError(f"There is already an account named {name}. Choose another name.")
    _save(call, Account(name, _in_order(roles), call.now, _as_spelt(call, hospitals)))
    return accounts.invite(call.db, name, call.now)


@service(Permission.MANAGE_ACCOUNTS, "account.change", changes=True)
def change_account(
    call: Call,
    *,
    name: str,
    roles: Sequence[Role] | None = None,
    hospitals: Sequence[str] | None = None,
    active: bool | None = None,
) -> None:
    """Takes effect at the person's next click, in tabs that are already open too."""
    account = _existing(call, name)
    if roles is not None and _in_order(roles) != account.roles:
        if account.subject:
            raise TriageError("This account's roles come from single sign-on. Change its groups there.")
        account = replace(account, roles=_in_order(roles))
    if hospitals is not None:
        account = replace(account, hospitals=_as_spelt(call, hospitals, account.hospitals))
    if active is not None:
        account = replace(account, active=active)
    _save(call, account)
    if not account.active:
        accounts.end_sign_ins(call.db, account.name)
        accounts.withdraw_invitation(call.db, account.name)


@service(Permission.MANAGE_ACCOUNTS, "password.reset", changes=True)
def reset_password(call: Call, *, name: str) -> str:
    """End the old password and every sign-in with it, and give the token of a link that sets a new one."""
    account = _existing(call, name)
    if account.subject:
        raise TriageError("This account uses single sign-on, so its password is reset there.")
    if not account.active:
        raise TriageError("This account is deactivated. Activate it first.")
    if account.name == call.actor.name:
        raise TriageError("Change your own password from the menu under your name.")
    _save(call, replace(account, password_hash=None))
    accounts.end_sign_ins(call.db, account.name)
    return accounts.invite(call.db, account.name, call.now)


@service(Permission.OPERATE, "server.start", changes=True)
def start_serving(call: Call) -> str | None:
    """Where nobody could sign in yet, the token of a link that creates the first account."""
    if call.workspace.is_demo or call.workspace.settings.oidc or accounts.accounts(call.db):
        return None
    return accounts.invite(call.db, None, call.now)
