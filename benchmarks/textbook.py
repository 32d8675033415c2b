"""The same model written in PyMC the usual way: non-centred, indexed, and evaluated on every stay."""

import time

import arviz as az
import numpy as np
import nutpie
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


def textbook_fit(
    stays: pd.DataFrame, spec: ModelSpec, *, draws: int, tune: int, most_seconds: float | None
) -> tuple[float, str]:
    """Seconds, compiling included, and how far it got. `pm.sample` would choose nutpie too."""
    started = time.perf_counter()
    compiled = nutpie.compile_pymc_model(textbook_model(stays, spec))
    sampler = nutpie.sample(
        compiled, draws=draws, tune=tune, chains=CHAINS, seed=0, progress_bar=False, blocking=False
    )
    try:
        data = sampler.wait(timeout=most_seconds and most_seconds - (time.perf_counter() - started))
    except TimeoutError:
        seconds, data = time.perf_counter() - started, sampler.abort()
        made = sum(int(data[part]["scale"][..., 0].count()) for part in ("warmup_posterior", "posterior"))
        return seconds, f"stopped after {made:,} of its {CHAINS * (tune + draws):,} iterations"
    seconds = time.perf_counter() - started
    effective = az.ess(data, var_names=["scale", "coefficient"])
    return seconds, f"least ESS {min(float(effective[name].min()) for name in ('scale', 'coefficient')):.0f}"
