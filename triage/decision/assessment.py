"""All that a clinician is shown about one stay, in a form that a decision can keep."""

import hashlib

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict
from scipy.special import expit, exprel

from triage.cohort.episodes import LOOKBACK_DAYS
from triage.cohort.inputs import HISTORY
from triage.decision.allocation import Recommendation
from triage.decision.policy import Policy
from triage.extract.columns import diagnosis_number, label, level_label
from triage.extract.mapping import Mapping
from triage.model.explain import contributions, drivers
from triage.model.fitted import FittedModel

DRIVERS_SHOWN = 9
THE_REST = "Everything else"
BOOKKEEPING = "days_observed"
# They move the risk, but tell a nurse nothing about the person.
NOT_ABOUT_THE_PATIENT = ("hospital", "department", BOOKKEEPING)


class _Kept(BaseModel):
    model_config = ConfigDict(frozen=True)


class Fact(_Kept):
    column: str
    value: float | str | None
    label: str
    words: str

    def __str__(self) -> str:
        return f"{self.label}: {self.words}"


class Driver(_Kept):
    """How far one input moves the risk from a typical patient's, with its 95% interval."""

    column: str | None  # None for all the smaller ones together
    words: str
    change: float
    low: float
    high: float


class Score(_Kept):
    risk: float
    low: float
    high: float
    unusual: str
    draws: tuple[float, ...]
    chance_worthwhile: float
    typical: float
    drivers: tuple[Driver, ...]


class Assessment(_Kept):
    """With no `score`, `by_hand` says why. `policy` holds the places of this stay's hospital alone."""

    stay_id: str
    facts: tuple[Fact, ...]
    model_id: int | None
    policy_id: int
    policy: Policy
    score: Score | None
    by_hand: str
    recommendation: Recommendation


def fingerprint(assessment: Assessment, decision_id: int | None) -> str:
    """Differs if anything that the clinician saw has changed, the standing decision included."""
    return hashlib.sha256(f"{assessment.model_dump_json()}{decision_id}".encode()).hexdigest()[:32]


def fact(column: str, value: object, mapping: Mapping) -> Fact:
    known = None if pd.isna(value) else value if isinstance(value, str) else float(value)  # type: ignore[arg-type]
    long_ago = column == "days_since_last" and known == LOOKBACK_DAYS
    words = "None in the past year" if long_ago else level_label(column, known)
    name = "Other diagnosis" if _is_secondary(column) else label(column, mapping)
    return Fact(column=column, value=known, label=name, words=words)


def facts(stay: pd.Series, columns: tuple[str, ...], mapping: Mapping) -> tuple[Fact, ...]:
    """A blank after the main diagnosis only ends the list, so it is left out."""
    every = (fact(column, stay.get(column), mapping) for column in columns)
    return tuple(f for f in every if f.value is not None or not _is_secondary(f.column))


def missing(known: tuple[Fact, ...]) -> list[Fact]:
    """What someone could go and find out. History comes from earlier stays, so it is not among them."""
    return [f for f in known if f.value is None and f.column not in HISTORY]


def score(model: FittedModel, stay: pd.DataFrame, policy: Policy, mapping: Mapping) -> Score:
    """`stay` has one row."""
    predicted = model.predict(stay).iloc[0]
    draws = model.risk_draws(stay)[0]
    typical, changes = _changes_in_risk(model, stay)
    largest = changes.mean().drop(BOOKKEEPING, errors="ignore").abs().nlargest(DRIVERS_SHOWN).index
    shown = changes[largest].mean().sort_values(ascending=False).index
    row = stay.iloc[0]
    return Score(
        risk=predicted["risk"],
        low=predicted["risk_low"],
        high=predicted["risk_high"],
        unusual=predicted["unusual"],
        draws=np.sort(draws).astype(float).round(4).tolist(),
        chance_worthwhile=policy.chance_worthwhile(draws),
        typical=typical,
        drivers=(
            *(_driver(c, str(fact(c, row.get(c), mapping)), changes[c]) for c in shown if changes[c].any()),
            _driver(None, THE_REST, changes.drop(columns=shown).sum(axis=1)),
        ),
    )


def main_reasons(model: FittedModel, stays: pd.DataFrame, mapping: Mapping) -> pd.DataFrame:
    """Whether each stay's risk is `raised` above a typical patient's, and the chief `reason` either way."""
    parts = contributions(model, stays)
    raised = parts.sum(axis=1) >= 0
    personal = parts.drop(columns=list(NOT_ABOUT_THE_PATIENT), errors="ignore")
    if personal.empty:
        return pd.DataFrame({"raised": raised, "reason": ""})
    column = personal.mul(np.where(raised, 1, -1), axis=0).idxmax(axis=1)
    reason = pd.Series("", stays.index, dtype="str")
    for name, values in stays.reindex(columns=personal.columns).groupby(column):
        codes, levels = pd.factorize(values[name], use_na_sentinel=False)
        reason[values.index] = np.array([str(fact(name, level, mapping)) for level in levels])[codes]
    return pd.DataFrame({"raised": raised, "reason": reason})


def _changes_in_risk(model: FittedModel, stay: pd.DataFrame) -> tuple[float, pd.DataFrame]:
    """A typical patient's risk, and (draws, inputs) of changes that add up to this stay's.

    In each draw the gap in risk is shared out as the gap in log odds is, so no order of inputs is favoured.
    """
    found = drivers(model, stay)
    start, parts = found.typical.astype(float), found.by_input.astype(float)
    gap = parts.sum(axis=1).to_numpy()
    # (expit(start + gap) - expit(start)) / gap, in a form that holds where the gap is nothing.
    slope = expit(start) * expit(-start - gap) * exprel(gap)
    return float(expit(start).mean()), parts.mul(slope, axis=0)


def _driver(column: str | None, words: str, draws: pd.Series) -> Driver:
    low, high = np.quantile(draws, [0.025, 0.975])
    return Driver(column=column, words=words, change=draws.mean(), low=low, high=high)


def _is_secondary(column: str) -> bool:
    return (diagnosis_number(column) or 0) > 1
