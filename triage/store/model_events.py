"""What people decided about models: approvals, retirements, suspensions and independent reviews."""

from dataclasses import asdict, dataclass
from datetime import date, datetime, timedelta
from enum import StrEnum

from sqlalchemy import Column, Connection, Date, ForeignKey, Integer, Table, Text, select

from triage.store.schema import UtcTime, metadata

FIRST_REVIEW = timedelta(days=90)
LONGEST_BETWEEN_REVIEWS = timedelta(days=365)

event_table = Table(
    "model_events",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("model", Integer, ForeignKey("models.id")),
    Column("by", Text, nullable=False),
    Column("at", UtcTime, nullable=False),
    Column("reason", Text, nullable=False),
    Column("next_review", Date),
)


class Kind(StrEnum):
    APPROVED = "approved"
    RETIRED = "retired"
    ROLLED_BACK = "rolled back to"
    SUSPENDED = "suspended"
    RESUMED = "resumed"
    REVIEW_PASSED = "reviewed: fit to continue"
    REVIEW_FAILED = "reviewed: changes needed"


MADE_LIVE = (Kind.APPROVED, Kind.ROLLED_BACK)
REVIEWS = (Kind.REVIEW_PASSED, Kind.REVIEW_FAILED)


@dataclass(frozen=True)
class ModelEvent:
    kind: Kind
    model: int | None
    by: str
    at: datetime
    reason: str
    next_review: date | None = None


def record(db: Connection, event: ModelEvent) -> None:
    db.execute(event_table.insert(), asdict(event))


def events(db: Connection, *kinds: Kind) -> list[ModelEvent]:
    """Events of these kinds, or of every kind, oldest first."""
    c = event_table.c
    query = select(c.model, c.by, c.at, c.reason, c.next_review, c.kind).order_by(c.id)
    rows = db.execute(query.where(c.kind.in_(kinds or list(Kind))))
    return [ModelEvent(Kind(row.kind), *row[:-1]) for row in rows]


def suspension(db: Connection) -> ModelEvent | None:
    """Who suspended recommendations, when and why, unless they have been resumed since."""
    found = events(db, Kind.SUSPENDED, Kind.RESUMED)
    return found[-1] if found and found[-1].kind is Kind.SUSPENDED else None


def review_due(db: Connection) -> date | None:
    """When the next independent review is due: by the date that the last one set, or soon after a model
    went live since, whichever is first. So approving one model after another never puts it off.
    """
    due = None
    for event in events(db, *MADE_LIVE, *REVIEWS):
        if event.kind in REVIEWS:
            due = event.next_review
        else:
            due = min(due or date.max, event.at.date() + FIRST_REVIEW)
    return due
