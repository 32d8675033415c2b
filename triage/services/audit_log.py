"""Reading, exporting and verifying the audit log."""

import json
from dataclasses import asdict, dataclass

import pandas as pd

from triage.errors import TriageError
from triage.reports.spreadsheet import to_csv
from triage.services.guard import Call, service
from triage.services.permissions import Permission
from triage.store import audit
from triage.store.audit import Search
from triage.store.chain import Verification

PAGE_ENTRIES = 50
MOST_EXPORTED = 1_000_000


@dataclass(frozen=True)
class LogPage:
    entries: pd.DataFrame
    older: int | None  # pass as `before` for the next page


@dataclass(frozen=True)
class LogChoices:
    actors: list[str]
    actions: list[str]


def _note_search(call: Call, search: Search) -> None:
    if search.first_day and search.last_day and search.first_day > search.last_day:
        raise TriageError(f"The first day, {search.first_day}, is after the last. Swap them.")
    call.note(
        patient=search.patient, search={k: v for k, v in asdict(search).items() if v and k != "patient"}
    )


def _table(entries: list[dict]) -> pd.DataFrame:
    table = pd.DataFrame(entries, columns=audit.audit_table.c.keys())
    return table.astype({"model": "Int64", "policy": "Int64"})


def _in_words(value: object) -> str:
    if isinstance(value, dict):
        said = {key: _in_words(item) for key, item in value.items()}
        return "; ".join(f"{key.replace('_', ' ')}: {words}" for key, words in said.items() if words)
    return ", ".join(map(_in_words, value)) if isinstance(value, list) else str(value)


def _detail_in_words(detail: str) -> str:
    try:
        return _in_words(json.loads(detail))
    except ValueError:  # an altered entry must still be readable
        return detail


@service(Permission.VIEW_AUDIT, "audit.read")
def log_choices(call: Call) -> LogChoices:
    return LogChoices(audit.distinct(call.db, "actor"), audit.distinct(call.db, "action"))


@service(Permission.VIEW_AUDIT, "audit.search")
def search_log(call: Call, *, search: Search, before: int | None = None) -> LogPage:
    _note_search(call, search)
    found = audit.entries(call.db, search, limit=PAGE_ENTRIES + 1, before=before)
    shown = [entry | {"detail": _detail_in_words(entry["detail"])} for entry in found[:PAGE_ENTRIES]]
    return LogPage(_table(shown), found[PAGE_ENTRIES - 1]["number"] if len(found) > PAGE_ENTRIES else None)


@service(Permission.VIEW_AUDIT, "audit.export", every_time=True)
def export_log(call: Call, *, search: Search) -> bytes:
    _note_search(call, search)
    found = audit.entries(call.db, search, limit=MOST_EXPORTED + 1)
    if len(found) > MOST_EXPORTED:
        raise TriageError(f"An export holds at most {MOST_EXPORTED:,} entries. Choose fewer days.")
    call.note(entries=len(found))
    return to_csv(_table(found[::-1]))


@service(Permission.VIEW_AUDIT, "audit.verify", every_time=True)
def verify_log(call: Call) -> Verification:
    verification = call.workspace.chain.verify(call.workspace.engine)
    call.note(entries=verification.entries, intact=verification.intact, first_fault=verification.first_fault)
    return verification
