"""The LACE index (van Walraven et al., CMAJ 2010), the score that many hospitals use today."""

import numpy as np
import pandas as pd

from triage.extract.diagnoses import charlson

PARTS = {
    "length_of_stay": "length of stay",
    "admission_type": "acute admission",
    "diagnosis_1": "comorbidity",
    "emergency_visits": "emergency visits",
}


def missing_parts(stays: pd.DataFrame) -> list[str]:
    """The parts of LACE that these stays do not record."""
    return [words for column, words in PARTS.items() if column not in stays or stays[column].isna().all()]


def can_score(stays: pd.DataFrame) -> bool:
    """Whether at least three of the four parts are recorded."""
    return len(missing_parts(stays)) <= 1


def lace(stays: pd.DataFrame) -> np.ndarray | None:
    """Points from 0 to 19, or None where too few parts are recorded.

    As on the paper form, what is not recorded scores nothing.
    """
    if not can_score(stays):
        return None
    parts = stays.reindex(columns=list(PARTS))
    days = np.floor(parts["length_of_stay"].fillna(0).to_numpy(float))
    length = np.select([days >= 14, days >= 7, days >= 4], [7, 5, 4], days)
    acuity = 3 * parts["admission_type"].isin(["emergency", "urgent"]).to_numpy()
    index = charlson(stays)
    visits = np.minimum(parts["emergency_visits"].fillna(0).to_numpy(float), 4)
    return length + acuity + np.where(index >= 4, 5, index) + visits
