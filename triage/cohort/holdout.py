"""Keeping stays back from a fit, to judge it on."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from triage.cohort.patients import patient_numbers
from triage.errors import TriageError

if TYPE_CHECKING:
    from triage.cohort.derive import Cohort


def id_rank(ids: pd.Series) -> np.ndarray:
    """Each id's place in order. Shorter comes first, so that 9 is before 10 and S9 before S10."""
    bare = ids.str.lstrip("0")
    keys = pd.DataFrame({"length": bare.str.len(), "bare": bare, "id": ids}).reset_index(drop=True)
    rank = np.empty(len(ids), np.int64)
    rank[pc.sort_indices(pa.Table.from_pandas(keys), [(key, "ascending") for key in keys])] = np.arange(
        len(ids)
    )
    return rank


def split_holdout(
    cohort: "Cohort", *, share: float = 0.2, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The eligible stays as (fitting, held out), each in order of time.

    The latest are held out: by date, else by stay number. Where the mapping says that time means nothing,
    whole patients are, chosen by `seed`.
    """
    if not 0 <= share < 1:
        raise TriageError(f"The share to hold out must be at least 0 and under 1, not {share:g}. Try 0.2.")
    stays = cohort.eligible.iloc[np.argsort(id_rank(cohort.eligible["stay_id"]))]
    cut = len(stays) - math.ceil(round(share * len(stays), 6))
    if cohort.mapping.time_order == "none":
        patients = patient_numbers(stays)
        count = patients.max(initial=-1) + 1
        turn = np.random.default_rng(seed).permutation(count)[patients]
        held = turn >= np.append(np.sort(turn), count)[cut]
        return stays[~held], stays[held]
    for column in ("discharged_at", "admitted_at"):
        if column in stays and cohort.mapping.time_order == "dates":
            stays = stays.sort_values(column, kind="stable", na_position="first")
            break
    return stays.iloc[:cut], stays.iloc[cut:]
