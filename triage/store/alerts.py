"""Alerts that monitoring has raised. Each stays open until someone acknowledges it, and none is erased."""

from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import Column, Connection, Date, ForeignKey, Integer, Table, Text, select

from triage.evaluation.monitoring.findings import Finding, Kind
from triage.store.schema import UtcTime, metadata

alert_table = Table(
    "alerts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("since", Date, nullable=False),
    Column("sentence", Text, nullable=False),
    Column("model", Integer, ForeignKey("models.id"), nullable=False),
    Column("raised_at", UtcTime, nullable=False),
    Column("acknowledged_by", Text),
    Column("acknowledged_at", UtcTime),
    Column("note", Text),
)


@dataclass(frozen=True)
class Alert:
    id: int
    finding: Finding
    model: int
    raised_at: datetime
    acknowledged_by: str | None
    acknowledged_at: datetime | None
    note: str | None

    @property
    def is_open(self) -> bool:
        return self.acknowledged_at is None


def alerts(db: Connection) -> list[Alert]:
    """The latest check's first, and each check's in the order that it ranked them."""
    rows = db.execute(select(alert_table).order_by(alert_table.c.raised_at.desc(), alert_table.c.id))
    return [
        Alert(number, Finding(Kind(kind), subject, since, sentence), *rest)
        for number, kind, subject, since, sentence, *rest in rows
    ]


def unraised(db: Connection, findings: list[Finding], model: int) -> list[Finding]:
    """The findings with no alert yet. Calibration is one model's; a shift in the inputs is every model's."""
    earlier = [
        alert.finding
        for alert in alerts(db)
        if alert.model == model or alert.finding.kind not in (Kind.CALIBRATION, Kind.SLOPE, Kind.SUBGROUP)
    ]
    return [finding for finding in findings if not any(map(finding.repeats, earlier))]


def add(db: Connection, finding: Finding, model: int, now: datetime) -> int:
    insert = alert_table.insert().values(**asdict(finding), model=model, raised_at=now)
    return db.execute(insert.returning(alert_table.c.id)).scalar_one()


def acknowledge(db: Connection, alert_id: int, *, by: str, at: datetime, note: str) -> None:
    update = alert_table.update().where(alert_table.c.id == alert_id)
    db.execute(update.values(acknowledged_by=by, acknowledged_at=at, note=note))
