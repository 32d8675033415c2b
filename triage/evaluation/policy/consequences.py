"""What a policy would have done to the held-out stays.

Readmissions are counted, not predicted, so a miscalibrated model cannot flatter its own policy. Intervals
combine doubt about the programme's effect with chance in who was readmitted.
"""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd
from scipy.special import ndtri

from triage.cohort.patients import patient_numbers
from triage.cohort.support import was_supported
from triage.decision.policy import Policy
from triage.decision.replay import Arrivals, arrivals, replay
from triage.evaluation.estimate import Estimate, from_draws

DRAWS = 4000
THRESHOLDS = np.arange(201) / 200


@dataclass(frozen=True)
class Past:
    """Held-out stays, prepared once so that each new policy is quick to judge."""

    arrived: Arrivals
    outcome: np.ndarray  # (stays,) readmitted without support
    patient: np.ndarray  # (stays,) integers from 0
    stays_above: np.ndarray  # (THRESHOLDS,)
    readmitted_above: np.ndarray  # (THRESHOLDS,)


@dataclass(frozen=True)
class Consequences:
    """Counts and money are for a week. The interval of `offers` holds 95% of weeks."""

    offered: np.ndarray  # (stays,)
    threshold: Estimate
    offers: Estimate
    prevented: Estimate
    needed_to_support: Estimate | None  # None with no offers or no effect; `high` may be infinite
    net_saving: Estimate
    chance_pays: float
    overflow: float
    one_more_place: Estimate | None  # at `best_hospital`; None where no place would be filled
    best_hospital: str | None
    by_hospital: pd.DataFrame


def past(stays: pd.DataFrame) -> Past:
    """`stays` are scored and have known outcomes.

    What a supported stay would have done without support was never seen, so its risk stands in. That keeps
    the past the same whatever effect is being explored.
    """
    arrived = arrivals(stays)
    outcome = np.where(was_supported(stays), arrived.risk, stays["readmitted"].to_numpy(float))

    order = np.argsort(arrived.risk)
    below = np.searchsorted(arrived.risk[order], THRESHOLDS, side="right")
    readmitted_below = np.append(0, outcome[order].cumsum())
    return Past(
        arrived=arrived,
        outcome=outcome,
        patient=patient_numbers(stays),
        stays_above=len(stays) - below,
        readmitted_above=readmitted_below[-1] - readmitted_below[below],
    )


def consequences(history: Past, policy: Policy) -> Consequences:
    arrived = history.arrived
    offered = replay(arrived, policy)
    count = int(offered.sum())
    offers = count / arrived.weeks if count else 0.0
    rng = np.random.default_rng(0)
    # Evenly spaced quantiles, so that the figures glide as a slider moves.
    effect = policy.effect + policy.effect_sd * np.append(0, ndtri((np.arange(DRAWS) + 0.5) / DRAWS))
    prevented_each = np.minimum(effect, 1) * _readmission_rate(history, offered, rng)
    saving = offers * (prevented_each * policy.readmission_cost - policy.offer_cost)
    each = from_draws(prevented_each, count)
    by_hospital = _by_hospital(arrived, offered, policy)
    best = by_hospital[by_hospital["extra_offers"] > 0].nlargest(1, "one_more_place")
    return Consequences(
        offered=offered,
        threshold=Estimate(
            policy.threshold,
            policy.threshold_at(policy.effect_high),
            policy.threshold_at(policy.effect_low),
            len(offered),
        ),
        offers=_from_week_to_week(offers, _weekly(arrived, offered)[arrived.whole_weeks], count),
        prevented=from_draws(offers * prevented_each, count),
        needed_to_support=_inverse(each) if each.value > 0 else None,
        net_saving=from_draws(saving, count),
        chance_pays=float(np.mean(saving[1:] > 0)),
        overflow=float(by_hospital["overflow"].sum()),
        one_more_place=None if best.empty else _worth_of_a_place(best.iloc[0], policy, count),
        best_hospital=None if best.empty else best["hospital"].iloc[0],
        by_hospital=by_hospital,
    )


