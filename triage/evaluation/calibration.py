"""The calibration curve: the rate of readmission at each predicted risk, with a 95% band."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from triage.evaluation.bootstrap import Sample
from triage.evaluation.estimate import INTERVAL, from_draws
from triage.evaluation.logistic import coefficient_draws

POINTS = 30
LEAST_EVENTS = 11
EVENTS_PER_BIN = 25


@dataclass(frozen=True)
class CalibrationCurve:
    """Both tables have `predicted`, `observed`, `low` and `high`; `bins` has `stays` and `readmitted` too."""

    smooth: pd.DataFrame
    bins: pd.DataFrame


def curve_of(sample: Sample) -> CalibrationCurve | None:
    """Regress the outcome on a natural cubic spline of the log odds, over the central 96% of risks.

    None where too few were, or were not, readmitted to draw one.
    """
    readmitted = int(sample.readmitted.sum())
    events = min(readmitted, len(sample) - readmitted)
    if events < LEAST_EVENTS:
        return None
    log_odds = logit(sample.risk)
    knot_count = 2 if events < 50 else 3 if events < 400 else 4
    knots = np.unique(np.quantile(log_odds, np.linspace(0.1, 0.95, knot_count)))
    coefficients = coefficient_draws(sample, _spline(log_odds, knots), offset=log_odds, precision=0.01)
    if coefficients is None:
        return None
    least, greatest = np.quantile(sample.risk, [0.02, 0.98])
    grid = np.unique(np.linspace(least, greatest, POINTS))
    curves = logit(grid)[:, None] + _spline(logit(grid), knots).T @ coefficients
    low, high = expit(np.quantile(curves[:, 1:], INTERVAL, axis=1))
    smooth = pd.DataFrame({"predicted": grid, "observed": expit(curves[:, 0]), "low": low, "high": high})
    return CalibrationCurve(smooth, _bins(sample, int(np.clip(events // EVENTS_PER_BIN, 1, 10))))


def _spline(x: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """The truncated-power basis of a natural cubic spline, shaped (terms, len(x))."""

    def cubic(knot: float) -> np.ndarray:
        rising, ending = np.maximum(x - knot, 0), np.maximum(x - knots[-1], 0)
        return (rising * rising * rising - ending * ending * ending) / (knots[-1] - knot)

    bends = [cubic(knot) - cubic(knots[-2]) for knot in knots[:-2]]
    return np.array([np.ones(len(x)), x - knots.mean(), *bends])


def _bins(sample: Sample, count: int) -> pd.DataFrame:
    """Bins with equal numbers of stays, as a check on the smoothing."""
    place = np.searchsorted(np.quantile(sample.risk, np.arange(1, count) / count), sample.risk)
    members = [place == index for index in np.unique(place)]
    totals = sample.totals(*members, *(sample.outcome * member for member in members))
    rows = []
    for member, stays, observed in zip(members, *np.split(totals, 2), strict=True):
        rate = from_draws(sample.share(observed, stays), int(stays[0]))
        readmitted = int(sample.readmitted[member].sum())
        rows.append((sample.risk[member].mean(), rate.value, rate.low, rate.high, rate.count, readmitted))
    return pd.DataFrame(rows, columns=["predicted", "observed", "low", "high", "stays", "readmitted"])
