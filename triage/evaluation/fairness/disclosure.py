"""What of an audit may leave the product. Every export of subgroups passes through here."""

from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from triage.evaluation.fairness.offer_figures import OFFER_FIGURES
from triage.evaluation.fairness.verdicts import Subgroup
from triage.evaluation.performance import FIGURES, flatten
from triage.evaluation.small_cells import rows_to_hide

# The rate in a subgroup's highest tenth is a count that none of the rules below protects.
EXPORTED_FIGURES = tuple(name for name in FIGURES if name != "top_decile_rate")


@dataclass(frozen=True)
class Disclosed:
    """A subgroup without the figures that must be hidden. Read its counts from here, not from `group`.

    A rate, a ratio or a curve gives back the count behind it, so each goes with its count.
    """

    group: Subgroup
    stays: int | None
    readmitted: int | None
    offers_hidden: bool

    @property
    def hidden(self) -> str | None:
        """How much is hidden: "everything", "outcomes and offers", "offers" or None."""
        if self.stays is None:
            return "everything"
        if self.readmitted is None:
            return "outcomes and offers"
        return "offers" if self.offers_hidden else None

    def to_json(self) -> dict[str, Any]:
        group = self.group
        record: dict[str, Any] = {
            "attribute": group.attribute,
            "subgroup": group.subgroup,
            "verdict": group.verdict.value,
            "hidden": self.hidden,
            "stays": self.stays,
            "readmitted": self.readmitted,
            "mean_risk": group.performance.mean_risk if group.performance else None,
        }
        record |= flatten("pooled_ratio", group.pooled.ratio if group.pooled else None)
        for name in EXPORTED_FIGURES:
            record |= flatten(name, getattr(group.performance, name) if group.performance else None)
        for name in OFFER_FIGURES:
            record |= flatten(name, group.offers.figures.get(name) if group.offers else None)
        return record


def disclosed(overall: Subgroup, subgroups: list[Subgroup]) -> list[Disclosed]:
    """Everyone, then each subgroup. An attribute's subgroups add up to everyone, so they go together."""
    tables = [[overall], *(list(groups) for _, groups in groupby(subgroups, lambda group: group.attribute))]
    return [row for table in tables for row in _table(table)]


def _table(groups: list[Subgroup]) -> list[Disclosed]:
    counts = [group.counts for group in groups]
    flagged = [group.flagged for group in groups]
    sizes = rows_to_hide([(c.stays, c.patients) for c in counts], spare=flagged)
    outcomes = rows_to_hide([(c.readmitted, c.stays - c.readmitted) for c in counts], sizes, spare=flagged)
    offers = rows_to_hide([c.offers_by_outcome for c in counts], outcomes, spare=flagged)
    rows = []
    for group, hide_size, hide_outcomes, hide_offers in zip(groups, sizes, outcomes, offers, strict=True):
        safe = replace(group, offers=None) if hide_offers else group
        if hide_outcomes:
            safe = replace(safe, pooled=None, performance=None, curve=None, missed_offers=None)
        stays = None if hide_size else group.counts.stays
        rows.append(
            Disclosed(safe, stays, None if hide_outcomes else group.counts.readmitted, bool(hide_offers))
        )
    return rows
