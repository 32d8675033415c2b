import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.calibration import calibration_curve as binned_by_scikit_learn

from triage.evaluation.calibration import curve_of
from triage.evaluation.performance import sample_of


def calibration_curve(stays):
    return curve_of(sample_of(stays, score="risk", effect=0, seed=0))


def scored(truth, stays=30_000, seed=0):
    rng = np.random.default_rng(seed)
    risk = expit(rng.normal(-2, 0.7, stays))
    return pd.DataFrame({"risk": risk, "readmitted": (rng.random(stays) < truth(risk)).astype(float)})


def bent(risk):
    return expit(logit(risk) + 0.5 * np.maximum(logit(risk) + 2, 0))


def test_the_curve_follows_a_bend_and_its_band_leaves_the_diagonal():
    smooth = calibration_curve(scored(bent)).smooth
    assert smooth["observed"].to_numpy() == pytest.approx(bent(smooth["predicted"]), abs=0.025)
    high = smooth[smooth["predicted"] > 0.2]
    assert (high["low"] > high["predicted"]).all()


def test_the_band_covers_a_calibrated_model_at_most_points():
    curves = [calibration_curve(scored(lambda risk: risk, 1500, seed)).smooth for seed in range(40)]
    covered = pd.concat(curves).eval("low <= predicted <= high").mean()
    assert 0.88 <= covered < 1


def test_bins_agree_with_scikit_learn():
    stays = scored(bent)
    observed, predicted = binned_by_scikit_learn(
        stays["readmitted"], stays["risk"], n_bins=10, strategy="quantile"
    )
    bins = calibration_curve(stays).bins
    assert bins["observed"].to_numpy() == pytest.approx(observed)
    assert bins["predicted"].to_numpy() == pytest.approx(predicted)


def test_there_is_no_curve_without_enough_readmissions():
    assert calibration_curve(scored(lambda risk: risk, 40)) is None


def test_a_constant_risk_gives_one_point():
    stays = scored(bent, 2000).assign(risk=0.1)
    assert calibration_curve(stays).smooth["observed"].tolist() == pytest.approx(
        [stays["readmitted"].mean()], abs=1e-3
    )
