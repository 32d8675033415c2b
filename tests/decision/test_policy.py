import numpy as np
import pytest
from pydantic import ValidationError

from triage.decision.information import value_of_information
from triage.decision.policy import Policy


def test_an_offer_breaks_even_at_the_threshold():
    policy = Policy()
    assert policy.threshold == pytest.approx(0.1022, abs=1e-4)
    assert policy.benefit(policy.threshold) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    "policy",
    [Policy(effect=0), Policy(readmission_cost=0), Policy(offer_cost=5000), Policy(effect=0, offer_cost=0)],
)
def test_no_risk_is_high_enough_when_support_cannot_pay(policy):
    assert policy.threshold == 1


@pytest.mark.parametrize(
    "values",
    [{"effect": 1.2}, {"offer_cost": -1}, {"offer_cost": np.nan}, {"places": {"A": -1}}, {"cost": 1}],
)
def test_impossible_values_are_refused(values):
    with pytest.raises(ValidationError):
        Policy(**values)


def test_chance_worthwhile_matches_simulation():
    rng = np.random.default_rng(0)
    risk = rng.beta(30, 220, 200_000)
    effect = rng.normal(0.18, 0.09 / 1.96, risk.size)
    simulated = np.mean(risk * effect * 16_300 > 300)
    assert Policy().chance_worthwhile(risk) == pytest.approx(simulated, abs=0.005)


def test_with_a_certain_effect_only_the_risk_is_in_doubt():
    assert Policy(effect_margin=0).chance_worthwhile(np.array([0.05, 0.2, 0.3, 0.4])) == 0.75


def test_value_of_information_is_the_gain_from_deciding_after_learning():
    policy, rng = Policy(), np.random.default_rng(1)
    for _ in range(50):
        risks, probabilities = rng.uniform(0.02, 0.2, 5), rng.dirichlet(np.ones(5))
        now = probabilities @ risks
        after = probabilities @ np.maximum(policy.benefit(risks), 0)
        found = value_of_information(
            risk=now, possible_risks=risks, probabilities=probabilities, policy=policy
        )
        assert found.worth == pytest.approx(after - max(policy.benefit(now), 0), abs=1e-9)


def test_a_fact_that_cannot_change_the_choice_is_worth_nothing():
    found = value_of_information(
        risk=0.4, possible_risks=np.array([0.2, 0.6]), probabilities=np.array([0.5, 0.5]), policy=Policy()
    )
    assert (found.worth, found.chance_of_change, found.risk_low, found.risk_high) == (0, 0, 0.2, 0.6)
