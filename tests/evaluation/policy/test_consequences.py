import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from triage.decision.policy import Policy
from triage.evaluation.policy.consequences import consequences, cost_curve, past, week_by_week


def network(rng, weeks=50, a_week=400):
    """Stays whose score is their true risk."""
    count = weeks * a_week
    risk = expit(rng.normal(-2.2, 0.8, count))
    days = pd.to_timedelta(np.arange(count) * 7 // a_week, "D")
    return pd.DataFrame(
        {
            "stay_id": np.arange(count).astype(str),
            "hospital": rng.choice(["Large", "Small"], count, p=[0.75, 0.25]),
            "discharged_at": pd.Timestamp("2025-03-03") + days,
            "risk": risk,
            "readmitted": (rng.random(count) < risk).astype(float),
        }
    )


@pytest.fixture(scope="module")
def stays():
    return network(np.random.default_rng(0))


@pytest.mark.parametrize("policy", [Policy(), Policy(places={"Large": 40, "Small": 20})])
def test_reported_savings_match_a_simulated_programme(stays, policy):
    found = consequences(past(stays), policy)
    chance = np.random.default_rng(1).random((200, found.offered.sum()))
    risk = stays["risk"].to_numpy()[found.offered]
    prevented = ((chance < risk).sum() - (chance < risk * (1 - policy.effect)).sum()) / 200 / 50
    saving = prevented * 16_300 - found.offered.sum() / 50 * 300

    assert found.prevented.value == pytest.approx(prevented, rel=0.05)
    assert found.net_saving.value == pytest.approx(saving, rel=0.1)
    assert found.needed_to_support.value == pytest.approx(found.offered.sum() / 50 / prevented, rel=0.05)


@pytest.mark.parametrize(("margin", "stays_each"), [(0.09, 1), (0, 1), (0, 4)])
def test_the_savings_interval_covers_the_truth_95_times_in_100(margin, stays_each):
    rng, policy, covered = np.random.default_rng(2), Policy(effect_margin=margin, default_places=400), []
    for _ in range(150):
        patients = network(rng, weeks=2).rename(columns={"stay_id": "patient_id"})
        # The worst case for repeat patients: all of a patient's stays end the same way.
        stays = pd.concat([patients] * stays_each, ignore_index=True)
        found = consequences(past(stays.assign(stay_id=stays.index.astype(str))), policy)
        true_effect = rng.normal(0.18, margin / 1.96)
        truth = (stays["risk"][found.offered] * true_effect * 16_300 - 300).sum() / 2
        covered.append(found.net_saving.low <= truth <= found.net_saving.high)
    assert 0.91 <= np.mean(covered) <= 0.99


def test_a_model_that_overstates_risk_gains_nothing_by_it(stays):
    honest = consequences(past(stays), Policy())
    boastful = consequences(past(stays.assign(risk=np.sqrt(stays["risk"]))), Policy())
    assert boastful.net_saving.value < honest.net_saving.value


def test_support_already_given_does_not_hide_the_saving(stays):
    supported = stays["risk"] > 0.15
    spared = supported & (np.random.default_rng(3).random(len(stays)) < 0.5)
    treated = stays.assign(supported=supported.astype(float), readmitted=stays["readmitted"].mask(spared, 0))
    before, after = (consequences(past(frame), Policy()).prevented.value for frame in (stays, treated))
    assert after == pytest.approx(before, rel=0.05)


def test_one_more_place_is_worth_what_adding_it_gains(stays):
    def gain(**places):
        offered = consequences(past(stays), Policy(places=places)).offered
        return (stays["risk"][offered] * 0.18 * 16_300 - 300).sum() / 50

    found = consequences(past(stays), Policy(places={"Large": 20, "Small": 20}))
    assert found.best_hospital == "Large"
    assert found.one_more_place.value == pytest.approx(gain(Large=21, Small=20) - gain(Large=20, Small=20))
    large, small = found.by_hospital["ran_out_at"]
    assert large > small > Policy().threshold


def test_the_cost_curve_is_lowest_near_the_threshold(stays):
    curve = cost_curve(past(stays), Policy())
    assert curve["threshold"][curve["cost"].idxmin()] == pytest.approx(Policy().threshold, abs=0.02)
    assert curve["cost"].iloc[0] == pytest.approx(400 * 300 - stays["readmitted"].sum() / 50 * 0.18 * 16_300)
    assert curve["cost"].iloc[-1] == 0


def test_each_week_keeps_within_its_places(stays):
    history, policy = past(stays), Policy(default_places=30)
    weeks = week_by_week(history, consequences(history, policy).offered, policy)
    assert (len(weeks), weeks["offers"].max()) == (50, 60)
    assert (weeks["offers"] + weeks["overflow"]).sum() == (stays["risk"] > policy.threshold).sum()


@pytest.mark.parametrize(
    "policy", [Policy(default_places=0), Policy(effect=0), Policy(effect=0, effect_margin=0)]
)
def test_no_offers_means_no_saving(stays, policy):
    found = consequences(past(stays), policy)
    assert (found.offers.high, found.prevented.high, found.net_saving.high, found.chance_pays) == (0, 0, 0, 0)
    assert found.needed_to_support is None


def test_an_effect_that_may_be_nothing_leaves_the_number_needed_unbounded(stays):
    found = consequences(past(stays), Policy(effect_margin=0.25))
    assert found.needed_to_support.high == np.inf
    assert found.threshold.high == 1
    assert 0.5 < found.chance_pays < 0.9
