"""The fairness audit: calibration, ranking and offers in every subgroup."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from triage.decision.policy import Policy
from triage.decision.replay import offers
from triage.evaluation.attributes import attribute_name, attributes, crossed, members, subgroup_name
from triage.evaluation.bootstrap import Sample
from triage.evaluation.calibration import curve_of
from triage.evaluation.disclosure import disclosed
from triage.evaluation.estimate import Estimate
from triage.evaluation.findings import findings, gaps_in_the_data, worst_first
from triage.evaluation.offer_figures import OfferDraws, offer_draws, offer_figures
from triage.evaluation.performance import measure, sample_of
from triage.evaluation.pooling import Pooled, alone, evidence, pool
from triage.evaluation.verdicts import Counts, Subgroup, enough, verdict
from triage.extract.mapping import Mapping

CURVES_AN_ATTRIBUTE = 12
DAYS_A_YEAR = 365.25
LEAST_DAYS = 28


@dataclass(frozen=True)
class Audit:
    overall: Subgroup
    subgroups: list[Subgroup]
    years: float | None  # the time that the stays cover, where their dates are a calendar's
    supported: int  # stays whose outcome was adjusted for support

    @property
    def headings(self) -> dict[str, str]:
        """Each audited attribute, and its name in words."""
        return {group.attribute: group.heading for group in self.subgroups}

    @property
    def flagged(self) -> list[Subgroup]:
        return [group for group in self.subgroups if group.flagged]

    @property
    def findings(self) -> list[str]:
        """Plain sentences, the gravest first. They give away no small count, so they may be exported."""
        return findings(disclosed(self.overall, self.subgroups), self.years)

    @property
    def limits(self) -> list[str]:
        """Sentences on what could not be audited."""
        return gaps_in_the_data(self.subgroups)

    def of(self, attribute: str) -> list[Subgroup]:
        return [group for group in self.subgroups if group.attribute == attribute]

    def to_json(self) -> list[dict[str, Any]]:
        """A flat record a subgroup, with small counts and whatever would reveal them hidden."""
        return [row.to_json() for row in disclosed(self.overall, self.subgroups)[1:]]


def audit(
    stays: pd.DataFrame,
    mapping: Mapping | None = None,
    *,
    policy: Policy | None = None,
    score: str = "risk",
    cross: tuple[str, str] | None = None,
    dated: bool = True,
    seed: int = 0,
) -> Audit:
    """Audit the column `score` by every attribute, or by the two in `cross` together.

    Offers are those of `policy`, replayed with its capacity. `dated` says that discharge dates are on one
    calendar, so that figures can be given for a year.
    """
    policy = policy or Policy()
    sample = sample_of(stays, score=score, effect=policy.effect, seed=seed)
    scored = queue_columns(stays).assign(risk=sample.risk)
    offered = offers(scored, policy)
    table = attributes(stays, mapping)
    if cross:
        table = crossed(table, *cross)

    everyone = Subgroup("all", "all", "All", "Everyone", _counts(sample, offered, np.arange(len(sample))))
    whole = evidence(sample)
    if enough(len(sample), whole.observed, whole.expected):
        draws = offer_draws(sample, offered, policy.threshold)
        everyone = replace(_judged(everyone, sample, alone(whole), draws, None), curve=curve_of(sample))

    groups: dict[tuple[str, str], Subgroup] = {}
    rows_of: dict[tuple[str, str], np.ndarray] = {}
    for attribute in table:
        heading = attribute_name(attribute, mapping)
        for level, rows in members(table[attribute]):
            name = subgroup_name(attribute, level)
            groups[attribute, level] = Subgroup(
                attribute, level, heading, name, _counts(sample, offered, rows)
            )
            if enough(len(rows), sample.outcome[rows].sum(), sample.risk[rows].sum()):
                rows_of[attribute, level] = rows

    # Largest first, so that an attribute's reference subgroup is measured before those compared with it.
    by_size = sorted(rows_of, key=lambda key: -len(rows_of[key]))
    posteriors = pool([evidence(sample.subset(rows_of[key])) for key in by_size], whole)
    references: dict[str, OfferDraws] = {}
    drawn = dict.fromkeys(table, 0)
    for key, pooled in zip(by_size, posteriors, strict=True):
        attribute, part = key[0], sample.subset(rows_of[key])
        draws = offer_draws(part, offered[rows_of[key]], policy.threshold)
        groups[key] = _judged(groups[key], part, pooled, draws, references.get(attribute))
        references.setdefault(attribute, draws)
        drawn[attribute] += 1
        if drawn[attribute] <= CURVES_AN_ATTRIBUTE or groups[key].flagged:
            groups[key] = replace(groups[key], curve=curve_of(part))

    for group, ratio in worst_first(everyone, list(groups.values())):
        key = group.attribute, group.subgroup
        groups[key] = replace(
            group, missed_offers=_missed_offers(scored, rows_of[key], ratio, offered, policy)
        )
    if everyone.flagged and everyone.pooled:
        missed = _missed_offers(scored, np.arange(len(sample)), everyone.pooled.ratio, offered, policy)
        everyone = replace(everyone, missed_offers=missed)
    supported = int((stays["supported"] == 1).sum()) if "supported" in stays else 0
    return Audit(everyone, list(groups.values()), years_covered(stays) if dated else None, supported)


def queue_columns(stays: pd.DataFrame) -> pd.DataFrame:
    """What a replay of the policy needs besides the risk."""
    return stays.filter(["stay_id", "hospital", "discharged_at"])


def years_covered(stays: pd.DataFrame) -> float | None:
    if "discharged_at" not in stays or stays["discharged_at"].isna().any():
        return None
    days = (stays["discharged_at"].max() - stays["discharged_at"].min()).days + 1
    return days / DAYS_A_YEAR if days >= LEAST_DAYS else None


def _counts(sample: Sample, offered: np.ndarray, rows: np.ndarray) -> Counts:
    readmitted, offers_made = sample.readmitted[rows], offered[rows]
    return Counts(
        stays=len(rows),
        patients=len(pd.unique(sample.patient[rows])),
        readmitted=int(readmitted.sum()),
        offered=int(offers_made.sum()),
        offered_and_readmitted=int(readmitted @ offers_made),
    )


def _judged(
    group: Subgroup, sample: Sample, pooled: Pooled, draws: OfferDraws, reference: OfferDraws | None
) -> Subgroup:
    performance = measure(sample)
    return replace(
        group,
        verdict=verdict(pooled.ratio, performance.observed_over_expected),
        pooled=pooled,
        performance=performance,
        offers=offer_figures(draws, len(sample), reference),
    )


def _missed_offers(
    scored: pd.DataFrame, rows: np.ndarray, ratio: Estimate, offered: np.ndarray, policy: Policy
) -> Estimate:
    """Replay the policy with the subgroup's risks multiplied by its ratio, and by each end of its interval."""

    def gained(factor: float) -> int:
        risk = scored["risk"].to_numpy(copy=True)
        risk[rows] = np.minimum(risk[rows] * factor, 1)
        return int(offers(scored.assign(risk=risk), policy)[rows].sum() - offered[rows].sum())

    return Estimate(gained(ratio.value), gained(ratio.low), gained(ratio.high), len(rows))
