"""The same model written in PyMC the usual way: non-centred, indexed, and evaluated on every stay."""

import time

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm

from triage.inference.sampler import CHAINS
from triage.model.design import encode, entries
from triage.model.layout import lay_out
from triage.model.spec import ModelSpec


def textbook_model(stays: pd.DataFrame, spec: ModelSpec) -> pm.Model:
    layout, encoded = lay_out(spec), encode(spec, stays)
    with pm.Model() as model:
        scale = pm.HalfNormal("scale", layout.scale_prior)
        sd = pm.math.switch(layout.pooled, scale[layout.scale], layout.prior_sd)
        coefficient = pm.Deterministic(
            "coefficient", layout.prior_mean + sd * pm.Normal("z", shape=len(layout.names))
        )
        log_odds = 0
        for term in spec.terms:
            own = layout.coefficients[term.name]
            effects = pm.math.dot(layout.basis[layout.columns[term.name], own].toarray(), coefficient[own])
            columns, values = entries(spec, term, encoded, len(stays))
            for index, value in zip(columns.T, values.T, strict=True):
                log_odds += effects[np.ascontiguousarray(index)] * value.astype(float)
        pm.Bernoulli("readmitted", logit_p=log_odds, observed=stays["readmitted"].to_numpy())
    return model


def textbook_fit(stays: pd.DataFrame, spec: ModelSpec, *, draws: int, tune: int) -> tuple[float, float]:
    """Seconds, compiling included, and the least effective sample size."""
    started = time.perf_counter()
    with textbook_model(stays, spec):
        data = pm.sample(
            draws,
            tune=tune,
            chains=CHAINS,
            random_seed=0,
            progressbar=False,
            compute_convergence_checks=False,
        )
    seconds = time.perf_counter() - started
    effective = az.ess(data, var_names=["scale", "coefficient"])
    return seconds, min(float(effective[name].min()) for name in ("scale", "coefficient"))
