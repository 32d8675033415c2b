"""Which header is which column, and what part each table plays, from the headers alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from triage.extract import limits
from triage.extract.columns import DERIVED, diagnosis_number, header_key, label, standard_column
from triage.extract.mapping import Mapping, did_you_mean
from triage.extract.problems import ExtractError, Problem
from triage.extract.tables import Table
from triage.phrases import counted, quoted

# In a "feed" or for "scoring", the mapping was written for an earlier file, so less of it is insisted on.
Purpose = Literal["fitting", "feed", "scoring"]

_MARKS_STAYS = {"admitted_at", "discharged_at", "readmitted"}


@dataclass(frozen=True)
class Part:
    """A table in use, with the positions of the `columns` to keep and of the `filters` to skip rows by."""

    table: Table
    role: Literal["stays", "diagnoses", "details"]
    columns: dict[str, int]
    filters: dict[str, int]


def assign_parts(
    tables: Sequence[Table], mapping: Mapping, purpose: Purpose
) -> tuple[list[Part], list[Problem]]:
    """The tables to use, and the problems with their headers. Raises at once if none holds stays."""
    parts = [_part(table, mapping, purpose) for table in tables]
    with_id = [part for part in parts if "stay_id" in part.columns]
    headers = [header for table in tables for header in table.headers]
    if not with_id:
        wanted = mapping.header("stay_id")
        finding = f"There is no column {wanted!r}{did_you_mean(wanted, headers)}"
        remedy = (
            "Choose your Stay number under Columns, or in a mapping file: `triage propose FILE` drafts one."
        )
        others = [
            problem for problem in _absent(parts, mapping, headers, purpose) if problem.column != "stay_id"
        ]
        raise ExtractError(
            [*_mismatch(parts, mapping, purpose), Problem("stay_id", finding, remedy, fatal=True), *others]
        )

    # Stays are in the table with the most of the dates and outcome, and in any other that has the same.
    main = max(with_id, key=lambda part: (len(_MARKS_STAYS & set(part.columns)), len(part.columns)))
    marks = _MARKS_STAYS & set(main.columns) or set(main.columns)
    used, problems = [], []
    for part in parts:
        names = set(part.columns)
        if "stay_id" in names and names >= (marks - {"readmitted"} or marks):
            used.append(replace(part, role="stays"))
        elif {"stay_id", "diagnosis"} <= names:
            used.append(replace(part, role="diagnoses"))
        elif "stay_id" in names or "patient_id" in names & set(main.columns):
            used.append(part)
        else:
            finding = f"{part.table.name} has no stay or patient number to join it by"
            problems.append(Problem("", finding, "It was not used."))
    if not any(len(part.table.rows) for part in used if part.role == "stays"):
        finding = f"{main.table.name} has headers but no stays"
        raise ExtractError([Problem("", finding, "Check the dates of the export.", fatal=True)])
    problems += [problem for part in used for problem in _repeated(part)]
    absent = _absent(used, mapping, headers, purpose)
    if any(problem.fatal for problem in absent):
        problems = [*_mismatch(parts, mapping, purpose), *problems]
    problems += absent
    return used, problems + ([] if purpose == "scoring" else [*_no_outcome(used), *_unused(used)])


def _part(table: Table, mapping: Mapping, purpose: Purpose) -> Part:
    positions = {header_key(header): position for position, header in enumerate(table.headers)}
    claimed = {header_key(header) for header in [*mapping.columns.values(), *mapping.ignore]}
    wanted = {key: key for key in positions if standard_column(key) and key not in claimed}
    for name in [*mapping.own_columns, *mapping.columns]:
        key = header_key(mapping.header(name))
        wanted[name] = key if key in positions or purpose == "fitting" else header_key(name)
    columns = {
        name: positions[key]
        for name, key in wanted.items()
        if key in positions and (diagnosis_number(name) or 0) <= limits.DIAGNOSES
    }
    filters = {
        header: positions[header_key(header)] for header in mapping.skip if header_key(header) in positions
    }
    return Part(table, "details", columns, filters)


def _repeated(part: Part) -> list[Problem]:
    headers, cells = part.table.headers, part.table.cells
    keys = [header_key(header) for header in headers]
    return [
        Problem(
            headers[position],
            f"{part.table.name} has two different columns of this name",
            "Rename one.",
            True,
        )
        for position in part.columns.values()
        if not cells.column(keys.index(keys[position])).equals(cells.column(position))
    ]


def _mismatch(parts: list[Part], mapping: Mapping, purpose: Purpose) -> list[Problem]:
    """One line to put first, where the many problems that follow have one cause."""
    found = {name for part in parts for name in part.columns}
    named = {*mapping.columns, *mapping.own_columns}
    if len(lacking := named - found) > max(len(named) / 2, 2):
        which = "the last import's mapping" if purpose == "feed" else "the mapping"
        finding = (
            f"This looks like the wrong file or the wrong mapping: it lacks {len(lacking)} of the "
            f"{len(named)} columns that {which} names"
        )
        return [Problem("", finding, "Check both before anything below.", fatal=True)]
    if not found & {"stay_id", "patient_id", *_MARKS_STAYS}:
        finding = "No stay number, record number, date or outcome was recognised"
        remedy = "This is the wrong file, or its columns need a mapping: `triage propose` drafts one."
        return [Problem("", finding, remedy, fatal=True)]
    return []


def _absent(parts: list[Part], mapping: Mapping, headers: list[str], purpose: Purpose) -> list[Problem]:
    found = {name for part in parts for name in [*part.columns, *part.filters]}
    whose = "The last import's mapping" if purpose == "feed" else "The mapping"
    needed = [*mapping.columns, *mapping.own_columns, *mapping.skip]
    problems = []
    for name in dict.fromkeys(needed):
        if name in found or (
            purpose == "scoring" and name in ["readmitted", *mapping.skip, *mapping.audit.scores]
        ):
            continue
        optional = purpose == "scoring" or (purpose == "feed" and name in mapping.own_columns)
        header = mapping.header(name)
        finding = f"{whose} names {header!r}, which no table has{did_you_mean(header, headers)}"
        remedy = (
            "It is treated as not recorded."
            if optional
            else "Add the table that has it, or correct the mapping."
        )
        problems.append(Problem(name, finding, remedy, fatal=not optional))
    return problems


def _no_outcome(parts: list[Part]) -> list[Problem]:
    found = {name for part in parts for name in part.columns}
    lacking = [name for name in ("patient_id", "admitted_at", "discharged_at") if name not in found]
    if "readmitted" in found or not lacking:
        return []
    words = ", ".join(map(label, lacking))
    finding = f"There is no such column, and it cannot be worked out without: {words}"
    remedy = (
        f"Add them, or choose yours under Columns (in a mapping file, {quoted(lacking)} under [columns])."
    )
    return [Problem("readmitted", finding, remedy, fatal=True)]


def _unused(parts: list[Part]) -> list[Problem]:
    unused = dict.fromkeys(
        header
        for part in parts
        for position, header in enumerate(part.table.headers)
        if position not in {*part.columns.values(), *part.filters.values()}
        and header_key(header) not in DERIVED
    )
    finding = (
        f"{counted(len(unused), 'column')} neither standard nor named in the mapping: {quoted(unused, 8)}"
    )
    remedy = "They are not stored. To model one, add it under Other inputs (in a mapping file, [predictors])."
    return [Problem("", finding, remedy)] if unused else []
