"""Imported stays.

Each version of a stay is stored once, in the Parquet file of the import that first brought it, and each
import lists the versions that it mentioned. A stay is held in the version that a standing import mentioned
last. So a full extract every night costs only its changes, and any import can be withdrawn.
"""

import hashlib
import tomllib
from dataclasses import dataclass, replace
from datetime import date, datetime

import numpy as np
import pandas as pd
from sqlalchemy import JSON, Column, Connection, Date, Integer, Table, Text, select

from triage.cohort.derive import Cohort, derive_cohort
from triage.cohort.feed import Revision, cohort_beside, same_kinds
from triage.cohort.stay_facts import extract_end
from triage.errors import TriageError
from triage.extract.levels import stack
from triage.extract.mapping import Mapping, parse_mapping
from triage.extract.reading import Extract
from triage.store.schema import UtcTime, metadata
from triage.store.tables import read_table
from triage.store.workspace import Workspace

import_table = Table(
    "imports",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("who", Text, nullable=False),
    Column("at", UtcTime, nullable=False),
    Column("sources", JSON, nullable=False),
    Column("mapping", Text, nullable=False),
    Column("extract_end", Date),
    Column("columns", JSON, nullable=False),
    Column("rows", Integer, nullable=False),
    Column("added", Integer, nullable=False),
    Column("corrected", Integer, nullable=False),
    Column("dropped", JSON, nullable=False),
    Column("problems", JSON, nullable=False),
    Column("versions_file", Text, nullable=False),
    Column("mentions_file", Text, nullable=False),
    Column("changes_file", Text, nullable=False),
    Column("withdrawn_by", Text),
    Column("withdrawn_at", UtcTime),
    Column("withdrawn_because", Text),
)

# A version's number is its import's id times this, plus its row in that import's file.
_ROWS_AN_IMPORT = 2**32


@dataclass(frozen=True)
class Import:
    """`sources` lists each file's name and SHA-256. `extract_end` is how far the workspace then reached."""

    id: int
    who: str
    at: datetime
    sources: list[dict[str, str]]
    mapping: str
    extract_end: date | None
    columns: list[str]
    rows: int
    added: int
    corrected: int
    dropped: dict[str, int]
    problems: list[str]
    versions_file: str
    mentions_file: str
    changes_file: str
    withdrawn_by: str | None = None
    withdrawn_at: datetime | None = None
    withdrawn_because: str | None = None


@dataclass(frozen=True)
class Held:
    """The stays as imported, before any rule. For each: its version, and the last day its import covered."""

    stays: pd.DataFrame
    versions: np.ndarray
    known_until: np.ndarray


def imports(db: Connection, *, with_withdrawn: bool = False) -> list[Import]:
    """Oldest first."""
    found = [Import(**row._mapping) for row in db.execute(select(import_table).order_by(import_table.c.id))]
    return [entry for entry in found if with_withdrawn or entry.withdrawn_at is None]


def data_version(db: Connection) -> str | None:
    """Names the stays now held. None when there are none."""
    table = import_table.c
    rows = db.execute(select(table.id, table.versions_file, table.withdrawn_by).order_by(table.id)).all()
    if all(row.withdrawn_by for row in rows):
        return None
    return hashlib.sha256(repr([tuple(row) for row in rows]).encode()).hexdigest()[:12]


def current_cohort(db: Connection, workspace: Workspace) -> Cohort | None:
    """Shared between callers, who must not change it."""

    def derive() -> Cohort:
        standing = imports(db)
        held = held_stays(db, workspace)
        stays = held.stays.assign(known_until=held.known_until)
        mapping = with_end(parse_mapping(standing[-1].mapping), standing, stays)
        # Nightly files repeat their dropped rows, so with several imports each accounts for its own.
        return derive_cohort(
            Extract(stays, mapping, dropped=standing[0].dropped if len(standing) == 1 else {})
        )

    version = data_version(db)
    return None if version is None else workspace.cache.get("cohort", version, derive, keep=1)


