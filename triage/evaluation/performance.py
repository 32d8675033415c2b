"""How well a score ranks stays and how right its risks are, with intervals that allow for repeat patients."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from triage.decision.policy import Policy
from triage.evaluation.bootstrap import DRAWS, Sample, resample
from triage.evaluation.estimate import Estimate, describe, from_draws
from triage.evaluation.logistic import coefficient_draws
from triage.evaluation.pooling import evidence, own_ratio
from triage.evaluation.scores import as_risk

TRIAL_EFFECT = Policy().effect

# Each figure's name in words, and its format.
FIGURES = {
    "auroc": ("AUROC", ".3f"),
    "observed_over_expected": ("Observed over expected", ".2f"),
    "intercept": ("Calibration intercept", ".2f"),
    "slope": ("Calibration slope", ".2f"),
    "brier": ("Brier score", ".4f"),
    "log_loss": ("Log loss", ".4f"),
    "top_decile_rate": ("Readmitted among the highest tenth", ".1%"),
}


@dataclass(frozen=True)
class Performance:
    """A figure is None where it is not estimable, as AUROC is when nobody was readmitted."""

    stays: int
    patients: int
    readmitted: int
    rate: Estimate
    mean_risk: float
    auroc: Estimate | None
    observed_over_expected: Estimate
    intercept: Estimate | None
    slope: Estimate | None
    brier: Estimate
    log_loss: Estimate
    top_decile_rate: Estimate

    def to_json(self) -> dict[str, Any]:
        """Flat: each figure's value under its name, with `_low` and `_high` beside it."""
        flat: dict[str, Any] = {}
        for name, figure in asdict(self).items():
            flat |= flatten(name, getattr(self, name)) if name in (*FIGURES, "rate") else {name: figure}
        return flat

    def in_words(self) -> dict[str, str]:
        """Each figure's name and its value with its interval, for a table."""
        return {words: describe(getattr(self, name), style) for name, (words, style) in FIGURES.items()}


def flatten(name: str, estimate: Estimate | None) -> dict[str, float | None]:
    values = (None, None, None) if estimate is None else (estimate.value, estimate.low, estimate.high)
    return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))


def sample_of(stays: pd.DataFrame, *, score: str, effect: float, seed: int, draws: int = DRAWS) -> Sample:
    return resample(stays, as_risk(stays, score, effect), effect=effect, seed=seed, draws=draws)


def performance(
    stays: pd.DataFrame, *, score: str = "risk", effect: float = TRIAL_EFFECT, seed: int = 0
) -> Performance:
    """Judge the column `score`, a probability or points, against `readmitted`.

    `effect` is the share of readmissions that support prevents, and matters only where `supported` is 1.
    """
    return measure(sample_of(stays, score=score, effect=effect, seed=seed))


def measure(sample: Sample) -> Performance:
    outcome, risk, count = sample.outcome, sample.risk, len(sample)
    top = _highest_tenth(risk)
    stays, observed, squared, surprise, in_top, observed_in_top = sample.totals(
        np.ones(count),
        outcome,
        # Equal to (outcome - risk)^2 for an outcome of 0 or 1, and linear in the outcome.
        risk**2 + outcome * (1 - 2 * risk),
        -outcome * np.log(risk) - (1 - outcome) * np.log1p(-risk),
        top,
        top * outcome,
    )
    auroc = auroc_draws(sample)
    intercept, slope = (None, None) if auroc is None else _intercept_and_slope(sample)
    return Performance(
        stays=count,
        patients=len(pd.unique(sample.patient)),
        readmitted=int(sample.readmitted.sum()),
        rate=from_draws(sample.share(observed, stays), count),
        mean_risk=float(risk.mean()),
        auroc=sample.estimate(auroc),
        observed_over_expected=own_ratio(evidence(sample)),
        intercept=sample.estimate(intercept),
        slope=sample.estimate(slope),
        brier=from_draws(squared / stays, count),
        log_loss=from_draws(surprise / stays, count),
        top_decile_rate=from_draws(sample.share(observed_in_top, in_top), count),
    )


def _highest_tenth(risk: np.ndarray) -> np.ndarray:
    """Each stay's part in the highest tenth. Stays tied at the cut share the places left."""
    cut = np.quantile(risk, 0.9, method="inverted_cdf")
    above, tied = risk > cut, risk == cut
    return above + tied * (len(risk) / 10 - above.sum()) / tied.sum()


def auroc_draws(sample: Sample) -> np.ndarray | None:
    """Draws of the AUROC from each stay's placement (DeLong et al. 1988), which makes it a sum."""
    cases, controls = sample.outcome, 1 - sample.outcome
    if cases.sum() <= 0 or controls.sum() <= 0:
        return None
    rank = np.unique_inverse(sample.risk).inverse_indices
    cases_at, controls_at = np.bincount(rank, cases), np.bincount(rank, controls)
    controls_below = ((np.cumsum(controls_at) - controls_at / 2) / controls.sum())[rank]
    cases_above = (1 - (np.cumsum(cases_at) - cases_at / 2) / cases.sum())[rank]
    area = cases @ controls_below / cases.sum()
    (shift,) = sample.totals(
        cases * (controls_below - area) / cases.sum() + controls * (cases_above - area) / controls.sum()
    )
    return np.clip(area + shift - shift[0], 0, 1)


def _intercept_and_slope(sample: Sample) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The intercept with the slope held at 1, and the slope with a free intercept (Cox 1958)."""
    log_odds, ones = logit(sample.risk), np.ones(len(sample))
    level = coefficient_draws(sample, ones[None], offset=log_odds)
    line = coefficient_draws(sample, np.array([ones, log_odds - log_odds.mean()]), offset=log_odds)
    return None if level is None else level[0], None if line is None else 1 + line[1]
