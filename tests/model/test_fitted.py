import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from triage.model.fitted import DRAWS, FittedModel


def width(model, stays):
    scores = model.predict(stays)
    return logit(scores["risk_high"]) - logit(scores["risk_low"])


@pytest.fixture(scope="module")
def complete(stays):
    return stays.dropna(subset=["sodium", "lives_alone"]).head(500)


def test_risks_are_near_the_truth_without_support(model, stays):
    risk = model.predict(stays)["risk"]
    assert np.corrcoef(risk, stays["true_risk"])[0, 1] > 0.93
    supported = stays["supported"] == 1
    assert risk[supported].mean() == pytest.approx(stays.loc[supported, "true_risk"].mean(), rel=0.05)
    assert risk[supported].mean() > 1.1 * stays.loc[supported, "readmitted"].mean()
    pd.testing.assert_series_equal(model.predict(stays.drop(columns="supported"))["risk"], risk)


def test_the_summary_is_that_of_the_draws(model, complete):
    scores, draws = model.predict(complete), model.risk_draws(complete)
    assert draws.shape == (len(complete), DRAWS)
    assert draws.dtype == np.float32
    np.testing.assert_allclose(scores["risk"], draws.mean(axis=1), rtol=1e-5)
    limits = np.quantile(draws, [0.025, 0.975], axis=1, method="weibull")
    np.testing.assert_allclose(scores[["risk_low", "risk_high"]], limits.T, rtol=0.005)
    np.testing.assert_array_equal(model.risk_draws(complete, 50), draws[:, :50])


def test_a_score_does_not_depend_on_the_other_rows_or_on_dtypes(model, stays):
    together = model.predict(stays)
    shuffled = stays.sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(model.predict(shuffled), together.loc[shuffled.index], check_exact=True)
    for row in range(0, len(stays), 997):
        alone = pd.DataFrame([stays.iloc[row].to_dict()], index=[row])
        pd.testing.assert_frame_equal(model.predict(alone), together.loc[[row]], check_exact=True)


def test_no_stays_give_no_scores(model, stays):
    assert list(model.predict(stays.head(0))) == ["risk", "risk_low", "risk_high", "unusual"]
    assert model.risk_draws(stays.head(0)).shape == (0, DRAWS)


def test_a_missing_value_widens_the_interval_and_keeps_such_stays_calibrated(model, stays, complete):
    assert (width(model, complete.assign(sodium=np.nan)) > width(model, complete)).mean() > 0.95
    missing = stays[stays["sodium"].isna()]
    widened, plain = (each.predict(missing)["risk"].mean() for each in (model, model.for_groups()))
    assert widened == pytest.approx(plain, rel=0.01)
    assert widened == pytest.approx(missing["true_risk"].mean(), rel=0.08)


def test_a_patient_still_in_hospital_gets_the_average_over_what_is_not_yet_known(model, stays, complete):
    unknown = complete.drop(columns=["disposition", "length_of_stay"])
    possible = stays[["disposition", "length_of_stay"]].sample(60, random_state=0)
    average = np.mean(
        [model.predict(unknown.assign(**values))["risk"] for values in possible.to_dict("records")], axis=0
    )
    scores = model.predict(unknown)
    assert np.median(np.abs(scores["risk"] / average - 1)) < 0.1
    assert np.median(width(model, unknown) / width(model, complete)) > 1.3
    assert (scores["unusual"] == "").all()


def test_a_new_hospital_is_drawn_from_the_population_of_hospitals(model, complete):
    new = complete.assign(hospital="Opened last week")
    assert np.median(width(model, new) / width(model, complete)) > 1.2
    assert model.predict(new)["unusual"].str.contains("Hospital is one that the model has not seen").all()
    pd.testing.assert_frame_equal(model.predict(new), model.predict(complete.assign(hospital="Another")))


@pytest.mark.parametrize("sodium", [1380.0, np.inf])
def test_a_wild_number_is_flagged_and_scored_as_the_highest_fitted(model, complete, sodium):
    wild = model.predict(complete.assign(sodium=sodium))
    highest = model.predict(complete.assign(sodium=model.spec.number("sodium").greatest))
    assert wild["unusual"].str.contains("Sodium is outside the range").all()
    np.testing.assert_array_equal(wild["risk"], highest["risk"])


def test_a_nearly_empty_record_is_flagged(model, complete):
    assert model.predict(complete[["age"]])["unusual"].str.contains("Most of what is usually recorded").all()
    assert (model.predict(complete)["unusual"] == "").all()


def test_recalibrations_compose_and_are_saved(model, complete):
    twice = model.recalibrated(np.full(7, 0.3), np.full(7, 0.8)).recalibrated(
        np.full(900, -0.1), np.full(900, 0.5)
    )
    loaded = FittedModel.from_bytes(twice.to_bytes())
    expected = -0.1 + 0.5 * (0.3 + 0.8 * logit(model.risk_draws(complete)))
    np.testing.assert_allclose(logit(loaded.risk_draws(complete)), expected, atol=1e-4)
    assert loaded.spec == model.spec


def test_a_saved_model_scores_alike_in_a_process_without_pymc_or_numba(model, stays, tmp_path):
    (tmp_path / "model").write_bytes(model.to_bytes())
    stays.head(50).assign(hospital="New").to_parquet(tmp_path / "stays")
    script = """
import sys, pathlib, pandas as pd
from triage.model import effects, explain, fitted
model = fitted.FittedModel.from_bytes(pathlib.Path("model").read_bytes())
model.predict(pd.read_parquet("stays")).to_parquet("scores")
assert not {"pymc", "pytensor", "numba"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    expected = model.predict(stays.head(50).assign(hospital="New"))
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "scores"), expected, check_exact=True)
