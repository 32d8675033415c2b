"""Where fairness criteria conflict: the same number of offers, shared out by three different rules.

When subgroups differ in how often they are readmitted, no rule can make offer rates, sensitivity and
predictive value all equal (Chouldechova 2017). This measures what each choice costs.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from triage.decision.policy import Policy
from triage.decision.replay import offers
from triage.evaluation.attributes import members, subgroup_name
from triage.evaluation.bootstrap import Sample
from triage.evaluation.estimate import Estimate, from_draws
from triage.evaluation.fairness.audit import queue_columns
from triage.evaluation.fairness.offer_figures import OfferFigures, offer_draws, offer_figures
from triage.evaluation.fairness.verdicts import LEAST_READMISSIONS, LEAST_STAYS
from triage.evaluation.performance import flatten, sample_of

ONE_THRESHOLD = "One threshold"
EQUAL_SENSITIVITY = "Equal sensitivity"
EQUAL_OFFER_RATES = "Equal offer rates"
MOST_COMPARED = 12
SPANS = ("offer_rate", "sensitivity", "false_positive_rate", "ppv")


@dataclass(frozen=True)
class Rule:
    name: str
    prevented: Estimate  # readmissions prevented among these stays
    change: Estimate  # in readmissions prevented, against one threshold
    moved: int  # offers that go to someone else than under one threshold
    subgroups: dict[str, OfferFigures]  # by name in words
    lowest_risk: dict[str, float]  # the least risk that gets an offer; NaN where nobody does

    def span(self, figure: str) -> tuple[float, float] | None:
        """The least and greatest value of a figure among the subgroups."""
        values = [group.figures[figure].value for group in self.subgroups.values() if figure in group.figures]
        return (min(values), max(values)) if values else None

    def to_json(self, *, with_spans: bool) -> dict[str, Any]:
        """A span is some subgroup's figure, so it must go wherever a subgroup's offers are hidden."""
        spans = {name: self.span(name) if with_spans else None for name in SPANS}
        return {
            "rule": self.name,
            **flatten("prevented", self.prevented),
            **flatten("change", self.change),
            **{f"{name}_span": span and np.round(span, 2).tolist() for name, span in spans.items()},
        }


def conflicts(stays: pd.DataFrame, attribute: pd.Series, policy: Policy) -> list[Rule]:
    """One threshold, then each criterion. Empty without two subgroups to compare and offers to share.

    The number of offers is the live policy's, pooled across hospitals and weeks. Only the largest
    subgroups are equalised; the others keep the offers that one threshold gives them.
    """
    sample = sample_of(stays, score="risk", effect=policy.effect, seed=0)
    places = int(offers(queue_columns(stays).assign(risk=sample.risk), policy).sum())
    by_risk = np.argsort(-sample.risk, kind="stable")
    sample = sample.subset(by_risk)
    groups = _comparable(sample, attribute.iloc[by_risk])
    baseline = np.arange(len(sample)) < places
    if len(groups) < 2 or not any(baseline[rows].any() for rows in groups.values()):
        return []
    rules = {
        ONE_THRESHOLD: baseline,
        EQUAL_SENSITIVITY: _equalised(baseline, groups, sample.outcome),
        EQUAL_OFFER_RATES: _equalised(baseline, groups, np.ones(len(sample))),
    }
    parts = {name: sample.subset(rows) for name, rows in groups.items()}
    prevented = policy.effect * sample.totals(*(sample.outcome * offered for offered in rules.values()))
    return [
        Rule(
            name=rule,
            prevented=from_draws(draws, len(sample)),
            change=from_draws(draws - prevented[0], len(sample)),
            moved=int((offered & ~baseline).sum()),
            subgroups={
                name: offer_figures(offer_draws(parts[name], offered[rows], policy.threshold), len(rows))
                for name, rows in groups.items()
            },
            lowest_risk={
                name: pd.Series(parts[name].risk[offered[rows]]).min() for name, rows in groups.items()
            },
        )
        for (rule, offered), draws in zip(rules.items(), prevented, strict=True)
    ]


def _comparable(sample: Sample, attribute: pd.Series) -> dict[str, np.ndarray]:
    groups = {
        subgroup_name(str(attribute.name), level): rows
        for level, rows in members(attribute)
        if len(rows) >= LEAST_STAYS and sample.readmitted[rows].sum() >= LEAST_READMISSIONS
    }
    largest = sorted(groups, key=lambda name: -len(groups[name]))[:MOST_COMPARED]
    return {name: rows for name, rows in groups.items() if name in largest}


def _equalised(baseline: np.ndarray, groups: dict[str, np.ndarray], amount: np.ndarray) -> np.ndarray:
    """Go down each subgroup's list, in order of risk, until all have covered the same share of `amount`."""
    everyone = np.concatenate(list(groups.values()))
    covered = np.concatenate(
        [(np.cumsum(amount[rows]) - amount[rows] / 2) / amount[rows].sum() for rows in groups.values()]
    )
    offered = baseline.copy()
    offered[everyone] = False
    offered[everyone[np.lexsort((everyone, covered))[: baseline[everyone].sum()]]] = True
    return offered


def conflict_sentences(rules: list[Rule]) -> list[str]:
    """What each criterion would cost, and what it would do to the others."""
    baseline, *criteria = rules
    sentences = [
        "The baseline is one threshold, with places free to move between hospitals and weeks. It would "
        f"prevent {baseline.prevented.value:,.0f} readmissions, which limits on places can lower."
    ]
    for rule in criteria:
        other, words = (
            ("offer_rate", "Offer rates")
            if rule.name == EQUAL_SENSITIVITY
            else ("sensitivity", "Sensitivity")
        )
        sentences.append(
            f"{rule.name} would move {rule.moved:,} offers, and change the readmissions prevented by "
            f"{rule.change.text('+.1f')}. "
            f"{words} would span {span_text(rule, other)} instead of {span_text(baseline, other)}, and "
            f"predictive value {span_text(rule, 'ppv')} instead of {span_text(baseline, 'ppv')}."
        )
    return sentences


def span_text(rule: Rule, figure: str) -> str:
    span = rule.span(figure)
    return f"{span[0]:.0%} to {span[1]:.0%}" if span else "not estimable"
