"""What was wrong with an extract: by column and row, with the remedy."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from triage.errors import TriageError

ROWS_KEPT = 1_000
ROWS_SHOWN = 8


@dataclass(frozen=True)
class Problem:
    column: str
    finding: str
    remedy: str
    fatal: bool = False
    count: int = 0
    # The first ROWS_KEPT places, as file and row. Rows are numbered as a spreadsheet shows them.
    rows: tuple[tuple[str, int], ...] = ()

    @property
    def where(self) -> str:
        by_file: dict[str, list[str]] = {}
        for file, row in self.rows[:ROWS_SHOWN]:
            by_file.setdefault(file, []).append(str(row))
        places = "; ".join(
            f"{file} row{'s' * (len(rows) > 1)} {', '.join(rows)}" for file, rows in by_file.items()
        )
        return places + (f" and {self.count - ROWS_SHOWN:,} more" if self.count > ROWS_SHOWN else "")

    def __str__(self) -> str:
        column = f"{self.column}: " if self.column else ""
        where = f" ({self.where})" if self.rows else ""
        return f"{column}{self.finding}{where}. {self.remedy}"


class ExtractError(TriageError):
    """The extract cannot be used. Carries every problem found, so that one round of corrections is enough."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = tuple(sorted(problems, key=lambda problem: not problem.fatal))
        lines = [f"- {'' if problem.fatal else 'Also: '}{problem}" for problem in self.problems]
        super().__init__("\n".join(["The extract cannot be used as it is:", *lines]))


def problem_at(
    places: pd.MultiIndex, column: str, finding: str, remedy: str, *, fatal: bool = False
) -> Problem:
    """A problem in the rows at `places`, an index of file and row."""
    rows = tuple((str(file), int(row)) for file, row in places[:ROWS_KEPT])
    return Problem(column, finding, remedy, fatal, len(places), rows)


def stop_if_fatal(problems: Sequence[Problem]) -> None:
    if any(problem.fatal for problem in problems):
        raise ExtractError(problems)
