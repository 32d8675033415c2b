"""Sequential Bayesian updating of a drifting calibration (a dynamic logistic model; McCormick et al. 2012).

In each period a stay is readmitted with probability

    sigmoid(x + shift + tilt * (x - centre)) * (1 - effect * supported),    x = logit(risk).

The shift and tilt take a random step between periods and the effect of support stays put. Each period's
posterior is taken as normal about its mode, and is the next period's prior.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

SHIFT, TILT, EFFECT = range(3)
MONTHLY_STEP = np.array([0.05, 0.02, 0.0])
MOST_EFFECT = 0.95
_NEWTON_STEPS, _LONGEST_STEP, _SETTLED = 40, 0.5, 1e-4


@dataclass(frozen=True)
class Outcomes:
    """Stays whose outcome is known. Every array is shaped (stays,)."""

    log_odds: np.ndarray
    readmitted: np.ndarray
    supported: np.ndarray
    period: np.ndarray

    def subset(self, rows: np.ndarray) -> "Outcomes":
        return Outcomes(self.log_odds[rows], self.readmitted[rows], self.supported[rows], self.period[rows])


@dataclass(frozen=True)
class Track:
    """The posterior after each period, for each group."""

    mean: np.ndarray  # (periods, groups, 3)
    covariance: np.ndarray  # (periods, groups, 3, 3)
    centre: np.ndarray  # (groups,)
    stays: np.ndarray  # (periods, groups)
    expected: np.ndarray  # (periods, groups): readmissions without support, by the updated calibration
    log_expected_sd: np.ndarray  # (periods, groups): NaN where there were no stays
    log_odds: np.ndarray  # (stays,): each stay's, by its own period's calibration

    def sd(self, term: int) -> np.ndarray:
        return np.sqrt(self.covariance[..., term, term])


def follow(
    outcomes: Outcomes,
    *,
    periods: int,
    prior_sd: tuple[float, float, float],
    effect: float,
    group: np.ndarray | None = None,
    step: np.ndarray = MONTHLY_STEP,
) -> Track:
    """Track each group on its own, from a prior centred on perfect calibration and on `effect`.

    `group` numbers the stays' groups from 0, leaving no number out. By default there is one group.
    """
    group = np.zeros(len(outcomes.period), int) if group is None else group
    groups = group.max() + 1
    weight = expit(outcomes.log_odds) * expit(-outcomes.log_odds)
    # About this centre the shift and the tilt are nearly independent.
    centre = np.bincount(group, weight * outcomes.log_odds) / np.bincount(group, weight)
    track = Track(
        mean=np.empty((periods, groups, 3)),
        covariance=np.empty((periods, groups, 3, 3)),
        centre=centre,
        stays=np.zeros((periods, groups), int),
        expected=np.zeros((periods, groups)),
        log_expected_sd=np.full((periods, groups), np.nan),
        log_odds=np.empty(len(group)),
    )
    mean = np.tile([0, 0, min(effect, MOST_EFFECT)], (groups, 1)).astype(float)
    covariance = np.tile(np.diag(np.maximum(prior_sd, 1e-4) ** 2), (groups, 1, 1))
    for period in range(periods):
        rows = np.flatnonzero(outcomes.period == period)
        seen, member = outcomes.subset(rows), group[rows]
        spread = seen.log_odds - centre[member]
        mean, covariance = _update(seen, spread, member, mean, covariance)
        track.mean[period], track.covariance[period] = mean, covariance

        track.log_odds[rows] = seen.log_odds + mean[member, SHIFT] + mean[member, TILT] * spread
        risk = expit(track.log_odds[rows])
        slope = risk * (1 - risk)
        gradient = np.column_stack([np.bincount(member, term, groups) for term in (slope, slope * spread)])
        variance = np.einsum("gi,gij,gj->g", gradient, covariance[:, :EFFECT, :EFFECT], gradient)
        track.stays[period] = np.bincount(member, minlength=groups)
        track.expected[period] = np.bincount(member, risk, groups)
        some = track.stays[period] > 0
        track.log_expected_sd[period, some] = np.sqrt(variance[some]) / track.expected[period, some]
        covariance = covariance + np.diag(step**2)
    return track


def _update(
    seen: Outcomes, spread: np.ndarray, group: np.ndarray, prior: np.ndarray, prior_covariance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each group's posterior mode and covariance after one period, by Fisher scoring."""
    groups = len(prior)
    precision = np.linalg.inv(prior_covariance)
    mode = prior.copy()
    for _ in range(_NEWTON_STEPS):
        shift, tilt, effect = mode[group].T
        risk = expit(seen.log_odds + shift + tilt * spread)
        chance = np.clip(risk * (1 - effect * seen.supported), 1e-9, 1 - 1e-9)
        by_shift = chance * (1 - risk)
        gradient = (by_shift, by_shift * spread, -risk * seen.supported)
        score = np.einsum("gij,gj->gi", precision, prior - mode)
        information = precision.copy()
        for i, term in enumerate(gradient):
            weighted = term / (chance * (1 - chance))
            score[:, i] += np.bincount(group, weighted * (seen.readmitted - chance), groups)
            for j in range(i + 1):
                information[:, i, j] += np.bincount(group, weighted * gradient[j], groups)
                information[:, j, i] = information[:, i, j]
        covariance = np.linalg.inv(information)
        move = np.einsum("gij,gj->gi", covariance, score)
        longest = np.abs(move).max(axis=1, keepdims=True)
        mode += move / np.maximum(1, longest / _LONGEST_STEP)
        mode[:, EFFECT] = np.minimum(mode[:, EFFECT], MOST_EFFECT)
        if longest.max() < _SETTLED:
            break
    return mode, covariance
