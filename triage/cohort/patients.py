"""Telling patients apart. A stay with no record number is a patient of its own."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc


def patient_of(stays: pd.DataFrame) -> pd.Series:
    """The number by which people find each stay's patient."""
    return stays["patient_id"].fillna(stays["stay_id"]) if "patient_id" in stays else stays["stay_id"]


def patient_numbers(stays: pd.DataFrame) -> np.ndarray:
    """Patients numbered from 0, for grouping."""
    if "patient_id" not in stays:
        return np.arange(len(stays))
    patient, known = pd.factorize(stays["patient_id"])
    unknown = patient < 0
    patient[unknown] = len(known) + np.arange(unknown.sum())
    return patient


def patient_hashes(stays: pd.DataFrame) -> np.ndarray:
    """The same in every process, for sampling patients or dealing them out whole."""
    ids = stays.get("patient_id", stays["stay_id"]).fillna("stay " + stays["stay_id"])
    return pd.util.hash_array(ids.to_numpy(object), categorize=False)


def among(ids: pd.Series, others: pd.Series) -> np.ndarray:
    """As `Series.isin`, which on text takes seconds for a million `others` because it loops over them."""
    found = pc.is_in(*(pa.array(each, pa.large_string()) for each in (ids, others)))
    return found.to_numpy(zero_copy_only=False)
