"""Step 3: from the fast model's draws to the exact posterior, by Pareto-smoothed importance sampling.

Vehtari, Simpson, Gelman, Yao and Gabry (2024), Journal of Machine Learning Research 25(72).
"""

import numpy as np
from arviz_stats.base import array_stats

from triage.inference.partitions import Partitions
from triage.inference.sums import Rows, log_likelihood
from triage.model.layout import Layout


def importance_weights(
    rows: Partitions[Rows], layout: Layout, coefficients: np.ndarray, log_surrogate: np.ndarray
) -> tuple[np.ndarray, float]:
    """Weights (chains, draws) that add to 1, and Pareto k. The priors are the same in both, and cancel."""
    effects = layout.basis @ coefficients.reshape(log_surrogate.size, -1).T
    exact = rows.total(log_likelihood, effects.astype(np.float32))
    # ArviZ expects the ratio the other way up.
    log_weights, pareto_k = array_stats.psislw(log_surrogate.ravel() - exact)
    weights = np.exp(log_weights - log_weights.max())
    return (weights / weights.sum()).reshape(log_surrogate.shape), float(pareto_k)


def resample(weights: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
    """Indices of `count` equally weighted draws, in random order, by systematic resampling."""
    positions = (np.arange(count) + generator.uniform()) / count
    return generator.permutation(np.searchsorted(np.cumsum(weights) / weights.sum(), positions))
