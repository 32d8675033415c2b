"""R-hat and effective sample size, by ArviZ.

Ranking the draws of thousands of coefficients would take as long as sampling them. So every scale is checked,
and so are the coefficients that mix worst by a quick measure of each kind of trouble.
"""

import numpy as np
from arviz_stats.base import array_stats

_WORST_OF_EACH_KIND = 20
_BATCHES_A_CHAIN = (2, 25)


def slowest(draws: np.ndarray) -> np.ndarray:
    """The indices of the parameters in (chains, draws, parameters) whose level or spread wanders most."""
    centred = draws.astype(np.float32)
    centred -= centred.mean(axis=(0, 1))
    chains, length, size = centred.shape
    worst = []
    for series in (centred, np.abs(centred)):
        variance = series.var(axis=(0, 1))
        for batches in _BATCHES_A_CHAIN:
            means = series[:, : length - length % batches].reshape(chains * batches, -1, size).mean(axis=1)
            worst.append(np.argsort(means.var(axis=0) / variance)[-_WORST_OF_EACH_KIND:])
    return np.unique(worst)


def largest_rhat(draws: np.ndarray) -> float:
    """Rank-normalised, over (chains, draws, parameters)."""
    return float(np.max(array_stats.rhat(draws, chain_axis=0, draw_axis=1)))


def least_ess(draws: np.ndarray) -> float:
    """Bulk, over (chains, draws, parameters)."""
    return float(np.min(array_stats.ess(draws, chain_axis=0, draw_axis=1)))


def least_weighted_ess(draws: np.ndarray, weights: np.ndarray) -> float:
    """The number of independent draws that would give the worst weighted mean as precisely.

    That allows for autocorrelation and uneven weights together. `weights` is (chains, draws) and adds to 1.
    """
    centred = draws - np.tensordot(weights, draws, 2)
    errors = weights.size * weights[..., None] * centred
    effective = array_stats.ess(errors, chain_axis=0, draw_axis=1, method="mean")
    return float(np.min(effective * np.tensordot(weights, centred**2, 2) / errors.var(axis=(0, 1))))
