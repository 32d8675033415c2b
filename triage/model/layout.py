"""The coefficients of a model: which prior each has, and how they give the design's columns their effects."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from triage.model.design import term_spans, width
from triage.model.priors import SLOPE
from triage.model.spec import SMALL_CATEGORIES, Category, ModelSpec, Number, Term
from triage.model.variables import MOST_LEVELS


@dataclass(frozen=True)
class Layout:
    """Log odds are `design_matrix(spec, stays) @ basis @ coefficients`.

    Under their priors the coefficients are independent, given the scales. The arrays have an item a
    coefficient; `scale` indexes `spec.pooled_priors`, and is -1 where the prior is a fixed normal.
    """

    basis: sparse.csr_array
    columns: dict[str, slice]
    coefficients: dict[str, slice]
    names: tuple[str, ...]
    scale: np.ndarray
    prior_mean: np.ndarray
    prior_sd: np.ndarray
    scale_prior: np.ndarray

    @property
    def pooled(self) -> np.ndarray:
        return self.scale >= 0

    @property
    def wide(self) -> np.ndarray:
        """Whether each is in the widest term, if that is hundreds of hospitals or of their departments."""
        span = max(self.coefficients.values(), key=lambda span: span.stop - span.start)
        members = np.zeros(len(self.names), bool)
        members[span] = span.stop - span.start > MOST_LEVELS + 1
        return members & (self.scale == self.scale[span.start])

    def sd_given(self, scales: np.ndarray) -> np.ndarray:
        """Each coefficient's prior SD at these scales: (..., scales) to (..., coefficients)."""
        return np.where(self.pooled, scales[..., self.scale], self.prior_sd)


@dataclass(frozen=True)
class _Block:
    basis: sparse.sparray | np.ndarray
    priors: list[str]
    names: list[str]


def lay_out(spec: ModelSpec) -> Layout:
    blocks = [_block(spec, term) for term in spec.terms]
    by_name = {prior.name: prior for prior in spec.priors}
    scales = {prior.name: index for index, prior in enumerate(spec.pooled_priors)}
    priors = [by_name[name] for block in blocks for name in block.priors]
    stops = np.cumsum([len(block.priors) for block in blocks]).tolist()
    pairs = list(zip(spec.terms, blocks, stops, strict=True))
    return Layout(
        basis=sparse.csr_array(sparse.block_diag([sparse.coo_array(block.basis) for block in blocks])),
        columns=term_spans(spec),
        coefficients={term.name: slice(stop - len(block.priors), stop) for term, block, stop in pairs},
        names=tuple(f"{term.name}[{name}]" for term, block, _ in pairs for name in block.names),
        scale=np.array([scales.get(prior.name, -1) for prior in priors]),
        prior_mean=np.array([prior.mean for prior in priors]),
        prior_sd=np.array([prior.sd for prior in priors]),
        scale_prior=np.array([prior.sd for prior in spec.pooled_priors]),
    )


def has_own_missing_effect(spec: ModelSpec, variable: Number | Category) -> bool:
    return variable.missing > 0 and spec.options.missing == "own_effect"


def cell_levels(spec: ModelSpec, term: Term) -> list[tuple[str, ...]]:
    """The level of each category in each cell of a `cells` or `slopes` term."""
    categories = spec.categories_of(term)
    names = [(*category.levels, "(other)", "(not recorded)") for category in categories]
    codes = np.unravel_index(term.cells, [category.width for category in categories])
    return list(zip(*([own[code] for code in of] for own, of in zip(names, codes, strict=True)), strict=True))


def _block(spec: ModelSpec, term: Term) -> _Block:
    size = width(spec, term)
    match term.kind:
        case "intercept" | "support" | "surface":
            return _Block(np.eye(size), [term.prior] * size, [str(index + 1) for index in range(size)])
        case "cells" | "slopes":
            names = [", ".join(levels) for levels in cell_levels(spec, term)]
            return _Block(sparse.eye_array(size, len(names)), [term.prior] * len(names), names)
        case "curve":
            return _with_missing(spec, spec.number(term.name), _curve(spec.number(term.name), term.prior))
        case "levels":
            return _with_missing(
                spec, spec.category(term.name), _levels(spec.category(term.name), term.prior)
            )


def _curve(number: Number, prior: str) -> _Block:
    """The last row, for a missing value, is the average over the fitted stays: zero."""
    bends = len(number.shapes) - 1
    return _Block(
        np.vstack([np.transpose(number.shapes), np.zeros(bends + 1)]),
        [SLOPE, *[prior] * bends],
        ["trend", *(f"bend {index + 1}" for index in range(bends))],
    )


def _levels(category: Category, prior: str) -> _Block:
    """Other levels sit at the population's centre, and a missing one at the stays' average."""
    first = int(category.has_reference)
    size = len(category.levels)
    # Among hundreds of levels the two are all but the same, and zeros keep the levels unrelated.
    average = np.array([category.counts]) / sum(category.counts) * (size <= MOST_LEVELS)
    basis = sparse.vstack(
        [sparse.eye_array(category.missing_code, size), sparse.coo_array(average)], format="csc"
    )
    return _Block(basis[:, first:], [prior] * (size - first), list(category.levels[first:]))


def _with_missing(spec: ModelSpec, variable: Number | Category, block: _Block) -> _Block:
    if not has_own_missing_effect(spec, variable):
        return block
    rows = block.basis.shape[0]
    basis = sparse.hstack([sparse.coo_array(block.basis), sparse.eye_array(rows, 1, k=1 - rows)])
    return _Block(basis, [*block.priors, SMALL_CATEGORIES], [*block.names, "(not recorded)"])
