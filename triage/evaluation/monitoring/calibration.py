"""Calibration month by month, overall and in each subgroup, and the recalibration that would restore it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri

from triage.cohort.support import was_supported
from triage.decision.policy import Policy
from triage.evaluation.attributes import attribute_name, attributes, subgroup_name
from triage.evaluation.bootstrap import LEAST_RISK
from triage.evaluation.estimate import INTERVAL, Estimate
from triage.evaluation.monitoring.findings import (
    Finding,
    Kind,
    latest_spell,
    month_name,
    month_numbers,
    periods_of,
)
from triage.evaluation.monitoring.tracking import EFFECT, SHIFT, TILT, Outcomes, Track, follow
from triage.evaluation.support import outcome_without_support
from triage.extract.mapping import Mapping

# A figure has drifted when its whole interval is further than this factor from where it should be.
TOLERANCE = 1.1
LEAST_STAYS = 200
Z = float(ndtri(INTERVAL[1]))

# Prior SDs of shift and tilt: a new model is expected to be close; a subgroup may be far from the rest.
_NEW_MODEL, _UNKNOWN = (0.1, 0.1), (0.5, 0.2)
_FREE_STEP = np.array([*_UNKNOWN, 0])


@dataclass(frozen=True)
class CalibrationDrift:
    """Each table has a row a month: `month`, `stays`, and `ratio` (observed over expected) with its interval.

    `overall` adds the month's own `observed` and `predicted` rates, and `slope` with its interval.
    `subgroups` adds `heading`, `subgroup`, the `change` since the fit in its ratio over everyone's, with
    its interval, and whether it has `drifted`.
    """

    overall: pd.DataFrame
    subgroups: pd.DataFrame
    findings: dict[Finding, tuple[str, str] | None]  # each with the heading and subgroup that it is about

    @property
    def latest(self) -> Estimate:
        """Observed over expected in the latest month."""
        last = self.overall.iloc[-1]
        return Estimate(
            last["ratio"], last["ratio_low"], last["ratio_high"], int(self.overall["stays"].sum())
        )

    @property
    def latest_by_subgroup(self) -> pd.DataFrame:
        return self.subgroups.drop_duplicates(["heading", "subgroup"], keep="last")

    def of(self, heading: str, subgroup: str) -> pd.DataFrame:
        return self.subgroups[
            (self.subgroups["heading"] == heading) & (self.subgroups["subgroup"] == subgroup)
        ]


def outcomes_of(stays: pd.DataFrame, period: np.ndarray) -> Outcomes:
    supported = was_supported(stays).astype(float)
    risk = stays["risk"].to_numpy(float).clip(LEAST_RISK, 1 - LEAST_RISK)
    return Outcomes(logit(risk), stays["readmitted"].to_numpy(float), supported, period)


def follow_months(stays: pd.DataFrame, policy: Policy) -> tuple[Track, Outcomes, pd.PeriodIndex]:
    """Track all the stays together. The policy gives the prior for the effect of support."""
    month, months = month_numbers(stays["discharged_at"])
    outcomes = outcomes_of(stays, month)
    prior_sd = (*_NEW_MODEL, policy.effect_sd)
    return follow(outcomes, periods=len(months), prior_sd=prior_sd, effect=policy.effect), outcomes, months


def calibration_drift(
    stays: pd.DataFrame, in_reference: np.ndarray, *, policy: Policy, mapping: Mapping | None = None
) -> CalibrationDrift:
    """Track the stays after those `in_reference`, which show how each subgroup stood when fitted.

    All have `risk` and a known `readmitted`.
    """
    later = stays[~in_reference]
    track, outcomes, months = follow_months(later, policy)
    effect = float(track.mean[-1, 0, EFFECT])
    some = track.stays[:, 0] > 0
    counts = track.stays[some, 0]
    predicted = np.bincount(outcomes.period, expit(outcomes.log_odds))[some]
    slope, slope_sd = 1 + track.mean[some, 0, TILT], track.sd(TILT)[some, 0]
    overall = pd.DataFrame(
        {
            "month": months[some],
            "stays": counts,
            "observed": np.bincount(outcomes.period, outcome_without_support(later, effect))[some] / counts,
            "predicted": predicted / counts,
            **_ratio(track.expected[some, 0] / predicted, track.log_expected_sd[some, 0]),
            "slope": slope,
            "slope_low": slope - Z * slope_sd,
            "slope_high": slope + Z * slope_sd,
        }
    )

    # A subgroup is tracked as a departure from everyone's calibration in the same period. That is left free
    # to jump, because a smoothed one would lag a sudden change and the subgroups would be blamed for it.
    raw = outcomes_of(stays, periods_of(stays, in_reference)[0])
    everyone = follow(raw, periods=len(months) + 1, prior_sd=(*_UNKNOWN, 0), effect=effect, step=_FREE_STEP)
    levelled = replace(raw, log_odds=everyone.log_odds)
    tables, findings = [], dict.fromkeys(_overall_findings(overall, months))
    for attribute, values in attributes(stays, mapping).items():
        heading = attribute_name(attribute, mapping)
        for level, table in _subgroups(values, levelled, months, effect):
            name = subgroup_name(attribute, level)
            tables.append(_on_top_of(overall, table).assign(heading=heading, subgroup=name))
            for finding in _subgroup_findings(table, months, f"{attribute}={level}", f"{heading}: {name}"):
                findings[finding] = heading, name
    return CalibrationDrift(
        overall, pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(), findings
    )


def recalibration(
    stays: pd.DataFrame, *, policy: Policy, draws: int, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Draws of the latest month's intercept and slope: the new log-odds is `intercept + slope * old`."""
    track, _, _ = follow_months(stays, policy)
    drawn = np.random.default_rng(seed).multivariate_normal(track.mean[-1, 0], track.covariance[-1, 0], draws)
    return drawn[:, SHIFT] - drawn[:, TILT] * track.centre[0], 1 + drawn[:, TILT]


