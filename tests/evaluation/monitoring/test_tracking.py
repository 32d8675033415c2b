import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from triage.evaluation.monitoring.tracking import EFFECT, MONTHLY_STEP, SHIFT, TILT, Outcomes, follow

FLAT = (100, 100, 0)
STILL = np.zeros(3)


def outcomes(rng, period, *, shift=0.0, tilt=0.0, effect=0.0):
    log_odds = rng.normal(-2, 0.9, len(period))
    supported = 1.0 * ((log_odds > -2) & (rng.random(len(period)) < 0.6)) * bool(effect)
    chance = expit(log_odds + shift + tilt * (log_odds + 1.5)) * (1 - effect * supported)
    return Outcomes(log_odds, 1.0 * (rng.random(len(period)) < chance), supported, period)


def test_one_period_with_a_flat_prior_is_logistic_regression():
    seen = outcomes(np.random.default_rng(0), np.zeros(5000, int), shift=-1.5, tilt=-0.3)
    track = follow(seen, periods=1, prior_sd=FLAT, effect=0)
    design = sm.add_constant(seen.log_odds - track.centre[0])
    fit = sm.GLM(seen.readmitted, design, sm.families.Binomial(), offset=seen.log_odds).fit()
    assert track.mean[0, 0, :EFFECT] == pytest.approx(fit.params, abs=1e-3)
    assert track.covariance[0, 0, :EFFECT, :EFFECT] == pytest.approx(fit.cov_params(), rel=0.01)
    assert track.expected[0, 0] == pytest.approx(seen.readmitted.sum(), rel=1e-3)


def test_without_drift_month_by_month_equals_all_at_once():
    monthly = outcomes(np.random.default_rng(1), np.repeat(np.arange(12), 2000), shift=0.3)
    together = Outcomes(monthly.log_odds, monthly.readmitted, monthly.supported, 0 * monthly.period)
    first = follow(monthly, periods=12, prior_sd=FLAT, effect=0, step=STILL)
    second = follow(together, periods=1, prior_sd=FLAT, effect=0)
    assert first.mean[-1] == pytest.approx(second.mean[0], abs=0.005)
    assert first.sd(SHIFT)[-1] == pytest.approx(second.sd(SHIFT)[0], rel=0.02)


def test_a_month_with_no_stays_keeps_the_estimate_and_widens_it_by_one_step():
    seen = outcomes(np.random.default_rng(2), np.repeat([0, 2], 500))
    track = follow(seen, periods=3, prior_sd=(0.1, 0.1, 0), effect=0)
    assert track.mean[1] == pytest.approx(track.mean[0])
    assert track.sd(SHIFT)[1] == pytest.approx(np.hypot(track.sd(SHIFT)[0], MONTHLY_STEP[SHIFT]))
    assert np.isnan(track.log_expected_sd[1, 0])


def test_intervals_cover_a_calibration_that_really_wanders():
    rng = np.random.default_rng(3)
    groups, periods = 300, 8
    group, period = np.divmod(np.repeat(np.arange(groups * periods), 150), periods)
    steps = rng.normal(0, MONTHLY_STEP[SHIFT], (periods, groups))
    steps[0] = rng.normal(0, 0.1, groups)
    shift = steps.cumsum(axis=0)
    seen = outcomes(rng, period, shift=shift[period, group])
    track = follow(seen, periods=periods, prior_sd=(0.1, 0.1, 0), effect=0, group=group)
    covered = abs(track.mean[..., SHIFT] - shift) < 1.96 * track.sd(SHIFT)
    assert covered.mean() == pytest.approx(0.95, abs=0.025)


def test_support_is_told_apart_from_drift():
    seen = outcomes(np.random.default_rng(4), np.zeros(100_000, int), shift=0.2, effect=0.4)
    track = follow(seen, periods=1, prior_sd=(1, 1, 1), effect=0)
    assert track.mean[0, 0, [SHIFT, TILT, EFFECT]] == pytest.approx([0.2, 0, 0.4], abs=0.04)


@pytest.mark.parametrize("everyone", [0.0, 1.0])
@pytest.mark.parametrize("effect", [0.0, 1.0])
def test_extreme_outcomes_and_effects_stay_finite(everyone, effect):
    seen = outcomes(np.random.default_rng(5), np.repeat([0, 1], 300), effect=0.2)
    seen = Outcomes(seen.log_odds, np.full(600, everyone), seen.supported, seen.period)
    track = follow(seen, periods=2, prior_sd=(0.1, 0.1, 0.5), effect=effect)
    assert np.isfinite(track.covariance).all()
    assert np.sign(track.mean[-1, 0, SHIFT]) == 2 * everyone - 1
