"""What a model has learned, as odds ratios with 95% intervals.

Each is the whole model's answer for the typical patient with one thing changed, so interactions are included.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from triage.extract.columns import level_label
from triage.extract.diagnoses import describe
from triage.model.design import encode_number, encoded_design
from triage.model.explain import typical_patients
from triage.model.fitted import FittedModel
from triage.model.layout import cell_levels, has_own_missing_effect
from triage.model.spec import Category, Number
from triage.model.tally import HOSPITAL_DEPARTMENT

_INTERVAL = ["value", "low", "high"]


@dataclass(frozen=True)
class Effects:
    """Every table ends with `value`, `low` and `high`. `variable` names one of the spec's variables."""

    odds_ratios: pd.DataFrame  # variable, label, level, stays: each level of each category but the places
    curves: pd.DataFrame  # variable, label, x, share: each knot of each number, against its median
    hospitals: pd.DataFrame  # hospital, stays
    departments: pd.DataFrame  # hospital (None if the model has none), department: with the hospital's effect
    scales: pd.DataFrame  # name, label: each block's SD in log odds


def effects(model: FittedModel) -> Effects:
    model = model.for_groups()
    spec = model.spec
    categories = [category for category in spec.categories if category.name not in HOSPITAL_DEPARTMENT]
    names = pd.DataFrame(
        [(prior.name, prior.label) for prior in spec.pooled_priors], columns=["name", "label"]
    )
    return Effects(
        odds_ratios=_joined([_levels(model, c) for c in categories], "variable", "label", "level", "stays"),
        curves=_joined([_curve(model, number) for number in spec.numbers], "variable", "label", "x", "share"),
        hospitals=_hospitals(model),
        departments=_departments(model),
        scales=names.join(_summary(model.scales.T)),
    )


def _curve(model: FittedModel, number: Number) -> pd.DataFrame:
    log_odds = _log_odds(
        model, {number.name: encode_number(number, np.array([*number.knots, number.median]))}
    )
    return _summary(np.exp(log_odds[:-1] - log_odds[-1])).assign(
        variable=number.name, label=number.label, x=number.knots, share=number.shares
    )


def _levels(model: FittedModel, category: Category) -> pd.DataFrame:
    codes, counts = list(range(len(category.levels))), list(category.counts)
    levels = [_level_label(category, level) for level in category.levels]
    if has_own_missing_effect(model.spec, category):
        codes, counts = [*codes, category.missing_code], [*counts, category.missing]
        levels.append("Not recorded")
    return _odds_ratios(model, {category.name: np.array(codes)}).assign(
        variable=category.name, label=category.label, level=levels, stays=counts
    )


def _level_label(category: Category, level: str) -> str:
    if category.view == "value":
        return level_label(category.name, level)
    return level if category.view == "chapter" else describe(level)


def _hospitals(model: FittedModel) -> pd.DataFrame:
    tables = [
        _odds_ratios(model, {"hospital": np.arange(len(c.levels))}).assign(hospital=c.levels, stays=c.counts)
        for c in model.spec.categories
        if c.name == "hospital"
    ]
    return _joined(tables, "hospital", "stays")


def _departments(model: FittedModel) -> pd.DataFrame:
    spec, tables = model.spec, []
    nested = next((term for term in spec.terms if term.variables == HOSPITAL_DEPARTMENT), None)
    if nested:
        codes = np.divmod(nested.cells, spec.category("department").width)
        names = pd.DataFrame(cell_levels(spec, nested), columns=HOSPITAL_DEPARTMENT)
        tables.append(names.join(_odds_ratios(model, dict(zip(HOSPITAL_DEPARTMENT, codes, strict=True)))))
    elif "department" in spec.variables:
        levels = spec.category("department").levels
        ratios = _odds_ratios(model, {"department": np.arange(len(levels))})
        tables.append(ratios.assign(hospital=None, department=levels))
    return _joined(tables, *HOSPITAL_DEPARTMENT)


def _odds_ratios(model: FittedModel, changes: dict[str, np.ndarray]) -> pd.DataFrame:
    return _summary(np.exp(_log_odds(model, changes) - _log_odds(model, {})))


def _log_odds(model: FittedModel, changes: dict[str, np.ndarray]) -> np.ndarray:
    size = max(map(len, changes.values()), default=1)
    patients = typical_patients(model.spec, size)
    patients |= {(name, model.spec.variables[name].columns[0]): values for name, values in changes.items()}
    return encoded_design(model.spec, patients, size) @ model.column_effects


def _summary(draws: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(np.quantile(draws, [0.5, 0.025, 0.975], axis=1).T, columns=_INTERVAL, dtype=float)


def _joined(tables: list[pd.DataFrame], *keys: str) -> pd.DataFrame:
    columns = [*keys, *_INTERVAL]
    return pd.concat(tables, ignore_index=True)[columns] if tables else pd.DataFrame(columns=columns)
