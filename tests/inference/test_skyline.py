import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest

from triage.inference.skyline import Pull, pack


@pytest.fixture(scope="module")
def pull_and_gradients():
    values, starts, free, gain, by = pt.fvector(), pt.lvector(), pt.dvector(), pt.dvector(), pt.dvector()
    pull = Pull()(values, starts, free, gain)
    return pytensor.function(
        [values, starts, free, gain, by], [pull, *pytensor.grad((pull * by).sum(), [free, gain])]
    )


@pytest.mark.parametrize(("size", "unrelated"), [(1, 0), (3, 0), (16, 0), (37, 0), (70, 41), (9, 9)])
def test_it_solves_and_differentiates_as_dense_algebra_does(pull_and_gradients, size, unrelated):
    rng = np.random.default_rng(size)
    lower = np.tril(rng.normal(0, 0.2, (size, size)), -1)
    lower[size - unrelated :, size - unrelated :] = 0
    free, gain, by = rng.normal(size=(3, size))
    inverse = np.linalg.inv(np.eye(size) + lower * gain)
    pull, by_free = inverse @ lower @ free, by @ inverse @ lower
    found = pull_and_gradients(*pack(lower, lower != 0), free, gain, by)
    np.testing.assert_allclose(found, [pull, by_free, -pull * by_free], atol=1e-4)


def test_rows_that_share_nothing_take_no_room():
    lower = np.zeros((2000, 2000))
    lower[16:, :16] = 1
    assert len(pack(lower, lower != 0)[0]) == lower.sum()
