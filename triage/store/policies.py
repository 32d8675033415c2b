"""Every policy that has been adopted. The latest is live."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import JSON, Column, Connection, Integer, Row, Table, Text, select

from triage.decision.policy import Policy
from triage.store.schema import UtcTime, metadata

policy_table = Table(
    "policies",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("settings", JSON, nullable=False),
    Column("who", Text, nullable=False),
    Column("at", UtcTime, nullable=False),
    Column("reason", Text, nullable=False),
)


@dataclass(frozen=True)
class PolicyVersion:
    id: int
    policy: Policy
    reason: str
    who: str | None = None
    at: datetime | None = None


DEFAULTS = PolicyVersion(0, Policy(), "Illustrative defaults, for the hospital to replace.")


def live_policy(db: Connection) -> PolicyVersion:
    row = db.execute(select(policy_table).order_by(policy_table.c.id.desc()).limit(1)).first()
    return _version(row) if row else DEFAULTS


def policies(db: Connection) -> list[PolicyVersion]:
    """Oldest first, beginning with the defaults."""
    return [DEFAULTS, *map(_version, db.execute(select(policy_table).order_by(policy_table.c.id)))]


def add_policy(db: Connection, policy: Policy, *, who: str, at: datetime, reason: str) -> PolicyVersion:
    number = live_policy(db).id + 1
    db.execute(
        policy_table.insert().values(id=number, settings=policy.model_dump(), who=who, at=at, reason=reason)
    )
    return PolicyVersion(number, policy, reason, who, at)


def _version(row: Row) -> PolicyVersion:
    return PolicyVersion(row.id, Policy(**row.settings), row.reason, row.who, row.at)
