"""Importing an extract, the first time and every night after, and withdrawing one that was a mistake."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from triage.cohort.derive import derive_cohort
from triage.cohort.feed import check_same_source, revise
from triage.cohort.feed_checks import lost_zeros, shifted_numbers
from triage.cohort.findings import absent_columns, findings
from triage.cohort.flow import Flow
from triage.cohort.stay_facts import extract_end
from triage.errors import Refused, TriageError
from triage.extract.files import read_tables
from triage.extract.mapping import Mapping, parse_mapping
from triage.extract.problems import Problem, stop_if_fatal
from triage.extract.reading import Extract, extract_from
from triage.services.guard import Call, Caller, service
from triage.services.permissions import Permission
from triage.store import stays as store
from triage.typed_text import kept_text

_QUIET_DAYS = 7


@dataclass(frozen=True)
class Imported:
    """What an import did, or would do. `number` is None when it changes nothing.

    `flow` and `stays` are of the extract's own rows, judged together with the stays already held.
    """

    number: int | None
    added: int
    corrected: int
    flow: Flow
    stays: pd.DataFrame
    mapping: Mapping
    extract_end: date | None
    problems: list[Problem]
    absent: dict[str, str]

    @property
    def summary(self) -> str:
        if self.number is None:
            return "Nothing new: these stays are already imported."
        unchanged = len(self.stays) - self.added - self.corrected
        return f"Stays: {self.added:,} new, {self.corrected:,} corrected, {unchanged:,} unchanged."


@dataclass(frozen=True)
class Prepared:
    """An import worked out against the data as it was at `based_on`, and not yet stored."""

    result: Imported
    based_on: str | None
    sources: list[dict[str, str]]
    columns: list[str]
    dropped: dict[str, int]
    files: dict[str, bytes] = field(default_factory=dict)


class _Overtaken(TriageError):
    """Another import or a withdrawal came first."""


def import_files(caller: Caller, files: Sequence[Path], mapping: Mapping | None = None) -> Imported:
    """All or nothing. With no mapping, the last import's is used again."""
    while True:
        try:
            return store_prepared(caller, _prepare_files(caller, files=files, mapping=mapping))
        except _Overtaken:
            continue


def refuse_in_demo(call: Call) -> None:
    if call.workspace.is_demo and store.data_version(call.db):
        raise Refused(
            "The demo holds simulated patients only, because anyone can sign in to it. "
            "For your own data, start a workspace with: triage serve --workspace DIR"
        )


def last_mapping(call: Call) -> Mapping | None:
    """For the next file of a feed. Its end date was true of the last file only."""
    standing = store.imports(call.db)
    return parse_mapping(standing[-1].mapping).model_copy(update={"extract_end": None}) if standing else None


@service(Permission.IMPORT, "data.check", every_time=True)
def _prepare_files(call: Call, *, files: Sequence[Path], mapping: Mapping | None) -> Prepared:
    refuse_in_demo(call)
    inherited = last_mapping(call) if mapping is None else None
    mapping = mapping or inherited or Mapping()
    extract = extract_from(read_tables(files, mapping), mapping, "feed" if inherited else "fitting")
    return prepare(call, extract, [_source(Path(path)) for path in files], inherited=bool(inherited))


