"""When a week's places become available.

Were they all there on Monday, Monday's marginal patients would take them from Friday's sickest. So they are
released evenly through the week. A place not used carries over until Sunday, and then lapses.
"""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd

UNNAMED_HOSPITAL = "Hospital not recorded"


@dataclass(frozen=True)
class Places:
    """One hospital's places on one day. `weekly`, `today` and `left` are infinite where there is no limit."""

    weekly: float
    today: float
    used: int

    @property
    def left(self) -> float:
        return max(self.today - self.used, 0)


def hospital_of(stays: pd.DataFrame) -> pd.Series:
    """Whose places each stay draws on. Stays with no hospital share one pool."""
    if "hospital" not in stays:
        return pd.Series(UNNAMED_HOSPITAL, index=stays.index, dtype="str")
    return stays["hospital"].astype("str").fillna(UNNAMED_HOSPITAL)


def monday_of(day: date) -> date:
    return day - timedelta(days=day.weekday())


def released(weekly: np.ndarray | float, weekday: int) -> np.ndarray:
    """Places released from Monday (0) to `weekday`, inclusive."""
    return np.ceil(weekly * (weekday + 1) / 7)


def places_on(day: date, *, weekly: float, used_earlier: int, used_today: int) -> Places:
    """`used_earlier` counts the offers from Monday to yesterday."""
    today = max(float(released(weekly, day.weekday())) - used_earlier, 0)
    return Places(weekly=weekly, today=today, used=used_today)
