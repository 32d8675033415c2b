"""Every prior, with its reason.

A category with many levels has a scale of its own. Small or overlapping terms of one kind share theirs:
alone, each says too little about it, which predicts no better and samples far worse.
"""

from triage.model.spec import SMALL_CATEGORIES, Category, FitOptions, Prior, Term

SLOPE = "number trends"
MAIN_DIAGNOSIS = "main diagnosis"
OTHER_DIAGNOSES = "other diagnoses"
BENDS = "number bends"
DEPARTMENTS = "departments within hospitals"
INTERACTIONS = {"cells": "category pairs", "slopes": "varying trends", "surface": "number pairs"}
MOST_LEVELS_IN_A_SMALL_CATEGORY = 4

_DIAGNOSES_REASON = (
    "A code is like its condition, and a condition like its body system, until shown not to be."
)
_SHARED = {
    BENDS: (
        "Bends in each number's curve",
        "Risk may leave a straight line, but near values have near effects.",
    ),
    SMALL_CATEGORIES: (
        "Categories of a few levels, and values not recorded",
        "Most such things matter little, and the data decide how little. A gap in the record is one of them.",
    ),
    MAIN_DIAGNOSIS: ("Main diagnosis", _DIAGNOSES_REASON),
    OTHER_DIAGNOSES: ("Other diagnoses", _DIAGNOSES_REASON),
    DEPARTMENTS: (
        "Departments within hospitals",
        "A department is like its hospital and its kind until shown not to be.",
    ),
    INTERACTIONS["cells"]: (
        "Pairs of categories",
        "A combination is the sum of its parts until shown not to be.",
    ),
    INTERACTIONS["slopes"]: (
        "Trends that vary by group",
        "A number acts alike in every group until shown not to.",
    ),
    INTERACTIONS["surface"]: ("Pairs of numbers", "Two numbers act separately until shown not to."),
}


def category_prior(category: Category) -> str:
    """The name of the prior on its levels."""
    if category.view != "value":
        return OTHER_DIAGNOSES if category.is_list else MAIN_DIAGNOSIS
    small = len(category.levels) <= MOST_LEVELS_IN_A_SMALL_CATEGORY and not category.is_grouping
    return SMALL_CATEGORIES if small else category.name


def priors_for(
    terms: tuple[Term, ...], categories: tuple[Category, ...], options: FitOptions
) -> tuple[Prior, ...]:
    fixed = {prior.name: prior for prior in _fixed(options)}
    reason = "The data decide how much the levels differ. One with few stays is pulled toward the rest."
    pooled = {category.name: (category.label, reason) for category in categories} | _SHARED
    names = (
        [term.prior for term in terms]
        + [SLOPE] * any(term.kind == "curve" for term in terms)
        + [SMALL_CATEGORIES]
    )
    return tuple(
        Prior(
            name=name,
            label=pooled[name][0],
            family="pooled",
            sd=options.pooling_prior,
            reason=pooled[name][1],
        )
        if name in pooled
        else fixed[name]
        for name in dict.fromkeys(names)
    )


def _fixed(options: FitOptions) -> tuple[Prior, ...]:
    return (
        Prior(
            name="intercept",
            label="Baseline risk",
            family="normal",
            mean=-2.0,
            sd=1.0,
            reason="Centred on 12 readmissions in 100, and allowing anything from about 2 to 50.",
        ),
        Prior(
            name=SLOPE,
            label="Trend of each number",
            family="normal",
            sd=options.slope_prior,
            reason="One standard deviation of a routine measurement seldom doubles the odds of readmission.",
        ),
        Prior(
            name="supported",
            label="Discharge support",
            family="normal",
            mean=-0.24,
            sd=0.07,
            reason="Trials give a relative risk of 0.82 (0.73 to 0.91; Leppin and others, 2014). "
            "At a risk of one in five, that is an odds ratio of about 0.79.",
        ),
    )
