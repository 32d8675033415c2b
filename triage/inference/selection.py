"""Which interactions a model gets. One rule serves every extract, and it sees the fitting stays only."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from triage.cohort.inputs import Inputs
from triage.errors import TriageError
from triage.extract.mapping import Mapping
from triage.inference.gaussian import Approximation, approximate
from triage.inference.partitions import Partitions
from triage.inference.sums import design_rows, expected_risk_and_weight
from triage.model.design import encode, encoded_design, entries, width
from triage.model.fitted import FittedModel
from triage.model.priors import INTERACTIONS, priors_for
from triage.model.spec import Category, FitOptions, ModelSpec, Number, Term
from triage.model.tally import tally
from triage.model.terms import choose_inputs, main_spec
from triage.model.unknowns import shares

STRONGEST_INPUTS = 20
MOST_LEVELS_CROSSED = 100
LEAST_EVIDENCE = 2.0
EVIDENCE_A_CELL = 0.03
MOST_OF_EACH_KIND = {"cells": 3, "slopes": 7, "surface": 4}
MOST_CELLS = 250
LEAST_INFORMATION_A_CELL = 0.07
ALIKE = 0.5
_SCALES_TRIED = np.geomspace(0.005, 0.5, 25)[:, None]


@dataclass(frozen=True)
class Selection:
    """The chosen model, and the fit without interactions from which to start on it."""

    spec: ModelSpec
    start: FittedModel | None


def select_terms(
    stays: Partitions[pd.DataFrame], inputs: Inputs, options: FitOptions, mapping: Mapping | None = None
) -> Selection:
    """Fit the main effects, then keep the pairs of strong inputs that best explain what is left over."""
    inputs = choose_inputs(inputs, options, stays.total(_checked_dtypes)[0])
    spec = main_spec(stays.total(tally, inputs), inputs, options, mapping)
    if not options.interactions:
        return Selection(spec, None)
    main = approximate(stays.map(design_rows, spec), spec, tolerance=1)
    candidates = _candidates(main)
    if not candidates:
        return Selection(spec, main.model(draws=2))
    sums = stays.total(_residual_sums, spec, main.layout.basis @ main.mean, candidates)
    edges = np.cumsum([width(spec, term) for term in candidates])[:-1]
    chosen = tuple(
        _with_gaps(spec, term) for term in _chosen(candidates, np.split(sums, edges, axis=1), spec.stays)
    )
    priors = priors_for(spec.terms + chosen, spec.categories, options)
    return Selection(spec.with_terms(spec.terms + chosen, priors), main.model(draws=2))


def _checked_dtypes(stays: pd.DataFrame) -> list[pd.Series]:
    if "readmitted" not in stays or not stays["readmitted"].isin([0, 1]).all():
        raise TriageError("Every stay to be fitted needs a known outcome. Fit the cohort's eligible stays.")
    return [stays.dtypes]


def _candidates(main: Approximation) -> list[Term]:
    spec, effects = main.spec, main.layout.basis @ main.mean

    def strength(variable: Number | Category) -> float:
        """The variance, over the stays, of its main effect."""
        weights = shares(variable) * (1 - variable.missing / spec.stays)
        own = effects[main.layout.columns[variable.name]]
        weights, own = np.append(weights, 1 - weights.sum()), np.append(own[: len(weights)], own[-1])
        return float(weights @ (own - weights @ own) ** 2)

    strengths: dict[str, float] = defaultdict(float)
    for variable in spec.variables.values():
        if isinstance(variable, Number) or not variable.is_list:
            strengths[variable.columns[0]] += strength(variable)
    strongest = sorted(strengths, key=lambda column: -strengths[column])[:STRONGEST_INPUTS]
    broad = (c for c in spec.categories if c.view in ("value", "chapter") and not c.is_list)
    crossable: list[Number | Category] = [
        *spec.numbers,
        *(c for c in broad if len(c.levels) <= MOST_LEVELS_CROSSED),
    ]
    present = {term.variables for term in spec.terms}
    pairs = combinations([variable for variable in crossable if variable.columns[0] in strongest], 2)
    return [_crossed(a, b) for a, b in pairs if not {(a.name, b.name), (b.name, a.name)} & present]


def _crossed(first: Number | Category, second: Number | Category) -> Term:
    """Numbers come before categories."""
    names = (first.name, second.name)
    if isinstance(second, Number):
        return Term(kind="surface", prior=INTERACTIONS["surface"], variables=names)
    if isinstance(first, Number):
        return Term(
            kind="slopes", prior=INTERACTIONS["slopes"], variables=names, cells=tuple(range(second.width))
        )
    return Term(
        kind="cells",
        prior=INTERACTIONS["cells"],
        variables=names,
        cells=tuple(range(first.width * second.width)),
    )


def _residual_sums(
    stays: pd.DataFrame, spec: ModelSpec, effects: np.ndarray, terms: list[Term]
) -> np.ndarray:
    """(3, the terms' columns): the log likelihood's gradient and curvature in each column, and its sum."""
    encoded, size = encode(spec, stays), len(stays)
    risk, weight = expected_risk_and_weight(encoded_design(spec, encoded, size) @ effects, np.zeros(size))
    residual = stays["readmitted"].to_numpy(float) - risk
    sums = []
    for term in terms:
        columns, values = entries(spec, term, encoded, size)
        flat, values = columns.ravel("F"), values.T
        parts = (values * residual, values * values * weight, values)
        sums.append([np.bincount(flat, part.ravel(), width(spec, term)) for part in parts])
    return np.hstack(sums)


def _chosen(candidates: list[Term], sums: list[np.ndarray], stays: int) -> tuple[Term, ...]:
    """The best of each kind, and every pair of numbers that measure much the same thing.

    Such a pair can matter greatly yet show no evidence here, since each number's own curve mimics it.
    """
    alike, judged = [], []
    for term, (gradient, information, total) in zip(candidates, sums, strict=True):
        if term.kind == "surface" and abs(total[0]) / stays > ALIKE:
            alike.append((abs(total[0]), term))
        else:
            judged.append(_judged(term, gradient, information))
    chosen = _best(alike, MOST_OF_EACH_KIND["surface"])
    for kind, most in MOST_OF_EACH_KIND.items():
        chosen += _best([pair for pair in judged if pair[1].kind == kind and pair[0] >= LEAST_EVIDENCE], most)
    return tuple(chosen)


def _best(scored: list[tuple[float, Term]], most: int) -> list[Term]:
    return [term for _, term in sorted(scored, key=lambda pair: -pair[0])[:most]]


def _judged(term: Term, gradient: np.ndarray, information: np.ndarray) -> tuple[float, Term]:
    """The log Bayes factor at the best scale, less a charge a cell; and the term less its empty cells."""
    against_prior = information * _SCALES_TRIED**2
    by_column = ((gradient * _SCALES_TRIED) ** 2 / (1 + against_prior) - np.log1p(against_prior)) / 2
    best = by_column.sum(axis=1).argmax()
    if term.kind == "surface":
        return float(by_column[best].sum()), term
    fullest = np.argsort(-information, kind="stable")[:MOST_CELLS]
    kept = np.sort(fullest[against_prior[best, fullest] >= LEAST_INFORMATION_A_CELL])
    evidence = by_column[best, kept].sum() - EVIDENCE_A_CELL * len(kept)
    return float(evidence), term.model_copy(update={"cells": tuple(kept.tolist())})


def _with_gaps(spec: ModelSpec, term: Term) -> Term:
    """Places for stays that lack one of its categories, as patients still in hospital lack a disposition."""
    widths = [category.width for category in spec.categories_of(term)]
    lacking = [code for code, cell in enumerate(np.ndindex(*widths)) if np.any(np.add(cell, 1) == widths)]
    return term.model_copy(update={"gaps": tuple(sorted(set(lacking) - set(term.cells)))})