def _ratio(ratio: np.ndarray, log_sd: np.ndarray, name: str = "ratio") -> dict[str, np.ndarray]:
    margin = np.exp(Z * log_sd)
    return {name: ratio, f"{name}_low": ratio / margin, f"{name}_high": ratio * margin}


def _subgroups(
    values: pd.Series, levelled: Outcomes, months: pd.PeriodIndex, effect: float
) -> Iterator[tuple[str, pd.DataFrame]]:
    """A table for each level of one attribute with enough later stays. Its `ratio` is over everyone's."""
    codes = values.cat.codes.to_numpy()
    rows = np.flatnonzero((np.bincount(codes, levelled.period > 0) >= LEAST_STAYS)[codes])
    if not len(rows):
        return
    group, followed = pd.factorize(codes[rows], sort=True)
    periods = len(months) + 1
    track = follow(
        levelled.subset(rows), periods=periods, prior_sd=(*_UNKNOWN, 0), effect=effect, group=group
    )
    cell = levelled.period[rows] * len(followed) + group
    as_everyone = np.bincount(cell, expit(levelled.log_odds[rows]), track.expected.size).reshape(periods, -1)
    departure = track.expected / np.where(track.stays > 0, as_everyone, np.nan)
    # A subgroup that is new since the fit is compared with everyone else.
    change = departure / np.nan_to_num(departure[0], nan=1)
    change_sd = np.hypot(track.log_expected_sd, np.nan_to_num(track.log_expected_sd[0]))
    for index, level in enumerate(values.cat.categories[followed]):
        some = np.flatnonzero(track.stays[1:, index]) + 1
        table = {
            "month": months[some - 1],
            "stays": track.stays[some, index],
            **_ratio(departure[some, index], track.log_expected_sd[some, index]),
            **_ratio(change[some, index], change_sd[some, index], "change"),
        }
        drifted = (table["change_low"] > TOLERANCE) | (table["change_high"] < 1 / TOLERANCE)
        yield level, pd.DataFrame(table | {"drifted": drifted})


def _on_top_of(overall: pd.DataFrame, departures: pd.DataFrame) -> pd.DataFrame:
    """A subgroup's own observed over expected: everyone's, times its departure from that."""
    everyone = overall.set_index("month").loc[departures["month"]].reset_index()
    log_sd = np.hypot(*(np.log(table["ratio_high"] / table["ratio"]) / Z for table in (everyone, departures)))
    return departures.assign(**_ratio(everyone["ratio"] * departures["ratio"], log_sd))


def _spells(
    table: pd.DataFrame, figure: str, months: pd.PeriodIndex
) -> Iterator[tuple[bool, pd.Period, str]]:
    """For each way that a figure has left its tolerance: if upwards, since when, and its last such value."""
    for above, outside in (
        (True, table[f"{figure}_low"] > TOLERANCE),
        (False, table[f"{figure}_high"] < 1 / TOLERANCE),
    ):
        if outside.any():
            first, last = latest_spell(months.isin(table["month"][outside]))
            value, low, high = table[outside].iloc[-1][[figure, f"{figure}_low", f"{figure}_high"]]
            yield above, months[first], f"{value:.2f} ({low:.2f} to {high:.2f}) in {month_name(months[last])}"


def _overall_findings(overall: pd.DataFrame, months: pd.PeriodIndex) -> Iterator[Finding]:
    for above, since, value in _spells(overall, "ratio", months):
        amount, fault = ("More", "underestimated") if above else ("Fewer", "overestimated")
        sentence = (
            f"{amount} patients are readmitted than the model expects, so risk is {fault}. "
            f"Observed over expected was {value}."
        )
        yield Finding(Kind.CALIBRATION, f"risk {fault}", since.start_time.date(), sentence)
    for above, since, value in _spells(overall, "slope", months):
        fault = "too alike" if above else "too extreme"
        sentence = f"The model's high and low risks are {fault}. The calibration slope was {value}."
        yield Finding(Kind.SLOPE, f"risks {fault}", since.start_time.date(), sentence)


def _subgroup_findings(
    table: pd.DataFrame, months: pd.PeriodIndex, subject: str, name: str
) -> Iterator[Finding]:
    for above, since, value in _spells(table, "change", months):
        way = "risen" if above else "fallen"
        sentence = (
            f"{name}. Readmissions have {way} beyond what the model and the overall trend explain, "
            f"by a factor of {value}."
        )
        yield Finding(Kind.SUBGROUP, f"{subject} {way}", since.start_time.date(), sentence)
