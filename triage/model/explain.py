"""Why a stay has its risk: each input's part in the log odds, against a typical patient.

The parts are Shapley values. No term reads more than two inputs, so they are exact: an input's part is the
mean of what it adds to the typical patient and what this patient would lose without it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from triage.model.design import NOTHING, Encoded, encode, encode_number, encoded_design, stacked_entries
from triage.model.fitted import FittedModel
from triage.model.spec import ModelSpec, Number
from triage.model.unknowns import shares


@dataclass(frozen=True)
class Drivers:
    """Log-odds draws. `typical` (draws,) plus the columns of `by_input` (draws, inputs) is the stay's."""

    typical: np.ndarray
    by_input: pd.DataFrame


def drivers(model: FittedModel, stay: pd.DataFrame) -> Drivers:
    """`stay` has one row."""
    spec, effects = model.spec, model.column_effects
    encoded, typical = encode(spec, stay), typical_patients(spec, 1)
    parts = {column: _part(model, effects, encoded, typical, column, 1)[0] for column in spec.inputs}
    return Drivers((encoded_design(spec, typical, 1) @ effects)[0], pd.DataFrame(parts))


def contributions(model: FittedModel, stays: pd.DataFrame) -> pd.DataFrame:
    """The posterior mean of each input's part: a row a stay, a column an input."""
    spec, effects = model.spec, model.column_effects.mean(axis=1, keepdims=True)
    encoded, typical = encode(spec, stays), typical_patients(spec, len(stays))
    parts = {c: _part(model, effects, encoded, typical, c, len(stays))[:, 0] for c in spec.inputs}
    return pd.DataFrame(parts, index=stays.index)


def possible_values(model: FittedModel, column: str) -> tuple[np.ndarray, np.ndarray]:
    """What a missing input might be, with probabilities: knots, levels or diagnosis stems."""
    variables = [variable for variable in model.spec.variables.values() if column in variable.columns]
    # A diagnosis has up to three variables: its chapter, its stem and a few whole codes.
    finest = variables[:2][-1]
    if isinstance(finest, Number):
        return np.array(finest.knots), shares(finest)
    return np.array(finest.levels, dtype=object), shares(finest)


def typical_patients(spec: ModelSpec, size: int) -> Encoded:
    """Median numbers and commonest levels; an average hospital, department and diagnosis, and no others."""
    typical: Encoded = {("support", "supported"): np.zeros(size)}
    for name, variable in spec.variables.items():
        for column in variable.columns:
            if isinstance(variable, Number):
                value = np.nan if 2 * variable.missing > spec.stays else variable.median
                typical[name, column] = encode_number(variable, np.array([value])).repeat(size, axis=0)
            else:
                typical[name, column] = np.full(size, NOTHING if variable.is_grouping else 0)
    return typical


def _part(
    model: FittedModel, effects: np.ndarray, actual: Encoded, typical: Encoded, column: str, size: int
) -> np.ndarray:
    """(stays, draws), from four versions of each stay that differ in this column and in the rest."""
    terms = [term for term in model.spec.terms if column in model.spec.columns_of(term)]
    names = {name for term in terms for name in term.variables}
    versions = {
        key: np.concatenate(
            [own, typical[key], own, typical[key]]
            if key[1] == column
            else [own, own, typical[key], typical[key]]
        )
        for key, own in actual.items()
        if key[0] in names
    }
    columns, values = stacked_entries(model.spec, terms, model.layout.columns, versions, 4 * size)
    log_odds = np.einsum("se,sed->sd", values, effects[columns]).reshape(4, size, effects.shape[1])
    return ((log_odds[0] - log_odds[1]) + (log_odds[2] - log_odds[3])) / 2
