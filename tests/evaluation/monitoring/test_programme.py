import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from statsmodels.stats.proportion import proportion_confint

from triage.evaluation.estimate import Estimate
from triage.evaluation.monitoring.programme import TRIALS, practice, rate_text, support_effect

COLUMNS = ["recommended", "decision", "override", "reason", "progress", "rehearsal"]


def decided(*rows):
    table = pd.DataFrame(rows, columns=COLUMNS).astype({"override": bool, "rehearsal": bool})
    return table.assign(hospital="North", when=pd.Timestamp("2026-03-05", tz="UTC"))


def test_uptake_and_overrides_count_only_what_could_have_gone_either_way():
    found = practice(
        decided(
            ("offer", "offer", False, None, "accepted", False),
            ("offer", "offer", False, None, "completed", False),
            ("offer", "offer", False, None, None, False),
            ("offer", "no_offer", True, "out_of_area", None, False),
            ("no_offer", "offer", True, "social_need", "declined", False),
            ("judgement", "offer", False, None, "accepted", False),
            ("offer", "defer", False, None, None, False),
            ("no_offer", "offer", True, "other", "accepted", True),
        )
    )
    assert (found.decisions, found.offers, found.unanswered) == (6, 5, 1)
    rates = (found.uptake, found.completion, found.overrides, found.withheld, found.added)
    assert [(rate.value, rate.count) for rate in rates] == [
        (3 / 4, 4),
        (1 / 3, 3),
        (2 / 5, 5),
        (1 / 4, 4),
        (1, 1),
    ]
    assert (found.uptake.low, found.uptake.high) == pytest.approx(proportion_confint(3, 4, method="jeffreys"))
    assert found.by_hospital.to_numpy().tolist() == [["North", 6, 5, 0.75, 0.4]]
    assert set(found.reasons["reason"]) == {
        "Lives outside the area served",
        "Little help at home, or other social need",
    }


def test_with_no_decisions_no_rate_is_zero():
    found = practice(decided())
    assert (found.decisions, found.uptake, found.overrides) == (0, None, None)


def stays_with(effect, *, count, trend=0.0):
    rng = np.random.default_rng(0)
    log_odds, time = rng.normal(-2, 0.9, count), rng.random(count)
    supported = (time > 0.5) & (log_odds > -2) & (rng.random(count) < 0.6)
    chance = expit(log_odds + trend * time) * (1 - effect * supported)
    return pd.DataFrame(
        {
            "risk": expit(log_odds),
            "discharged_at": pd.Timestamp("2025-01-01") + pd.to_timedelta(730 * time, "D"),
            "supported": 1.0 * supported,
            "readmitted": 1.0 * (rng.random(count) < chance),
        }
    )


def test_few_stays_leave_the_trials_nearly_as_they_were():
    effect = support_effect(stays_with(0.4, count=200))
    assert effect.updated.value == pytest.approx(TRIALS.effect, abs=0.02)
    assert not effect.conflict


def test_the_update_weighs_trials_and_stays_by_their_precision():
    effect = support_effect(stays_with(0.3, count=20_000))
    precisions = [(each.high - each.low) ** -2 for each in (effect.trials, effect.local)]
    assert effect.updated.value == pytest.approx(
        np.average([TRIALS.effect, effect.local.value], weights=precisions), abs=0.01
    )
    assert effect.local.low < 0.3 < effect.local.high


def test_a_shared_trend_is_not_credited_to_a_useless_programme():
    effect = support_effect(stays_with(0.0, count=150_000, trend=-0.6))
    assert effect.local.low < 0 < effect.local.high
    assert effect.conflict


def test_a_rate_of_a_handful_is_given_as_a_count():
    rates = Estimate(1, 0.15, 1, 1), Estimate(0.3, 0.1, 0.6, 10), None
    assert list(map(rate_text, rates)) == ["1 of 1", "30%", "None yet"]
