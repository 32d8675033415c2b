"""Net benefit at each threshold (Vickers and Elkin 2006), against offering support to everyone."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from triage.evaluation.bootstrap import Sample
from triage.evaluation.estimate import INTERVAL
from triage.evaluation.performance import TRIAL_EFFECT, sample_of

THRESHOLDS = np.arange(1, 41) / 100
EVERYONE = "Offer to everyone"


def net_benefit(sample: Sample, offered: np.ndarray, threshold: float) -> np.ndarray:
    """Each stay's part in the net benefit: a true positive, less the false positives at their odds."""
    return offered * (sample.outcome - threshold) / (1 - threshold)


def decision_curve(
    stays: pd.DataFrame,
    *,
    scores: Mapping[str, str] | None = None,
    thresholds: np.ndarray = THRESHOLDS,
    effect: float = TRIAL_EFFECT,
    seed: int = 0,
) -> pd.DataFrame:
    """A row for each `strategy` and `threshold`, with `net_benefit` a stay, `low`, `high` and `offer_rate`.

    `scores` maps a strategy's name to its column. Offering to nobody is zero throughout.
    """
    curves = []
    for strategy, score in (scores or {"Triage": "risk"}).items():
        sample = sample_of(stays, score=score, effect=effect, seed=seed)
        curves.append(_curve(sample, strategy, sample.risk, thresholds))
    curves.append(_curve(sample, EVERYONE, np.ones(len(sample)), thresholds))
    return pd.concat(curves, ignore_index=True)


def _curve(sample: Sample, strategy: str, risk: np.ndarray, thresholds: np.ndarray) -> pd.DataFrame:
    benefits = (net_benefit(sample, risk >= threshold, threshold) for threshold in thresholds)
    totals = sample.totals(np.ones(len(sample)), *benefits)
    draws = totals[1:] / totals[0]
    low, high = np.quantile(draws[:, 1:], INTERVAL, axis=1)
    return pd.DataFrame(
        {
            "strategy": strategy,
            "threshold": thresholds,
            "net_benefit": draws[:, 0],
            "low": low,
            "high": high,
            "offer_rate": [(risk >= threshold).mean() for threshold in thresholds],
        }
    )
