"""Small logistic regressions of the outcome on a score, by Newton's method."""

import numpy as np
from scipy.special import expit

from triage.evaluation.bootstrap import Sample

STEPS = 30
LONGEST_STEP = 2.0
SETTLED = 1e-6


def fit_logistic(
    design: np.ndarray, outcome: np.ndarray, *, offset: np.ndarray | float = 0.0, precision: float = 0.0
) -> tuple[np.ndarray, np.ndarray] | None:
    """Coefficients and their covariance for a design of shape (terms, stays), or None if there are none.

    `precision` is that of a normal prior about zero on each coefficient. Outcomes need not be 0 or 1.
    """
    coefficients = np.zeros(len(design))
    prior = precision * np.eye(len(design))
    for _ in range(STEPS):
        fitted = expit(offset + coefficients @ design)
        information = (design * (fitted * (1 - fitted))) @ design.T + prior
        if np.linalg.eigvalsh(information)[0] < 1e-8:
            return None
        covariance = np.linalg.inv(information)
        step = covariance @ (design @ (outcome - fitted) - precision * coefficients)
        longest = np.abs(step).max()
        coefficients += step / max(1.0, longest / LONGEST_STEP)
        if longest < SETTLED:
            return coefficients, covariance
    return None


def coefficient_draws(
    sample: Sample, design: np.ndarray, *, offset: np.ndarray, precision: float = 0.0
) -> np.ndarray | None:
    """Bootstrap draws of the coefficients, shaped (terms, 1 + draws): one Newton step from the fit each."""
    fit = fit_logistic(design, sample.outcome, offset=offset, precision=precision)
    if fit is None:
        return None
    coefficients, covariance = fit
    scores = sample.totals(*(design * (sample.outcome - expit(offset + coefficients @ design))))
    return coefficients[:, None] + covariance @ (scores - scores[:, :1])
