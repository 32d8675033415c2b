"""A model's inputs as yes-or-no traits that can be said in words, such as "Age 80 or more"."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from triage.cohort.inputs import Inputs
from triage.extract.columns import label, level_label
from triage.extract.diagnoses import chapter
from triage.extract.mapping import Mapping

LEAST_SHARE = 0.02
MOST_SHARE = 0.8


@dataclass(frozen=True)
class Trait:
    column: str
    words: str
    holds: np.ndarray  # (stays,) bool


def traits(stays: pd.DataFrame, inputs: Inputs, mapping: Mapping | None) -> list[Trait]:
    """Those that neither almost nobody nor almost everybody has. No outcome goes into them."""
    found = []
    for column in (*inputs.numeric, *inputs.category, *inputs.diagnoses[:1]):
        values, name = stays[column], label(column, mapping)
        if column in inputs.numeric:
            conditions = _ranges(values)
        elif column in inputs.category:
            conditions = ((f"is {level_label(column, level)}", holds) for level, holds in _levels(values))
        else:
            chapters = values.map(chapter, na_action="ignore")
            conditions = ((f"is in {level}", holds) for level, holds in _levels(chapters))
        for words, holds in (*conditions, ("is not recorded", values.isna())):
            if LEAST_SHARE <= holds.mean() <= MOST_SHARE:
                found.append(Trait(column, f"{name} {words}", holds.to_numpy()))
    return found


def _ranges(values: pd.Series) -> Iterator[tuple[str, pd.Series]]:
    known = values.dropna()
    if known.empty:
        return
    for cut in np.unique(known.quantile([0.1, 0.25, 0.5], interpolation="lower")):
        yield f"is {cut:g}" + (" or less" if cut > known.min() else ""), values <= cut
    above_least = known[known > known.min()]
    # A count that is mostly zero has "1 or more" as its telling cut.
    cuts = [above_least.min(), *known.quantile([0.5, 0.75, 0.9], interpolation="higher")]
    for cut in np.unique(cuts):
        if cut > known.min():
            yield f"is {cut:g} or more", values >= cut


def _levels(values: pd.Series) -> Iterator[tuple[str, pd.Series]]:
    counts = values.value_counts()
    for level in counts.index[counts >= LEAST_SHARE * len(values)]:
        yield level, values == level
