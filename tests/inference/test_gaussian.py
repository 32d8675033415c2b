import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, log_expit, logit

from benchmarks.known_truth import INPUTS, known_truth
from triage.cohort.inputs import Inputs
from triage.errors import TriageError
from triage.inference.gaussian import approximate, fit_gaussian
from triage.inference.partitions import InMemory, partitioned
from triage.inference.selection import select_terms
from triage.inference.sums import design_rows, expand, log_likelihood, with_variance
from triage.model.spec import FitOptions

STAYS = known_truth(12_000, seed=2)


def spec_of(stays, inputs=INPUTS, **options):
    return select_terms(partitioned(stays), inputs, FitOptions(**options)).spec


def interactions(spec):
    return {term.name for term in spec.terms if len(term.variables) == 2} - {"hospital × department"}


def with_log_odds_added(stays, added):
    risk = expit(logit(stays["true_risk"]) + added)
    return stays.assign(readmitted=(np.random.default_rng(0).random(len(stays)) < risk) * 1.0)


def test_the_sums_match_dense_algebra():
    stays = STAYS.head(700).assign(diagnosis_1="10:I50", diagnosis_2="10:J18", diagnosis_3="10:J18")
    spec = spec_of(
        stays, Inputs(INPUTS.numeric, INPUTS.category, ("diagnosis_1", "diagnosis_2", "diagnosis_3"))
    )
    rows, rng = design_rows(stays, spec), np.random.default_rng(0)
    design, outcome = rows.design.toarray().astype(float), stays["readmitted"].to_numpy()
    assert design.max() == 2  # a column named twice in one row
    effects = rng.normal(0, 0.3, (design.shape[1], 300)).astype(np.float32)
    log_odds = design @ effects

    expected = outcome @ log_expit(log_odds) + (1 - outcome) @ log_expit(-log_odds)
    np.testing.assert_allclose(log_likelihood(rows, effects), expected, rtol=1e-5)
    variance = with_variance(rows, np.cov(effects, bias=True).astype(np.float32)).variance
    np.testing.assert_allclose(variance, log_odds.var(axis=1), rtol=1e-4)
    risk, found = expit(log_odds[:, 0]), expand(rows, effects[:, 0].astype(float))
    np.testing.assert_allclose(found.gradient, design.T @ (outcome - risk), atol=1e-6)
    curvature = found.half_curvature + found.half_curvature.T
    np.testing.assert_allclose(curvature, design.T @ (design * (risk * (1 - risk))[:, None]), atol=1e-4)


def test_with_flat_priors_it_is_ordinary_logistic_regression():
    stays = STAYS.assign(old=(STAYS["age"] > 70) * 1.0, home=(STAYS["disposition"] == "home") * 1.0)
    model = fit_gaussian(stays, spec_of(stays, Inputs(("old", "home")), slope_prior=5, interactions=False))
    columns = sm.add_constant(stays[["old", "home"]])
    theirs = (
        sm.GLM(stays["readmitted"], columns, sm.families.Binomial())
        .fit()
        .get_prediction(columns)
        .summary_frame()
    )
    ours = model.predict(stays)
    np.testing.assert_allclose(ours["risk"], theirs["mean"], rtol=0.003)
    np.testing.assert_allclose(
        ours[["risk_low", "risk_high"]], theirs[["mean_ci_lower", "mean_ci_upper"]], rtol=0.015
    )


def test_it_finds_the_spread_between_hospitals():
    stays = known_truth(30_000, seed=0, hospitals=150, hospital_sd=0.5)
    model = fit_gaussian(stays, spec_of(stays, interactions=False))
    scales = dict(zip((prior.name for prior in model.spec.pooled_priors), model.scales[0], strict=True))
    assert scales["hospital"] == pytest.approx(0.5, abs=0.08)


def test_hundreds_of_hospitals_are_eliminated_exactly():
    stays = known_truth(6000, seed=0, hospitals=400)
    stays.loc[::50, "hospital"] = np.nan
    spec = spec_of(stays, Inputs(("age",), ("hospital", "disposition")), interactions=False)
    found = approximate(partitioned(stays).map(design_rows, spec), spec)
    assert found.layout.wide.sum() == stays["hospital"].nunique()
    precision = found.curvature + np.diag(found.layout.sd_given(found.scales) ** -2)
    np.testing.assert_allclose(found.covariance, np.linalg.inv(precision), atol=1e-9)


def test_the_result_does_not_depend_on_the_partitions():
    stays = with_log_odds_added(STAYS, 0.03 * (STAYS["age"] - 57) * (STAYS["disposition"] == "facility"))
    found = []
    for parts in (InMemory([stays]), InMemory([stays.iloc[:10], stays.iloc[10:10], stays.iloc[10:]])):
        spec = select_terms(parts, INPUTS, FitOptions()).spec
        found.append(approximate(parts.map(design_rows, spec), spec))
    assert found[0].spec == found[1].spec
    np.testing.assert_allclose(found[0].mean, found[1].mean, atol=1e-6)


def test_planted_interactions_are_chosen():
    facility, alone = STAYS["disposition"] == "facility", STAYS["lives_alone"] == "yes"
    stays = with_log_odds_added(STAYS, 0.03 * (STAYS["age"] - 57) * facility + 1.2 * (facility & alone))
    assert {"age × disposition", "disposition × lives_alone"} <= interactions(spec_of(stays))
    assert interactions(spec_of(stays, interactions=False)) == set()


def test_interactions_are_seldom_chosen_where_there_are_none():
    assert sum(len(interactions(spec_of(known_truth(4000, seed)))) for seed in range(10)) <= 3


def test_numbers_that_measure_much_the_same_are_always_crossed():
    stays = STAYS.assign(frailty=STAYS["age"] + np.random.default_rng(0).normal(0, 15, len(STAYS)))
    assert "age × frailty" in interactions(spec_of(stays, Inputs(("age", "frailty", "sodium"))))


def test_a_hospitals_own_input_may_be_called_support():
    stays = STAYS.assign(support=STAYS["disposition"], supported=(STAYS.index % 2) * 1.0)
    model = fit_gaussian(stays, spec_of(stays, Inputs(category=("support",))))
    risk = model.predict(stays)["risk"].groupby(stays["support"])
    assert risk.nunique().max() == 1
    assert risk.mean()["facility"] > 1.3 * risk.mean()["home"]


def test_unknown_outcomes_are_refused():
    with pytest.raises(TriageError, match="needs a known outcome"):
        spec_of(STAYS.assign(readmitted=STAYS["readmitted"].where(STAYS.index > 0)))
