"""Telling patients apart by a number, for sampling or dealing them out whole."""

import numpy as np
import pandas as pd


def patient_hashes(stays: pd.DataFrame) -> np.ndarray:
    """The same in every process. A stay with no patient id is a patient of its own."""
    ids = stays.get("patient_id", stays["stay_id"]).fillna("stay " + stays["stay_id"])
    return pd.util.hash_array(ids.to_numpy(object), categorize=False)
