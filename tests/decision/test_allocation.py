from itertools import product

import numpy as np
import pandas as pd
import pytest

from triage.decision.allocation import allocate, recommend
from triage.decision.capacity import UNNAMED_HOSPITAL
from triage.decision.policy import Policy


def scored(risks, hospital="A", margin=0.01, unusual=""):
    risk = np.array(risks, dtype=float)
    return pd.DataFrame(
        {
            "stay_id": [f"s{n}" for n in range(len(risk))],
            "hospital": hospital,
            "risk": risk,
            "risk_low": risk - margin,
            "risk_high": risk + margin,
            "unusual": unusual,
        }
    )


@pytest.mark.parametrize("seed", range(30))
def test_no_other_choice_of_patients_gains_more(seed):
    rng = np.random.default_rng(seed)
    stays = scored(rng.integers(1, 30, 10) / 100, hospital=rng.choice(["A", "B"], 10))
    policy = Policy(offer_cost=rng.uniform(100, 600))
    places = {"A": rng.integers(0, 5), "B": rng.integers(0, 5)}
    at_a = (stays["hospital"] == "A").to_numpy()
    benefit = stays["risk"].to_numpy() * 0.18 * 16_300 - policy.offer_cost
    every = np.array(list(product([0, 1], repeat=10)))
    allowed = every[(every @ at_a <= places["A"]) & (every @ ~at_a <= places["B"])]

    offered = allocate(stays, policy, places)

    assert (allowed == offered).all(axis=1).any()
    assert benefit @ offered == pytest.approx((allowed @ benefit).max())


def test_ties_fall_the_same_way_in_any_row_order():
    stays = scored([0.3] * 5)
    for seed in range(5):
        shuffled = stays.sample(frac=1, random_state=seed)
        assert set(shuffled["stay_id"][allocate(shuffled, Policy(), {"A": 2})]) == {"s0", "s1"}


def test_no_places_or_no_effect_means_no_offers():
    assert not allocate(scored([0.9, 0.5]), Policy(), {"A": 0}).any()
    assert not allocate(scored([0.9, 0.5]), Policy(effect=0), {"A": 5}).any()


def test_an_empty_list_gets_an_empty_answer():
    assert allocate(scored([]), Policy(), {}).shape == recommend(scored([]), Policy(), {}).shape == (0,)


def test_stays_without_a_hospital_share_one_pool():
    stays = scored([0.3, 0.4], hospital=pd.Categorical([None, None]))
    for frame in (stays, stays.drop(columns="hospital")):
        assert allocate(frame, Policy(), {UNNAMED_HOSPITAL: 1}).tolist() == [False, True]


@pytest.mark.parametrize(
    ("places", "expected"),
    [
        (np.inf, ["offer", "offer", "judgement", "judgement", "no_offer"]),
        (3, ["offer", "offer", "judgement", "overflow", "no_offer"]),
        (1, ["offer", "overflow", "overflow", "overflow", "no_offer"]),
    ],
)
def test_recommendations_follow_the_interval_and_the_places(places, expected):
    assert recommend(scored([0.4, 0.2, 0.105, 0.1, 0.05]), Policy(), {"A": places}).tolist() == expected


def test_the_model_abstains_on_a_patient_unlike_its_data():
    stays = scored([0.4, 0.01], unusual="Age is above any seen")
    assert recommend(stays, Policy(), {"A": 0}).tolist() == ["judgement", "judgement"]
