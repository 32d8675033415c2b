"""Each input as things that a stay has or lacks, so that one test of shares serves every kind of input."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from triage.evaluation.attributes import NOT_RECORDED
from triage.evaluation.monitoring.findings import Kind
from triage.extract.columns import label, level_label
from triage.extract.diagnoses import describe, diagnosis_columns
from triage.extract.mapping import Mapping

_KINDS = {"risk": Kind.PREDICTED_RISK, "admission_type": Kind.ADMISSION_TYPE}


@dataclass(frozen=True)
class Features:
    """`codes` holds an array for each column: a stay's position in `names`, or -1 for none of them."""

    columns: tuple[str, ...]
    heading: str
    kind: Kind
    names: list[str]
    codes: list[np.ndarray]
    are_diagnoses: bool = False


def features(
    stays: pd.DataFrame, in_reference: np.ndarray, columns: Sequence[str], mapping: Mapping | None
) -> Iterator[Features]:
    """The diagnoses after the first count as one input, because their order means little."""
    diagnoses = diagnosis_columns(stays[list(columns)])
    for column in columns:
        if column in diagnoses:
            continue
        values = stays[column]
        numeric = pd.api.types.is_numeric_dtype(values)
        names, codes = _ends(values, in_reference) if numeric else _levels(values)
        yield Features(
            columns=(column,),
            heading="Predicted risk" if column == "risk" else label(column, mapping),
            kind=_KINDS.get(column, Kind.CASE_MIX),
            names=[*names, NOT_RECORDED],
            codes=[np.where(values.isna(), len(names), codes)],
        )
    if diagnoses:
        yield _diagnoses(stays[diagnoses[:1]], label(diagnoses[0], mapping))
    if diagnoses[1:]:
        yield _diagnoses(stays[diagnoses[1:]], "Other diagnoses")


def _levels(values: pd.Series) -> tuple[list[str], np.ndarray]:
    codes, levels = pd.factorize(values)
    return [level_label(str(values.name), level) for level in levels], codes


def _ends(values: pd.Series, in_reference: np.ndarray) -> tuple[list[str], np.ndarray]:
    """About the lowest and the highest fifth of the reference."""
    known = values[in_reference].dropna()
    if known.empty:
        return [], np.full(len(values), -1)
    low, high = np.quantile(known, [0.2, 0.8], method="lower")
    style = ".1%" if values.name == "risk" else ".4g"
    if low > known.min():
        name, is_low = f"Under {low:{style}}", values < low
    else:
        name, is_low = f"{low:{style}} or under", values <= low
    return [name, f"Over {high:{style}}"], np.select([is_low, values > high], [0, 1], -1)


def _diagnoses(stays: pd.DataFrame, heading: str) -> Features:
    found = [pd.factorize(stays[column]) for column in stays]
    known = pd.Index(sorted({code for _, levels in found for code in levels}), dtype=object)
    # The appended -1 is where a blank's code of -1 lands.
    codes = [np.append(known.get_indexer(levels.astype(object)), -1)[own] for own, levels in found]
    codes[0] = np.where(codes[0] < 0, len(known), codes[0])
    names = [describe(code) for code in known]
    return Features(tuple(stays), heading, Kind.CASE_MIX, [*names, NOT_RECORDED], codes, are_diagnoses=True)
