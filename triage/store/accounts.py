"""Accounts, their sign-ins, and the one-time links that set a password. Tokens are stored hashed."""

import hashlib
import secrets
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timedelta

from sqlalchemy import JSON, Boolean, Column, ColumnElement, Connection, ForeignKey, Table, Text, select

from triage.roles import Role
from triage.store.schema import UtcTime, metadata

LONGEST_SIGN_IN = timedelta(hours=12)
INVITATION_LIFE = timedelta(hours=72)


account_table = Table(
    "accounts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("roles", JSON, nullable=False),
    Column("hospitals", JSON, nullable=False),
    Column("active", Boolean, nullable=False),
    Column("password_hash", Text),
    Column("subject", Text, unique=True),
    Column("unlocked_at", UtcTime, nullable=False),
)
sign_in_table = Table(
    "sign_ins",
    metadata,
    Column("token_hash", Text, primary_key=True),
    Column("account", Text, ForeignKey("accounts.name"), nullable=False),
    Column("active_at", UtcTime, nullable=False),
    Column("expires_at", UtcTime, nullable=False),
)
invitation_table = Table(
    "invitations",
    metadata,
    Column("token_hash", Text, primary_key=True),
    Column("account", Text, ForeignKey("accounts.name")),
    Column("expires_at", UtcTime, nullable=False),
)


@dataclass(frozen=True)
class Account:
    name: str
    roles: tuple[Role, ...]
    unlocked_at: datetime  # failed sign-ins before this no longer count
    hospitals: tuple[str, ...] = ()  # none means all
    active: bool = True
    password_hash: str | None = field(default=None, repr=False)
    subject: str | None = None  # the identity provider's name for this person


def accounts(db: Connection, *where: ColumnElement[bool]) -> list[Account]:
    rows = db.execute(select(account_table).where(*where).order_by(account_table.c.name))
    return [
        replace(Account(**row._asdict()), roles=tuple(map(Role, row.roles)), hospitals=tuple(row.hospitals))
        for row in rows
    ]


def named(db: Connection, name: str) -> Account | None:
    return next(iter(accounts(db, account_table.c.name == name)), None)


def with_subject(db: Connection, subject: str) -> Account | None:
    return next(iter(accounts(db, account_table.c.subject == subject)), None)


def save(db: Connection, account: Account) -> None:
    changed = db.execute(account_table.update().where(account_table.c.name == account.name), asdict(account))
    if not changed.rowcount:
        db.execute(account_table.insert(), asdict(account))


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _issue(db: Connection, table: Table, now: datetime, life: timedelta, **values: object) -> str:
    token = secrets.token_urlsafe(32)
    db.execute(table.delete().where(table.c.expires_at <= now))
    db.execute(table.insert().values(token_hash=_hashed(token), expires_at=now + life, **values))
    return token


def start_sign_in(db: Connection, name: str, now: datetime) -> str:
    return _issue(db, sign_in_table, now, LONGEST_SIGN_IN, account=name, active_at=now)


def signed_in(db: Connection, token: str, now: datetime, idle: timedelta) -> tuple[Account, datetime] | None:
    """The account behind a token and when it was last active, if the sign-in still holds."""
    c = sign_in_table.c
    row = db.execute(
        select(c.account, c.active_at).where(
            c.token_hash == _hashed(token), c.expires_at > now, c.active_at > now - idle
        )
    ).first()
    account = named(db, row.account) if row else None
    return (account, row.active_at) if row and account and account.active else None


def keep_active(db: Connection, token: str, now: datetime) -> None:
    db.execute(sign_in_table.update().where(sign_in_table.c.token_hash == _hashed(token)), {"active_at": now})


def end_sign_ins(db: Connection, name: str, *, sparing: str = "") -> None:
    c = sign_in_table.c
    db.execute(sign_in_table.delete().where(c.account == name, c.token_hash != _hashed(sparing)))


def end_sign_in(db: Connection, token: str) -> None:
    db.execute(sign_in_table.delete().where(sign_in_table.c.token_hash == _hashed(token)))


def invite(db: Connection, name: str | None, now: datetime) -> str:
    """A token that sets this account's password, or with no name creates the first account."""
    withdraw_invitation(db, name)
    return _issue(db, invitation_table, now, INVITATION_LIFE, account=name)


def withdraw_invitation(db: Connection, name: str | None) -> None:
    db.execute(invitation_table.delete().where(invitation_table.c.account == name))


def invited(db: Connection, token: str, now: datetime) -> list[str | None]:
    """Whom a token invites: one name, `None` for the first account, or nobody if it is spent."""
    c = invitation_table.c
    return list(db.scalars(select(c.account).where(c.token_hash == _hashed(token), c.expires_at > now)))
