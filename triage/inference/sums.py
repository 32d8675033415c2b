"""The fit's passes over the rows. Each is a function of one partition, and the results add."""

from dataclasses import dataclass

import numba
import numpy as np
import pandas as pd
from scipy import sparse

from triage.inference.partitions import Partitions
from triage.model.design import design_matrix
from triage.model.spec import ModelSpec

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(7)
_STAYS_A_PRODUCT = 256
_DRAWS_A_PRODUCT = 256


@dataclass(frozen=True)
class Rows:
    """One partition's design matrix and outcomes, and the posterior variance of each stay's log odds."""

    design: sparse.csr_array
    readmitted: np.ndarray
    variance: np.ndarray


@dataclass(frozen=True)
class Expansion:
    """The expected log likelihood's derivatives, by design column.

    `half_curvature` plus its transpose is minus the second derivative. `weight` is that matrix's diagonal
    for a column of ones and zeros, and `weighted_risk` the same sum with each stay counted by its risk.
    """

    gradient: np.ndarray
    half_curvature: np.ndarray
    weight: np.ndarray
    weighted_risk: np.ndarray

    def __add__(self, other: "Expansion") -> "Expansion":
        return Expansion(
            *(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True))
        )


def design_rows(stays: pd.DataFrame, spec: ModelSpec) -> Rows:
    return Rows(design_matrix(spec, stays), stays["readmitted"].to_numpy(np.float32), np.zeros(len(stays)))


def all_rows(rows: Partitions[Rows]) -> Rows:
    """Every partition in one piece, for the exact model."""
    parts = rows.total(lambda part: [part])
    return Rows(
        sparse.vstack([part.design for part in parts], format="csr"),
        np.concatenate([part.readmitted for part in parts]),
        np.concatenate([part.variance for part in parts]),
    )


def with_variance(rows: Rows, covariance: np.ndarray) -> Rows:
    """`covariance` is that of the design columns' effects."""
    variance = _row_variances(*_arrays(rows.design), covariance)
    return Rows(rows.design, rows.readmitted, np.maximum(variance, 0))


def expand(rows: Rows, effects: np.ndarray) -> Expansion:
    risk, weight = expected_risk_and_weight(rows.design @ effects, rows.variance)
    half_curvature = np.zeros((len(effects), len(effects)))
    _add_outer_products(*_arrays(rows.design), weight, half_curvature)
    gradient, *weights = (rows.design.T @ np.column_stack([rows.readmitted - risk, weight, weight * risk])).T
    return Expansion(gradient, half_curvature, *weights)


def log_likelihood(rows: Rows, effects: np.ndarray) -> np.ndarray:
    """The exact Bernoulli log likelihood of each draw. `effects` is (design columns, draws), float32."""
    total = (rows.readmitted.astype(float) @ rows.design) @ effects
    starts, columns, values = _arrays(rows.design)
    for first in range(0, effects.shape[1], _DRAWS_A_PRODUCT):
        draws = slice(first, first + _DRAWS_A_PRODUCT)
        some = np.ascontiguousarray(effects[:, draws])
        odds = np.empty((_STAYS_A_PRODUCT, some.shape[1]), np.float32)
        for stay in range(0, len(rows.readmitted), _STAYS_A_PRODUCT):
            odds.fill(-np.inf)
            _write_log_odds(starts[stay : stay + _STAYS_A_PRODUCT + 1], columns, values, some, odds)
            np.exp(odds, out=odds)
            odds += 1
            # One logarithm serves four stays.
            total[draws] -= np.log(odds.reshape(4, -1, some.shape[1]).prod(axis=0)).sum(axis=0)
    return total


def expected_risk_and_weight(mean: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The means of p and p(1 - p) when the log odds are normal, by Gauss-Hermite quadrature."""
    risk = 0.5 + 0.5 * np.tanh((mean + np.sqrt(variance) * _NODES[:, None]) / 2)
    weights = _WEIGHTS / _WEIGHTS.sum()
    return weights @ risk, weights @ (risk * (1 - risk))


def _arrays(design: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    # Unsigned indices spare the compiled loops a test for negative ones at every step.
    return design.indptr.view(np.uint32), design.indices.view(np.uint32), design.data


@numba.njit(nogil=True, cache=True, fastmath=True)
def _add_outer_products(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, weight: np.ndarray, half: np.ndarray
) -> None:
    for stay in range(len(weight)):
        stop = starts[stay + 1]
        for first in range(starts[stay], stop):
            weighted, row = weight[stay] * values[first], half[columns[first]]
            row[columns[first]] -= 0.5 * weighted * values[first]
            for second in range(first, stop):
                row[columns[second]] += weighted * values[second]


@numba.njit(nogil=True, cache=True, fastmath=True)
def _write_log_odds(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, effects: np.ndarray, out: np.ndarray
) -> None:
    """A sparse product, in wider vector instructions than SciPy's build may assume."""
    for stay in range(len(starts) - 1):
        row = out[stay]
        for draw in range(len(row)):
            row[draw] = 0
        for entry in range(starts[stay], starts[stay + 1]):
            value, own = values[entry], effects[columns[entry]]
            for draw in range(len(row)):
                row[draw] += value * own[draw]


@numba.njit(nogil=True, cache=True, fastmath=True)
def _row_variances(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, covariance: np.ndarray
) -> np.ndarray:
    variance = np.zeros(len(starts) - 1)
    for stay in range(len(variance)):
        stop = starts[stay + 1]
        for first in range(starts[stay], stop):
            row = covariance[columns[first]]
            shared = -0.5 * row[columns[first]] * values[first]
            for second in range(first, stop):
                shared += row[columns[second]] * values[second]
            variance[stay] += 2 * values[first] * shared
    return variance
