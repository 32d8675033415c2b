"""The fairness audit: calibration, ranking and offers in every subgroup."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from triage.cohort.support import was_supported
from triage.decision.policy import Policy
from triage.decision.replay import offers
from triage.evaluation.attributes import attribute_name, attributes, crossed, members, subgroup_name
from triage.evaluation.bootstrap import Sample
from triage.evaluation.calibration import curve_of
from triage.evaluation.estimate import Estimate, from_draws
from triage.evaluation.fairness.disclosure import Disclosed, disclosed
from triage.evaluation.fairness.findings import findings, gaps_in_the_data, worst_first
from triage.evaluation.fairness.offer_figures import OfferDraws, offer_draws, offer_figures
from triage.evaluation.fairness.verdicts import Counts, Subgroup, Verdict, enough, verdict, verdicts
from triage.evaluation.performance import measure, sample_of
from triage.evaluation.pooling import Pooled, alone, evidence, own_ratio
from triage.extract.mapping import Mapping

CURVES_AN_ATTRIBUTE = 12
DAYS_A_YEAR = 365.25
LEAST_DAYS = 28
# With this weight on each 95% limit and the rest on the centre, three points have a normal's variance.
LIMIT_WEIGHT = 0.13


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
    def gravest_attribute(self) -> str:
        """Where to look first: the attribute of the first finding, else the first attribute."""
        named = [group for group, _ in worst_first(self.overall, self.subgroups)]
        return (named or self.subgroups)[0].attribute

    @cached_property
    def disclosed(self) -> list[Disclosed]:
        """Everyone, then each subgroup, as they may be exported."""
        return disclosed(self.overall, self.subgroups)

    @property
    def findings(self) -> list[str]:
        """Plain sentences, the gravest first. They give away no small count, so they may be exported."""
        overall, *subgroups = (row.group for row in self.disclosed)
        return findings(overall, subgroups, self.years)

    @property
    def findings_in_full(self) -> list[str]:
        """The same with nothing withheld, for a signed-in page."""
        return findings(self.overall, self.subgroups, self.years)

    @property
    def limits(self) -> list[str]:
        """Sentences on what could not be audited."""
        return gaps_in_the_data(self.subgroups)

    def of(self, attribute: str) -> list[Subgroup]:
        return [group for group in self.subgroups if group.attribute == attribute]

    def to_json(self) -> list[dict[str, Any]]:
        """A flat record a subgroup, with small counts and whatever would reveal them hidden."""
        return [row.to_json() for row in self.disclosed[1:]]


def audit(
    stays: pd.DataFrame,
    mapping: Mapping | None = None,
    *,
    policy: Policy | None = None,
    score: str = "risk",
    cross: tuple[str, str] | None = None,
    seed: int = 0,
) -> Audit:
    """Audit the column `score` by every attribute, or by the two in `cross` together.

    Offers are those of `policy`, replayed with its capacity.
    """
    policy = policy or Policy()
    sample = sample_of(stays, score=score, effect=policy.effect, seed=seed)
    scored = queue_columns(stays).assign(risk=sample.risk)
    offered = offers(scored, policy)
    table = attributes(stays, mapping)
    if cross:
        table = crossed(table, *cross)

    rows_of = {(name, level): rows for name in table for level, rows in members(table[name])}
    groups = {
        (name, level): Subgroup(
            name,
            level,
            attribute_name(name, mapping),
            subgroup_name(name, level),
            Counts.of(sample, offered, rows),
        )
        for (name, level), rows in rows_of.items()
    }
    judged = verdicts(sample, rows_of)
    references: dict[str, OfferDraws] = {}
    drawn: Counter[str] = Counter()
    # Largest first, so that an attribute's reference subgroup is measured before those compared with it.
    for key in sorted(judged, key=lambda key: -len(rows_of[key])):
        name, part = key[0], sample.subset(rows_of[key])
        draws = offer_draws(part, offered[rows_of[key]], policy.threshold)
        groups[key] = _measured(groups[key], part, *judged[key], draws, references.get(name))
        references.setdefault(name, draws)
        drawn[name] += 1
        if drawn[name] <= CURVES_AN_ATTRIBUTE or groups[key].flagged:
            groups[key] = replace(groups[key], curve=curve_of(part))

    everyone = _everyone(sample, scored, offered, policy)
    graver: dict[str, np.ndarray] = {}
    for group, ratio in worst_first(everyone, list(groups.values())):
        key = group.attribute, group.subgroup
        rows = rows_of[key]
        within = next((title for title, other in graver.items() if np.isin(rows, other).mean() > 0.5), None)
        missed = _missed_offers(sample, scored, rows, ratio, offered, policy)
        groups[key] = replace(group, missed_offers=missed, mostly_within=within)
        graver[group.title] = rows
    supported = int(was_supported(stays).sum())
    return Audit(everyone, list(groups.values()), _years(stays, mapping), supported)


def _everyone(sample: Sample, scored: pd.DataFrame, offered: np.ndarray, policy: Policy) -> Subgroup:
    rows, whole = np.arange(len(sample)), evidence(sample)
    group = Subgroup("all", "all", "All", "Everyone", Counts.of(sample, offered, rows))
    if not enough(len(sample), whole.observed, whole.expected):
        return group
    posterior, draws = alone(whole), offer_draws(sample, offered, policy.threshold)
    group = _measured(group, sample, verdict(posterior, own_ratio(whole)), posterior, draws, None)
    missed = _missed_offers(sample, scored, rows, posterior.ratio, offered, policy) if group.flagged else None
    return replace(group, curve=curve_of(sample), missed_offers=missed)


def queue_columns(stays: pd.DataFrame) -> pd.DataFrame:
    """What a replay of the policy needs besides the risk."""
    return stays.filter(["stay_id", "hospital", "discharged_at"])


def _years(stays: pd.DataFrame, mapping: Mapping | None) -> float | None:
    if mapping and mapping.time_order != "dates":
        return None
    if "discharged_at" not in stays or stays["discharged_at"].isna().any():
        return None
    days = (stays["discharged_at"].max() - stays["discharged_at"].min()).days + 1
    return days / DAYS_A_YEAR if days >= LEAST_DAYS else None


def _measured(
    group: Subgroup,
    sample: Sample,
    found: Verdict,
    pooled: Pooled,
    draws: OfferDraws,
    reference: OfferDraws | None,
) -> Subgroup:
    figures = offer_figures(draws, len(sample), reference)
    return replace(group, verdict=found, pooled=pooled, performance=measure(sample), offers=figures)


def _missed_offers(
    sample: Sample,
    scored: pd.DataFrame,
    rows: np.ndarray,
    ratio: Estimate,
    offered: np.ndarray,
    policy: Policy,
) -> Estimate:
    """Replay the policy with the subgroup's risks multiplied by its ratio, and by each of its limits.

    Tied scores cross the threshold together, so two replays can give the same count. Each draw therefore
    takes one replay and reweights the patients, and the value is the mean of those draws.
    """

    def gained(factor: float) -> np.ndarray:
        risk = scored["risk"].to_numpy(copy=True)
        risk[rows] = np.minimum(risk[rows] * factor, 1)
        return offers(scored.assign(risk=risk), policy)[rows].astype(float) - offered[rows]

    replays = sample.subset(rows).totals(*map(gained, (ratio.low, ratio.value, ratio.high)))[:, 1:]
    replay = np.digitize(np.linspace(0, 1, replays.shape[1]), (LIMIT_WEIGHT, 1 - LIMIT_WEIGHT))
    draws = np.choose(replay, replays)
    return from_draws(np.append(draws.mean(), draws), len(rows))
