"""What monitoring finds: a change, in a sentence, with the months in which it was seen."""

from dataclasses import dataclass
from datetime import date
from enum import StrEnum

import numpy as np
import pandas as pd

# A change that comes back after this many quiet months is a new one.
QUIET_MONTHS = 3
# Later data can move a change's first month by this much without making it another change.
SAME_START_MONTHS = 1
LEAST_DAYS_OF_A_MONTH = 10  # for it to be a point on a chart


class Kind(StrEnum):
    CALIBRATION = "Calibration"
    SLOPE = "Calibration slope"
    SUBGROUP = "Subgroup calibration"
    PREDICTED_RISK = "Predicted risk"
    CODING = "Coding"
    MISSING = "Missing values"
    ADMISSION_TYPE = "Admission types"
    CASE_MIX = "Case mix"


@dataclass(frozen=True)
class Finding:
    kind: Kind
    subject: str  # what changed and where, the same from one check to the next
    since: date  # the first day of the first month
    sentence: str

    def repeats(self, earlier: "Finding") -> bool:
        apart = pd.Period(self.since, "M").ordinal - pd.Period(earlier.since, "M").ordinal
        return self.subject == earlier.subject and abs(apart) <= SAME_START_MONTHS


def month_numbers(dates: pd.Series) -> tuple[np.ndarray, pd.PeriodIndex]:
    """Each date's month, counted from the earliest, and the months themselves."""
    ordinals = dates.to_numpy().astype("datetime64[M]").astype(np.int64)
    first, last = ordinals.min(), ordinals.max()
    return ordinals - first, pd.PeriodIndex.from_ordinals(np.arange(first, last + 1), freq="M")


def periods_of(stays: pd.DataFrame, in_reference: np.ndarray) -> tuple[np.ndarray, pd.PeriodIndex]:
    """Period 0 for the reference, and from 1 for each later month of discharge; and those months."""
    period = np.zeros(len(stays), int)
    month, months = month_numbers(stays["discharged_at"][~in_reference])
    period[~in_reference] = month + 1
    return period, months


def latest_spell(flagged: np.ndarray) -> tuple[int, int]:
    """The first and last month of the latest run of flags, which may pause for less than the quiet time."""
    months = np.flatnonzero(flagged)
    breaks = np.flatnonzero(np.diff(months) > QUIET_MONTHS)
    return int(months[breaks[-1] + 1 if len(breaks) else 0]), int(months[-1])


def month_name(month: pd.Period) -> str:
    return month.strftime("%B %Y")
