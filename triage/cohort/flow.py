"""Where every row went."""

from dataclasses import dataclass
from typing import Self

import pandas as pd


@dataclass(frozen=True)
class Flow:
    """rows = the excluded + outcome_unknown + eligible."""

    rows: int
    eligible: int
    readmitted: int
    outcome_unknown: int
    excluded: dict[str, int]

    @classmethod
    def of(cls, stays: pd.DataFrame, dropped: dict[str, int]) -> Self:
        """`dropped` counts the rows that never became a stay."""
        outcomes = stays["readmitted"][stays["excluded"].isna()]
        excluded = {
            str(reason): int(count) for reason, count in stays["excluded"].value_counts().items() if count
        }
        return cls(
            rows=len(stays) + sum(dropped.values()),
            eligible=int(outcomes.count()),
            readmitted=int(outcomes.sum()),
            outcome_unknown=int(outcomes.isna().sum()),
            excluded=dropped | excluded,
        )

    @property
    def rate(self) -> float:
        return self.readmitted / self.eligible if self.eligible else float("nan")

    def steps(self) -> list[tuple[str, int]]:
        return [
            ("Rows read", self.rows),
            *((f"Excluded: {reason}", count) for reason, count in self.excluded.items()),
            ("Outcome not yet known", self.outcome_unknown),
            ("Eligible", self.eligible),
            ("Readmitted within 30 days", self.readmitted),
        ]
