"""Partial pooling of subgroups' observed over expected, so that many comparisons raise few false flags.

Each subgroup's log ratio is `overall + spread * t`, with `t` from a Cauchy distribution, whose tails let
one truly different subgroup stand. The spread is learnt from all the subgroups. The likelihood is
quasi-Poisson. With one unknown a subgroup and one shared, the posterior is summed on a grid.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincc, gammaincinv

from triage.evaluation.bootstrap import Sample
from triage.evaluation.estimate import INTERVAL, Estimate

# Equally likely beforehand. Below the least, subgroups would be held more alike than any are in practice.
SPREADS = np.geomspace(0.03, 1.0, 16)
STEP = 0.005
DEPARTURES = np.arange(-4, 4 + STEP / 2, STEP)


@dataclass(frozen=True)
class Evidence:
    """What a subgroup's own stays say about its observed over expected."""

    observed: float
    expected: float
    dispersion: float  # the variance of `observed` over its mean
    stays: int

    @property
    def shape(self) -> float:
        return self.observed / self.dispersion + 0.5

    @property
    def rate(self) -> float:
        return self.expected / self.dispersion


@dataclass(frozen=True)
class Pooled:
    ratio: Estimate
    above_one: float  # the probability that risk is underestimated at all


def evidence(sample: Sample) -> Evidence:
    """The dispersion is that of independent stays, or what the patients' residuals show if that is more."""
    observed, expected = float(sample.outcome.sum()), float(sample.risk.sum())
    fitted = np.minimum(sample.risk * observed / expected, 1)
    independent = 1 - fitted @ sample.risk / expected
    by_patient = np.bincount(np.unique_inverse(sample.patient).inverse_indices, sample.outcome - fitted)
    seen = by_patient @ by_patient / observed if observed else 1.0
    return Evidence(observed, expected, float(max(independent, seen, 0.25)), len(sample))


def alone(group: Evidence) -> Pooled:
    """The same posterior with nothing to pool with: a gamma distribution, under Jeffreys' prior."""
    value, low, high = (gammaincinv(group.shape, [0.5, *INTERVAL]) / group.rate).tolist()
    return Pooled(Estimate(value, low, high, group.stays), chance_above(group, 1))


def own_ratio(group: Evidence) -> Estimate:
    """Observed over expected, with an interval that holds even when nobody was readmitted."""
    value, interval = group.observed / group.expected, alone(group).ratio
    return Estimate(value, min(interval.low, value), interval.high, group.stays)


def chance_above(group: Evidence, ratio: float) -> float:
    return float(gammaincc(group.shape, group.rate * ratio))


def pool(subgroups: list[Evidence], overall: Evidence) -> list[Pooled]:
    """Each subgroup's posterior. Subgroups of different attributes overlap, and are taken as independent."""
    if not subgroups:
        return []
    # Everyone's ratio is itself drawn toward 1, or its chance error would pass for every subgroup's.
    (centre,) = _posteriors([overall], 1.0, SPREADS[:1])
    return _posteriors(subgroups, centre.ratio.value, SPREADS)


def _posteriors(subgroups: list[Evidence], centre: float, spreads: np.ndarray) -> list[Pooled]:
    log_ratios = np.log(centre) + DEPARTURES
    observed, expected, dispersion = np.array(
        [(group.observed, group.expected, group.dispersion) for group in subgroups]
    ).T[:, :, None]
    log_likelihood = (observed * log_ratios - expected * np.exp(log_ratios)) / dispersion
    likelihood = np.exp(log_likelihood - log_likelihood.max(axis=1, keepdims=True))  # (subgroups, grid)

    prior = 1 / (1 + (DEPARTURES / spreads[:, None]) ** 2)  # (spreads, grid)
    prior /= prior.sum(axis=1, keepdims=True)
    marginal = likelihood @ prior.T  # (subgroups, spreads)
    log_spread = np.log(marginal).sum(axis=0)
    posterior = likelihood * ((np.exp(log_spread - log_spread.max()) / marginal) @ prior)

    below = np.cumsum(posterior, axis=1) / posterior.sum(axis=1, keepdims=True)
    edges = log_ratios + STEP / 2
    pooled = []
    for group, cumulative in zip(subgroups, below, strict=True):
        value, low, high = np.exp(np.interp([0.5, *INTERVAL], cumulative, edges)).tolist()
        above_one = 1 - float(np.interp(0, edges, cumulative))
        pooled.append(Pooled(Estimate(value, low, high, group.stays), above_one))
    return pooled
