import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn import metrics

from benchmarks.audit_errors import simulated_stays
from triage.errors import TriageError
from triage.evaluation import bootstrap
from triage.evaluation.performance import performance


@pytest.fixture(scope="module")
def stays():
    return simulated_stays(np.random.default_rng(1), stays=6000, ratio=1.6, levels=())


@pytest.mark.parametrize("decimals", [8, 2], ids=["distinct risks", "tied risks"])
def test_figures_agree_with_scikit_learn_and_statsmodels(stays, decimals):
    stays = stays.assign(risk=stays["risk"].round(decimals).clip(0.01))
    y, risk = stays["readmitted"], stays["risk"]
    found = performance(stays)
    assert found.auroc.value == pytest.approx(metrics.roc_auc_score(y, risk))
    assert found.brier.value == pytest.approx(metrics.brier_score_loss(y, risk))
    assert found.log_loss.value == pytest.approx(metrics.log_loss(y, risk))
    assert found.observed_over_expected.value == pytest.approx(y.sum() / risk.sum())
    family = sm.families.Binomial()
    level = sm.GLM(y, np.ones(len(y)), family, offset=logit(risk)).fit()
    line = sm.GLM(y, sm.add_constant(logit(risk)), family).fit()
    assert found.intercept.value == pytest.approx(level.params.iloc[0])
    assert found.slope.value == pytest.approx(line.params.iloc[1])


def test_the_highest_tenth_shares_its_last_places_among_ties(stays):
    assert performance(stays).top_decile_rate.value == pytest.approx(
        stays.nlargest(600, "risk")["readmitted"].mean()
    )
    tied = pd.DataFrame({"risk": [0.5] + [0.3] * 4 + [0.1] * 15, "readmitted": [1, 1] + [0] * 18})
    assert performance(tied).top_decile_rate.value == pytest.approx((1 + 1 / 4) / 2)


def test_the_slopes_interval_agrees_with_clustered_errors_from_statsmodels(stays):
    repeated = pd.concat([stays] * 3, ignore_index=True)
    model = sm.GLM(repeated["readmitted"], sm.add_constant(logit(repeated["risk"])), sm.families.Binomial())
    low, high = model.fit(cov_type="cluster", cov_kwds={"groups": repeated["patient_id"]}).conf_int().iloc[1]
    slope = performance(repeated).slope
    assert slope.high - slope.low == pytest.approx(high - low, rel=0.12)


def test_the_aurocs_interval_agrees_with_resampling_patients(stays):
    rng, patient = np.random.default_rng(0), pd.factorize(stays["patient_id"])[0]
    resampled = [
        metrics.roc_auc_score(stays["readmitted"], stays["risk"], sample_weight=weights[patient])
        for weights in rng.poisson(1, (300, patient.max() + 1))
    ]
    auroc = performance(stays).auroc
    assert auroc.high - auroc.low == pytest.approx(2 * 1.96 * np.std(resampled), rel=0.15)


@pytest.mark.parametrize("figure", ["auroc", "observed_over_expected", "brier", "intercept"])
def test_copies_of_a_patients_stay_add_no_certainty(stays, figure):
    def width(table):
        estimate = getattr(performance(table), figure)
        return estimate.high - estimate.low

    copies = pd.concat([stays] * 4, ignore_index=True)
    assert width(copies) == pytest.approx(width(stays), rel=0.1)
    assert width(copies.drop(columns="patient_id")) == pytest.approx(width(stays) / 2, rel=0.2)


def test_intervals_cover_the_truth_when_patients_repeat(monkeypatch):
    monkeypatch.setattr(bootstrap, "BUNDLES", 256)
    rng = np.random.default_rng(2)
    truth = {"observed_over_expected": 1, "intercept": 0, "slope": 1}
    runs = [performance(simulated_stays(rng, stays=2000, frailty=0.7, levels=())) for _ in range(150)]
    for figure, value in truth.items():
        covered = np.mean([getattr(run, figure).low <= value <= getattr(run, figure).high for run in runs])
        assert 0.9 <= covered < 1, figure


def test_points_are_ranked_as_they_stand_and_put_on_the_scale_of_risk(stays):
    points = stays.assign(points=np.round(3 * logit(stays["risk"]) + 15))
    found = performance(points, score="points")
    assert found.auroc.value == pytest.approx(metrics.roc_auc_score(points["readmitted"], points["points"]))
    assert found.observed_over_expected.value == pytest.approx(1, abs=0.001)


def test_support_is_not_read_as_a_fault_in_the_risk():
    rng = np.random.default_rng(3)
    risk = expit(rng.normal(-1.8, 0.8, 100_000))
    chance, supported = rng.random(len(risk)), risk > 0.15
    without = performance(pd.DataFrame({"risk": risk, "readmitted": chance < risk}))
    lowered = pd.DataFrame({"risk": risk, "readmitted": chance < risk * (1 - 0.4 * supported)})
    assert performance(lowered).observed_over_expected.high < 0.8
    found = performance(lowered.assign(supported=supported), effect=0.4)
    for figure in ("observed_over_expected", "auroc", "slope", "brier", "log_loss"):
        assert getattr(found, figure).value == pytest.approx(getattr(without, figure).value, rel=0.025), (
            figure
        )


@pytest.mark.parametrize("outcome", [0, 1])
def test_one_outcome_for_everyone_leaves_ranking_not_estimable(stays, outcome):
    found = performance(stays.head(200).assign(readmitted=outcome))
    assert (found.auroc, found.slope, found.intercept) == (None, None, None)
    assert found.in_words()["AUROC"] == "not estimable"
    assert found.to_json()["auroc"] is None
    assert found.rate.high > found.rate.low
    assert found.observed_over_expected.high > found.observed_over_expected.low


def test_a_constant_risk_has_no_slope(stays):
    found = performance(stays.assign(risk=0.12))
    assert found.slope is None
    assert found.auroc.value == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda stays: stays.head(0), "no stays"),
        (lambda stays: stays.assign(readmitted=np.nan), "outcome is known"),
        (lambda stays: stays.drop(columns="readmitted"), "outcome is known"),
        (lambda stays: stays.assign(risk=np.nan), "no score"),
        (lambda stays: stays.drop(columns="risk"), "no column"),
    ],
)
def test_stays_that_cannot_be_judged_are_refused(stays, change, message):
    with pytest.raises(TriageError, match=message):
        performance(change(stays))
