import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from triage.decision.policy import Policy
from triage.evaluation.fairness.criteria import conflict_sentences, conflicts

POLICY = Policy()


@pytest.fixture(scope="module")
def stays():
    """A calibrated risk, in two subgroups of which one is readmitted twice as often."""
    rng = np.random.default_rng(0)
    frail = rng.random(30_000) < 0.4
    risk = expit(rng.normal(-2.6 + 0.8 * frail, 0.6))
    payer = pd.Categorical(np.where(frail, "public", "private"))
    return pd.DataFrame({"risk": risk, "readmitted": 1.0 * (rng.random(len(risk)) < risk), "payer": payer})


def width(rule, figure):
    low, high = rule.span(figure)
    return high - low


def test_each_rule_meets_its_criterion_with_the_same_offers_and_pays_for_it(stays):
    one, sensitivity, rates = rules = conflicts(stays, stays["payer"], POLICY)
    offered = stays["risk"] > POLICY.threshold
    for rule in rules:
        made = sum(
            group.figures["offer_rate"].value * group.figures["offer_rate"].count
            for group in rule.subgroups.values()
        )
        assert made == pytest.approx(offered.sum())
    assert one.prevented.value == pytest.approx(POLICY.effect * stays.loc[offered, "readmitted"].sum())
    assert width(sensitivity, "sensitivity") < 0.002 < 0.3 < width(one, "sensitivity")
    assert width(rates, "offer_rate") < 0.001
    assert max(sensitivity.change.high, rates.change.high) < 0
    assert width(sensitivity, "ppv") > width(one, "ppv")
    assert f"readmissions prevented by {rates.change.value:.1f} (" in conflict_sentences(rules)[2]


def test_equal_offer_rates_agree_with_taking_each_subgroups_highest_risks(stays):
    share = (stays["risk"] > POLICY.threshold).mean()
    chosen = stays.groupby("payer")["risk"].rank(pct=True, ascending=False) <= share
    expected = POLICY.effect * stays.loc[chosen, "readmitted"].sum()
    assert conflicts(stays, stays["payer"], POLICY)[2].prevented.value == pytest.approx(expected, abs=0.4)


def test_there_is_nothing_to_trade_with_one_subgroup_or_no_offers(stays):
    public = stays[stays["payer"] == "public"]
    assert conflicts(public, public["payer"], POLICY) == []
    assert conflicts(stays, stays["payer"], Policy(effect=0)) == []
