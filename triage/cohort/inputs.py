"""The columns that a model may use."""

from dataclasses import dataclass

import pandas as pd

from triage.extract.diagnoses import diagnosis_columns
from triage.extract.mapping import Mapping

HISTORY = ("earlier_stays", "earlier_readmissions", "days_since_last", "days_observed")
_STANDARD = (
    *("age", "length_of_stay", "emergency_visits", *HISTORY),
    *("hospital", "department", "admission_type", "disposition", "sex", "deprivation", "payer"),
)


@dataclass(frozen=True)
class Inputs:
    numeric: tuple[str, ...] = ()
    category: tuple[str, ...] = ()
    diagnoses: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        return *self.numeric, *self.category, *self.diagnoses


def available_inputs(stays: pd.DataFrame, mapping: Mapping) -> Inputs:
    """Standard inputs and the mapping's predictors, if they hold any value. Not ethnicity or language."""

    own = [
        name
        for name in (*mapping.predictors.numeric, *mapping.predictors.category)
        if name in mapping.own_columns
    ]
    recorded = [
        name
        for name in (*_STANDARD, *own, *diagnosis_columns(stays))
        if name in stays and stays[name].notna().any()
    ]
    diagnoses = tuple(name for name in diagnosis_columns(stays) if name in recorded)
    numeric = tuple(name for name in recorded if stays[name].dtype.kind in "fi")
    return Inputs(numeric, tuple(name for name in recorded if name not in numeric + diagnoses), diagnoses)
