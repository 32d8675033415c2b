"""Which inputs a model has, and the terms that every model starts with."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from triage.cohort.inputs import Inputs
from triage.errors import TriageError
from triage.extract.columns import label
from triage.extract.mapping import Mapping
from triage.model.priors import BENDS, DEPARTMENTS, category_prior, priors_for
from triage.model.spec import Category, FitOptions, ModelSpec, Term, View
from triage.model.tally import HOSPITAL_DEPARTMENT, Tally
from triage.model.variables import describe_category, describe_number

LEAST_EVENTS = 10
LEAST_STAYS_THAT_DIFFER = 5
MOST_DEPARTMENTS = 1000
GIVEAWAY_AUROC = 0.9
LEAST_STAYS_TO_JUDGE = 10

# What identifies a stay, or follows from its outcome, cannot be made an input.
_NEVER_INPUTS = {"stay_id", "patient_id", "patient_name", "readmitted", "excluded", "supported"}
_DIAGNOSIS_VIEWS: dict[View, str] = {"chapter": "body system", "stem": "condition", "code": "exact code"}


def choose_inputs(inputs: Inputs, options: FitOptions, dtypes: pd.Series) -> Inputs:
    """The cohort's inputs, less those left out and with those added. `dtypes` are the stays' columns."""
    usual = inputs.columns
    addable = [
        str(column)
        for column, dtype in dtypes.items()
        if column not in _NEVER_INPUTS and not pd.api.types.is_datetime64_any_dtype(dtype)
    ]
    _require_known(options.leave_out, (*usual, *options.add), "left out")
    _require_known(options.add, addable, "added")
    added = [column for column in dict.fromkeys(options.add) if column not in usual]
    numbers = [column for column in added if pd.api.types.is_numeric_dtype(dtypes[column])]

    def kept(*columns: str) -> tuple[str, ...]:
        return tuple(column for column in columns if column not in options.leave_out)

    return Inputs(
        numeric=kept(*inputs.numeric, *numbers),
        category=kept(*inputs.category, *(column for column in added if column not in numbers)),
        diagnoses=kept(*inputs.diagnoses),
    )


def main_spec(tally: Tally, inputs: Inputs, options: FitOptions, mapping: Mapping | None) -> ModelSpec:
    """A term for each input that varies, and for departments within hospitals."""
    _require_events(tally)
    varying, notes = {}, []
    for column in inputs.columns:
        counts = tally.values[column]
        _refuse_giveaway(column, counts, tally, is_number=column in inputs.numeric)
        if column in inputs.diagnoses[1:] or _varies(counts, tally.stays, column in inputs.numeric):
            varying[column] = counts["stays"]
            notes += _separation_notes(label(column, mapping), counts, tally)
        else:
            notes.append(
                f"{label(column, mapping)} is the same in all or nearly all stays, so it is left out."
            )

    numbers = [
        describe_number(c, label(c, mapping), varying[c], tally.stays) for c in inputs.numeric if c in varying
    ]
    categories = [
        describe_category(c, label(c, mapping), {c: varying[c]}, tally.stays)
        for c in inputs.category
        if c in varying
    ]
    categories += [c for c in _diagnoses(inputs.diagnoses, varying, tally.stays) if c.levels]
    terms = (
        Term(kind="intercept", prior="intercept"),
        *([Term(kind="support", prior="supported")] if tally.supported else []),
        *(
            Term(kind="levels", prior=category_prior(category), variables=(category.name,))
            for category in categories
        ),
        *(Term(kind="curve", prior=BENDS, variables=(number.name,)) for number in numbers),
        *_departments(tally, {category.name: category for category in categories}),
    )
    return ModelSpec(
        options=options,
        stays=tally.stays,
        readmitted=tally.readmitted,
        numbers=tuple(numbers),
        categories=tuple(categories),
        terms=terms,
        priors=priors_for(terms, tuple(categories), options),
        notes=tuple(notes),
    )


def _require_known(asked: tuple[str, ...], known: Collection[str], verb: str) -> None:
    if unknown := [column for column in asked if column not in known]:
        raise TriageError(f"{', '.join(unknown)} cannot be {verb}. Choose from: {', '.join(known)}.")


def _require_events(tally: Tally) -> None:
    if min(tally.readmitted, tally.stays - tally.readmitted) < LEAST_EVENTS:
        raise TriageError(
            f"Too few events to fit a model: {tally.readmitted:,} of {tally.stays:,} stays were readmitted. "
            f"It takes at least {LEAST_EVENTS} readmitted and {LEAST_EVENTS} not. Import a longer period."
        )


def _varies(counts: pd.DataFrame, stays: int, is_number: bool) -> bool:
    if len(counts) < (2 if is_number else 1):
        return False
    commonest = max(counts["stays"].max(), stays - counts["stays"].sum())
    return stays - commonest >= LEAST_STAYS_THAT_DIFFER


def _diagnoses(columns: tuple[str, ...], counts: dict[str, pd.Series], stays: int) -> Iterator[Category]:
    """The principal diagnosis has its own effects. The others share theirs, whatever their position."""
    others = {column: counts[column] for column in columns[1:] if len(counts[column])}
    for view, words in _DIAGNOSIS_VIEWS.items():
        if columns and columns[0] in counts:
            principal = {columns[0]: counts[columns[0]]}
            yield describe_category(
                f"diagnosis {view}", f"Main diagnosis ({words})", principal, stays, view=view
            )
        if others:
            yield describe_category(
                f"other diagnosis {view}",
                f"Other diagnoses ({words})",
                others,
                stays,
                view=view,
                is_list=True,
            )


def _departments(tally: Tally, categories: dict[str, Category]) -> Iterator[Term]:
    if not set(HOSPITAL_DEPARTMENT) <= set(categories):
        return
    hospital, department = (categories[name] for name in HOSPITAL_DEPARTMENT)
    largest = tally.values[HOSPITAL_DEPARTMENT]["stays"].sort_index().nlargest(MOST_DEPARTMENTS)
    cells = [
        hospital.codes[where] * department.width + department.codes[which]
        for where, which in largest.index
        if where in hospital.codes and which in department.codes
    ]
    if cells:
        yield Term(kind="cells", prior=DEPARTMENTS, variables=HOSPITAL_DEPARTMENT, cells=tuple(sorted(cells)))


def _refuse_giveaway(column: str, counts: pd.DataFrame, tally: Tally, *, is_number: bool) -> None:
    """No honest input nears an AUROC of 0.9 alone: whole readmission models reach 0.65 to 0.8."""
    if is_number:
        counts = counts.sort_index()
        band_size = max(tally.stays / 50, 2 * LEAST_STAYS_TO_JUDGE)
        counts = counts.groupby((counts["stays"].cumsum() - counts["stays"] / 2) // band_size).sum()
    groups = counts.loc[counts["stays"] >= LEAST_STAYS_TO_JUDGE, ["stays", "readmitted"]].to_numpy(float)
    rest = np.array([tally.stays, tally.readmitted]) - groups.sum(axis=0)
    stays, readmitted = np.vstack([groups, rest]).T
    # With few events, some grouping separates them by chance. Its chi-squared would then be near its mean.
    rate = tally.readmitted / tally.stays
    chi_squared = np.sum((readmitted - rate * stays) ** 2 / np.maximum(stays, 1)) / (rate * (1 - rate))
    order = np.argsort(readmitted / np.maximum(stays, 1))
    events, others = readmitted[order], (stays - readmitted)[order]
    auroc = events @ (np.cumsum(others) - others / 2) / (events.sum() * others.sum())
    if auroc >= GIVEAWAY_AUROC and chi_squared > 5 * len(stays):
        raise TriageError(
            f"The input {column} gives away the outcome: alone, it separates readmitted stays from the rest "
            f"with an AUROC of {auroc:.2f}. It is probably recorded after discharge. Leave it out of the "
            "fit, or out of the mapping's predictors."
        )


def _separation_notes(name: str, counts: pd.DataFrame, tally: Tally) -> list[str]:
    always = counts[counts["stays"] == counts["readmitted"]]["stays"]
    if always.empty or always.max() * np.log(tally.readmitted / tally.stays) > np.log(1e-6 / len(counts)):
        return []
    return [f"Every stay with one value of {name} was readmitted. Check that it is known at discharge."]
