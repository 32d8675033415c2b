"""Step 3: from the fast model's draws to the exact posterior, by Pareto-smoothed importance sampling.

Vehtari, Simpson, Gelman, Yao and Gabry (2024), Journal of Machine Learning Research 25(72).
"""

import numpy as np
from arviz_stats.base import array_stats


def smoothed_weights(log_ratios: np.ndarray) -> tuple[np.ndarray, float]:
    """Weights that add to 1, and Pareto k, from each draw's exact log likelihood less its surrogate."""
    # ArviZ expects the ratio the other way up.
    log_weights, pareto_k = array_stats.psislw(-log_ratios.ravel())
    weights = np.exp(log_weights - log_weights.max())
    return (weights / weights.sum()).reshape(log_ratios.shape), float(pareto_k)


def resample(weights: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
    """Indices of `count` equally weighted draws, in random order, by systematic resampling."""
    positions = (np.arange(count) + generator.uniform()) / count
    return generator.permutation(np.searchsorted(np.cumsum(weights) / weights.sum(), positions))
