"""The model in PyMC. The exact and the fast model share everything but their likelihood.

Whatever depends on the stays is a data variable, so each is one small graph whatever is being fitted.
"""

import numpy as np
import pymc as pm
import pytensor.sparse
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable
from scipy import sparse

from triage.inference.centring import Centring
from triage.inference.skyline import Pull
from triage.inference.sums import Rows
from triage.inference.surrogate import Skews
from triage.model.layout import Layout


def plain_model(layout: Layout, rows: Rows) -> pm.Model:
    """The hierarchical logistic regression as one would write it down, for analysts to inspect and extend."""
    with pm.Model(coords={"coefficient_name": layout.names}) as model:
        sd = _prior_sd(layout, pm.HalfNormal("scale", layout.scale_prior), np.arange(len(layout.names)))
        coefficient = pm.Normal("coefficient", layout.prior_mean, sd, dims="coefficient_name")
        _outcome(rows, _product("basis", layout.basis, coefficient))
    return model


def exact_model(layout: Layout, centring: Centring, rows: Rows) -> pm.Model:
    """The same posterior, in the coordinates of `Centring`."""
    with pm.Model() as model:
        coordinates, _ = _priors(layout, centring)
        effects = _product("basis", layout.basis @ centring.rotation, coordinates)
        _outcome(rows, effects + pm.Data("prior_effects", layout.basis @ layout.prior_mean))
    return model


def fast_model(layout: Layout, centring: Centring, skews: Skews) -> pm.Model:
    """In place of the outcomes, a likelihood whose cost does not depend on the number of stays.

    It is step 1's Gaussian divided by step 1's prior, which leaves a quadratic, and the small groups' skews.
    """
    with pm.Model() as model:
        coordinates, pull = _priors(layout, centring)
        step, precision = coordinates - model["centre"], model["precision"]
        quadratic = (precision - model["information"]) * coordinates**2 - precision * (step + pull) ** 2
        small = {name: pm.Data(f"skew_{name}", values) for name, values in vars(skews).items()}
        own = step[small["coordinates"]] + small["leverage"] * pull[small["coordinates"]]
        skew = own * (small["risk"] + small["weight"] * own / 2) - pt.softplus(small["log_odds"] + own)
        pm.Potential("surrogate", (quadratic / 2).sum() + (small["trials"] * skew).sum())
    return model


def _priors(layout: Layout, centring: Centring) -> tuple[TensorVariable, TensorVariable]:
    """The coordinates, and the pull on each, from variables whose posterior is nearly standard normal."""
    # A half-normal is the size of a normal. Through sinh, the sampler moves that normal along a straight line
    # where the data cannot tell it from zero, and along its logarithm beyond. Either alone has a slow tail.
    resolution = pm.Data("resolution", centring.resolution)
    stretched = pm.Flat("stretched_scale", shape=resolution.shape)
    signed = pm.Deterministic("signed_scale", resolution * pt.sinh(stretched))
    normal = pm.Normal.dist(0, pm.Data("scale_prior", layout.scale_prior))
    pm.Potential("hyperprior", (pm.logp(normal, signed) + pt.log(pt.cosh(stretched))).sum())
    sd = _prior_sd(layout, signed, centring.source)
    centre, precision = pm.Data("centre", centring.centre), pm.Data("precision", centring.precision)
    narrowing = 1 / pt.sqrt(1 + pm.Data("information", centring.information) * sd**2)
    gain = precision * sd * narrowing**2
    unpulled = narrowing * pm.Flat("standardised", shape=centre.shape) + gain * centre
    row_values = pytensor.shared(centring.row_values, "row_values")  # pm.Data would double its precision
    pm.modelcontext(None).register_data_var(row_values)
    pull = Pull()(row_values, pm.Data("row_starts", centring.row_starts), sd * unpulled - centre, sd * gain)
    in_prior_sds = unpulled - gain * pull
    pm.Potential("prior", (pm.logp(pm.Normal.dist(), in_prior_sds) + pt.log(narrowing)).sum())
    return pm.Deterministic("coordinates", sd * in_prior_sds), pt.as_tensor(pull)


def _prior_sd(layout: Layout, scale: TensorVariable, order: np.ndarray) -> TensorVariable:
    """Each coefficient's: its block's scale if it is pooled, else a fixed one."""
    fixed = ~layout.pooled
    block = np.where(fixed, len(layout.scale_prior) + np.cumsum(fixed) - 1, layout.scale)
    return pt.concatenate([scale, pm.Data("fixed_sd", layout.prior_sd[fixed])])[
        pm.Data("block", block[order])
    ]


def _outcome(rows: Rows, effects: TensorVariable) -> None:
    log_odds = _product("design", rows.design, effects)
    pm.Bernoulli("readmitted", logit_p=log_odds, observed=pm.Data("outcome", rows.readmitted))


def _product(name: str, matrix: sparse.csr_array, vector: TensorVariable) -> TensorVariable:
    indices = {"columns": matrix.indices, "starts": matrix.indptr, "shape": matrix.shape}
    held = pytensor.sparse.CSR(
        pm.Data(f"{name}_values", matrix.data.astype(float)),
        *(pm.Data(f"{name}_{part}", np.asarray(values, np.int32)) for part, values in indices.items()),
    )
    return pytensor.sparse.structured_dot(held, vector[:, None])[:, 0]
