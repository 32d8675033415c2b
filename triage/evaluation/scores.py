"""Putting any score, such as LACE or a vendor's, on the scale of risk."""

import numpy as np
import pandas as pd
from scipy.special import expit

from triage.errors import TriageError
from triage.evaluation.logistic import fit_logistic
from triage.evaluation.support import outcome_without_support


def is_probability(score: np.ndarray) -> bool:
    """Whole numbers are points or flags, even when they are all 0 or 1."""
    return bool(((score >= 0) & (score <= 1)).all() and (score != np.round(score)).any())


def as_risk(stays: pd.DataFrame, score: str, effect: float) -> np.ndarray:
    """A probability as it stands; points through a logistic curve fitted to these stays.

    The curve makes the points right on average, which flatters their overall calibration. Their
    ranking, and the differences between subgroups, remain their own.
    """
    if score not in stays:
        raise TriageError(f"These stays have no column {score!r}. Score them first.")
    values = stays[score].to_numpy(float)
    if stays.empty or "readmitted" not in stays or not np.isfinite(values).all() or is_probability(values):
        return values
    design = np.array([np.ones(len(values)), (values - values.mean()) / (values.std() or 1)])
    # The faint prior gives a curve even where nobody was readmitted or the score never varies.
    fit = fit_logistic(design, outcome_without_support(stays, effect), precision=0.01)
    if fit is None:
        raise TriageError(f"The score {score!r} cannot be turned into a risk. Give it as a probability.")
    return expit(fit[0] @ design)