def cost_curve(history: Past, policy: Policy) -> pd.DataFrame:
    """The `cost` a week at each `threshold` against having no programme, were places unlimited.

    `low` and `high` are the cost at each end of the effect's interval.
    """

    def cost(effect: float) -> np.ndarray:
        saved = effect * policy.readmission_cost * history.readmitted_above
        return (policy.offer_cost * history.stays_above - saved) / history.arrived.weeks

    return pd.DataFrame(
        {
            "threshold": THRESHOLDS,
            "offers": history.stays_above / history.arrived.weeks,
            "cost": cost(policy.effect),
            "low": cost(policy.effect_high),
            "high": cost(policy.effect_low),
        }
    )


def week_by_week(history: Past, offered: np.ndarray, policy: Policy) -> pd.DataFrame:
    """A row a week. `week` is its Monday, or its number where the stays have no dates."""
    arrived = history.arrived
    weeks = range(arrived.day.max() // 7 + 1)
    monday = arrived.first_monday
    return pd.DataFrame(
        {
            "week": [monday + timedelta(weeks=week) if monday else week + 1 for week in weeks],
            "offers": _weekly(arrived, offered),
            "overflow": _weekly(arrived, (arrived.risk > policy.threshold) & ~offered),
        }
    )


def _weekly(arrived: Arrivals, counted: np.ndarray) -> np.ndarray:
    return np.bincount(arrived.day // 7, counted).astype(int)


def _from_week_to_week(mean: float, weeks: np.ndarray, count: int) -> Estimate:
    return from_draws(np.append(mean, weeks if len(weeks) else mean), count)


def _readmission_rate(history: Past, offered: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The rate among those offered, then draws of it: Jeffreys' beta posterior, on a sample made smaller by
    the design effect of patients who come back (Korn and Graubard 1998).
    """
    outcome = history.outcome[offered]
    if not len(outcome):
        return np.zeros(1 + DRAWS)
    rate = outcome.mean()
    clustered = np.square(np.bincount(history.patient[offered], outcome - rate)).sum()
    independent = len(outcome) * rate * (1 - rate)
    size = len(outcome) * (independent / clustered if clustered > independent > 0 else 1)
    return np.append(rate, rng.beta(size * rate + 0.5, size * (1 - rate) + 0.5, DRAWS))


def _inverse(estimate: Estimate) -> Estimate:
    high = 1 / estimate.low if estimate.low > 0 else np.inf
    return Estimate(1 / estimate.value, 1 / estimate.high, high, estimate.count)


def _by_hospital(arrived: Arrivals, offered: np.ndarray, policy: Policy) -> pd.DataFrame:
    """Weekly figures. One more place moves too few offers to count their outcomes, so risks value it."""

    def weekly(values: np.ndarray) -> np.ndarray:
        return np.bincount(arrived.hospital, values) / arrived.weeks

    missed = (arrived.risk > policy.threshold) & ~offered
    moved = replay(arrived, policy, extra_places=1).astype(float) - offered
    ran_out_at = np.full(len(arrived.hospitals), np.nan)
    if missed.any():
        # The first patient turned away on each day that a hospital's places ran out.
        taken = np.bincount(arrived.slot, offered)
        first = missed & (arrived.position == taken[arrived.slot])
        typical = pd.Series(arrived.risk[first]).groupby(arrived.hospital[first]).median()
        ran_out_at[typical.index] = typical
    return pd.DataFrame(
        {
            "hospital": arrived.hospitals,
            "places": [policy.weekly_places(name) for name in arrived.hospitals],
            "discharges": weekly(np.ones(len(offered))),
            "offers": weekly(offered),
            "overflow": weekly(missed),
            "ran_out_at": ran_out_at,
            "extra_offers": weekly(moved),
            "extra_risk": weekly(moved * arrived.risk),
            "one_more_place": weekly(moved * policy.benefit(arrived.risk)),
        }
    )


def _worth_of_a_place(hospital: pd.Series, policy: Policy, count: int) -> Estimate:
    worth = (
        effect * policy.readmission_cost * hospital["extra_risk"]
        - policy.offer_cost * hospital["extra_offers"]
        for effect in (policy.effect, policy.effect_low, policy.effect_high)
    )
    value, low, high = map(float, worth)
    return Estimate(value, low, high, count)
