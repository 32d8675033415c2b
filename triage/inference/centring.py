"""The change of variables that makes the posterior nearly a standard normal, worked out from step 1.

It changes how quickly the sampler moves, never what it converges to.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from triage.inference.gaussian import Approximation

LARGEST_BLOCK_ROTATED = 64


@dataclass(frozen=True)
class Centring:
    """Coefficients are `mixing @ coordinates + shift`.

    A coordinate whose prior SD is s has about the posterior Normal(evidence / t, 1 / sqrt(t)), where
    t = information + 1 / s². So it is centred where the data speak, and non-centred where they do not.
    """

    mixing: sparse.csr_array
    shift: np.ndarray
    evidence: np.ndarray
    information: np.ndarray
    rotated: np.ndarray


def centre(approximation: Approximation) -> Centring:
    """Small blocks turn to their principal axes, and fixed effects are measured from their conditional mean.

    A block's prior is the same in every direction, so turning it leaves the prior as it was.
    """
    layout, mean, covariance = approximation.layout, approximation.mean, approximation.covariance
    fixed, pooled = np.flatnonzero(~layout.pooled), np.flatnonzero(layout.pooled)
    precision = layout.sd_given(approximation.scales) ** -2
    rotation = sparse.lil_array(sparse.diags_array(layout.pooled.astype(float)))
    variance = np.where(layout.pooled, covariance.diagonal(), 1)
    rotated = np.zeros(len(mean), bool)
    for scale in range(len(approximation.scales)):
        members = np.flatnonzero(layout.scale == scale)
        if 1 < len(members) <= LARGEST_BLOCK_ROTATED:
            block = np.ix_(members, members)
            variance[members], rotation[block] = np.linalg.eigh(covariance[block])
            rotated[members] = True

    conditional = linalg.inv(approximation.curvature[np.ix_(fixed, fixed)] + np.diag(precision[fixed]))
    response = np.zeros((len(fixed), len(mean)))
    response[:, pooled] = -conditional @ approximation.curvature[np.ix_(fixed, pooled)]
    fixed_rows = response @ rotation.tocsr()
    fixed_rows[:, fixed] = linalg.cholesky(conditional, lower=True)
    place = sparse.eye_array(len(mean), format="csc")[:, fixed]
    return Centring(
        mixing=sparse.csr_array(rotation + place @ sparse.csr_array(fixed_rows)),
        shift=place @ (mean[fixed] - response @ mean),
        evidence=(rotation.T @ mean) / variance,
        information=np.where(layout.pooled, np.maximum(1 / variance - precision, 0), 1 - precision),
        rotated=rotated,
    )
