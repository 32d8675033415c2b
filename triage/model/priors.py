"""Every prior, with its reason."""

from triage.model.spec import Category, FitOptions, Number, Prior, Term

SLOPE = "trend of a number"
MISSING = "not recorded"

_REASONS = {
    "curve": "Risk may bend away from a straight line, but neighbouring values have similar effects.",
    "levels": "The data decide how much the levels differ. One with few stays is pulled toward the rest.",
    "cells": "A combination acts as the sum of its parts unless the data show otherwise.",
    "slopes": "The number acts alike in every group unless the data show otherwise.",
    "surface": "The two numbers act separately unless the data show otherwise.",
}


def shared_priors(options: FitOptions) -> tuple[Prior, Prior]:
    """The priors that serve many terms: on numbers' trends, and on values not recorded."""
    return (
        Prior(
            name=SLOPE,
            label="Trend of each number",
            family="normal",
            sd=options.slope_prior,
            reason="One standard deviation of a routine measurement seldom doubles the odds of readmission.",
        ),
        Prior(
            name=MISSING,
            label="A value not recorded",
            family="pooled",
            sd=options.pooling_prior,
            reason="A gap in the record can say something, so its effect may differ from the average.",
        ),
    )


def term_prior(term: Term, variables: dict[str, Number | Category], options: FitOptions) -> Prior:
    if term.kind == "intercept":
        return Prior(
            name=term.name,
            label="Baseline risk",
            family="normal",
            mean=-2.0,
            sd=1.0,
            reason="Centred on 12 readmissions in 100, and allowing anything from about 2 to 50.",
        )
    if term.kind == "support":
        return Prior(
            name=term.name,
            label="Discharge support",
            family="normal",
            mean=-0.24,
            sd=0.07,
            reason="Trials give a relative risk of 0.82 (0.73 to 0.91; Leppin and others, 2014). "
            "At a risk of one in five, that is an odds ratio of 0.79.",
        )
    return Prior(
        name=term.name,
        label=" by ".join(variables[name].label for name in term.variables),
        family="pooled",
        sd=options.pooling_prior,
        reason=_REASONS[term.kind],
    )
