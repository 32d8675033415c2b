"""Stays as a clinician's lists name and order them."""

import numpy as np
import pandas as pd

from triage.cohort.derive import Cohort
from triage.cohort.holdout import id_rank
from triage.cohort.patients import patient_of
from triage.decision.capacity import hospital_of

_TEXT = ("patient_name", "department", "sex", "excluded")
_DATES = ("admitted_at", "discharged_at")


def identities(stays: pd.DataFrame) -> pd.DataFrame:
    """Who and where each stay is, in the same columns whatever the extract had. Missing text is empty."""
    known = stays.reindex(columns=["age", "readmitted", *_DATES, *_TEXT])
    return known.assign(
        stay_id=stays["stay_id"],
        patient_id=patient_of(stays),
        hospital=hospital_of(stays),
        in_hospital=known["admitted_at"].notna() & known["discharged_at"].isna() & known["readmitted"].isna(),
        **{name: pd.to_datetime(known[name]) for name in _DATES},
        **{name: known[name].astype("str").fillna("") for name in _TEXT},
    )


def latest(stays: pd.DataFrame, count: int) -> pd.DataFrame:
    """The latest stays first: those still in hospital, then by discharge date, then by stay id."""
    by_id = stays.iloc[np.argsort(-id_rank(stays["stay_id"]))]
    if "discharged_at" in stays:
        by_id = by_id.sort_values("discharged_at", ascending=False, kind="stable", na_position="first")
    return by_id.head(count)


def still_current(cohort: Cohort) -> pd.DataFrame:
    """The current stays, less those whose patient has since come back or died."""
    current, stays = cohort.current, cohort.stays
    if "died_at" in current:
        current = current[current["died_at"].isna()]
    if current.empty or not {"patient_id", "admitted_at"} <= set(stays):
        return current
    theirs = stays.loc[stays["patient_id"].isin(current["patient_id"]), ["patient_id", "admitted_at"]]
    # An admission dated after the extract is a mistake, and must not hide anyone.
    theirs = theirs[theirs["admitted_at"].dt.normalize() <= pd.Timestamp(cohort.extract_end)]
    last = theirs.groupby("patient_id")["admitted_at"].max().reindex(current["patient_id"]).to_numpy()
    came_back = (current["admitted_at"] < last) & (current["discharged_at"] <= last)
    return current[~came_back]
