"""Signing in and out, and setting a password."""

import functools
import hashlib
from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from typing import Any

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from triage.errors import Refused, TriageError
from triage.roles import Role
from triage.services.accounts import DEMO_PREFIX, account_name
from triage.services.guard import Call, service
from triage.services.permissions import Actor, Permission
from triage.store import accounts, audit
from triage.store.accounts import Account

ATTEMPTS, LOCK_MINUTES = 5, 15
SHORTEST_PASSWORD, LONGEST_PASSWORD = 12, 256
_SIGN_IN, _CHANGE_PASSWORD = "sign_in.password", "password.change"
_WRONG = (
    f"That name or password is wrong, or the account is locked. {ATTEMPTS} failed attempts lock it for "
    f"{LOCK_MINUTES} minutes; an administrator can reset it."
)

_hasher = PasswordHasher()


@functools.cache
def _nobodys_hash() -> str:
    return _hasher.hash("checked when there is no such account, so that the answer takes as long")


def _proven(call: Call, account: Account | None, password: str) -> Account:
    """The account, if this is its password. The audit log's own refusals count the attempts."""
    try:
        _hasher.verify((account and account.password_hash) or _nobodys_hash(), password)
    except VerificationError:
        raise Refused(_WRONG) from None
    if account is None or account.password_hash is None or not account.active:
        raise Refused(_WRONG)
    since = max(account.unlocked_at, call.now - timedelta(minutes=LOCK_MINUTES))
    if audit.refusals_since(call.db, account.name, (_SIGN_IN, _CHANGE_PASSWORD), since) >= ATTEMPTS:
        raise Refused(_WRONG)
    return account


def _with_password(account: Account, password: str) -> Account:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD or len(set(password)) < 5:
        raise TriageError(
            f"Choose a password of {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} varied characters. "
            "A few unrelated words work well."
        )
    return replace(account, password_hash=_hasher.hash(password))


def _admit(call: Call, account: Account) -> str:
    call.actor = Actor(account.name)
    accounts.save(call.db, replace(account, unlocked_at=call.now))
    return accounts.start_sign_in(call.db, account.name, call.now)


@service(Permission.ANYONE, _SIGN_IN, changes=True)
def sign_in(call: Call, *, name: str, password: str) -> str:
    """A new sign-in token."""
    typed = name.strip().lower()
    account = accounts.named(call.db, typed) if typed.isprintable() else None
    # An unknown name is not recorded: it is often a password typed in the wrong box.
    call.actor = Actor(account.name if account else "(unknown account)")
    return _admit(call, _proven(call, account, password))


@service(Permission.ANYONE, "sign_in.demo", changes=True)
def sign_in_to_demo(call: Call, *, role: Role) -> str:
    if not call.workspace.is_demo:
        raise Refused("Only the demo has one-click sign-in.")
    return _admit(call, Account(DEMO_PREFIX + role, (role,), call.now))


def _claimed(claims: Mapping[str, Any], name: str) -> list[str]:
    value = claims.get(name) or []
    return [str(item) for item in value] if isinstance(value, list) else [str(value)]


@service(Permission.ANYONE, "sign_in.provider", changes=True)
def sign_in_with_claims(call: Call, *, claims: Mapping[str, Any] | None) -> str:
    """Sign in from a verified OpenID Connect token; `None` records that the exchange failed."""
    provider = call.workspace.settings.oidc
    if provider is None or claims is None:
        raise Refused("Your hospital's sign-in service did not confirm who you are. Try again.")
    subject = f"{claims['iss']} {claims['sub']}"
    account = accounts.with_subject(call.db, subject)
    if account is None:
        # The colon keeps these names apart from local ones, and a name is never a claim to an account.
        name = f"sso:{claims.get('preferred_username') or claims.get('email') or claims['sub']}".lower()
        if accounts.named(call.db, name):
            name += f"-{hashlib.sha256(subject.encode()).hexdigest()[:6]}"
        account = Account(name, (), call.now, subject=subject)
    call.actor = Actor(account.name)
    groups = set(_claimed(claims, provider.roles_claim))
    account = replace(account, roles=tuple(r for r in Role if groups.intersection(provider.roles.get(r, ()))))
    if not account.roles or not account.active:
        raise Refused("You have no role in Triage. Ask an administrator for access.")
    if provider.hospitals_claim:
        hospitals = _claimed(claims, provider.hospitals_claim)
        if not hospitals:
            raise Refused("Your sign-in names no hospital. Ask an administrator for access.")
        account = replace(account, hospitals=() if "*" in hospitals else tuple(hospitals))
    call.note(roles=account.roles, hospitals=account.hospitals)
    return _admit(call, account)


@service(Permission.SIGNED_IN, "sign_in.end", changes=True)
def sign_out(call: Call) -> None:
    accounts.end_sign_in(call.db, call.caller.token or "")


def _invited(call: Call, token: str) -> Account | None:
    """The account that a link is for, or `None` if it creates the first."""
    for name in accounts.invited(call.db, token, call.now):
        account = accounts.named(call.db, name) if name else None
        if (account and account.active) or (name is None and not accounts.accounts(call.db)):
            return account
    raise Refused("This link has been used or has expired. Ask an administrator for a new one.")


@service(Permission.ANYONE, "invitation.open")
def invited_name(call: Call, *, token: str) -> str | None:
    account = _invited(call, token)
    return account.name if account else None


@service(Permission.ANYONE, "invitation.accept", changes=True)
def accept_invitation(call: Call, *, token: str, password: str, name: str = "") -> str:
    """Set a password through a one-time link, and sign in. The first account gets `name` and every role."""
    account = _invited(call, token)
    accounts.withdraw_invitation(call.db, account.name if account else None)
    account = account or Account(account_name(name), tuple(Role), call.now)
    accounts.end_sign_ins(call.db, account.name)
    return _admit(call, _with_password(account, password))


@service(Permission.SIGNED_IN, _CHANGE_PASSWORD, changes=True)
def change_password(call: Call, *, current: str, new: str) -> None:
    """Also ends the account's other sign-ins."""
    account = _proven(call, accounts.named(call.db, call.actor.name), current)
    accounts.save(call.db, _with_password(account, new))
    accounts.end_sign_ins(call.db, account.name, sparing=call.caller.token or "")
