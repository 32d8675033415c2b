"""Who gets the places that are left, and what to recommend for each patient."""

from collections.abc import Mapping
from enum import StrEnum

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from triage.decision.capacity import hospital_of
from triage.decision.policy import Policy


class Recommendation(StrEnum):
    OFFER = "offer"
    JUDGEMENT = "judgement"
    OVERFLOW = "overflow"
    NO_OFFER = "no_offer"
    NONE = "none"


def priority(stays: pd.DataFrame) -> np.ndarray:
    """Row positions by expected benefit, greatest first.

    Benefit rises with risk, so this is the order of risk. Ties go to the stay id that sorts first, which
    makes the order the same however the rows arrive.
    """
    keys = pa.table({"risk": stays["risk"].to_numpy(), "stay_id": pa.array(stays["stay_id"].astype("str"))})
    return pc.sort_indices(keys, [("risk", "descending"), ("stay_id", "ascending")]).to_numpy()


def queue_position(order: np.ndarray, queue: np.ndarray) -> np.ndarray:
    """How many rows of the same queue come before each row in `order`."""
    position = np.empty(len(order), dtype=np.int64)
    position[order] = pd.Series(order).groupby(queue[order], sort=False).cumcount()
    return position


def allocate(stays: pd.DataFrame, policy: Policy, places_left: Mapping[str, float]) -> np.ndarray:
    """Which stays to offer, for the greatest total expected benefit within each hospital's places."""
    return _within_places(stays, places_left) & (stays["risk"].to_numpy() > policy.threshold)


def recommend(stays: pd.DataFrame, policy: Policy, places_left: Mapping[str, float]) -> np.ndarray:
    """A `Recommendation` for each stay still waiting for a decision.

    `stays` has `stay_id`, `risk`, `risk_low`, `risk_high` and `unusual`. The model abstains when the stay is
    unlike those it learned from, or when the risk's interval spans the threshold. Whoever is, or may be,
    worth an offer but has no place is overflow.
    """
    threshold = policy.threshold
    return np.select(
        [
            stays["unusual"].to_numpy() != "",
            stays["risk_high"].to_numpy() <= threshold,
            allocate(stays, policy, places_left) & (stays["risk_low"].to_numpy() > threshold),
            _within_places(stays, places_left),
        ],
        [Recommendation.JUDGEMENT, Recommendation.NO_OFFER, Recommendation.OFFER, Recommendation.JUDGEMENT],
        Recommendation.OVERFLOW,
    )


def _within_places(stays: pd.DataFrame, places_left: Mapping[str, float]) -> np.ndarray:
    codes, hospitals = pd.factorize(hospital_of(stays))
    left = np.array([places_left[hospital] for hospital in hospitals], dtype=float)
    return queue_position(priority(stays), codes) < left[codes]
