import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from triage.cohort.inputs import Inputs
from triage.decision.policy import Policy
from triage.evaluation.review.model_checks import Grade
from triage.evaluation.review.sensitivity import offers_changed, sensitivity_check
from triage.inference.partitions import partitioned
from triage.inference.selection import select_terms
from triage.inference.sensitivity import refit, refit_risks
from triage.inference.variants import power_scaled, variants
from triage.model.spec import FitOptions


def simulated(size, *, missing_effect=0.0, seed=0):
    rng = np.random.default_rng(seed)
    signal, noise, gap = rng.normal(size=size), rng.normal(size=size), rng.random(size) < 0.3
    return pd.DataFrame(
        {
            "stay_id": [str(number) for number in range(size)],
            "signal": signal,
            "noise": np.where(gap, np.nan, noise),
            "readmitted": (rng.random(size) < expit(-2.2 + 0.7 * signal + missing_effect * gap)).astype(
                float
            ),
        }
    )


def spec_of(stays, *numeric):
    return select_terms(partitioned(stays), Inputs(numeric=numeric), FitOptions(interactions=False)).spec


def sensitivity(stays):
    judged = simulated(3000, seed=1)
    risks = refit_risks(refit(spec_of(stays, "signal", "noise"), stays), stays, judged)
    found = offers_changed(risks, judged, Policy())
    return found, (found.changes.set_index("change").eval("gained + lost") / found.offers)


@pytest.mark.parametrize("power", [0.25, 4])
def test_power_scaling_matches_quadrature_of_the_powered_prior(power):
    stays = pd.DataFrame({"readmitted": [1.0] * 14 + [0.0] * 12})
    spec = spec_of(stays)
    prior = next(prior for prior in spec.priors if prior.name == "intercept")
    grid = np.linspace(-6, 4, 2001)
    density = stats.norm.pdf(grid, prior.mean, prior.sd) ** power * stats.binom.pmf(14, 26, expit(grid))
    draws = refit(power_scaled(spec, power, "normal"), stays).coefficients[:, 0]
    assert draws.mean() == pytest.approx(np.average(grid, weights=density), abs=0.02)


def test_with_many_stays_only_the_input_that_matters_changes_many_offers():
    found, share = sensitivity(simulated(12_000))
    assert share["Without: Signal"] > 0.5
    assert share.drop("Without: Signal").max() < 0.15
    assert share.filter(like="priors").max() < 0.03
    assert sensitivity_check(found).grade is Grade.PASS


def test_a_gap_that_tells_of_the_outcome_shows_as_sensitivity_to_missing_values():
    found, share = sensitivity(simulated(6000, missing_effect=1.2))
    assert share["Missing counts as the average"] > 0.25
    assert sensitivity_check(found).grade is Grade.CAUTION


def test_outlier_refits_leave_out_just_the_extreme_and_the_frequent():
    stays = simulated(1000).assign(patient_id=["often"] * 30 + [str(number) for number in range(970)])
    kept = {variant.change: variant.kept for variant in variants(spec_of(stays, "signal"), stays)}
    assert stays["patient_id"][~kept["Without the most frequent patients"]].tolist() == ["often"] * 30
    ranks = stays["signal"].rank()[~kept["Without stays with an extreme number"]]
    assert sorted(ranks) == [1, 2, 3, 4, 5, 996, 997, 998, 999, 1000]
    assert not any("complete" in change for change in kept)
