"""One column's text. Work is done once for each distinct text, then spread over the rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from triage.extract.columns import Column
from triage.extract.dates import is_placeholder
from triage.extract.levels import level_key
from triage.extract.mapping import Mapping
from triage.extract.problems import Problem, problem_at
from triage.phrases import counted, quoted

# In a category "NA" and "None" may be answers. In a number, a date or an id they cannot be.
BLANK = ("", "null", "#n/a", "\\n")
BLANK_UNLESS_CATEGORY = ("na", "n/a", "nan", "nat", "none", "<na>", "unknown", ".", "-", "–", "—", "?")


@dataclass(frozen=True)
class Cells:
    """`codes` gives each row's position in `texts`, or -1 where blank. Reports are added to `problems`."""

    name: str
    header: str
    column: Column
    stated: dict[str, list[str]]
    texts: pd.Index
    codes: np.ndarray
    places: pd.MultiIndex
    problems: list[Problem]

    @classmethod
    def of(cls, name: str, text: pd.Series, mapping: Mapping, problems: list[Problem]) -> Self:
        column, stated, texts = mapping.column(name), mapping.values.get(name, {}), text.cat.categories
        assert column is not None
        words = [*BLANK, *(word.strip().lower() for word in mapping.missing)]
        if column.kind != "category":
            words += BLANK_UNLESS_CATEGORY
        blank = texts.str.lower().isin(words)
        if column.kind == "date":
            blank |= is_placeholder(texts)
        blank &= ~texts.isin([code for codes in stated.values() for code in codes])
        codes = np.append(np.where(blank, -1, np.cumsum(~blank) - 1), -1)[text.cat.codes]
        return cls(name, mapping.header(name), column, stated, texts[~blank], codes, text.index, problems)

    def recoded(self) -> pd.Index:
        """The texts, with any that the mapping lists under [values] replaced."""
        if not self.stated:
            return self.texts
        meaning = {level_key(code): value for value, codes in self.stated.items() for code in codes}
        return pd.Index([meaning.get(level_key(text), text) for text in self.texts], dtype="str")

    def spread(self, by_text: np.ndarray, blank: object) -> np.ndarray:
        return np.append(by_text, np.array([blank], by_text.dtype))[self.codes]

    def report(self, which_texts: np.ndarray, finding: str, remedy: str, *, fatal: bool = False) -> None:
        rows = self.spread(np.asarray(which_texts, bool), False)
        if rows.any():
            examples = quoted(self.texts[self.codes[rows][:200]])
            finding = f"{counted(int(rows.sum()), 'value')} {finding}: {examples}"
            self.problems.append(problem_at(self.places[rows], self.header, finding, remedy, fatal=fatal))

    def report_unreadable(self, which_texts: np.ndarray, kind: str, treatment: str = "") -> None:
        """When most of a column cannot be read, it is the wrong column, and nothing should be imported."""
        failed = self.spread(which_texts, False).sum()
        mostly = failed == len(self.codes) or failed > max(
            (self.codes >= 0).sum() / 2, len(self.codes) / 5, 2
        )
        treatment = treatment or "They are treated as not recorded."
        remedy = (
            "Most of the column is like this: check that it is the column you mean, and of this kind."
            if mostly
            else f"{treatment} Correct the file, or list the text as not recorded under Settings "
            "(in a mapping file, missing)."
        )
        self.report(which_texts, f"not readable as {kind}", remedy, fatal=bool(mostly))
