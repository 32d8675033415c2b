"""The doubt that a score carries for what is not known: values missing, and levels never fitted.

Each is a fixed set of draws kept with the model's other effects, so a stay gets the same score every time.
"""

import zlib

import numpy as np
from scipy.special import ndtri

from triage.model.layout import Layout, has_own_missing_effect
from triage.model.spec import Category, ModelSpec, Number

# Empty because there was no earlier stay, not because nobody recorded it.
EMPTY_MEANS_NONE = ("days_since_last",)


def shares(variable: Number | Category) -> np.ndarray:
    """How the fitted stays with a recorded value fall on the knots or levels."""
    weights = np.array(variable.shares if isinstance(variable, Number) else variable.counts)
    return weights / weights.sum()


def add_unknowns(effects: np.ndarray, spec: ModelSpec, layout: Layout, scales: np.ndarray) -> None:
    """Widen the rows for other and missing in `effects`, which is (design columns, draws)."""
    draws = effects.shape[1]
    scale_of = dict(zip((prior.name for prior in spec.pooled_priors), scales.T, strict=True))
    for term in spec.terms:
        rows = effects[layout.columns[term.name]]
        if term.kind in ("levels", "cells", "slopes"):
            other = -2 if term.kind == "levels" else -1
            rows[other] += scale_of[term.prior] * ndtri(_evenly_spread(f"other {term.name}", draws))
        if term.kind in ("levels", "curve") and term.name not in EMPTY_MEANS_NONE:
            rows[-1] += _what_it_might_have_been(spec, spec.variables[term.name], rows)


def _what_it_might_have_been(spec: ModelSpec, variable: Number | Category, rows: np.ndarray) -> np.ndarray:
    weights, draws = shares(variable), rows.shape[1]
    values = np.searchsorted(np.cumsum(weights), _evenly_spread(f"missing {variable.name}", draws))
    spread = rows[values, np.arange(draws)] - weights @ rows[: len(weights)]
    if not has_own_missing_effect(spec, variable):
        return spread
    # The fitted effect already matches such stays' average risk, which spread in the log odds would raise.
    return spread - (0.5 - spec.readmitted / spec.stays) * spread.var()


def _evenly_spread(name: str, draws: int) -> np.ndarray:
    """Evenly spaced shares, in an order that depends on the name alone."""
    return (np.random.default_rng(zlib.crc32(name.encode())).permutation(draws) + 0.5) / draws
