"""Whole fits against exact NUTS, a known truth, a published table and another library."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from benchmarks.agreement import CASES, agreement
from benchmarks.coverage import coverage
from benchmarks.peers import lightgbm_risks, load_cohort
from triage.cohort.holdout import split_holdout
from triage.cohort.inputs import Inputs
from triage.inference.fitting import fit_model

# Each hospital's death rate, A to L, in the BUGS Examples, volume 1 (MRC Biostatistics Unit).
SURGICAL_MEANS = np.array([530, 1031, 705, 592, 515, 690, 668, 1231, 698, 784, 1023, 684]) / 10_000
SURGICAL_SDS = np.array([196, 218, 175, 79, 133, 147, 160, 223, 145, 199, 176, 117]) / 10_000


@pytest.mark.parametrize("case", CASES)
def test_the_fast_route_agrees_with_exact_nuts(case):
    found = agreement(*CASES[case])
    assert found["route"] == "fast"
    assert found["risk gap, rms"] < 1.5
    assert found["scale gap, largest"] < 3.5
    assert found["ratio of risk SDs"] == pytest.approx(1, abs=0.07)


def test_intervals_hold_the_true_risk():
    held = pd.DataFrame([coverage(5000, seed) for seed in range(10)]).mean()
    assert 0.93 <= held["All stays"] <= 0.97
    # Ten simulations measure the smaller groups only to about a point. The benchmark runs more.
    assert held.between(0.92, 0.98).all(), held


def test_the_published_surgical_table(public_data):
    hospitals = pd.read_csv(public_data / "surgical" / "surgical.csv")
    patients = hospitals.loc[hospitals.index.repeat(hospitals["operations"])]
    patients["readmitted"] = (patients.groupby("hospital").cumcount() < patients["deaths"]) * 1.0
    rates = fit_model(patients, Inputs(category=("hospital",))).model.risk_draws(hospitals)
    assert (np.abs(rates.mean(axis=1) - SURGICAL_MEANS) < SURGICAL_SDS / 2).all()
    np.testing.assert_allclose(rates.std(axis=1), SURGICAL_SDS, rtol=0.2)


@pytest.mark.usefixtures("public_data")
def test_it_is_as_accurate_as_tuned_lightgbm_on_real_stays():
    cohort = load_cohort("uci-diabetes")
    fitting, held_out = split_holdout(cohort)
    model = fit_model(fitting, cohort.inputs).model
    ours, theirs = model.predict(held_out)["risk"], lightgbm_risks(fitting, held_out, cohort.inputs)[0]
    outcome = held_out["readmitted"]
    assert model.diagnostics.method == "fast"
    assert roc_auc_score(outcome, theirs) <= roc_auc_score(outcome, ours) < 0.71
    assert log_loss(outcome, ours) <= log_loss(outcome, theirs)