def _source(path: Path) -> dict[str, str]:
    with path.open("rb") as file:
        return {"name": path.name, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


def prepare(call: Call, extract: Extract, sources: list[dict[str, str]], *, inherited: bool) -> Prepared:
    call.note(files=[source["name"] for source in sources])
    standing = store.imports(call.db)
    held = store.held_stays(call.db, call.workspace)
    reached = standing[-1].extract_end if standing else None
    if standing:
        check_same_source(held.stays, extract.stays)
        stop_if_fatal(lost_zeros(held.stays, extract))
    own_end = extract_end(extract.stays, extract.mapping)
    revision = revise(held.stays, extract.stays, is_older=bool(own_end and reached and own_end < reached))
    stays = revision.over(held.stays)
    cohort = derive_cohort(Extract(stays, store.with_end(extract.mapping, standing, stays)))
    own = cohort.stays.iloc[: len(extract.stays)]
    result = Imported(
        number=len(store.imports(call.db, with_withdrawn=True)) + 1,
        added=int(revision.added.sum()),
        corrected=int(revision.corrected.sum()),
        flow=Flow.of(own, extract.dropped),
        stays=own.drop(columns="patient_name", errors="ignore"),
        mapping=extract.mapping,
        extract_end=cohort.extract_end,
        problems=[
            *findings(extract, cohort),
            *shifted_numbers(held.stays, extract),
            *_gaps(extract, reached, cohort.extract_end, call.now.date()),
        ],
        absent=absent_columns(stays),
    )
    prepared = Prepared(result, store.data_version(call.db), sources, list(extract.stays), extract.dropped)

    # A file seen before changes nothing, even if later imports have corrected its stays.
    checksums = {source["sha256"] for source in sources}
    same_files = [entry for entry in standing if {source["sha256"] for source in entry.sources} == checksums]
    seen = same_files and (inherited or parse_mapping(same_files[-1].mapping) == extract.mapping)
    settings = extract.mapping.model_copy(update={"extract_end": None})
    alike = not (result.added or result.corrected) and (cohort.extract_end, settings) == (
        reached,
        last_mapping(call),
    )
    if seen or alike:
        return replace(prepared, result=replace(result, number=None, added=0, corrected=0))
    return replace(prepared, files=store.revision_files(result.number or 0, held, revision))


def _gaps(extract: Extract, reached: date | None, end: date | None, today: date) -> list[Problem]:
    """Days that the workspace will take as covered, though no file may have covered them."""
    problems = []
    days = extract.stays.filter(["admitted_at", "discharged_at"]).to_numpy("M8[D]").ravel()
    # A date beyond the end is a mistyped or a planned one, which is reported as that.
    if reached and end and len(later := days[(days > np.datetime64(reached)) & (days <= np.datetime64(end))]):
        resumed = later.min().item()
        if (resumed - reached).days > _QUIET_DAYS:
            finding = f"Nobody is admitted or discharged between {reached} and {resumed}"
            problems.append(
                Problem("", finding, "If a file was missed, import it: its readmissions are uncounted.")
            )
    if end and (end - today).days > 1:
        finding = f"The extract ends on {end}, which is in the future"
        remedy = 'If these are planned dates, set extract_end; if dates are shifted, set time_order = "none".'
        problems.append(Problem("", finding, remedy))
    return problems


@service(Permission.IMPORT, "data.import", changes=True)
def store_prepared(call: Call, prepared: Prepared) -> Imported:
    refuse_in_demo(call)
    result = prepared.result
    next_number = len(store.imports(call.db, with_withdrawn=True)) + 1
    if store.data_version(call.db) != prepared.based_on or result.number not in (None, next_number):
        raise _Overtaken("The imported data changed while this extract was being checked. Preview it again.")
    call.note(number=result.number, files=prepared.sources, added=result.added, corrected=result.corrected)
    if result.number is not None:
        entry = store.Import(
            id=result.number,
            who=call.actor.name,
            at=call.now,
            sources=prepared.sources,
            mapping=result.mapping.to_toml(),
            extract_end=result.extract_end,
            columns=prepared.columns,
            rows=result.flow.rows,
            added=result.added,
            corrected=result.corrected,
            dropped=prepared.dropped,
            problems=[str(problem) for problem in result.problems],
            versions_file=call.workspace.files.put(prepared.files["versions_file"]),
            mentions_file=call.workspace.files.put(prepared.files["mentions_file"]),
            changes_file=call.workspace.files.put(prepared.files["changes_file"]),
        )
        store.add_import(call.db, entry)
    return result


@service(Permission.IMPORT, "data.withdraw", changes=True)
def withdraw(call: Call, *, number: int, reason: str) -> None:
    """Afterwards the workspace holds what the other imports gave. Decisions and models are kept."""
    reason = kept_text(reason, "reason")
    call.note(number=number, reason=reason)
    refuse_in_demo(call)
    if number not in [entry.id for entry in store.imports(call.db)]:
        raise TriageError(f"There is no import {number}, or it is already withdrawn. See `triage imports`.")
    store.mark_withdrawn(call.db, number, by=call.actor.name, at=call.now, reason=reason)


@service(Permission.VIEW_DATA, "data.imports")
def list_imports(call: Call) -> list[store.Import]:
    """Oldest first, with those withdrawn."""
    return store.imports(call.db, with_withdrawn=True)


@service(Permission.IMPORT, "data.corrections")
def corrections(call: Call, *, number: int) -> pd.DataFrame:
    """A row for each value that an import corrected: stay_id, column, before, after. It holds no names."""
    call.note(number=number)
    for entry in store.imports(call.db, with_withdrawn=True):
        if entry.id == number:
            return store.changes(call.workspace, entry)
    raise TriageError(f"There is no import {number}. See `triage imports`.")
