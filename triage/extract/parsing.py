"""From a table's text to typed columns. Nothing is changed or dropped without a problem that says so."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from triage.extract import dates, limits, numbers
from triage.extract.cells import Cells
from triage.extract.diagnoses import normalise
from triage.extract.levels import commonest_spellings, meanings, relabel
from triage.extract.mapping import Mapping
from triage.extract.problems import Problem

_UNKNOWN_WORDS = {
    "disposition": "None of them is taken to mean death, hospice or transfer.",
    "admission_type": "None of them is taken to mean elective, so each can count as a readmission.",
}


@dataclass(frozen=True)
class Parsed:
    """`settled` is what the values proved about dates and numbers, for a later file too short to prove it."""

    frame: pd.DataFrame
    problems: list[Problem]
    settled: dict[str, str]


def parse_table(text: pd.DataFrame, mapping: Mapping, *, typed: bool) -> Parsed:
    """`text` has a category for each column and an index of file and row. See Table for `typed`."""
    problems: list[Problem] = []
    every = [Cells.of(name, text[name], mapping, problems) for name in text]

    def of_kind(kind: str) -> list[Cells]:
        return [cells for cells in every if cells.column.kind == kind]

    parsed: dict[str, Any] = {
        cells.name: parse(cells)
        for kind, parse in [("text", _text), ("flag", _flag), ("category", _category)]
        for cells in of_kind(kind)
    }
    marks = {cells.name: numbers.marks_shown(cells.recoded()) for cells in of_kind("number")}
    orders = {cells.name: dates.orders_shown(cells.texts) for cells in of_kind("date")}
    proved = {
        setting: set().union(*shown.values()) - {"either"}
        for setting, shown in [("decimal", marks), ("date_order", orders)]
    }
    for cells in of_kind("number"):
        mark = _decimal_mark(cells, marks[cells.name], proved["decimal"], mapping.decimal, typed)
        parsed[cells.name] = _numbers(cells, mark)
    unreadable = np.zeros(len(text), bool)
    for cells in of_kind("date"):
        order = _date_order(cells, orders[cells.name], proved["date_order"], mapping.date_order)
        parsed[cells.name] = _dates(cells, order)
        if cells.name in ("admitted_at", "discharged_at"):
            unreadable |= np.isnat(parsed[cells.name]) & (cells.codes >= 0)
    parsed |= _diagnoses(of_kind("diagnosis"), parsed, mapping)

    frame = pd.DataFrame({name: parsed[name] for name in text}, text.index)
    if unreadable.any():
        frame["set_aside"] = relabel(unreadable.astype(int) - 1, ["unreadable date"])
    settled = {key: found.pop() for key, found in proved.items() if len(found) == 1 and found != {"."}}
    return Parsed(frame, problems, settled)


def _text(cells: Cells) -> pd.api.extensions.ExtensionArray:
    texts = cells.texts
    if cells.name != "patient_name":
        cells.report(
            texts.str.fullmatch(r"\d(?:[.,]\d+)?[eE]\+\d+"),
            "rounded by a spreadsheet, so that different numbers may now look the same",
            "Export the file again with this column as text.",
            fatal=True,
        )
        # ="00123" stops a spreadsheet from dropping zeros; 123.0 is a whole number saved as a float.
        texts = texts.str.replace(r'^="(.*)"$', r"\1", regex=True)
        if texts.str.fullmatch(r"\d+[.,]0+").all():
            texts = texts.str.replace(r"[.,]0+$", "", regex=True)
    return texts.array.take(cells.codes, allow_fill=True)


def _meanings(cells: Cells) -> list[str | None]:
    if len(cells.texts) <= limits.LEVELS:
        return meanings(cells.texts.tolist(), cells.column, cells.stated)
    finding = f"{len(cells.texts):,} different values, and the limit for a category is {limits.LEVELS:,}"
    remedy = "If it holds numbers, list it as numeric; if it is an id or free text, leave it out."
    cells.problems.append(Problem(cells.header, finding, remedy, fatal=True))
    return [""] * len(cells.texts)


def _flag(cells: Cells) -> np.ndarray:
    meant = np.array(_meanings(cells), object)
    values = np.select([meant == "1", meant == "0"], [1.0, 0.0], np.nan)
    remedy = (
        "Say what they mean under Codes, or list them as not recorded under Settings "
        f'(in a mapping file, 1 = ["…"] and 0 = ["…"] under [values.{cells.name}], or missing).'
    )
    cells.report(np.isnan(values), "neither yes nor no", remedy, fatal=True)
    return cells.spread(values, np.nan)


def _category(cells: Cells) -> pd.Categorical:
    meant = _meanings(cells)
    if None not in meant:
        return relabel(cells.codes, meant)
    if cells.name in _UNKNOWN_WORDS:
        remedy = (
            f"{_UNKNOWN_WORDS[cells.name]} If that is wrong, say what they mean under Codes "
            f"(in a mapping file, [values.{cells.name}])."
        )
        cells.report(np.array([meaning is None for meaning in meant]), "in the hospital's own words", remedy)
    counts = np.bincount(cells.codes[cells.codes >= 0], minlength=len(meant))
    own = commonest_spellings(cells.texts.tolist(), counts)
    return relabel(cells.codes, [meaning or spelling for meaning, spelling in zip(meant, own, strict=True)])


def _decimal_mark(cells: Cells, shown: set[str], in_table: set[str], stated: str | None, typed: bool) -> str:
    """By what the column proves, else the mapping, else the rest of the table."""
    proved = shown - {"either"}
    if len(proved) == 1:
        return proved.pop()
    if typed and not shown:
        return "."
    if stated:
        return stated
    if not proved and len(in_table) == 1:
        return next(iter(in_table))
    if shown:
        cells.report(
            cells.texts.str.contains(r"\d,\d"),
            "with a comma that may mark decimals or thousands",
            'Choose the Decimal mark under Settings (atop a mapping file, decimal = "," or decimal = ".").',
            fatal=True,
        )
    return "."


def _numbers(cells: Cells, mark: str) -> np.ndarray:
    texts, column = cells.recoded(), cells.column
    if cells.name == "age":
        values = numbers.parse_ages(texts, mark)
    else:
        values = numbers.parse_numbers(texts, mark)
        beyond = numbers.is_limit(texts) & ~np.isnan(values)
        cells.report(beyond, "beyond a limit of measurement", "Each is read as that limit.")
    cells.report_unreadable(np.isnan(values), "a number")
    impossible = (values < column.low) | (values > column.high)
    remedy = "They are treated as not recorded. Correct the file."
    cells.report(impossible, f"outside {column.low:g} to {column.high:g}", remedy)
    return cells.spread(np.where(impossible, np.nan, values), np.nan)


def _date_order(cells: Cells, shown: set[str], in_table: set[str], stated: str | None) -> str | None:
    """By the mapping, else what the column proves, else the rest of the table."""
    proved = shown - {"either"}
    candidates = {stated} if stated else proved or in_table
    if len(proved) > 1:
        finding = "partly day-first and partly month-first"
        remedy = "A spreadsheet may have swapped some. Export the file again, with dates such as 2026-01-31."
    elif proved and proved != candidates:
        finding, remedy = (
            f"{min(proved)}, but the mapping says {stated}",
            "Correct Dates under Settings (in a mapping file, date_order).",
        )
    elif shown and len(candidates) != 1:
        finding = "either day-first or month-first"
        remedy = (
            'Choose Dates under Settings (atop a mapping file, date_order = "day-first" or "month-first").'
        )
    else:
        return min(candidates, default=None)
    cells.report(cells.texts.str.match(r"\d\d?[-/. ]"), f"that are {finding}", remedy, fatal=True)
    return min(proved, default=None)


def _dates(cells: Cells, order: str | None) -> np.ndarray:
    values = dates.parse_dates(cells.texts, order)
    values[(values < np.datetime64("1850")) | (values >= np.datetime64("2260"))] = np.datetime64("NaT", "s")
    of_stay = cells.name in ("admitted_at", "discharged_at")
    cells.report_unreadable(np.isnat(values), "a date", "These stays are set aside." if of_stay else "")
    return cells.spread(values.astype("datetime64[us]"), "NaT")


def _diagnoses(columns: list[Cells], parsed: dict[str, Any], mapping: Mapping) -> dict[str, pd.Categorical]:
    """E871 and V45 are in both ICD versions. Unless told, the stay's other codes decide, or the file's."""
    if not columns:
        return {}
    readings = {}
    votes = np.zeros(len(columns[0].codes))
    for cells in columns:
        nine, ten = ([normalise(text, system) for text in cells.recoded().tolist()] for system in (9, 10))
        readings[cells.name] = [first or second for first, second in zip(nine + ten, ten + nine, strict=True)]
        in_nine, in_ten = (np.array([code is not None for code in codes], int) for codes in (nine, ten))
        cells.report_unreadable(in_nine + in_ten == 0, "an ICD-9 or ICD-10 code")
        votes += cells.spread(in_ten - in_nine, 0)
    if "diagnosis" in readings and "stay_id" in parsed:
        votes = pd.Series(votes).groupby(parsed["stay_id"], dropna=False).transform("sum").to_numpy()
    is_ten = np.where(votes == 0, votes.sum() >= 0, votes > 0)
    if mapping.icd_version:
        is_ten[:] = mapping.icd_version == 10
    if (versions := parsed.get("icd_version")) is not None:
        is_ten = np.select([versions == "10", versions == "9"], [True, False], is_ten)
    return {
        cells.name: relabel(
            np.where(cells.codes < 0, -1, cells.codes + is_ten * len(cells.texts)), readings[cells.name]
        ).remove_unused_categories()
        for cells in columns
    }
