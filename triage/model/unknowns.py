"""The doubt that a score carries for what is not known: values missing, and levels never fitted.

Each is a fixed set of draws kept with the model's other effects, so a stay gets the same score every time.
"""

import zlib
from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit, ndtri

from triage.model.design import cell_columns
from triage.model.layout import Layout, has_own_missing_effect
from triage.model.spec import Category, ModelSpec, Number, Term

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
        for other in _other_rows(spec, term):
            rows[other] += scale_of[term.prior] * ndtri(_evenly_spread(f"other {term.name} {other}", draws))
        if term.gaps:
            rows[len(term.cells) : -1] = _what_the_cell_might_have_been(spec, term, rows)
        if term.kind in ("levels", "curve") and term.name not in EMPTY_MEANS_NONE:
            rows[-1] += _what_it_might_have_been(spec, spec.variables[term.name], rows)


def _other_rows(spec: ModelSpec, term: Term) -> Sequence[int]:
    if term.kind == "levels":
        return range(spec.category(term.name).other_code, spec.category(term.name).missing_code)
    return [-1] if term.cells else []


def _what_it_might_have_been(spec: ModelSpec, variable: Number | Category, rows: np.ndarray) -> np.ndarray:
    weights, draws = shares(variable), rows.shape[1]
    spread = rows[_guesses(variable, draws), np.arange(draws)] - weights @ rows[: len(weights)]
    if not has_own_missing_effect(spec, variable):
        return spread
    # The fitted effect already matches such stays' average risk, which spread in the log odds would raise.
    baseline = logit(spec.readmitted / spec.stays)
    return spread - (logit(expit(baseline + spread).mean()) - baseline)


def _what_the_cell_might_have_been(spec: ModelSpec, term: Term, rows: np.ndarray) -> np.ndarray:
    categories, draws = spec.categories_of(term), rows.shape[1]
    widths = [category.width for category in categories]
    codes = [
        np.where(known[:, None] == category.missing_code, _guesses(category, draws), known[:, None])
        for category, known in zip(categories, np.unravel_index(term.gaps, widths), strict=True)
    ]
    columns = cell_columns(term, np.ravel_multi_index(codes, widths).ravel())
    return rows[columns.reshape(-1, draws), np.arange(draws)]


def _guesses(variable: Number | Category, draws: int) -> np.ndarray:
    """A knot or level for each draw, the same in every term that reads the variable."""
    return np.searchsorted(np.cumsum(shares(variable)), _evenly_spread(f"missing {variable.name}", draws))


def _evenly_spread(name: str, draws: int) -> np.ndarray:
    """Evenly spaced shares, in an order that depends on the name alone."""
    return (np.random.default_rng(zlib.crc32(name.encode())).permutation(draws) + 0.5) / draws
