"""Past stays arriving day by day, with each day's places going to that day's highest risks."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from triage.decision.allocation import priority, queue_position
from triage.decision.capacity import hospital_of, released
from triage.decision.policy import Policy

UNDATED_STAYS_A_DAY = 20
A_MONDAY = np.datetime64("2001-01-01")


@dataclass(frozen=True)
class Arrivals:
    """Scored stays laid out so that any policy replays in a few array operations.

    A pool is one hospital's week. `day` counts from the Monday of the first week.
    """

    risk: np.ndarray  # (stays,)
    hospital: np.ndarray  # (stays,) position in `hospitals`
    day: np.ndarray  # (stays,)
    slot: np.ndarray  # (stays,) pool * 7 + weekday
    position: np.ndarray  # (stays,) in the queue of that hospital on that day
    pool_hospital: np.ndarray  # (pools,)
    pool_week: np.ndarray  # (pools,)
    hospitals: tuple[str, ...]
    first_monday: date | None  # None when the stays have no dates

    @property
    def weeks(self) -> float:
        return float(np.ptp(self.day) + 1) / 7 if len(self.day) else 0.0

    @property
    def whole_weeks(self) -> np.ndarray:
        """The weeks that are covered from Monday to Sunday."""
        if not len(self.day):
            return np.arange(0)
        return np.arange((self.day.min() + 6) // 7, (self.day.max() + 1) // 7)


def arrivals(stays: pd.DataFrame) -> Arrivals:
    """`stays` has `stay_id` and `risk`. Undated stays arrive in row order, at a steady rate."""
    hospital, hospitals = pd.factorize(hospital_of(stays), sort=True)
    day, first_monday = _days(stays)
    weeks = day.max(initial=0) // 7 + 1
    pools, pool = np.unique(hospital * weeks + day // 7, return_inverse=True)
    slot = pool * 7 + day % 7
    return Arrivals(
        risk=stays["risk"].to_numpy(dtype=float),
        hospital=hospital,
        day=day,
        slot=slot,
        position=queue_position(priority(stays), slot),
        pool_hospital=pools // weeks,
        pool_week=pools % weeks,
        hospitals=tuple(hospitals),
        first_monday=first_monday,
    )


def replay(arrived: Arrivals, policy: Policy, *, extra_places: int = 0) -> np.ndarray:
    """Which stays are offered. `extra_places` is added to every hospital's week."""
    worthwhile = arrived.risk > policy.threshold
    if not policy.limited or not worthwhile.any():
        return worthwhile
    demand = np.bincount(arrived.slot[worthwhile], minlength=len(arrived.pool_week) * 7).reshape(-1, 7)
    weekly = np.array([policy.weekly_places(name) for name in arrived.hospitals]) + extra_places
    weekly = np.minimum(weekly, 7 * len(worthwhile))[arrived.pool_hospital]
    # Places released before the first stay arrived were not there to be saved up.
    first_weekday = int(arrived.day.min())
    used = np.where(arrived.pool_week == 0, released(weekly, first_weekday - 1), 0)
    taken = np.empty_like(demand)
    for weekday in range(7):
        taken[:, weekday] = np.clip(released(weekly, weekday) - used, 0, demand[:, weekday])
        used += taken[:, weekday]
    return arrived.position < taken.ravel()[arrived.slot]


def offers(stays: pd.DataFrame, policy: Policy) -> np.ndarray:
    """Which of these scored stays are offered support under the policy and its capacity."""
    if not policy.limited:
        return stays["risk"].to_numpy() > policy.threshold
    return replay(arrivals(stays), policy)


def _days(stays: pd.DataFrame) -> tuple[np.ndarray, date | None]:
    if stays.empty or "discharged_at" not in stays or stays["discharged_at"].isna().all():
        return np.arange(len(stays)) // UNDATED_STAYS_A_DAY, None
    # A patient still in hospital competes with the latest day's discharges.
    discharged = stays["discharged_at"].fillna(stays["discharged_at"].max())
    day = (discharged.to_numpy().astype("datetime64[D]") - A_MONDAY).astype(np.int64)
    start = day.min() // 7 * 7
    return day - start, (A_MONDAY + np.timedelta64(start, "D")).item()
