import numpy as np
import pytest
from scipy.signal import lfilter

from triage.inference.convergence import largest_rhat, least_weighted_ess, slowest
from triage.inference.weights import resample
from triage.model.diagnostics import Diagnostics

NOISE = np.random.default_rng(0).normal(size=(4, 1000, 300))
EVEN = np.full((4, 1000), 1 / 4000)


def test_the_quick_screen_keeps_every_kind_of_trouble():
    draws = NOISE.copy()
    draws[0, :, 5] += 0.4
    draws[1, :, 50] *= 1.6
    draws[..., 250] = lfilter([1], [1, -0.9], draws[..., 250])
    watched = slowest(draws)
    assert {5, 50, 250} <= set(watched)
    assert len(watched) <= 80
    assert largest_rhat(draws[..., watched]) == largest_rhat(draws) > 1.01


def test_ess_allows_for_autocorrelation():
    sticky = lfilter([1], [1, -0.8], NOISE[..., :1], axis=1)
    assert least_weighted_ess(sticky, EVEN) == pytest.approx(4000 * 0.2 / 1.8, rel=0.25)


def test_ess_allows_for_uneven_weights():
    weights = np.exp(NOISE[..., 1])
    weights /= weights.sum()
    assert least_weighted_ess(NOISE[..., :1], weights) == pytest.approx(1 / (weights**2).sum(), rel=0.25)


def test_resampling_keeps_each_draw_in_proportion():
    kept = resample(np.array([0.5, 0, 0.3, 0.2]), 10, np.random.default_rng(0))
    assert np.bincount(kept).tolist() == [5, 0, 3, 2]


@pytest.mark.parametrize(
    "change",
    [
        {"rhat_max": 1.011},
        {"rhat_max": np.nan},
        {"ess_min": 399},
        {"divergences": 1},
        {"pareto_k": 0.7},
        {"pareto_k": np.nan},
    ],
)
def test_each_limit_fails_a_fit_alone(change):
    limits = {
        "method": "fast",
        "seconds": 1,
        "draws": 4000,
        "rhat_max": 1.01,
        "ess_min": 400,
        "divergences": 0,
        "pareto_k": 0.69,
    }
    assert Diagnostics(**limits).failures == []
    assert len(Diagnostics(**limits | change).failures) == 1
