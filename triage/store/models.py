"""Model versions: where each came from, its files, and whether it is live."""

from dataclasses import asdict, dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import Any

import pandas as pd
from sqlalchemy import (
    JSON,
    Column,
    ColumnElement,
    Connection,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    func,
    select,
    text,
)

from triage.errors import TriageError
from triage.extract.mapping import Mapping
from triage.model.fitted import FittedModel
from triage.store.files import DamagedFile
from triage.store.schema import UtcTime, metadata
from triage.store.tables import read_table
from triage.store.workspace import Workspace

OF_PARTITIONS = " (partitions)"  # ends the data version of a model whose stays were never imported
_LIVE = text("state = 'approved'")

model_table = Table(
    "models",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("state", Text, nullable=False),
    Column("author", Text, nullable=False),
    Column("created_at", UtcTime, nullable=False),
    Column("approver", Text),
    Column("approved_at", UtcTime),
    Column("parent", Integer, ForeignKey("models.id")),
    Column("note", Text, nullable=False),
    Column("data_version", Text, nullable=False),
    Column("mapping", JSON, nullable=False),
    Column("request", JSON, nullable=False),
    Column("libraries", JSON, nullable=False),
    Column("diagnostics", JSON, nullable=False),
    Column("fitting_count", Integer, nullable=False),
    Column("held_out_count", Integer, nullable=False),
    Column("model_file", Text, nullable=False),
    Column("fitting_file", Text, nullable=False),
    Column("held_out_file", Text, nullable=False),
    Column("posterior_file", Text),
    Column("sensitivity_file", Text),
    Index("models_one_approved", "state", unique=True, sqlite_where=_LIVE, postgresql_where=_LIVE),
)


class State(StrEnum):
    CANDIDATE = "candidate"
    APPROVED = "approved"
    RETIRED = "retired"


def same_person(one: str, other: str) -> bool:
    """An operating-system user and an account of the same name count as one person."""
    return one.removeprefix("os:").casefold() == other.removeprefix("os:").casefold()


@dataclass(frozen=True, kw_only=True)
class ModelVersion:
    id: int = 0  # given by `add`
    state: State = State.CANDIDATE
    author: str
    created_at: datetime
    approver: str | None = None
    approved_at: datetime | None = None
    parent: int | None = None  # the version that this one recalibrates
    note: str = ""
    data_version: str
    mapping: Mapping
    request: dict[str, Any]  # method, holdout, seed and options: all that repeats the fit
    libraries: dict[str, str]
    diagnostics: dict[str, Any]
    fitting_count: int
    held_out_count: int
    model_file: str
    fitting_file: str
    held_out_file: str
    posterior_file: str | None = None
    sensitivity_file: str | None = None

    @property
    def seed(self) -> int:
        return self.request["seed"]

    @property
    def self_approved(self) -> bool:
        return self.approver is not None and same_person(self.author, self.approver)


def versions(db: Connection, *where: ColumnElement[bool], limit: int | None = None) -> list[ModelVersion]:
    """Newest first."""
    rows = db.execute(select(model_table).where(*where).order_by(model_table.c.id.desc()).limit(limit))
    return [
        replace(ModelVersion(**row._mapping), state=State(row.state), mapping=Mapping(**row.mapping))
        for row in rows
    ]


def approved(db: Connection) -> ModelVersion | None:
    return next(iter(versions(db, model_table.c.state == State.APPROVED)), None)


def newest(db: Connection) -> ModelVersion | None:
    return next(iter(versions(db, limit=1)), None)


def current(db: Connection) -> ModelVersion | None:
    """The approved version, else the newest."""
    return approved(db) or newest(db)


def version(db: Connection, model_id: int | None) -> ModelVersion:
    """The version with this id, or with no id the newest."""
    last = newest(db)
    if last is None:
        raise TriageError("No model has been fitted yet. Import an extract, then run `triage fit`.")
    if model_id is None:
        return last
    if not 1 <= model_id <= last.id:
        raise TriageError(f"There is no model {model_id}. `triage model list` shows those there are.")
    return versions(db, model_table.c.id == model_id)[0]


def in_use(db: Connection, model_id: int | None = None) -> ModelVersion:
    """The version with this id, else the current one."""
    return (current(db) if model_id is None else None) or version(db, model_id)


def lineage(db: Connection, of: ModelVersion) -> list[ModelVersion]:
    """This version and those it recalibrates, ending with the one that was fitted."""
    return [of] if of.parent is None else [of, *lineage(db, version(db, of.parent))]


def add(db: Connection, new: ModelVersion) -> ModelVersion:
    new = replace(new, id=(db.scalar(select(func.max(model_table.c.id))) or 0) + 1)
    mapping = new.mapping.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    db.execute(model_table.insert(), asdict(new) | {"mapping": mapping})
    return new


def add_recalibrated(
    db: Connection,
    workspace: Workspace,
    *,
    parent: ModelVersion,
    model: FittedModel,
    held_out: pd.DataFrame,
    data_version: str,
    author: str,
    now: datetime,
    note: str,
) -> ModelVersion:
    """A candidate made from `parent`. `held_out` is scored by `model`, and had no part in making it."""
    candidate = replace(
        parent,
        state=State.CANDIDATE,
        author=author,
        created_at=now,
        approver=None,
        approved_at=None,
        parent=parent.id,
        note=note,
        data_version=data_version,
        held_out_count=len(held_out),
        model_file=workspace.files.put(model.to_bytes()),
        held_out_file=put_stays(workspace, held_out),
        posterior_file=None,
        sensitivity_file=None,
    )
    return add(db, candidate)


def change(db: Connection, model_id: int, **values: object) -> None:
    db.execute(model_table.update().where(model_table.c.id == model_id), values)


def put_stays(workspace: Workspace, stays: pd.DataFrame) -> str:
    """A version keeps its own stays, without names, so that later imports cannot change its evidence."""
    return workspace.files.put(stays.drop(columns="patient_name", errors="ignore").to_parquet(index=False))


def read_model(workspace: Workspace, of: ModelVersion) -> FittedModel:
    """From its file as that is now, whatever this process has in memory."""
    try:
        return FittedModel.from_bytes(workspace.files.get(of.model_file))
    except DamagedFile:
        raise DamagedFile(
            f"The file of model {of.id} is missing or fails its checksum, so it will not score anyone. "
            "Roll back to an earlier model, fit a new one, or restore the workspace from a backup."
        ) from None


def load_model(workspace: Workspace, of: ModelVersion) -> FittedModel:
    return workspace.cache.get("model", of.model_file, lambda: read_model(workspace, of), keep=3, disk=False)


def held_out(workspace: Workspace, of: ModelVersion) -> pd.DataFrame:
    """The cohort's columns, with `risk`, `risk_low` and `risk_high`."""
    checksum = of.held_out_file
    return workspace.cache.get("held-out", checksum, lambda: read_table(workspace, checksum), disk=False)


def fitting_stays(workspace: Workspace, of: ModelVersion) -> pd.DataFrame:
    return read_table(workspace, of.fitting_file)
