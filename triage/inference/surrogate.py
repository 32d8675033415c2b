"""What the fast route's likelihood adds to a quadratic: the binomial skew of small groups.

A hospital with a dozen stays has a lopsided likelihood. Ignoring that in thousands of hospitals would make
the importance weights useless.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from triage.inference.centring import Centring
from triage.inference.gaussian import Approximation
from triage.inference.sums import expected_risk_and_weight


@dataclass(frozen=True)
class Skews:
    """For the wide block's coordinates. When a group's log odds move by d, its quadratic becomes a binomial:

    trials * (risk * d + weight * d² / 2 - softplus(log_odds + d)) is added, and d = step + leverage * pull.
    """

    coordinates: np.ndarray
    leverage: np.ndarray
    trials: np.ndarray
    log_odds: np.ndarray
    risk: np.ndarray
    weight: np.ndarray


def skews(approximation: Approximation, centring: Centring) -> Skews:
    kept = np.flatnonzero(approximation.layout.wide[centring.source] & (centring.information > 0))
    information, precision = centring.information[kept], centring.precision[kept]
    log_odds = logit(approximation.mean_risk[centring.source[kept]])
    risk, weight = expected_risk_and_weight(log_odds, 1 / precision)
    return Skews(kept, precision / information, information / weight, log_odds, risk, weight)
