"""The sparse design matrix: a row a stay, and a column for each knot, level or cell of each term."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import sparse

from triage.cohort.support import was_supported
from triage.model.spec import Category, ModelSpec, Number, Term
from triage.model.variables import viewed

# A category's code for "no effect at all": an empty place in a list, or the centre of a population.
NOTHING = -1
SURFACE_SHAPES = 2

type Encoded = dict[tuple[str, str], np.ndarray]
"""By (variable, column): a category's codes, or a number as `encode_number` gives it."""

type Entries = tuple[np.ndarray, np.ndarray]
"""Design columns and their values, each (stays, entries a stay)."""


def encode(spec: ModelSpec, stays: pd.DataFrame) -> Encoded:
    """An absent column is missing in every stay."""
    encoded: Encoded = {}
    for name, variable in spec.variables.items():
        for column in variable.columns:
            values = stays[column] if column in stays else pd.Series(np.nan, index=stays.index)
            encoded[name, column] = (
                encode_number(variable, values.to_numpy(float))
                if isinstance(variable, Number)
                else _codes(variable, column, values)
            )
    if any(term.kind == "support" for term in spec.terms):
        encoded["support", "supported"] = was_supported(stays).astype(float)
    return encoded


def encode_number(number: Number, values: np.ndarray) -> np.ndarray:
    """A row a stay: the value, its position among the knots, and the first shapes' heights there.

    A missing value sits one past the last knot. Its heights are zero, the average over the fitted stays.
    """
    size = len(number.knots)
    position = np.interp(values, number.knots, np.arange(size))
    position[np.isnan(position)] = size
    below = position.astype(int)
    shapes = np.pad(number.shapes[:SURFACE_SHAPES], ((0, 0), (0, 2)))
    heights = [shape[below] + np.diff(shape)[below] * (position - below) for shape in shapes]
    return np.array([values, position, *heights], np.float32).T


def design_matrix(spec: ModelSpec, stays: pd.DataFrame) -> sparse.csr_array:
    return encoded_design(spec, encode(spec, stays), len(stays))


def encoded_design(spec: ModelSpec, encoded: Encoded, size: int) -> sparse.csr_array:
    spans = term_spans(spec)
    columns, values = stacked_entries(spec, spec.terms, spans, encoded, size)
    kept = values != 0
    starts = np.concatenate([[0], np.cumsum(kept.sum(axis=1))]).astype(np.int32)
    width = spans[spec.terms[-1].name].stop
    return sparse.csr_array((values[kept], columns[kept], starts), shape=(size, width))


def stacked_entries(
    spec: ModelSpec, terms: Iterable[Term], spans: dict[str, slice], encoded: Encoded, size: int
) -> Entries:
    """The entries of these terms, in the columns of the whole design."""
    columns, values = [], []
    for term in terms:
        term_columns, term_values = entries(spec, term, encoded, size)
        columns.append(term_columns + spans[term.name].start)
        values.append(term_values)
    return np.hstack(columns, dtype=np.int32), np.hstack(values, dtype=np.float32)


def term_spans(spec: ModelSpec) -> dict[str, slice]:
    """Each term's columns in the design."""
    spans, start = {}, 0
    for term in spec.terms:
        spans[term.name] = slice(start, start := start + width(spec, term))
    return spans


def width(spec: ModelSpec, term: Term) -> int:
    """Numbers end with a column for missing, crossings with one for other, categories with both."""
    match term.kind:
        case "intercept" | "support":
            return 1
        case "curve":
            return len(spec.number(term.name).knots) + 1
        case "levels":
            return spec.category(term.name).width
        case "cells" | "slopes":
            return len(term.cells) + len(term.gaps) + 1
        case "surface":
            first, second = (spec.number(name).shapes[:SURFACE_SHAPES] for name in term.variables)
            return len(first) * len(second)


def entries(spec: ModelSpec, term: Term, encoded: Encoded, size: int) -> Entries:
    """One term's entries, in its own columns."""

    def read(name: str) -> np.ndarray:
        return encoded[name, spec.variables[name].columns[0]]

    match term.kind:
        case "intercept":
            return np.zeros((size, 1), int), np.ones((size, 1))
        case "support":
            return np.zeros((size, 1), int), encoded["support", "supported"][:, None]
        case "curve":
            above, below = np.modf(read(term.name)[:, 1])
            return np.column_stack([below, np.ceil(below + above)]).astype(int), np.column_stack(
                [1 - above, above]
            )
        case "levels":
            category = spec.category(term.name)
            codes = np.column_stack([encoded[term.name, column] for column in category.columns])
            return np.maximum(codes, 0), codes > (0 if category.has_reference else NOTHING)
        case "cells":
            first, second = map(read, term.variables)
            cells = first * spec.category(term.variables[1]).width + second
            return cell_columns(term, cells), ((first != NOTHING) & (second != NOTHING))[:, None]
        case "slopes":
            number, codes = map(read, term.variables)
            return cell_columns(term, codes), (number[:, 2] * (codes != NOTHING))[:, None]
        case "surface":
            first, second = (read(name)[:, 2:] for name in term.variables)
            products = np.hstack([first * shape[:, None] for shape in second.T])
            return np.broadcast_to(np.arange(products.shape[1]), products.shape), products


def _codes(category: Category, column: str, values: pd.Series) -> np.ndarray:
    positions, recorded = pd.factorize(values.array)
    # An unlisted whole code is spoken for by its stem.
    other = NOTHING if category.view == "code" else category.other_code + category.columns.index(column)
    codes = [category.codes.get(viewed(value, category.view), other) for value in recorded.tolist()]
    # A missing value has position -1, which picks the last code.
    return np.array([*codes, NOTHING if category.is_list else category.missing_code])[positions]


def cell_columns(term: Term, codes: np.ndarray) -> np.ndarray:
    """Codes before the first cell or after the last are clipped to the table's ends, which mean other."""
    listed = np.array(term.cells + term.gaps)
    columns = np.full(listed.max() + 3, len(listed))
    columns[listed + 1] = np.arange(len(listed))
    return columns.take(codes + 1, mode="clip")[:, None]
