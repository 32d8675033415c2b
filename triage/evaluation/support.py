"""Allowing for support, which lowers the outcome that a risk is judged against.

A risk is the chance of readmission without support. A supported stay is taken to be readmitted with
probability `risk * (1 - effect)`, where `effect` is the share of readmissions that support prevents.
"""

import numpy as np
import pandas as pd

from triage.cohort.support import was_supported

# Support that prevented every readmission would leave no trace of the risk to judge.
LEAST_REMAINING = 0.05


def share_remaining(stays: pd.DataFrame, effect: float) -> np.ndarray:
    """The share of each stay's risk that is left after any support it received."""
    return np.where(was_supported(stays), max(1 - effect, LEAST_REMAINING), 1.0)


def outcome_without_support(stays: pd.DataFrame, effect: float) -> np.ndarray:
    """An outcome whose expectation is the risk without support.

    A readmission despite support also stands for those that support prevented, so it counts as more
    than one. Any statistic that is linear in the outcome is then unbiased.
    """
    return stays["readmitted"].to_numpy(float) / share_remaining(stays, effect)
