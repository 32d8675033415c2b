"""Step 1: a Gaussian approximation to the posterior, by variational inference, with each scale at its mode.

It chooses terms, centres the sampler and serves sensitivity refits. It is never published: it ignores the
doubt about the scales. Nothing here imports PyMC.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import linalg
from scipy.special import logit

from triage.inference.partitions import Partitions, partitioned
from triage.inference.sums import Rows, design_rows, expand, with_variance
from triage.model.fitted import DRAWS, FittedModel
from triage.model.layout import Layout, lay_out
from triage.model.spec import ModelSpec

MOST_ROUNDS = 30
_LARGEST_STEP = 2.0


@dataclass(frozen=True)
class Approximation:
    """`covariance` inverts the log likelihood's `curvature` plus the prior precision at `scales`."""

    spec: ModelSpec
    layout: Layout
    mean: np.ndarray
    covariance: np.ndarray
    scales: np.ndarray
    curvature: np.ndarray
    mean_risk: np.ndarray  # among the stays at a coefficient's level

    def model(self, *, seed: int = 0, draws: int = DRAWS) -> FittedModel:
        """Draws come in mirrored pairs, so that their mean is exact and two refits differ by no noise."""
        noise = np.random.default_rng(seed).standard_normal((draws // 2, len(self.mean)))
        steps = noise @ linalg.cholesky(self.covariance)
        coefficients = self.mean + np.stack([steps, -steps], axis=1).reshape(-1, len(self.mean))
        return FittedModel(self.spec, coefficients, np.tile(self.scales, (len(coefficients), 1)))


def fit_gaussian(
    stays: pd.DataFrame | Partitions[pd.DataFrame], spec: ModelSpec, *, start: FittedModel | None = None
) -> FittedModel:
    """A quick stand-in for a full fit of `spec`. Starting from a similar model saves rounds."""
    return approximate(partitioned(stays).map(design_rows, spec), spec, start=start).model()


def approximate(
    rows: Partitions[Rows], spec: ModelSpec, *, start: FittedModel | None = None, tolerance: float = 0.25
) -> Approximation:
    """Alternate a Newton step with an update of the scales, until no coefficient moves `tolerance` SDs."""
    layout = lay_out(spec)
    basis = layout.basis
    mean, scales = _starting_point(spec, layout, start)
    refreshes = 0
    for rounds_left in reversed(range(MOST_ROUNDS)):
        expansion = rows.total(expand, basis @ mean)
        curvature = basis.T @ (basis.T @ expansion.half_curvature).T
        curvature += curvature.T.copy()
        gradient = basis.T @ expansion.gradient
        precision = layout.sd_given(scales) ** -2
        covariance = _inverse(curvature, precision, layout.wide)
        step = covariance @ (gradient - precision * (mean - layout.prior_mean))
        moved = np.max(np.abs(step) / np.sqrt(covariance.diagonal()))
        step /= max(1, np.max(np.abs(basis @ step)) / _LARGEST_STEP)
        mean = mean + step
        if (moved < tolerance and refreshes) or not rounds_left:
            break
        # The stays' variances change slowly and cost a pass, so they wait until the mean has nearly settled.
        if moved < 2 and refreshes < 3:
            rows = rows.map(with_variance, np.ascontiguousarray(basis @ (basis @ covariance).T, np.float32))
            refreshes += 1
        scales = _likeliest_scales(layout, mean, covariance.diagonal(), scales)
    mean_risk = (abs(basis.T) @ expansion.weighted_risk) / np.maximum(abs(basis.T) @ expansion.weight, 1e-300)
    return Approximation(spec, layout, mean, covariance, scales, curvature, mean_risk)


def _starting_point(
    spec: ModelSpec, layout: Layout, start: FittedModel | None
) -> tuple[np.ndarray, np.ndarray]:
    known = {layout.names[0]: logit(spec.readmitted / spec.stays)}
    known_scales = {}
    if start:
        known = dict(zip(start.layout.names, start.coefficients.mean(axis=0), strict=True))
        known_scales = {
            p.name: s for p, s in zip(start.spec.pooled_priors, start.scales.mean(axis=0), strict=True)
        }
    return (
        np.array([known.get(name, 0.0) for name in layout.names], float),
        np.array([known_scales.get(prior.name, prior.sd / 3) for prior in spec.pooled_priors], float),
    )


def _inverse(curvature: np.ndarray, precision: np.ndarray, wide: np.ndarray) -> np.ndarray:
    matrix = curvature.copy()
    matrix[np.diag_indices_from(matrix)] += precision
    if not wide.any():
        return linalg.inv(matrix, overwrite_a=True, check_finite=False, assume_a="pos")
    # A wide block's levels share no stays, so its part of the matrix is diagonal: eliminate it first.
    diagonal, rest = matrix.diagonal()[wide], ~wide
    scaled = matrix[np.ix_(rest, wide)] / diagonal
    root = linalg.cholesky(matrix[np.ix_(rest, rest)] - (scaled * diagonal) @ scaled.T, lower=True)
    factor = np.empty((len(root), len(matrix)))
    factor[:, rest], factor[:, wide] = np.eye(len(root)), -scaled
    factor = linalg.solve_triangular(root, factor, lower=True, check_finite=False)
    inverse = factor.T @ factor
    inverse[wide, wide] += 1 / diagonal
    return inverse


def _likeliest_scales(
    layout: Layout, mean: np.ndarray, variance: np.ndarray, scales: np.ndarray
) -> np.ndarray:
    """Toward the mode of each log scale, by MacKay's fixed point with the half-normal prior added.

    What the data say of each coefficient is held still meanwhile, so several steps cost no inversion.
    """
    block, variance = layout.scale[layout.pooled], variance[layout.pooled]
    evidence = mean[layout.pooled] / variance
    information = np.maximum(1 / variance - scales[block] ** -2, 0)
    for _ in range(3):
        precision = information + scales[block] ** -2
        squares = np.bincount(block, (evidence / precision) ** 2, len(scales))
        determined = np.bincount(block, information / precision, len(scales))
        scales = np.sqrt((squares + scales**2) / (determined + (scales / layout.scale_prior) ** 2))
    return scales
