"""The model in PyMC. Its priors are written once; the exact and the fast model differ in their likelihood.

Everything that depends on the stays is `pm.Data`, so each model is one small graph whatever is being fitted.
"""

import numpy as np
import pymc as pm
import pytensor.sparse
import pytensor.tensor as pt
from pytensor.graph import Variable
from pytensor.tensor import TensorVariable
from scipy import sparse

from triage.inference.centring import Centring
from triage.inference.sums import Rows
from triage.inference.surrogate import Surrogate
from triage.model.layout import Layout


def plain_model(layout: Layout, rows: Rows) -> pm.Model:
    """The hierarchical logistic regression as one would write it down, for analysts to inspect and extend."""
    with pm.Model(coords={"coefficient_name": layout.names}) as model:
        mean, sd = _prior(layout, _scale(layout))
        _outcome(layout, rows, pm.Normal("coefficient", mean, sd, dims="coefficient_name"))
    return model


def exact_model(layout: Layout, centring: Centring, rows: Rows) -> pm.Model:
    """The same posterior, in the variables of `Centring`."""
    with pm.Model() as model:
        mean, sd = _prior(layout, _scale(layout, default_transform=_Signed()))
        coordinates = _centred(centring.evidence, centring.information, sd)
        coefficient = _product("mixing", centring.mixing, coordinates) + pm.Data("shift", centring.shift)
        _outcome(layout, rows, _with_prior(coefficient, mean, sd))
    return model


def fast_model(layout: Layout, centring: Centring, surrogate: Surrogate) -> pm.Model:
    """The surrogate in place of the outcomes. Here `coefficient` is the pooled coordinates only."""
    pooled = layout.pooled
    with pm.Model() as model:
        sd = _scale(layout, default_transform=_Signed())[pm.Data("block", layout.scale[pooled])]
        coefficient = _with_prior(
            _centred(centring.evidence[pooled], centring.information[pooled], sd), 0, sd
        )
        step = coefficient - pm.Data("centre", surrogate.centre)
        slope = pm.Data("gradient", surrogate.gradient) - _product("triangle", surrogate.triangle, step)
        log_odds = pm.Data("log_odds", surrogate.log_odds) + step[pm.Data("skewed", surrogate.skewed)]
        binomials = pm.Data("trials", surrogate.trials) * pt.softplus(log_odds)
        pm.Potential("surrogate", (slope * step).sum() - binomials.sum())
    return model


def _scale(layout: Layout, **transform: "_Signed") -> TensorVariable:
    return pm.HalfNormal("scale", pm.Data("scale_prior", layout.scale_prior), **transform)


def _prior(layout: Layout, scale: TensorVariable) -> tuple[TensorVariable, TensorVariable]:
    """Each coefficient's mean and SD: its block's scale if it is pooled, else a fixed one."""
    fixed = ~layout.pooled
    source = np.where(fixed, len(layout.scale_prior) + np.cumsum(fixed) - 1, layout.scale)
    sds = pt.concatenate([scale, pm.Data("fixed_sd", layout.prior_sd[fixed])])
    return pm.Data("prior_mean", layout.prior_mean), sds[pm.Data("block", source)]


def _outcome(layout: Layout, rows: Rows, coefficient: TensorVariable) -> None:
    log_odds = _product("design", rows.design, _product("basis", layout.basis, coefficient))
    pm.Bernoulli("readmitted", logit_p=log_odds, observed=pm.Data("outcome", rows.readmitted))


def _centred(evidence: np.ndarray, information: np.ndarray, prior_sd: TensorVariable) -> TensorVariable:
    sd = prior_sd / pt.sqrt(1 + pm.Data("information", information) * prior_sd**2)
    pm.Potential("jacobian", pt.log(sd).sum())
    return (pm.Flat("standardised", shape=sd.shape) + pm.Data("evidence", evidence) * sd) * sd


def _with_prior(
    coefficient: TensorVariable, mean: TensorVariable | float, sd: TensorVariable
) -> TensorVariable:
    pm.Potential("prior", pm.logp(pm.Normal.dist(mean, sd), coefficient).sum())
    return pm.Deterministic("coefficient", coefficient)


def _product(name: str, matrix: sparse.csr_array, vector: TensorVariable) -> TensorVariable:
    indices = {"columns": matrix.indices, "starts": matrix.indptr, "shape": matrix.shape}
    held = pytensor.sparse.CSR(
        pm.Data(f"{name}_values", matrix.data.astype(float)),
        *(pm.Data(f"{name}_{part}", np.asarray(values, np.int32)) for part, values in indices.items()),
    )
    return pytensor.sparse.structured_dot(held, vector[:, None])[:, 0]


class _Signed(pm.distributions.transforms.Transform):
    """A scale is the size of a number of either sign, which spares the sampler a logarithm's long tail."""

    name = "signed"
    ndim_supp = 0

    def forward(self, value: TensorVariable, *inputs: Variable) -> TensorVariable:
        return value

    def backward(self, value: TensorVariable, *inputs: Variable) -> TensorVariable:
        return pt.abs(value)

    def log_jac_det(self, value: TensorVariable, *inputs: Variable) -> TensorVariable:
        return pt.zeros_like(value)
