"""What clinicians decided, and what became of each offer. A new decision supersedes; none is erased."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, fields, replace
from datetime import datetime
from itertools import batched
from typing import Any

import pandas as pd
from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Double,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    func,
    select,
    text,
)

from triage.cohort.support import was_supported
from triage.decision.choices import Choice, Progress
from triage.store.schema import UtcTime, metadata

IDS_A_QUERY = 10_000

decision_table = Table(
    "decisions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("stay_id", Text, nullable=False, index=True),
    Column("patient_id", Text, nullable=False, index=True),
    Column("hospital", Text, nullable=False),
    Column("choice", Text, nullable=False),
    Column("recommended", Text, nullable=False),
    Column("override", Boolean, nullable=False),
    Column("reason", Text),
    Column("note", Text, nullable=False),
    Column("risk", Double),
    Column("model", Integer, ForeignKey("models.id")),
    Column("policy", Integer, nullable=False),
    Column("rehearsal", Boolean, nullable=False),
    Column("who", Text, nullable=False),
    Column("at", UtcTime, nullable=False, index=True),
    Column("standing", Boolean, nullable=False),
    Column("progress", Text),
    Column("assessment", JSON, nullable=False),
    Index(
        "decisions_one_standing",
        "stay_id",
        unique=True,
        sqlite_where=text("standing"),
        postgresql_where=text("standing"),
    ),
)
step_table = Table(
    "progress_steps",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("decision", Integer, ForeignKey("decisions.id"), nullable=False, index=True),
    Column("progress", Text, nullable=False),
    Column("who", Text, nullable=False),
    Column("at", UtcTime, nullable=False),
)


@dataclass(frozen=True)
class Decision:
    stay_id: str
    patient_id: str  # the stay's id where the data have no other
    hospital: str
    choice: str
    recommended: str
    override: bool
    reason: str | None
    note: str
    risk: float | None
    model: int | None
    policy: int
    rehearsal: bool  # made when the outcome was already known, so it changed nothing
    who: str
    at: datetime
    standing: bool = True
    progress: str | None = None
    id: int = 0

    @property
    def holds_a_place(self) -> bool:
        return self.choice == Choice.OFFER and self.progress != Progress.DECLINED


@dataclass(frozen=True)
class Step:
    progress: str
    who: str
    at: datetime


_c = decision_table.c
_SELECT = select(*(_c[field.name] for field in fields(Decision)))
_LIVE_OFFER = _c.standing & (_c.choice == Choice.OFFER) & _c.progress.is_distinct_from(Progress.DECLINED)


def add_decision(db: Connection, decision: Decision, assessment: dict[str, Any]) -> Decision:
    db.execute(decision_table.update().where(_c.stay_id == decision.stay_id).values(standing=False))
    values = {name: value for name, value in asdict(decision).items() if name != "id"}
    insert = decision_table.insert().values(**values, assessment=assessment).returning(_c.id)
    return replace(decision, id=db.execute(insert).scalar_one())


def add_step(db: Connection, decision_id: int, step: Step) -> None:
    db.execute(step_table.insert().values(decision=decision_id, **asdict(step)))
    db.execute(decision_table.update().where(_c.id == decision_id).values(progress=step.progress))


def revision(db: Connection) -> tuple[int | None, ...]:
    """Changes with every decision and every step of progress."""
    return tuple(db.scalar(select(func.max(table.c.id))) for table in (decision_table, step_table))


def standing(db: Connection, stay_ids: Iterable[str]) -> dict[str, Decision]:
    """The standing decision of each of these stays that has one."""
    return {
        decision.stay_id: decision
        for ids in batched(stay_ids, IDS_A_QUERY)
        for decision in _find(db, _c.standing, _c.stay_id.in_(ids))
    }


def by_id(db: Connection, decision_id: int) -> Decision | None:
    return next(iter(_find(db, _c.id == decision_id)), None)


def assessment_of(db: Connection, decision_id: int) -> dict[str, Any]:
    return db.execute(select(_c.assessment).where(_c.id == decision_id)).scalar_one()


def steps(db: Connection, decision_id: int) -> list[Step]:
    c = step_table.c
    query = select(c.progress, c.who, c.at).where(c.decision == decision_id).order_by(c.id)
    return [Step(*row) for row in db.execute(query)]


def search(
    db: Connection,
    *,
    patient_ids: Collection[str] = (),
    hospitals: Sequence[str] = (),
    overrides_only: bool = False,
    limit: int | None = None,
) -> list[Decision]:
    """Decisions, superseded ones too, newest first."""
    conditions: list[ColumnElement[bool]] = [_c.override] if overrides_only else []
    if patient_ids:
        conditions.append(_c.patient_id.in_(patient_ids))
    if hospitals:
        conditions.append(_c.hospital.in_(hospitals))
    return _find(db, *conditions, limit=limit)


def places_used(db: Connection, since: datetime) -> Counter[str]:
    """By hospital. An offer that is withdrawn, or that the patient declines, gives its place back."""
    query = select(_c.hospital, func.count()).where(_LIVE_OFFER, _c.at >= since).group_by(_c.hospital)
    return Counter(dict(db.execute(query).all()))


def unfinished(db: Connection, since: datetime) -> set[str]:
    """Stays with a deferral, or with an offer that is neither completed nor declined."""
    offered = _LIVE_OFFER & _c.progress.is_distinct_from(Progress.COMPLETED)
    deferred = _c.standing & (_c.choice == Choice.DEFER)
    return set(db.scalars(select(_c.stay_id).where(offered | deferred, _c.at >= since)))


def decisions(db: Connection) -> pd.DataFrame:
    """The standing decision of every stay that has one, with `choice` as `decision` and `at` as `when`."""
    rows = db.execute(_SELECT.where(_c.standing).order_by(_c.id))
    frame = pd.DataFrame(rows.all(), columns=list(rows.keys())).drop(columns=["standing", "note"])
    frame = frame.astype({"stay_id": "str", "risk": float, "override": bool, "rehearsal": bool})
    frame["at"] = pd.to_datetime(frame["at"], utc=True)
    return frame.rename(columns={"choice": "decision", "at": "when"})


def with_support(db: Connection, stays: pd.DataFrame) -> pd.DataFrame:
    """`stays` with `supported`: 1 where the extract says so, or where the patient accepted an offer."""
    accepted = db.scalars(select(_c.stay_id).where(_LIVE_OFFER, _c.progress.is_not(None), ~_c.rehearsal))
    supported = stays["stay_id"].isin(accepted.all()) | was_supported(stays)
    return stays.assign(supported=supported.astype(float))


def _find(db: Connection, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Decision]:
    query = _SELECT.where(*conditions).order_by(_c.id.desc()).limit(limit)
    return [Decision(*row) for row in db.execute(query)]
