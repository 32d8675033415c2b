import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate
from sklearn.metrics import precision_score

from benchmarks.audit_errors import simulated_stays
from triage.decision.policy import Policy
from triage.evaluation.fairness.audit import audit

POLICY = Policy()


def scored(stays=12_000, seed=0, **design):
    """The planted stays are those whose language is "yes"."""
    table = simulated_stays(np.random.default_rng(seed), stays=stays, levels=(2, 4), **design)
    return table.rename(columns={"planted": "language", "attribute_0": "sex", "attribute_1": "hospital"})


@pytest.fixture(scope="module")
def stays():
    days = np.random.default_rng(0).integers(183, size=12_000)
    return scored(ratio=1.7).assign(discharged_at=pd.Timestamp("2026-01-01") + pd.to_timedelta(days, "D"))


@pytest.fixture(scope="module")
def found(stays):
    return audit(stays)


def test_the_planted_subgroup_alone_is_flagged_and_comes_first(found):
    assert [(group.attribute, group.subgroup, group.verdict) for group in found.flagged] == [
        ("language", "yes", "underestimated")
    ]
    assert found.findings[0].startswith("Risk is underestimated for “Language: Yes”")
    assert found.gravest_attribute == "language"
    assert found.of("language")[0].verdict == "calibrated"
    assert "age, ethnicity" in found.limits[0]


def test_missed_offers_are_counted_and_given_for_a_year(stays, found):
    (group,) = found.flagged
    risk = stays.loc[stays["language"] == "yes", "risk"]
    truly_missed = ((risk <= POLICY.threshold) & (1.7 * risk > POLICY.threshold)).sum()
    assert group.missed_offers.low < truly_missed < group.missed_offers.high
    assert (
        f"About {round(group.missed_offers.value * 365.25 / 183, -1):.0f} patients a year"
        in found.findings[0]
    )
    assert "patients among the stays audited" in audit(stays.drop(columns="discharged_at")).findings[0]


def test_offer_figures_agree_with_fairlearn(stays, found):
    theirs = MetricFrame(
        metrics={
            "offer_rate": selection_rate,
            "sensitivity": true_positive_rate,
            "false_positive_rate": false_positive_rate,
            "ppv": precision_score,
        },
        y_true=stays["readmitted"].astype(int),
        y_pred=(stays["risk"] > POLICY.threshold).astype(int),
        sensitive_features=stays["hospital"].astype(str),
    ).by_group
    for group in found.of("hospital"):
        for name, value in theirs.loc[group.subgroup].items():
            assert group.offers.figures[name].value == pytest.approx(value)
            if group.subgroup != "level 0":
                assert group.offers.gaps[name].value == pytest.approx(value - theirs.loc["level 0", name])
    assert found.of("hospital")[0].offers.gaps == {}


def test_capacity_limits_the_offers_that_are_audited(stays, found):
    limited = audit(stays, policy=Policy(default_places=5))
    assert limited.overall.counts.offered == pytest.approx(5 * 4 * 26, rel=0.03)
    assert limited.flagged[0].missed_offers.value > 0
    assert limited.overall.offers.figures["ppv"].value > found.overall.offers.figures["ppv"].value


def test_crossing_finds_what_neither_attribute_shows():
    stays = scored(20_000)
    both = (stays["sex"] == "level 1") & (stays["hospital"] == "level 3")
    stays.loc[both, "risk"] /= 2
    (group,) = audit(stays, cross=("sex", "hospital")).flagged
    assert (group.title, group.verdict) == ("Sex × Hospital: Level 1 × Level 3", "underestimated")


def test_a_finding_says_when_it_repeats_another(stays):
    findings = audit(stays.assign(ethnicity=(stays.index < 800).astype(str))).findings
    assert "also in" not in findings[0]
    assert findings[1].endswith("Most of these stays are also in “Language: Yes”.")


def test_an_error_shared_by_everyone_is_one_finding():
    stays = scored()
    found = audit(stays.assign(risk=(1.6 * stays["risk"]).clip(upper=0.99)))
    assert found.findings[0].startswith("Risk is overestimated for everyone")
    assert len(found.flagged) > 5
    assert len(found.findings) == 2
    assert f"In {len(found.flagged)} of those flagged, the error is no different" in found.findings[1]


def test_a_subgroup_that_gets_more_support_is_not_called_overestimated():
    stays = scored(20_000, ratio=0.6, planted=4000)
    assert [group.verdict for group in audit(stays).flagged] == ["overestimated"]
    aware = audit(stays.assign(supported=stays["language"] == "yes"), policy=Policy(effect=0.4))
    assert (aware.flagged, aware.supported) == ([], 4000)


def test_a_small_subgroup_is_never_cleared_on_the_evidence_of_others():
    small = audit(scored(planted=150)).of("language")[1]
    assert small.verdict == "inconclusive"


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda stays: stays.assign(sex=np.nan), "Sex is blank for every stay"),
        (lambda stays: stays.assign(sex="female"), "Sex is the same for every stay"),
        (lambda stays: stays.assign(readmitted=0.0), "Nobody was readmitted"),
        (lambda stays: stays.head(20), "too few stays to judge"),
        (lambda stays: stays.head(1), "too few stays to judge"),
        (lambda stays: stays.filter(["risk", "readmitted"]), "no attribute to audit by"),
        (lambda stays: stays.assign(payer=stays["stay_id"]), "Payer: every subgroup is too small"),
        (
            lambda stays: stays.filter(["risk", "readmitted"]).assign(payer=stays["stay_id"]),
            "Every subgroup is too small to judge",
        ),
    ],
)
def test_degenerate_data_give_a_clear_state(change, said):
    found = audit(change(scored(1500)))
    assert said in " ".join(found.findings + found.limits)
    json.dumps(found.to_json(), allow_nan=False)


def test_a_policy_that_never_offers_leaves_predictive_value_not_estimable():
    figures = audit(scored(1500), policy=Policy(effect=0)).overall.offers.figures
    assert figures["offer_rate"].value == 0
    assert set(figures) == {"offer_rate", "sensitivity", "false_positive_rate"}


def test_memory_does_not_grow_with_stays_times_draws():
    stays = scored(100_000)
    tracemalloc.start()
    audit(stays)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # a weight for each patient and draw would take 240 MB


def test_missed_offers_lie_inside_their_range_when_scores_are_tied():
    """Any ratio from 1.3 to 3.4 lifts the same stays over the threshold of 10.2%."""
    rng = np.random.default_rng(0)
    risk, group = rng.choice([0.03, 0.08, 0.2], 12_000), rng.random(12_000) < 0.2
    readmitted = 1.0 * (rng.random(12_000) < risk * np.where(group, 2, 1))
    language = pd.Categorical(np.where(group, "yes", "no"))
    found = audit(pd.DataFrame({"risk": risk, "readmitted": readmitted, "language": language}))
    missed = next(each for each in found.flagged if each.subgroup == "yes").missed_offers
    lifted = (group & (risk == 0.08)).sum()
    margin = 1.96 * lifted**0.5
    expected = (lifted - margin, lifted, lifted + margin)
    assert (missed.low, missed.value, missed.high) == pytest.approx(expected, rel=0.015)
