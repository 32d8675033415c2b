"""From a table's text to typed columns. Nothing is changed or dropped without a problem that says so."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from triage.extract import dates, limits, numbers
from triage.extract.columns import Column
from triage.extract.diagnoses import normalise
from triage.extract.levels import commonest_spellings, level_key, meanings, relabel
from triage.extract.mapping import Mapping
from triage.extract.problems import Problem, counted, problem_at, quoted

# In a category "NA" and "None" may be answers. In a number, a date or an id they cannot be.
_BLANK = ["", "null", "#n/a", "\\n"]
_BLANK_UNLESS_CATEGORY = ["na", "n/a", "nan", "nat", "none", "<na>", "unknown", ".", "-", "–", "—", "?"]


@dataclass
class Parser:
    """Parses the columns of one table. `text` has a category for each, and an index of file and row."""

    text: pd.DataFrame
    mapping: Mapping
    typed: bool = False
    problems: list[Problem] = field(default_factory=list)
    # What the values proved about dates and numbers, to be remembered for a later file too short to prove it.
    settled: dict[str, str] = field(default_factory=dict)

    def parse(self) -> pd.DataFrame:
        columns = {name: column for name in self.text if (column := self.mapping.column(name))}
        self.text = self.text.assign(**{name: self._without_blanks(name, columns[name]) for name in columns})
        of_kind = {kind: [name for name in columns if columns[name].kind == kind] for kind in _KINDS}
        parsed = {
            **{name: self._text(name) for name in of_kind["text"]},
            **{name: self._flag(name, columns[name]) for name in of_kind["flag"]},
            **{name: self._category(name, columns[name]) for name in of_kind["category"]},
            **self._numbers({name: columns[name] for name in of_kind["number"]}),
            **self._dates(of_kind["date"]),
        }
        parsed |= self._diagnoses(of_kind["diagnosis"], parsed.get("icd_version"))
        return pd.DataFrame(
            {name: parsed[name] for name in [*columns, "set_aside"] if name in parsed}, self.text.index
        )

    def _distinct(self, name: str) -> pd.Index:
        return self.text[name].cat.categories

    def _spread(self, name: str, by_text: np.ndarray, blank: object) -> np.ndarray:
        """From a value for each distinct text to a value for each row."""
        return np.append(by_text, np.array([blank], by_text.dtype))[self.text[name].cat.codes]

    def _report(self, name: str, rows: np.ndarray, finding: str, remedy: str, *, fatal: bool = False) -> None:
        if rows.any():
            examples = quoted(self.text[name][rows].iloc[:200])
            finding = f"{counted(int(rows.sum()), 'value')} {finding}: {examples}"
            self.problems.append(
                problem_at(self.text.index[rows], self.mapping.header(name), finding, remedy, fatal=fatal)
            )

    def _unreadable(self, name: str, failed: np.ndarray, kind: str, treatment: str) -> np.ndarray:
        """Reports the texts that failed. When most do, the mapping names the wrong column."""
        rows = self._spread(name, failed, False)
        mostly = rows.sum() > max(self.text[name].count() / 2, 2) or rows.all()
        remedy = (
            "Most of the column is like this: check that it is the column you mean, and of this kind."
            if mostly
            else f"{treatment} Correct the file, or list the text under `missing` in the mapping."
        )
        self._report(name, rows, f"not readable as {kind}", remedy, fatal=bool(mostly))
        return rows

    def _without_blanks(self, name: str, column: Column) -> pd.Categorical:
        texts = self._distinct(name)
        words = [*_BLANK, *(word.strip().lower() for word in self.mapping.missing)]
        blank = texts.str.lower().isin(words if column.kind == "category" else words + _BLANK_UNLESS_CATEGORY)
        if column.kind == "date":
            blank |= dates.is_placeholder(texts)
        if stated := self.mapping.values.get(name):
            blank &= ~texts.isin([code for codes in stated.values() for code in codes])
        kept = np.append(np.where(blank, -1, np.cumsum(~blank) - 1), -1)
        return pd.Categorical.from_codes(kept[self.text[name].cat.codes], texts[~blank], validate=False)

    def _text(self, name: str) -> pd.api.extensions.ExtensionArray:
        texts = self._distinct(name)
        if name in ("stay_id", "patient_id"):
            self._report(
                name,
                self._spread(name, np.asarray(texts.str.fullmatch(r"\d[.,]\d+[eE]\+\d+")), False),
                "rounded by a spreadsheet, so that different numbers may now look the same",
                "Export the file again with this column as text.",
                fatal=True,
            )
            # ="00123" is how exports stop a spreadsheet from dropping zeros; 123.0 is a whole number with gaps.
            texts = texts.str.replace(r'^="(.*)"$', r"\1", regex=True)
            if texts.str.fullmatch(r"\d+\.0").all():
                texts = texts.str.removesuffix(".0")
        return texts.array.take(self.text[name].cat.codes.to_numpy(), allow_fill=True)

    def _meanings(self, name: str, column: Column) -> list[str | None]:
        """Stops short of a column with more levels than the limit, and reports it."""
        texts = self._distinct(name)
        if len(texts) <= limits.LEVELS:
            return meanings(texts.tolist(), column, self.mapping.values.get(name, {}))
        finding = f"{len(texts):,} different values, and the limit for a category is {limits.LEVELS:,}"
        remedy = "If it holds numbers, list it under `numeric`; if it is an id or free text, leave it out."
        self.problems.append(Problem(self.mapping.header(name), finding, remedy, fatal=True))
        return [""] * len(texts)

    def _flag(self, name: str, column: Column) -> np.ndarray:
        meant = np.array(self._meanings(name, column), object)
        self._report(
            name,
            self._spread(name, (meant != "1") & (meant != "0"), False),
            "neither yes nor no",
            f'Say what they mean under [values.{name}], as 1 = ["…"] and 0 = ["…"], or list them under `missing`.',
            fatal=True,
        )
        return self._spread(name, np.select([meant == "1", meant == "0"], [1.0, 0.0], np.nan), np.nan)

    def _category(self, name: str, column: Column) -> pd.Categorical:
        codes = self.text[name].cat.codes.to_numpy()
        meant = self._meanings(name, column)
        if None not in meant:
            return relabel(codes, meant)
        if name in _UNKNOWN_WORDS:
            unknown = self._spread(name, np.array([meaning is None for meaning in meant]), False)
            remedy = f"{_UNKNOWN_WORDS[name]} If that is wrong, say what they mean under [values.{name}]."
            self._report(name, unknown, "in the hospital's own words", remedy)
        own = commonest_spellings(
            self._distinct(name).tolist(), np.bincount(codes[codes >= 0], minlength=len(meant))
        )
        return relabel(codes, [meaning or spelling for meaning, spelling in zip(meant, own, strict=True)])

    def _numbers(self, columns: dict[str, Column]) -> dict[str, np.ndarray]:
        texts = {name: self._recoded(name) for name in columns}
        shown = {name: numbers.marks_shown(texts[name]) for name in columns}
        in_file = set().union(*shown.values()) - {"either"}
        if in_file == {","}:
            self.settled["decimal"] = ","
        parsed = {}
        for name, column in columns.items():
            proved = shown[name] - {"either"} or {self.mapping.decimal} - {None} or in_file
            if (len(proved) != 1 and "either" in shown[name]) or len(shown[name] - {"either"}) > 1:
                proved = {self.mapping.decimal} - {None} or self._unclear_mark(name, texts[name], shown[name])
            mark = "," if proved == {","} else "."
            values = (numbers.parse_ages if name == "age" else numbers.parse_numbers)(texts[name], mark)
            self._unreadable(name, np.isnan(values), "a number", "They are treated as not recorded.")
            if name != "age":
                limited = self._spread(name, numbers.is_limit(texts[name]) & ~np.isnan(values), False)
                self._report(name, limited, "beyond a limit of measurement", "Each is read as that limit.")
            impossible = (values < column.low) | (values > column.high)
            self._report(
                name,
                self._spread(name, impossible, False),
                f"outside {column.low:g} to {column.high:g}",
                "They are treated as not recorded. Correct the file.",
            )
            parsed[name] = self._spread(name, np.where(impossible, np.nan, values), np.nan)
        return parsed

    def _recoded(self, name: str) -> pd.Index:
        texts = self._distinct(name)
        stated = {
            level_key(code): value
            for value, codes in self.mapping.values.get(name, {}).items()
            for code in codes
        }
        return (
            pd.Index([stated.get(level_key(text), text) for text in texts], dtype="str") if stated else texts
        )

    def _unclear_mark(self, name: str, texts: pd.Index, shown: set[str]) -> set[str | None]:
        self._report(
            name,
            self._spread(name, np.asarray(texts.str.contains(r"\d,\d")), False),
            "with a comma that may mark decimals or thousands",
            'Add decimal = "," or decimal = "." at the top of the mapping.',
            fatal=not self.typed or "." not in shown,
        )
        return {"."}

    def _dates(self, names: list[str]) -> dict[str, np.ndarray | pd.Categorical]:
        shown = {name: dates.orders_shown(self._distinct(name)) for name in names}
        in_file = set().union(*shown.values()) - {"either"}
        if len(in_file) == 1:
            self.settled["date_order"] = next(iter(in_file))
        parsed: dict[str, np.ndarray | pd.Categorical] = {}
        unreadable = np.zeros(len(self.text), bool)
        for name in names:
            order = self._date_order(name, shown[name], in_file)
            values = dates.parse_dates(self._distinct(name), order)
            values[(values < np.datetime64("1850")) | (values >= np.datetime64("2260"))] = np.datetime64(
                "NaT", "s"
            )
            of_stay = name in ("admitted_at", "discharged_at")
            treatment = "These stays are set aside." if of_stay else "They are treated as not recorded."
            unreadable |= self._unreadable(name, np.isnat(values), "a date", treatment) & of_stay
            parsed[name] = self._spread(name, values.astype("datetime64[us]"), "NaT")
        if unreadable.any():
            parsed["set_aside"] = relabel(unreadable.astype(int) - 1, ["unreadable date"])
        return parsed

    def _date_order(self, name: str, shown: set[str], in_file: set[str]) -> str | None:
        proved, stated = shown - {"either"}, self.mapping.date_order
        candidates = {stated} if stated else proved or in_file
        if stated and len(proved) == 1 and proved != {stated}:
            finding, remedy = (
                f"{proved.pop()}, but the mapping says {stated}",
                "Correct date_order in the mapping.",
            )
        elif shown and len(candidates) != 1:
            finding = (
                "partly day-first and partly month-first" if proved else "either day-first or month-first"
            )
            remedy = 'Add date_order = "day-first" or date_order = "month-first" at the top of the mapping.'
        else:
            return next(iter(candidates), None)
        rows = self._spread(name, np.asarray(self._distinct(name).str.match(r"\d\d?[-/. ]")), False)
        self._report(name, rows, f"that are {finding}", remedy, fatal=True)
        return next(iter(shown - {"either"}), None)

    def _diagnoses(self, names: list[str], versions: pd.Categorical | None) -> dict[str, pd.Categorical]:
        """A code such as E871 or V45 exists in both systems. The stay's other codes decide, else the file's."""
        readings = {
            name: [[normalise(text, system) for text in self._recoded(name)] for system in (9, 10)]
            for name in names
        }
        valid = {
            name: np.array([[bool(code) for code in codes] for codes in readings[name]], int)
            for name in names
        }
        votes = np.zeros(len(self.text))
        for name in names:
            votes += self._spread(name, valid[name][1] - valid[name][0], 0)
        if "diagnosis" in names and "stay_id" in self.text:
            votes = (
                pd.Series(votes)
                .groupby(self.text["stay_id"].cat.codes.to_numpy())
                .transform("sum")
                .to_numpy()
            )
        is_ten = np.where(votes == 0, votes.sum() >= 0, votes > 0)
        if self.mapping.icd_version:
            is_ten[:] = self.mapping.icd_version == 10
        if versions is not None:
            is_ten = np.select([versions == "10", versions == "9"], [True, False], is_ten)
        parsed = {}
        for name in names:
            nine, ten = readings[name]
            self._unreadable(
                name, ~valid[name].any(axis=0), "an ICD-9 or ICD-10 code", "They are treated as not recorded."
            )
            codes = self.text[name].cat.codes.to_numpy().astype(np.int64)
            labels = [a or b for a, b in zip(nine + ten, ten + nine, strict=True)]
            parsed[name] = relabel(
                np.where(codes < 0, -1, codes + is_ten * len(nine)), labels
            ).remove_unused_categories()
        return parsed


_KINDS = ("text", "flag", "category", "number", "date", "diagnosis")
_UNKNOWN_WORDS = {
    "disposition": "None of them is taken to mean death, hospice or transfer.",
    "admission_type": "None of them is taken to mean elective, so each can count as a readmission.",
}
