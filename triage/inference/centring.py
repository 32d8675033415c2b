"""The change of variables that makes the posterior nearly a standard normal, worked out from step 1.

It changes how quickly the sampler moves, never what it converges to.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from triage.inference.gaussian import Approximation
from triage.inference.skyline import pack
from triage.model.layout import Layout

LARGEST_BLOCK_ROTATED = 150
NEGLIGIBLE_CORRELATION = 0.002


@dataclass(frozen=True)
class Centring:
    """Step 1's Gaussian as a chain of coordinates, each given those before it. Arrays follow that order.

    Coefficients are `prior_mean + rotation @ coordinates`. At step 1's scales, a coordinate is
    Normal(centre - pull, 1 / sqrt(precision)), where pull = L @ (coordinates - centre). Of that precision,
    `information` comes from the data and the rest from the prior, so the prior's part can be swapped as the
    scales move. A coordinate is then centred where the data speak, and non-centred where they do not.
    """

    rotation: sparse.csr_array
    source: np.ndarray  # a coefficient with the same prior
    centre: np.ndarray
    precision: np.ndarray
    information: np.ndarray
    resolution: np.ndarray  # for each scale, about the least that the data could tell from zero
    row_values: np.ndarray  # L, packed
    row_starts: np.ndarray


def centre(approximation: Approximation) -> Centring:
    layout = approximation.layout
    prior_precision = layout.sd_given(approximation.scales) ** -2
    rotation = _principal_axes(approximation)
    curvature = rotation.T @ (rotation.T @ approximation.curvature).T
    centre = rotation.T @ (approximation.mean - layout.prior_mean)
    variance = (rotation.T * (rotation.T @ approximation.covariance)).sum(axis=1)
    order = _order(layout, centre, variance, prior_precision)
    rotation = rotation[:, order]

    backwards = order[::-1]
    matrix = curvature[np.ix_(backwards, backwards)]
    matrix[np.diag_indices_from(matrix)] += prior_precision[backwards]
    root = linalg.cholesky(matrix, overwrite_a=True, check_finite=False)[::-1, ::-1]
    precision = root.diagonal() ** 2
    sd = np.sqrt(variance[order])
    lower = np.tril(root, -1)
    values, starts = pack(lower / root.diagonal()[:, None], np.abs(lower) * sd > NEGLIGIBLE_CORRELATION)
    information = np.maximum(precision - prior_precision[order], 0)
    blocks = [information[layout.scale[order] == block] for block in range(len(approximation.scales))]
    typical = np.array([np.median(block) if len(block) else 0 for block in blocks])
    return Centring(
        rotation=rotation,
        source=order,
        centre=centre[order],
        precision=precision,
        information=information,
        resolution=1 / np.sqrt(typical + 1),
        row_values=values,
        row_starts=starts,
    )


def _order(
    layout: Layout, centre: np.ndarray, variance: np.ndarray, prior_precision: np.ndarray
) -> np.ndarray:
    """Blocks by the evidence that their scale is not zero (the Savage-Dickey ratio), then the fixed effects.

    A coordinate counts on later ones to make room for it, which they cannot if their scale nears zero.
    A wide block's levels share no stays: placed last of all, their rows stop short of each other.
    """
    narrowing = variance * prior_precision
    evidence = np.bincount(layout.scale + 1, centre**2 / variance + np.log(narrowing))[layout.scale + 1]
    return np.lexsort([-narrowing, evidence, ~layout.pooled, layout.wide])


def _principal_axes(approximation: Approximation) -> sparse.csr_array:
    """A block's prior is the same in every direction, so turning the block leaves its prior as it was."""
    scale = approximation.layout.scale
    rotation = sparse.eye_array(len(scale), format="lil")
    for block in range(len(approximation.scales)):
        members = np.flatnonzero(scale == block)
        if 1 < len(members) <= LARGEST_BLOCK_ROTATED:
            square = np.ix_(members, members)
            rotation[square] = np.linalg.eigh(approximation.covariance[square])[1]
    return rotation.tocsr()
