"""The audit of what clinicians really decided: offers, overrides and appeals, by subgroup."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from triage.decision.allocation import Recommendation
from triage.decision.choices import Choice
from triage.decision.policy import Policy
from triage.evaluation.attributes import members, subgroup_name
from triage.evaluation.bootstrap import DRAWS, Sample, resample
from triage.evaluation.fairness.offer_figures import (
    OFFER_FIGURES,
    OfferDraws,
    OfferFigures,
    offer_draws,
    offer_figures,
)
from triage.evaluation.fairness.verdicts import Counts
from triage.evaluation.performance import flatten
from triage.evaluation.small_cells import rows_to_hide

LEAST_DECIDED = 10
DECISION_FIGURES = {
    "recommended": ("Recommended for an offer", ".1%"),
    "offered": ("Offered", ".1%"),
    "withheld": ("Not offered, of those recommended", ".1%"),
    "added": ("Offered, of those advised against", ".1%"),
    "appealed": ("Appealed", ".1%"),
    "upheld": ("Upheld, of appeals decided", ".1%"),
}


@dataclass(frozen=True)
class Decided:
    """One subgroup. Gaps are against the largest subgroup."""

    name: str
    stays: int
    offered: int
    overridden: int
    appealed: int
    known: Counts  # decided stays whose outcome is known
    actions: OfferFigures | None  # DECISION_FIGURES; None where there are too few stays
    reach: OfferFigures | None  # of the real offers, among stays whose outcome is known


def acted_on(stays: pd.DataFrame, decisions: pd.DataFrame, appeals: pd.DataFrame) -> pd.DataFrame:
    """The stays decided or appealed. Deferrals, and rehearsals on known outcomes, decide nothing."""
    made = decisions[~decisions["rehearsal"] & (decisions["decision"] != Choice.DEFER)].set_index("stay_id")
    rehearsed = decisions.loc[decisions["rehearsal"], "stay_id"]
    lodged = appeals[~appeals["stay_id"].isin(rehearsed)]
    found = stays[stays["stay_id"].isin([*made.index, *lodged["stay_id"]])]
    ids = found["stay_id"]
    return found.assign(
        _decision=ids.map(made["decision"]),
        _recommended=ids.map(made["recommended"]),
        _appealed=ids.isin(lodged["stay_id"]),
        _heard=ids.isin(lodged.loc[lodged["outcome"].notna(), "stay_id"]),
        _upheld=ids.isin(lodged.loc[lodged["outcome"] == "upheld", "stay_id"]),
    )


def audit_decisions(acted: pd.DataFrame, attribute: pd.Series, policy: Policy) -> list[Decided]:
    """Everyone, then each subgroup. `acted` is from `acted_on`, and has `supported`."""
    if acted.empty:
        return []
    decided = acted["_decision"].notna().to_numpy()
    offered = (acted["_decision"] == Choice.OFFER).to_numpy()
    advised = (acted["_recommended"] == Recommendation.OFFER).to_numpy()
    against = acted["_recommended"].isin([Recommendation.NO_OFFER, Recommendation.OVERFLOW]).to_numpy()
    shares = {
        "recommended": (advised, decided),
        "offered": (offered, decided),
        "withheld": (advised & ~offered, advised),
        "added": (against & offered, against),
        "appealed": (acted["_appealed"].to_numpy(), np.ones(len(acted))),
        "upheld": (acted["_upheld"].to_numpy(), acted["_heard"].to_numpy()),
    }
    known = acted["readmitted"].notna().to_numpy() & decided
    # No figure here uses the risk, and those that use the outcome are taken over `known` stays alone.
    sample = resample(
        acted.fillna({"readmitted": 0}), np.zeros(len(acted)), effect=policy.effect, draws=DRAWS, seed=0
    )

    def draws(rows: np.ndarray) -> tuple[OfferDraws, OfferDraws]:
        mature = rows[known[rows]]
        return (
            _share_draws(sample.subset(rows), shares, rows) if len(rows) >= LEAST_DECIDED else {},
            offer_draws(sample.subset(mature), offered[mature], policy.threshold)
            if len(mature) >= LEAST_DECIDED
            else {},
        )

    def summary(name: str, rows: np.ndarray, reference: tuple[OfferDraws, OfferDraws]) -> Decided:
        (actions, reach), mature = draws(rows), Counts.of(sample, offered, rows[known[rows]])
        return Decided(
            name,
            len(rows),
            int(offered[rows].sum()),
            int((shares["withheld"][0] | shares["added"][0])[rows].sum()),
            int(shares["appealed"][0][rows].sum()),
            mature,
            offer_figures(actions, len(rows), reference[0]) if actions else None,
            offer_figures(reach, mature.stays, reference[1]) if reach else None,
        )

    groups = list(members(attribute))
    largest = max((rows for _, rows in groups), key=len)
    reference = draws(largest)
    return [
        summary("Everyone", np.arange(len(acted)), ({}, {})),
        *(
            summary(
                subgroup_name(str(attribute.name), level), rows, ({}, {}) if rows is largest else reference
            )
            for level, rows in groups
        ),
    ]


def _share_draws(
    sample: Sample, shares: dict[str, tuple[np.ndarray, np.ndarray]], rows: np.ndarray
) -> OfferDraws:
    totals = {name: sample.totals(part[rows], whole[rows]) for name, (part, whole) in shares.items()}
    return {name: sample.share(part, whole) for name, (part, whole) in totals.items() if whole[0] > 0}


def decisions_json(attribute: str, groups: list[Decided]) -> list[dict[str, Any]]:
    """One attribute's subgroups for export, with small counts and whatever would reveal them hidden."""
    counts = [{"offered": g.offered, "overridden": g.overridden, "appealed": g.appealed} for g in groups]
    hide_counts = rows_to_hide(
        [[*row.values(), *(g.stays - n for n in row.values())] for g, row in zip(groups, counts, strict=True)]
    )
    waiting = [
        (g.offered - g.known.offered, g.stays - g.offered - g.known.stays + g.known.offered) for g in groups
    ]
    hide_reach = rows_to_hide(
        [(*g.known.offers_by_outcome, *rest) for g, rest in zip(groups, waiting, strict=True)], hide_counts
    )
    records = []
    for group, row, no_counts, no_reach in zip(groups, counts, hide_counts, hide_reach, strict=True):
        hidden = "everything" if no_counts else "offers" if no_reach else None
        record: dict[str, Any] = {"attribute": attribute, "subgroup": group.name, "hidden": hidden}
        record |= {
            name: None if no_counts else count for name, count in {"stays": group.stays, **row}.items()
        }
        figures = group.reach.figures if group.reach and not no_reach else {}
        for name in OFFER_FIGURES:
            record |= flatten(name, figures.get(name))
        records.append(record)
    return records
