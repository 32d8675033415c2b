"""The one mechanism around every service: sign-in, permission, transaction and audit entry."""

import functools
import getpass
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Concatenate

from cachetools import TTLCache
from sqlalchemy import Connection

from triage.errors import FileError, Refused, SignedOut
from triage.services.permissions import Actor, Permission
from triage.store import accounts
from triage.store.audit import REFUSED, Event, as_detail
from triage.store.workspace import Workspace, open_workspace

VISITOR = Actor("(not signed in)")

# Streamlit reruns a page at every click. The same read, in one sign-in, is recorded once in this time.
REREAD_SECONDS = 300
_recent: TTLCache[tuple[str | None, Event], None] = TTLCache(maxsize=50_000, ttl=REREAD_SECONDS)
_recent_lock = threading.Lock()


@dataclass(frozen=True)
class Caller:
    """Who asks for a service: a browser with its sign-in token, or an operating-system user."""

    workspace: Workspace
    token: str | None = field(default=None, repr=False)
    os_user: str | None = None


def operator_in(workspace: Workspace) -> Caller:
    """The operating-system user."""
    return Caller(workspace, os_user=getpass.getuser())


def operator_at(root: Path) -> Caller:
    return operator_in(open_workspace(root))


@dataclass
class Call:
    """One running service."""

    caller: Caller
    db: Connection
    now: datetime
    actor: Actor = VISITOR
    _patients: list[str | None] = field(default_factory=list)
    _noted: dict[str, Any] = field(default_factory=dict)

    @property
    def workspace(self) -> Workspace:
        return self.caller.workspace

    def note(self, *, patient: str | None = None, patients: Iterable[str] = (), **detail: object) -> None:
        """Add `model` and `policy` versions, and any detail, to the audit entry: one for each patient."""
        self._patients += [str(p) for p in (patient, *patients) if p is not None]
        self._noted |= detail

    def events(self, action: str) -> list[Event]:
        detail = {key: value for key, value in self._noted.items() if value is not None}
        model, policy = (int(detail.pop(key)) if key in detail else None for key in ("model", "policy"))
        event = Event(self.actor.name, action, model=model, policy=policy, detail=as_detail(detail))
        return [replace(event, patient=patient) for patient in dict.fromkeys(self._patients or [None])]


@dataclass(frozen=True)
class Rule:
    permission: Permission
    action: str
    changes: bool
    every_time: bool


def service[**P, R](
    permission: Permission, action: str, *, changes: bool = False, every_time: bool = False
) -> Callable[[Callable[Concatenate[Call, P], R]], Callable[Concatenate[Caller, P], R]]:
    """Make `use_case(call, ...)` a service, called as `use_case(caller, ...)`.

    A service that `changes` commits together with its audit entry, and such services run one at a time.
    Any other reads a snapshot, and its result is handed over only once its entry is committed. Exports
    are recorded `every_time`; other reads once for a run of page reruns.
    """
    rule = Rule(permission, action, changes, every_time)

    def wrap(use_case: Callable[Concatenate[Call, P], R]) -> Callable[Concatenate[Caller, P], R]:
        @functools.wraps(use_case)
        def guarded(caller: Caller, /, *args: P.args, **kwargs: P.kwargs) -> R:
            try:
                return _run(rule, caller, lambda call: use_case(call, *args, **kwargs))
            except OSError as error:
                raise FileError.of(error) from error

        guarded.rule = rule  # type: ignore[attr-defined]
        return guarded

    return wrap


def _run[R](rule: Rule, caller: Caller, use_case: Callable[[Call], R]) -> R:
    workspace = caller.workspace
    once = caller.token is not None and not (rule.changes or rule.every_time)
    try:
        with workspace.transaction(changes=rule.changes) as db:
            call = Call(caller, db, datetime.now(UTC))
            call.actor, going_idle = _identify(caller, db, call.now)
            if not call.actor.may(rule.permission):
                if call.actor is VISITOR:
                    raise SignedOut("Your sign-in has ended. Sign in again.")
                raise Refused(f"Your role may not {rule.permission.words}. Ask an administrator.")
            result = use_case(call)
            if rule.changes:
                head = workspace.chain.append(db, call.events(rule.action), call.now)
    except Refused as refusal:
        call.note(why=str(refusal))
        _record(caller, [replace(event, outcome=REFUSED) for event in call.events(rule.action)], once)
        raise
    if rule.changes:
        workspace.chain.advance(head)
    else:
        _record(caller, call.events(rule.action), once)
    if going_idle and caller.token:
        with workspace.transaction(changes=True) as db:
            accounts.keep_active(db, caller.token, call.now)
    return result


def _identify(caller: Caller, db: Connection, now: datetime) -> tuple[Actor, bool]:
    """The actor, and whether the sign-in's record of activity is due a refresh."""
    if caller.os_user is not None:
        return Actor(f"os:{caller.os_user}", is_operator=True), False
    idle = timedelta(minutes=caller.workspace.settings.idle_minutes)
    found = accounts.signed_in(db, caller.token, now, idle) if caller.token else None
    if found is None:
        return VISITOR, False
    account, active_at = found
    return Actor(account.name, frozenset(account.roles), account.hospitals), now - active_at > idle / 30


def who_is(caller: Caller) -> Actor | None:
    """Who is signed in. Asking is not activity, so it neither extends the sign-in nor goes in the log."""
    with caller.workspace.transaction() as db:
        actor, _ = _identify(caller, db, datetime.now(UTC))
    return None if actor is VISITOR else actor


def _record(caller: Caller, events: list[Event], once: bool) -> None:
    """Write entries in a transaction of their own."""
    if once:
        with _recent_lock:
            events = [event for event in events if (caller.token, event) not in _recent]
    if not events:
        return
    with caller.workspace.transaction(changes=True) as db:
        head = caller.workspace.chain.append(db, events, datetime.now(UTC))
    caller.workspace.chain.advance(head)
    if once:
        with _recent_lock:
            _recent.update({(caller.token, event): None for event in events})
