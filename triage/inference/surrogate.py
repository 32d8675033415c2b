"""Step 2's stand-in for the likelihood, whose cost does not depend on the number of stays.

It is a function of the pooled coordinates alone: the fixed effects are integrated out. Whatever it gets
wrong, the importance weights put right.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import logit

from triage.inference.centring import Centring
from triage.inference.gaussian import Approximation
from triage.inference.sums import expected_risk_and_weight

# How much variance each shortcut may add to the log importance weights.
SPARSITY_ALLOWANCE = 0.05
SKEW_ALLOWANCE = 0.02


@dataclass(frozen=True)
class Surrogate:
    """With d = coordinates - centre, the log likelihood is about

        gradient @ d - d @ triangle @ d - sum(trials * softplus(log_odds + d[skewed]))

    The last sum gives a small group, such as a hospital with a dozen stays, its binomial skew. Without it,
    thousands of such groups make the weights useless.
    """

    centre: np.ndarray
    gradient: np.ndarray
    triangle: sparse.csr_array
    skewed: np.ndarray
    trials: np.ndarray
    log_odds: np.ndarray


def surrogate(approximation: Approximation, centring: Centring) -> Surrogate:
    layout = approximation.layout
    pooled, fixed = layout.pooled, ~layout.pooled
    mixing = centring.mixing[:, pooled]
    response = mixing[fixed].toarray() / layout.prior_sd[fixed, None]
    curvature = mixing.T @ (mixing.T @ approximation.curvature).T + response.T @ response
    # The approximation's mean is where the likelihood's gradient and the prior's cancel.
    precision = layout.sd_given(approximation.scales)[pooled] ** -2
    variance = 1 / (centring.information[pooled] + precision)
    centre = centring.evidence[pooled] * variance
    gradient = precision * centre

    information = curvature.diagonal().copy()
    risk = approximation.mean_risk[pooled]
    # A level's own skew describes the likelihood only if other coefficients cannot stand in for it.
    alone = np.isfinite(risk) & ~centring.rotated[pooled] & ((information + precision) * variance < 1.5)
    skewed = np.flatnonzero(_worth_keeping(alone * information**2 * variance**3 / 6, SKEW_ALLOWANCE))
    log_odds = logit(risk[skewed])
    expected_risk, expected_weight = expected_risk_and_weight(log_odds, variance[skewed])
    trials = information[skewed] / expected_weight
    gradient[skewed] += trials * expected_risk
    information[skewed] = 0

    upper = np.triu(curvature, 1)
    upper *= _worth_keeping(upper**2 * variance * variance[:, None], SPARSITY_ALLOWANCE)
    np.fill_diagonal(upper, information / 2)
    return Surrogate(centre, gradient, sparse.csr_array(upper), skewed, trials, log_odds)


def _worth_keeping(costs: np.ndarray, allowance: float) -> np.ndarray:
    """All but the smallest costs, which together stay within the allowance."""
    ordered = np.sort(costs, axis=None)
    dropped = np.searchsorted(np.cumsum(ordered), allowance, side="right")
    return costs >= ordered[dropped] if dropped < costs.size else np.zeros(costs.shape, bool)
