import pytest

from benchmarks.audit_errors import false_flag_rate, power
from triage.evaluation.pooling import Evidence, alone, pool

OVERALL = Evidence(2000, 2000, 0.9, 20_000)


def seen(observed, expected):
    return Evidence(observed, expected, 0.9, 10 * expected)


@pytest.mark.parametrize("stays", [1500, 12_000])
def test_a_calibrated_model_is_seldom_flagged_among_a_hundred_subgroups(stays):
    assert false_flag_rate(120, seed=0, stays=stays) <= 0.05


def test_a_ratio_of_one_and_a_half_in_a_thousand_stays_is_nearly_always_flagged():
    assert power(120, seed=0, ratio=1.5) >= 0.9


def test_noise_is_shrunk_and_a_real_difference_stands():
    noisy, real, *_ = pool([seen(10, 6), seen(320, 200), *[seen(100, 100)] * 40], OVERALL)
    assert noisy.ratio.value < 1.05
    assert real.ratio.value == pytest.approx(1.6, abs=0.04)


def test_subgroups_that_truly_differ_are_pooled_less():
    alike, varied = [seen(200, 200)] * 20, [seen(120, 200), seen(320, 200)] * 10
    among_alike, among_varied = (
        pool([seen(30, 20), *rest], OVERALL)[0].ratio.value for rest in (alike, varied)
    )
    assert among_alike < 1.1 < 1.25 < among_varied


def test_with_ample_data_the_grid_agrees_with_the_gamma_posterior():
    group = seen(3000, 2000)
    pooled, exact = pool([group], OVERALL)[0].ratio, alone(group).ratio
    assert (pooled.low, pooled.value, pooled.high) == pytest.approx(
        (exact.low, exact.value, exact.high), rel=0.003
    )
