"""Whom a set of offers reaches and whom it misses."""

from dataclasses import dataclass

import numpy as np

from triage.evaluation.bootstrap import Sample
from triage.evaluation.decision_curve import net_benefit
from triage.evaluation.estimate import Estimate, from_draws

# Each figure's name in words, and its format.
OFFER_FIGURES = {
    "offer_rate": ("Offer rate", ".1%"),
    "sensitivity": ("Sensitivity", ".1%"),
    "false_positive_rate": ("False-positive rate", ".1%"),
    "ppv": ("Positive predictive value", ".1%"),
    "net_benefit": ("Net benefit", ".3f"),
}

type OfferDraws = dict[str, np.ndarray]


@dataclass(frozen=True)
class OfferFigures:
    """A figure is absent where it is not estimable, as sensitivity is when nobody was readmitted."""

    figures: dict[str, Estimate]
    gaps: dict[str, Estimate]  # less the same figure in the reference subgroup; empty for that subgroup


def offer_draws(sample: Sample, offered: np.ndarray, threshold: float) -> OfferDraws:
    # At a threshold of 1 a false positive has no finite cost, so net benefit is left out.
    priced = threshold < 1
    stays, offers, cases, reached, benefit = sample.totals(
        np.ones(len(sample)),
        offered,
        sample.outcome,
        offered * sample.outcome,
        net_benefit(sample, offered, threshold if priced else 0),
    )
    shares = {
        "offer_rate": (offers, stays),
        "sensitivity": (reached, cases),
        "false_positive_rate": (offers - reached, stays - cases),
        "ppv": (reached, offers),
    }
    draws = {name: sample.share(part, whole) for name, (part, whole) in shares.items() if whole[0] > 0}
    return draws | ({"net_benefit": benefit / stays} if priced else {})


def offer_figures(draws: OfferDraws, count: int, reference: OfferDraws | None = None) -> OfferFigures:
    """Gaps are between two named subgroups, since an interval on largest less smallest never covers zero."""
    other = reference or {}
    return OfferFigures(
        figures={name: from_draws(figure, count) for name, figure in draws.items()},
        gaps={name: from_draws(draws[name] - other[name], count) for name in draws if name in other},
    )
