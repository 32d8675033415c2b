"""The audit's figures as tables of text, for the Fairness page and the review pack."""

from collections.abc import Mapping

from triage.evaluation.estimate import describe
from triage.evaluation.fairness.criteria import SPANS, Rule, span_text
from triage.evaluation.fairness.decision_audit import Decided
from triage.evaluation.fairness.offer_figures import OFFER_FIGURES, OfferFigures
from triage.evaluation.fairness.verdicts import Subgroup
from triage.evaluation.performance import FIGURES, Performance

type Row = dict[str, str]
type Figures = Mapping[str, tuple[str, str]]

TOO_FEW = "too few"


def performance_cells(found: Performance | None) -> Row:
    names = ("observed_over_expected", "intercept", "slope", "auroc", "brier")
    words = found.in_words() if found else {}
    return {FIGURES[name][0]: words.get(FIGURES[name][0], TOO_FEW) for name in names}


def calibration_cells(group: Subgroup) -> Row:
    pooled = group.pooled.ratio.text() if group.pooled else TOO_FEW
    return {**performance_cells(group.performance), "Pooled ratio": pooled}


def offer_cells(found: OfferFigures | None, figures: Figures = OFFER_FIGURES, absent: str = TOO_FEW) -> Row:
    return {
        words: describe(found.figures.get(name), style) if found else absent
        for name, (words, style) in figures.items()
    }


def gap_cell(found: OfferFigures | None, name: str, style: str) -> str:
    """A difference from the largest subgroup."""
    if found is None:
        return TOO_FEW
    return describe(found.gaps.get(name), f"+{style}") if found.gaps else "reference"


def decided_counts(group: Decided) -> dict[str, object]:
    """For the page alone: nothing here is hidden."""
    return {
        "Subgroup": group.name,
        "Decided or appealed": group.stays,
        "Offered": group.offered,
        "Overridden": group.overridden,
        "Appealed": group.appealed,
        "Outcome known": group.known.stays,
    }


def rule_rows(rules: list[Rule]) -> list[Row]:
    return [
        {
            "Rule": rule.name,
            "Readmissions prevented (effect held fixed)": rule.prevented.text(",.1f"),
            "Change": rule.change.text("+.1f") if index else "",
            **{OFFER_FIGURES[name][0]: span_text(rule, name) for name in SPANS},
        }
        for index, rule in enumerate(rules)
    ]


def rule_subgroup_rows(rules: list[Rule]) -> list[Row]:
    return [
        {
            "Rule": rule.name,
            "Subgroup": name,
            "Lowest risk offered": f"{lowest:.1%}" if (lowest := rule.lowest_risk[name]) > 0 else "no offers",
            **offer_cells(found),
        }
        for rule in rules
        for name, found in rule.subgroups.items()
    ]
