"""The columns that a model may use."""

from dataclasses import dataclass

import pandas as pd

from triage.extract.diagnoses import diagnosis_columns
from triage.extract.mapping import Mapping

HISTORY = ("earlier_stays", "earlier_readmissions", "days_since_last", "days_observed")
_NUMERIC = ("age", "length_of_stay", "emergency_visits", *HISTORY)
_CATEGORY = ("hospital", "department", "admission_type", "disposition", "sex", "deprivation", "payer")


@dataclass(frozen=True)
class Inputs:
    numeric: tuple[str, ...] = ()
    category: tuple[str, ...] = ()
    diagnoses: tuple[str, ...] = ()


def available_inputs(stays: pd.DataFrame, mapping: Mapping) -> Inputs:
    """Standard inputs and the mapping's predictors, if they hold any value. Not ethnicity or language."""

    def recorded(*names: str) -> tuple[str, ...]:
        return tuple(name for name in dict.fromkeys(names) if name in stays and stays[name].notna().any())

    own = mapping.own_columns
    return Inputs(
        recorded(*_NUMERIC, *(name for name in mapping.predictors.numeric if name in own)),
        recorded(*_CATEGORY, *(name for name in mapping.predictors.category if name in own)),
        recorded(*diagnosis_columns(stays)),
    )
