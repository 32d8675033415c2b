"""How many stays, and how many readmissions, each value of each input has. Tallies of partitions add."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from triage.cohort.inputs import Inputs
from triage.cohort.support import was_supported

HOSPITAL_DEPARTMENT = ("hospital", "department")


@dataclass(frozen=True)
class Tally:
    """`values[column]` has `stays` and `readmitted`, indexed by recorded value."""

    stays: int
    readmitted: int
    supported: int
    values: dict[str | tuple[str, str], pd.DataFrame]

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.stays + other.stays,
            self.readmitted + other.readmitted,
            self.supported + other.supported,
            {key: counts.add(other.values[key], fill_value=0) for key, counts in self.values.items()},
        )


def tally(stays: pd.DataFrame, inputs: Inputs) -> Tally:
    """Numbers are rounded to four significant figures, so a tally's size does not grow with the stays."""
    readmitted = stays["readmitted"].to_numpy(float)
    values: dict[str | tuple[str, str], pd.DataFrame] = {}
    for column in inputs.numeric:
        codes, numbers = pd.factorize(_rounded(stays[column].to_numpy(float)))
        values[column] = _count(codes, numbers, readmitted)
    for column in (*inputs.category, *inputs.diagnoses):
        codes, levels = pd.factorize(stays[column])
        values[column] = _count(codes, [str(level) for level in levels], readmitted)
    if set(HOSPITAL_DEPARTMENT) <= set(inputs.category):
        places = stays.groupby(list(HOSPITAL_DEPARTMENT), observed=True)["readmitted"]
        counts = places.agg(stays="size", readmitted="sum")
        values[HOSPITAL_DEPARTMENT] = counts.rename(index=str)
    return Tally(len(stays), int(readmitted.sum()), int(was_supported(stays).sum()), values)


def _count(codes: np.ndarray, values: np.ndarray | list[str], readmitted: np.ndarray) -> pd.DataFrame:
    # Code -1 is a missing value: it lands in the first bin, which is dropped.
    bins = len(values) + 1
    counts = {
        "stays": np.bincount(codes + 1, minlength=bins)[1:],
        "readmitted": np.bincount(codes + 1, readmitted, minlength=bins)[1:],
    }
    return pd.DataFrame(counts, index=values)


def _rounded(values: np.ndarray) -> np.ndarray:
    values = np.where(np.isfinite(values), values, np.nan)
    factor = 10.0 ** (3 - np.floor(np.log10(np.maximum(np.abs(values), 1e-12))))
    return np.round(values * factor) / factor
