"""The programme itself: who takes up an offer, how often clinicians override, and what support prevents."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from triage.cohort.support import was_supported
from triage.decision.allocation import Recommendation
from triage.decision.choices import REASON_WORDS, Choice, Progress, is_override
from triage.decision.policy import Policy
from triage.evaluation.estimate import INTERVAL, Estimate
from triage.evaluation.monitoring.calibration import Z, outcomes_of
from triage.evaluation.monitoring.findings import month_numbers
from triage.evaluation.monitoring.tracking import EFFECT, follow

# The default policy's effect is the trials'. A live policy may have been set from this very estimate.
TRIALS = Policy()
RUN_IN = pd.Timedelta(days=365)
LEAST_FOR_PERCENT = 10

ASSUMPTIONS = (
    "Patients who got support and patients who did not, at the same predicted risk, would otherwise have "
    "done alike. If clinicians pick patients who are sicker than their score, the effect is understated. If "
    "those who accept would have done better anyway, it is overstated.",
    "Support prevents the same share of readmissions at every level of risk, and in every month.",
    "The model's calibration drifts only slowly, and in the same way for both groups.",
    "An accepted offer, or `supported` in the extract, means that support was given.",
)


@dataclass(frozen=True)
class Practice:
    """Each rate is None while there is nothing to divide by."""

    decisions: int
    offers: int
    unanswered: int
    uptake: Estimate | None  # of the offers that patients have answered
    completion: Estimate | None  # of the offers accepted
    overrides: Estimate | None  # of the decisions that could follow or overrule a recommendation
    withheld: Estimate | None  # of those where an offer was recommended
    added: Estimate | None  # of those where it was not
    by_month: pd.DataFrame  # `month`, `decisions`, `offers`, `uptake`, `overrides`
    by_hospital: pd.DataFrame  # the same, with `hospital`
    reasons: pd.DataFrame  # `reason`, `overrides`


@dataclass(frozen=True)
class SupportEffect:
    """The share of readmissions that support prevents. Counts are of supported stays with an outcome."""

    trials: Estimate
    updated: Estimate
    local: Estimate  # from these stays alone

    @property
    def conflict(self) -> bool:
        """Whether these stays and the trials disagree by more than chance, so that pooling them misleads."""
        margin = np.hypot(self.local.high - self.local.value, self.trials.high - self.trials.value)
        return bool(abs(self.local.value - self.trials.value) > margin)


def practice(decisions: pd.DataFrame) -> Practice:
    """From the standing decisions. Rehearsals changed nothing, and a deferral is not yet a decision."""
    made = decisions[~decisions["rehearsal"] & (decisions["decision"] != Choice.DEFER)]
    advised = {
        choice: made["recommended"].isin([each for each in Recommendation if is_override(each, choice)])
        for choice in (Choice.OFFER, Choice.NO_OFFER)
    }
    offered = made["decision"] == Choice.OFFER
    rates = pd.DataFrame(
        {
            "offered": offered,
            "uptake": (made["progress"] != Progress.DECLINED)
            .astype(float)
            .where(offered & made["progress"].notna()),
            "overrides": made["override"]
            .astype(float)
            .where(advised[Choice.OFFER] | advised[Choice.NO_OFFER]),
        }
    )

    def table(name: str, by: pd.Series) -> pd.DataFrame:
        return (
            rates.groupby(by.rename(name))
            .agg(
                decisions=("offered", "size"),
                offers=("offered", "sum"),
                uptake=("uptake", "mean"),
                overrides=("overrides", "mean"),
            )
            .reset_index()
        )

    reasons = made.loc[made["override"], "reason"].map(REASON_WORDS)
    return Practice(
        decisions=len(made),
        offers=int(offered.sum()),
        unanswered=int((offered & made["progress"].isna()).sum()),
        uptake=_rate(rates["uptake"].dropna()),
        completion=_rate(made.loc[rates["uptake"] == 1, "progress"] == Progress.COMPLETED),
        overrides=_rate(rates["overrides"].dropna()),
        withheld=_rate(made.loc[advised[Choice.NO_OFFER], "override"]),
        added=_rate(made.loc[advised[Choice.OFFER], "override"]),
        by_month=table("month", made["when"].dt.tz_localize(None).dt.to_period("M")),
        by_hospital=table("hospital", made["hospital"]),
        reasons=reasons.value_counts().rename_axis("reason").reset_index(name="overrides"),
    )


def informative(stays: pd.DataFrame) -> pd.DataFrame:
    """The stays that bear on the effect: those since a year before the first supported one."""
    dates = stays["discharged_at"]
    return stays[dates >= dates[was_supported(stays)].min() - RUN_IN]


def support_effect(stays: pd.DataFrame) -> SupportEffect:
    """From stays with `risk`, `discharged_at` and a known outcome, of which some were `supported`.

    The effect is estimated together with a drifting calibration, so a trend that everyone shares is not
    credited to the programme.
    """
    month, months = month_numbers(stays["discharged_at"])
    outcomes = outcomes_of(stays, month)
    count = int(outcomes.supported.sum())

    def estimate(mean: float, sd: float) -> Estimate:
        return Estimate(mean, mean - Z * sd, min(mean + Z * sd, 1), count)

    def updated(mean: float, sd: float) -> Estimate:
        track = follow(outcomes, periods=len(months), prior_sd=(0.5, 0.2, sd), effect=mean)
        return estimate(float(track.mean[-1, 0, EFFECT]), float(track.sd(EFFECT)[-1, 0]))

    trials = TRIALS.effect, TRIALS.effect_sd
    return SupportEffect(trials=estimate(*trials), updated=updated(*trials), local=updated(0.0, 0.5))


def rate_text(rate: Estimate | None) -> str:
    """A percentage of a handful would look surer than it is."""
    if rate is None:
        return "None yet"
    if rate.count < LEAST_FOR_PERCENT:
        return f"{round(rate.value * rate.count)} of {rate.count}"
    return f"{rate.value:.0%}"


def _rate(happened: pd.Series) -> Estimate | None:
    """With Jeffreys' interval."""
    yes, count = float(happened.sum()), len(happened)
    if not count:
        return None
    low, high = betaincinv(yes + 0.5, count - yes + 0.5, INTERVAL)
    return Estimate(yes / count, min(low, yes / count), max(high, yes / count), count)
