"""Appeals against a decision or a recommendation."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, fields, replace
from datetime import date, datetime

import pandas as pd
from sqlalchemy import Column, ColumnElement, Connection, Date, Integer, Table, Text, select

from triage.decision.choices import Outcome
from triage.store.schema import UtcTime, metadata

appeal_table = Table(
    "appeals",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("stay_id", Text, nullable=False, index=True),
    Column("patient_id", Text, nullable=False, index=True),
    Column("hospital", Text, nullable=False),
    Column("original_decider", Text),
    Column("grounds", Text, nullable=False),
    Column("lodged_by", Text, nullable=False),
    Column("lodged_at", UtcTime, nullable=False),
    Column("due", Date, nullable=False),
    Column("outcome", Text),
    Column("explanation", Text),
    Column("decided_by", Text),
    Column("decided_at", UtcTime),
)


@dataclass(frozen=True)
class Appeal:
    stay_id: str
    patient_id: str
    hospital: str
    original_decider: str | None  # None when nobody had decided yet
    grounds: str
    lodged_by: str
    lodged_at: datetime
    due: date
    outcome: str | None = None  # None while open
    explanation: str | None = None
    decided_by: str | None = None
    decided_at: datetime | None = None
    id: int = 0

    def overdue(self, today: date) -> bool:
        return self.outcome is None and today > self.due


_c = appeal_table.c
_NAMES = [field.name for field in fields(Appeal)]


def add_appeal(db: Connection, appeal: Appeal) -> Appeal:
    values = {name: value for name, value in asdict(appeal).items() if name != "id"}
    return replace(appeal, id=db.execute(appeal_table.insert().values(values).returning(_c.id)).scalar_one())


def close(db: Connection, appeal_id: int, outcome: Outcome, explanation: str, who: str, at: datetime) -> None:
    values = {"outcome": outcome, "explanation": explanation, "decided_by": who, "decided_at": at}
    db.execute(appeal_table.update().where(_c.id == appeal_id).values(values))


def by_id(db: Connection, appeal_id: int) -> Appeal | None:
    return next(iter(_find(db, _c.id == appeal_id)), None)


def search(
    db: Connection,
    *,
    patient_ids: Collection[str] = (),
    hospitals: Sequence[str] = (),
    limit: int | None = None,
) -> list[Appeal]:
    """Open appeals, soonest due first, then the decided ones, latest first."""
    conditions: list[ColumnElement[bool]] = [_c.patient_id.in_(patient_ids)] if patient_ids else []
    if hospitals:
        conditions.append(_c.hospital.in_(hospitals))
    return _find(db, *conditions, limit=limit)


def under_appeal(db: Connection) -> frozenset[str]:
    """The stays that have an open appeal."""
    return frozenset(db.scalars(select(_c.stay_id).where(_c.outcome.is_(None))))


def outcomes(db: Connection, since: datetime) -> dict[str, str]:
    """How each stay's latest decided appeal ended."""
    query = select(_c.stay_id, _c.outcome).where(_c.decided_at >= since).order_by(_c.decided_at, _c.id)
    return dict(db.execute(query).all())


def appeals(db: Connection) -> pd.DataFrame:
    """Every appeal, with the fields of `Appeal` as columns."""
    return pd.DataFrame(_find(db), columns=_NAMES)


def _find(db: Connection, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Appeal]:
    order = _c.decided_at.desc().nulls_first(), _c.due, _c.id
    query = select(*(_c[name] for name in _NAMES)).where(*conditions).order_by(*order).limit(limit)
    return [Appeal(*row) for row in db.execute(query)]
