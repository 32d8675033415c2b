import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from triage.cohort.inputs import Inputs
from triage.evaluation.review.predictive_checks import posterior_predictive, prior_model, prior_predictive
from triage.evaluation.review.standardised_rates import standardised_rates
from triage.inference.partitions import partitioned
from triage.inference.selection import select_terms
from triage.inference.sensitivity import refit
from triage.model.spec import FitOptions

INPUTS = Inputs(numeric=("age",), category=("hospital", "department"))
EFFECT = {"Good": -0.5, "Poor": 0.5, "Frail": 0.0, "Plain": 0.0, "Tiny": 0.0}


def network(*, language_effect=0.0, support_effect=0.0):
    """Frail has older patients and ordinary care. Tiny is ordinary too, and had a run of bad luck."""
    rng = np.random.default_rng(1)
    hospital = np.repeat(list(EFFECT), [5000, 5000, 5000, 5000, 12])
    size = len(hospital)
    stays = pd.DataFrame(
        {
            "hospital": pd.Categorical(hospital),
            "department": pd.Categorical(rng.choice(["Medicine", "Surgery"], size)),
            "language": pd.Categorical(rng.choice(["English", "Welsh"], size, p=[0.9, 0.1])),
            "age": (rng.normal(60, 10, size) + 15 * (hospital == "Frail")).round(),
            "supported": (rng.random(size) < 0.8 * bool(support_effect)).astype(float),
        }
    )
    stays["elsewhere"] = -2 + 0.05 * (stays["age"] - 60) + language_effect * (stays["language"] == "Welsh")
    stays["true"] = (
        stays["elsewhere"] + [EFFECT[name] for name in hospital] + support_effect * stays["supported"]
    )
    stays["readmitted"] = (rng.random(size) < expit(stays["true"])).astype(float)
    stays.loc[hospital == "Tiny", "readmitted"] = [1.0] * 5 + [0.0] * 7
    return stays


def fitted(stays, inputs=INPUTS):
    return refit(select_terms(partitioned(stays), inputs, FitOptions(interactions=False)).spec, stays)


@pytest.fixture(scope="module")
def stays():
    return network()


@pytest.fixture(scope="module")
def model(stays):
    return fitted(stays)


def test_a_true_model_simulates_every_group_and_counts_them_as_pandas_does(model, stays):
    checks = posterior_predictive(model, stays)
    assert not checks["misfit"].any()
    hospitals = checks[checks["heading"] == "Hospital"].set_index("name")
    assert hospitals["observed"].to_dict() == stays.groupby("hospital")["readmitted"].sum().to_dict()
    assert checks.groupby("heading")["stays"].sum().eq(len(stays)).all()
    assert (checks["heading"] == "Department").sum() == 10


def test_simulated_counts_vary_by_chance_and_by_doubt_about_the_model(model, stays):
    """For the total, the two are equal, so its variance is twice the binomial one."""
    total, risk = posterior_predictive(model, stays).iloc[0], expit(stays["true"])
    assert (total["high"] - total["low"]) / 3.92 == pytest.approx(np.sqrt(2 * risk @ (1 - risk)), rel=0.15)


def test_a_subgroup_that_the_inputs_understate_is_a_misfit():
    stays = network(language_effect=0.5)
    checks = posterior_predictive(fitted(stays), stays)
    assert checks.loc[checks["misfit"] & (checks["z"] > 0), "name"].tolist() == ["Welsh"]


def test_support_that_patients_had_is_simulated_too():
    stays = network(support_effect=-0.24)
    assert abs(posterior_predictive(fitted(stays), stays)["z"].iloc[0]) < 1


def test_prior_draws_have_the_stated_priors(model):
    drawn = prior_model(model, draws=20_000)
    assert drawn.coefficients[:, 0].mean() == pytest.approx(model.layout.prior_mean[0], abs=0.03)
    # A coefficient under a half-normal(s) scale has variance s squared, and a kurtosis of 9.
    pooled = drawn.coefficients[:, model.layout.pooled]
    assert pooled.std() == pytest.approx(model.spec.options.pooling_prior, rel=0.03)
    assert (pooled**4).mean() / pooled.var() ** 2 == pytest.approx(9, rel=0.15)


def test_the_prior_predictive_is_wide_and_blind_to_the_outcomes(model, stays):
    found = prior_predictive(model, stays)
    assert found.rate.low < 0.05 < found.observed < 0.4 < found.rate.high
    assert found.shares[["prior", "posterior"]].sum().tolist() == pytest.approx([1, 1])
    assert prior_predictive(model, stays.assign(readmitted=1.0)).rate == found.rate


def test_standardised_rates_recover_the_truth_and_forgive_a_frail_case_mix(model, stays):
    rates = standardised_rates(model, stays)["hospital"].set_index("name")
    sums = expit(stays[["true", "elsewhere"]]).groupby(stays["hospital"]).sum()
    truth = (stays["readmitted"].mean() * sums["true"] / sums["elsewhere"]).reindex(rates.index)
    assert truth.between(rates["low"], rates["high"]).all()
    assert rates.drop("Tiny").eval("high - low").max() < 0.035
    assert rates["raw"]["Frail"] > 1.5 * rates["raw"]["Plain"]
    assert rates["value"]["Frail"] == pytest.approx(rates["value"]["Plain"], abs=0.02)
    assert rates["pooled"]["Tiny"] < 0.65 * rates["raw"]["Tiny"]


def test_there_are_no_rates_for_places_that_the_model_does_not_read(stays):
    assert standardised_rates(fitted(stays, Inputs(numeric=("age",))), stays) == {}
    one = stays[stays["hospital"] == "Plain"]
    assert list(standardised_rates(fitted(one), one)) == ["department"]
