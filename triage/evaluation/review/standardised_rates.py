"""Hospitals' and departments' readmission rates: raw, pooled, and standardised for their patients.

A risk-standardised rate is the overall rate times predicted over expected, as CMS reports it: the
readmissions that the model predicts for a place's stays, over those it expects had the same stays been at an
average place. It is worked out for each posterior draw, so its interval holds all of the model's doubt.
"""

import numpy as np
import pandas as pd

from triage.evaluation.estimate import INTERVAL
from triage.evaluation.review.predictive_checks import (
    design_blocks,
    evenly_through,
    likelihood_effects,
    membership,
    places,
    to_risk,
)
from triage.model.design import design_matrix
from triage.model.fitted import FittedModel

_STAYS_FOR_THE_AVERAGE = 50_000
# A department is compared with the average department of the average hospital.
_SET_TO_AVERAGE = {"hospital": {"hospital"}, "department": {"hospital", "department"}}


def standardised_rates(model: FittedModel, stays: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """A table for `hospital` and for `department`, where the model reads them. `stays` are those fitted.

    Columns: `name`, `stays`, `readmitted`, `raw`, `pooled` (predicted for its own patients), and the
    standardised rate's `value`, `low` and `high`.
    """
    within = {name: place for name, place in places(stays).items() if name in model.spec.inputs}
    if not within:
        return {}
    effects = likelihood_effects(model)
    average_stay = design_matrix(model.spec, evenly_through(stays, _STAYS_FOR_THE_AVERAGE)).mean(axis=0)
    own = {name: _columns_reading(model, _SET_TO_AVERAGE[name]) for name in within}
    average = {name: (average_stay[own[name]] @ effects[own[name]]).astype(np.float32) for name in within}
    member = {name: membership(place) for name, place in within.items()}

    totals = {name: np.zeros((2, member[name].shape[1], effects.shape[1])) for name in within}
    for rows, design in design_blocks(model, stays):
        log_odds = design @ effects
        risk = to_risk(log_odds)
        for name, (predicted, expected) in totals.items():
            elsewhere = log_odds - design[:, own[name]] @ effects[own[name]] + average[name]
            predicted += member[name][rows].T @ risk
            expected += member[name][rows].T @ to_risk(elsewhere)

    outcome, tables = stays["readmitted"].to_numpy(), {}
    for name, (predicted, expected) in totals.items():
        count, readmitted = member[name].sum(axis=0).astype(int), member[name].T @ outcome
        value, low, high = np.quantile(outcome.mean() * predicted / expected, (0.5, *INTERVAL), axis=1)
        tables[name] = pd.DataFrame(
            {
                "name": within[name].cat.categories,
                "stays": count,
                "readmitted": readmitted.astype(int),
                "raw": readmitted / count,
                "pooled": predicted.mean(axis=1) / count,
                "value": value,
                "low": low,
                "high": high,
            }
        )
    return tables


def _columns_reading(model: FittedModel, inputs: set[str]) -> np.ndarray:
    spans = [model.layout.columns[t.name] for t in model.spec.terms if model.spec.columns_of(t) & inputs]
    return np.r_[tuple(spans)]
