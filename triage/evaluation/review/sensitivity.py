"""Sensitivity in the terms that matter: how many offers of support would change."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from triage.decision.policy import Policy
from triage.evaluation.review.contest import offer_change
from triage.evaluation.review.model_checks import Check, Grade
from triage.inference.variants import Topic

# Of offers made. More than this, from a choice that the data do not settle, calls for care.
TOLERATED_SHARE = 0.2


@dataclass(frozen=True)
class Sensitivity:
    """`changes` has `topic`, `change`, offers `gained` and `lost`, and `risk_shift`, a mean absolute gap."""

    stays: int
    offers: int
    changes: pd.DataFrame


def offers_changed(risks: pd.DataFrame, held_out: pd.DataFrame, policy: Policy) -> Sensitivity:
    """`risks` is from `refit_risks`, for the latest of the `held_out` stays. Largest first in each topic."""
    stays, (baseline, *others) = held_out.tail(len(risks)), risks.to_numpy(float).T
    rows = []
    for (topic, words), risk in zip(risks.columns[1:], others, strict=True):
        change = offer_change(stays, baseline, risk, policy)
        rows.append((topic, words, change.gained, change.lost, np.abs(risk - baseline).mean()))
    rows.sort(key=lambda row: (list(Topic).index(row[0]), -row[2] - row[3]))
    changes = pd.DataFrame(rows, columns=["topic", "change", "gained", "lost", "risk_shift"])
    return Sensitivity(len(stays), offer_change(stays, baseline, baseline, policy).offers, changes)


def sensitivity_check(found: Sensitivity | None) -> Check:
    """Dropping an input is not counted against a model: a useful input ought to change offers."""
    if found is None:
        return Check("Sensitivity", Grade.UNKNOWN, "The refits under other choices have not been run.")
    choices = found.changes[found.changes["topic"] != Topic.TERMS]
    changed = choices["gained"] + choices["lost"]
    if not changed.any():
        return Check(
            "Sensitivity", Grade.PASS, "No choice of priors, missing values or outliers changes an offer."
        )
    finding = (
        f"Other choices of priors, missing values and outliers change at most {changed.max():,} offers "
        f"({choices['change'][changed.idxmax()].lower()}), where {found.offers:,} are made."
    )
    return Check(
        "Sensitivity",
        Grade.CAUTION if changed.max() > TOLERATED_SHARE * found.offers else Grade.PASS,
        finding,
    )
