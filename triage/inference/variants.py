"""The other reasonable choices under which a model is refitted, to see how far its risks rest on them."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from triage.extract.columns import label
from triage.extract.mapping import Mapping
from triage.model.spec import Category, ModelSpec
from triage.model.tally import HOSPITAL_DEPARTMENT
from triage.model.terms import LEAST_EVENTS
from triage.model.unknowns import EMPTY_MEANS_NONE

MOST_FITTED = 100_000
POWERS = {0.25: "twice as wide", 4.0: "half as wide"}
EXTREME = 0.005  # of each tail of each number
FREQUENT = 0.01  # of patients


class Topic(StrEnum):
    BASELINE = "As fitted"
    PRIORS = "Priors"
    MISSING = "Missing values"
    OUTLIERS = "Outliers"
    TERMS = "Dropping terms"


@dataclass(frozen=True)
class Variant:
    topic: Topic
    change: str
    spec: ModelSpec
    kept: np.ndarray | None = None  # which fitted stays, if not all


def variants(spec: ModelSpec, stays: pd.DataFrame, mapping: Mapping | None = None) -> Iterator[Variant]:
    """Those that would change anything here, and that leave enough stays to fit."""
    for variant in (*_priors(spec), *_missing(spec, stays), *_outliers(spec, stays), *_terms(spec, mapping)):
        if variant.kept is not None:
            outcomes = np.bincount(stays["readmitted"].to_numpy(int)[variant.kept], minlength=2)
            if variant.kept.all() or outcomes.min() < LEAST_EVENTS:
                continue
        yield variant


def power_scaled(spec: ModelSpec, power: float, family: str) -> ModelSpec:
    """Raise one family of top-level priors to a power (Kallioinen, Paananen, Bürkner and Vehtari 2024).

    A normal or half-normal density to the power `a` is the same family with its SD over the root of `a`.
    So this is exact, where the paper's importance weights would add noise to a count of offers.
    """
    scaled = (
        p.model_copy(update={"sd": p.sd / power**0.5}) if p.family == family else p for p in spec.priors
    )
    return spec.changed(priors=tuple(scaled))


def _priors(spec: ModelSpec) -> Iterator[Variant]:
    for family, words in (("pooled", "Pooling priors"), ("normal", "Baseline and trend priors")):
        for power, width in POWERS.items():
            yield Variant(Topic.PRIORS, f"{words} {width}", power_scaled(spec, power, family))


def _missing(spec: ModelSpec, stays: pd.DataFrame) -> Iterator[Variant]:
    gappy = [v for v in spec.variables.values() if v.missing and v.name not in EMPTY_MEANS_NONE]
    if not gappy:
        return
    own = spec.options.missing == "own_effect"
    options = spec.options.model_copy(update={"missing": "average" if own else "own_effect"})
    words = "Missing counts as the average" if own else "Missing has its own effect"
    yield Variant(Topic.MISSING, words, spec.changed(options=options))
    usual = list({variable.columns[0] for variable in gappy if 2 * variable.missing < spec.stays})
    yield Variant(
        Topic.MISSING, "Only complete stays fitted", spec, stays[usual].notna().all(axis=1).to_numpy()
    )


def _outliers(spec: ModelSpec, stays: pd.DataFrame) -> Iterator[Variant]:
    numbers = stays[[number.column for number in spec.numbers]]
    extreme = numbers.lt(numbers.quantile(EXTREME)) | numbers.gt(numbers.quantile(1 - EXTREME))
    yield Variant(
        Topic.OUTLIERS, "Without stays with an extreme number", spec, ~extreme.any(axis=1).to_numpy()
    )
    if "patient_id" in stays:
        visits = stays["patient_id"].value_counts()
        frequent = stays["patient_id"].isin(visits.index[visits > visits.quantile(1 - FREQUENT)])
        yield Variant(Topic.OUTLIERS, "Without the most frequent patients", spec, ~frequent.to_numpy())


def _terms(spec: ModelSpec, mapping: Mapping | None) -> Iterator[Variant]:
    main = tuple(t for t in spec.terms if len(t.variables) < 2 or t.variables == HOSPITAL_DEPARTMENT)
    if main != spec.terms:
        yield Variant(Topic.TERMS, "Without any interaction", spec.with_terms(main, spec.priors))
    # The secondary diagnoses share their terms, so they go together.
    inputs = {v.columns[0]: isinstance(v, Category) and v.is_list for v in spec.variables.values()}
    for column, is_list in inputs.items():
        name = "Other diagnoses" if is_list else label(column, mapping)
        yield Variant(Topic.TERMS, f"Without: {name}", spec.without(column))