def required_cohort(db: Connection, workspace: Workspace) -> Cohort:
    cohort = current_cohort(db, workspace)
    if cohort is None:
        raise TriageError(
            "No stays have been imported yet. An analyst imports an extract on the Data page, or with "
            "`triage import FILE`."
        )
    return cohort


def cohort_with(db: Connection, workspace: Workspace, extract: Extract) -> Cohort:
    """The extract's stays, with history from the stored ones. Nothing is stored."""
    extract = replace(extract, mapping=extract.mapping.model_copy(update={"extract_end": None}))
    return cohort_beside(held_stays(db, workspace).stays, extract)


def with_end(mapping: Mapping, standing: list[Import], stays: pd.DataFrame) -> Mapping:
    """The mapping with the last day that these stays cover, which a later import cannot move back."""
    stated = [tomllib.loads(text).get("extract_end") for text in {entry.mapping for entry in standing}]
    ends = [end for end in [extract_end(stays, mapping), *stated] if end]
    return mapping.model_copy(update={"extract_end": max(ends, default=None)})


def held_stays(db: Connection, workspace: Workspace) -> Held:
    standing = imports(db)
    if not standing:
        return Held(
            pd.DataFrame({"stay_id": pd.Series(dtype="str")}), np.array([], int), np.array([], "M8[us]")
        )
    every = imports(db, with_withdrawn=True)
    files = {entry.id: read_table(workspace, entry.versions_file) for entry in every}
    first_row = np.cumsum([0, 0, *map(len, files.values())])
    numbers = np.concatenate([key * _ROWS_AN_IMPORT + np.arange(len(file)) for key, file in files.items()])
    last_mention = np.full(len(numbers), -1)
    for turn, entry in enumerate(standing):
        mentioned = read_table(workspace, entry.mentions_file)["version"].to_numpy()
        last_mention[first_row[mentioned // _ROWS_AN_IMPORT] + mentioned % _ROWS_AN_IMPORT] = turn

    stay = pd.factorize(pd.concat([file["stay_id"] for file in files.values()]))[0]
    latest = np.zeros(len(stay), int)
    np.maximum.at(latest, stay, last_mention)
    holds = last_mention == latest[stay]
    columns = list(dict.fromkeys(name for entry in standing for name in entry.columns))
    parts = [file[holds[first_row[key] : first_row[key + 1]]].filter(columns) for key, file in files.items()]
    parts = [part for part in parts if len(part)]
    stays = stack([same_kinds(part, parts[-1]) for part in parts]).reset_index(drop=True)
    for name in stays.select_dtypes("category"):
        stays[name] = stays[name].cat.remove_unused_categories()
    ends = np.array([entry.extract_end for entry in standing], "M8[us]")
    return Held(stays, numbers[holds], ends[last_mention[holds]])


def revision_files(number: int, held: Held, revision: Revision) -> dict[str, bytes]:
    """The contents of the three files of import `number`."""
    fresh = revision.added | revision.corrected
    mentioned = np.append(held.versions, 0)[revision.positions]
    mentioned[fresh] = number * _ROWS_AN_IMPORT + np.arange(fresh.sum())
    packed = {"use_dictionary": False, "column_encoding": "DELTA_BINARY_PACKED"}
    return {
        "versions_file": revision.stays[fresh].to_parquet(index=False, compression="zstd"),
        "mentions_file": pd.DataFrame({"version": np.sort(mentioned)}).to_parquet(index=False, **packed),
        "changes_file": revision.changes.to_parquet(index=False, compression="zstd"),
    }


def add_import(db: Connection, entry: Import) -> None:
    db.execute(import_table.insert().values(vars(entry)))


def mark_withdrawn(db: Connection, number: int, *, by: str, at: datetime, reason: str) -> None:
    withdrawal = {"withdrawn_by": by, "withdrawn_at": at, "withdrawn_because": reason}
    db.execute(import_table.update().where(import_table.c.id == number).values(withdrawal))


def changes(workspace: Workspace, entry: Import) -> pd.DataFrame:
    """A row for each value that the import corrected: stay_id, column, before, after."""
    return read_table(workspace, entry.changes_file)
