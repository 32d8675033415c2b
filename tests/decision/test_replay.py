from collections import Counter
from datetime import date

import numpy as np
import pandas as pd
import pytest

from triage.decision.capacity import monday_of, places_on
from triage.decision.policy import Policy
from triage.decision.replay import UNDATED_STAYS_A_DAY, arrivals, offers


def discharges(seed, start="2025-03-03", stays=400):
    rng = np.random.default_rng(seed)
    days = np.append(0, rng.integers(0, 28, stays - 1))
    return pd.DataFrame(
        {
            "stay_id": [f"s{n}" for n in range(stays)],
            "hospital": rng.choice(["A", "B", "C"], stays),
            "discharged_at": pd.Timestamp(start) + pd.to_timedelta(days * 24 + 15, unit="h"),
            "risk": rng.integers(1, 40, stays) / 100,
        }
    )


def one_patient_at_a_time(stays, policy):
    this_week, today, offered = Counter(), Counter(), set()
    for stay in stays.sort_values(
        ["discharged_at", "risk", "stay_id"], ascending=[True, False, True]
    ).itertuples():
        day = stay.discharged_at.date()
        week_key, day_key = (stay.hospital, monday_of(day)), (stay.hospital, day)
        places = places_on(
            day,
            weekly=policy.weekly_places(stay.hospital),
            used_earlier=this_week[week_key] - today[day_key],
            used_today=today[day_key],
        )
        if places.left and policy.benefit(stay.risk) > 0:
            this_week[week_key] += 1
            today[day_key] += 1
            offered.add(stay.stay_id)
    return offered


@pytest.mark.parametrize("seed", range(10))
def test_replay_offers_what_the_worklist_would_have(seed):
    stays, policy = discharges(seed), Policy(places={"A": seed, "B": 20 + seed})
    assert set(stays["stay_id"][offers(stays, policy)]) == one_patient_at_a_time(stays, policy)


def test_a_replay_that_starts_midweek_has_no_places_saved_up():
    stays = discharges(0, start="2025-03-07").assign(hospital="A")
    by_day = stays["discharged_at"][offers(stays, Policy(default_places=7))].value_counts()
    assert by_day.tolist() == [1] * 28
    assert (arrivals(stays).weeks, arrivals(stays).whole_weeks.tolist()) == (4, [1, 2, 3])


def test_undated_stays_arrive_at_a_steady_rate():
    stays = discharges(0, stays=14 * UNDATED_STAYS_A_DAY).drop(columns=["discharged_at", "hospital"])
    assert offers(stays, Policy(default_places=10)).sum() == 20


def test_nobody_is_offered_without_places_or_patients():
    assert not offers(discharges(0), Policy(default_places=0)).any()
    assert offers(discharges(0).iloc[:0], Policy(default_places=3)).shape == (0,)


def test_unused_places_carry_over_within_the_week():
    wednesday = date(2025, 3, 5)
    places = places_on(wednesday, weekly=14, used_earlier=1, used_today=2)
    assert (places.today, places.left) == (5, 3)
