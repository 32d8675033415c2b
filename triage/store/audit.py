"""The audit log's table, and searching it."""

import json
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, Index, Integer, Table, Text, func, select

from triage.store.schema import metadata
from triage.typed_text import spellings

DONE, REFUSED = "done", "refused"

audit_table = Table(
    "audit_log",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    # Text, like the detail, so that each database gives back the very bytes that were sealed.
    Column("at", Text, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("patient", Text),
    Column("model", Integer),
    Column("policy", Integer),
    Column("detail", Text, nullable=False),
    Column("seal", Text, nullable=False),
    # No index on the time: with one, a wide span of days is sorted whole before its first page shows.
    *(Index(f"audit_log_{name}", name, "number") for name in ("actor", "action", "outcome", "patient")),
)


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds")


@dataclass(frozen=True)
class Event:
    """Something that happened, before it has a place in the chain."""

    actor: str
    action: str
    outcome: str = DONE
    patient: str | None = None
    model: int | None = None
    policy: int | None = None
    detail: str = "{}"


def as_detail(detail: dict[str, Any]) -> str:
    return json.dumps(detail, default=str, sort_keys=True)


@dataclass(frozen=True)
class Search:
    """Which entries to find. Days are UTC, and both ends are included."""

    patient: str | None = None
    actor: str | None = None
    actions: tuple[str, ...] = ()
    outcome: str | None = None
    first_day: date | None = None
    last_day: date | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        c = audit_table.c
        equal = {c.actor: self.actor, c.outcome: self.outcome}
        found: list[ColumnElement[bool]] = [column == value for column, value in equal.items() if value]
        if self.patient:
            found.append(c.patient.in_(spellings(self.patient)))
        if self.actions:
            found.append(c.action.in_(self.actions))
        if self.first_day:
            found.append(c.at >= self.first_day.isoformat())
        if self.last_day:
            found.append(c.at < (self.last_day + timedelta(days=1)).isoformat())
        return found


def entries(db: Connection, search: Search, *, limit: int, before: int | None = None) -> list[dict[str, Any]]:
    """Matching entries, newest first, numbered under `before`."""
    number = audit_table.c.number
    query = select(audit_table).where(*search.conditions()).order_by(number.desc()).limit(limit)
    return [row._asdict() for row in db.execute(query.where(number < before) if before else query)]


def distinct(db: Connection, name: str) -> list[str]:
    """A column's values, by one step along its index for each, however long the log is."""
    column = audit_table.c[name]
    values = [""]
    while (following := db.scalar(select(func.min(column)).where(column > values[-1]))) is not None:
        values.append(following)
    return values[1:]


def refusals_since(db: Connection, actor: str, actions: tuple[str, ...], since: datetime) -> int:
    conditions = Search(actor=actor, actions=actions, outcome=REFUSED).conditions()
    return db.execute(select(func.count()).where(*conditions, audit_table.c.at > stamp(since))).scalar_one()
