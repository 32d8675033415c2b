"""The audit's charts, each titled with what it shows."""

from collections.abc import Mapping

import pandas as pd
import plotly.graph_objects as go

from triage.charts.calibration import calibration_panels
from triage.charts.forest import Mark, forest
from triage.charts.theme import ACCENT, DANGER, GOOD, MUTED, PRIMARY, WARNING
from triage.evaluation.estimate import Estimate
from triage.evaluation.fairness.criteria import Rule
from triage.evaluation.fairness.offer_figures import OfferFigures
from triage.evaluation.fairness.verdicts import TOLERANCE, Subgroup, Verdict

MOST_ROWS = 120
MOST_PANELS = 12
VERDICT_MARKS = {
    Verdict.UNDERESTIMATED: Mark(DANGER, "triangle-right"),
    Verdict.OVERESTIMATED: Mark(WARNING, "triangle-left"),
    Verdict.CALIBRATED: Mark(GOOD, "circle"),
    Verdict.INCONCLUSIVE: Mark(MUTED, "circle-open"),
}


def worth_drawing(groups: list[Subgroup], most: int) -> list[Subgroup]:
    """The flagged subgroups, then the largest, in their own order."""
    ranked = sorted(range(len(groups)), key=lambda i: (not groups[i].flagged, -groups[i].counts.stays))
    return [groups[index] for index in sorted(ranked[:most])]


def subgroup_panels(groups: list[Subgroup]) -> go.Figure | None:
    """None where no subgroup has enough readmissions for a curve."""
    drawn = worth_drawing([group for group in groups if group.curve], MOST_PANELS)
    if not drawn:
        return None
    return calibration_panels(
        {group.name: group.curve for group in drawn if group.curve},
        title=f"{groups[0].heading}: {_flags(groups)}. Above the dotted line, risk is underestimated.",
        notes={group.name: f"{group.verdict.capitalize()} · {group.counts.stays:,} stays" for group in drawn},
        colours={group.name: VERDICT_MARKS[group.verdict].colour for group in drawn if group.flagged},
    )


def subgroup_forest(groups: list[Subgroup], *, pooled: bool, score: str = "") -> go.Figure | None:
    """None where every subgroup is too small."""
    rows = [
        _row(group.name, group.pooled.ratio if pooled else group.performance.observed_over_expected)
        | {"heading": group.heading, "kind": group.verdict.capitalize()}
        for group in worth_drawing([group for group in groups if group.pooled], MOST_ROWS)
        if group.pooled and group.performance
    ]
    if not rows:
        return None
    title = f"{score}: {_flags(groups)}" if score else _flags(groups)
    return forest(
        pd.DataFrame(rows),
        title=title[0].upper() + title[1:],
        x=f"Readmissions over those predicted{', pooled' if pooled else ''} (shaded: tolerance)",
        reference=1,
        band=(1 / TOLERANCE, TOLERANCE),
        marks={verdict.capitalize(): mark for verdict, mark in VERDICT_MARKS.items()},
    )


def figure_forest(
    groups: Mapping[str, OfferFigures | None], name: str, words: str, style: str
) -> go.Figure | None:
    """One figure for each named subgroup. None where no subgroup has it."""
    figures = {
        label: found.figures[name] for label, found in groups.items() if found and name in found.figures
    }
    if not figures:
        return None
    values = [estimate.value for estimate in figures.values()]
    least, most = format(min(values), style), format(max(values), style)
    if len(values) == 1:
        title = f"{words}: {least} in the only subgroup with enough stays"
    elif least == most:
        title = f"{words}: {least} in every subgroup with enough stays"
    else:
        title = f"{words}: from {least} to {most} across subgroups"
    largest = sorted(figures, key=lambda label: -figures[label].count)[:MOST_ROWS]
    rows = pd.DataFrame(_row(label, estimate) for label, estimate in figures.items() if label in largest)
    return forest(rows, title=title, x=words, style=style)


def rules_forest(rules: list[Rule], name: str, words: str, span: str) -> go.Figure:
    """One figure in every subgroup under each rule."""
    rows = [
        _row(label, found.figures[name]) | {"heading": rule.name, "kind": rule.name}
        for rule in rules
        for label, found in rule.subgroups.items()
        if name in found.figures
    ]
    marks = {rule.name: Mark(colour) for rule, colour in zip(rules, (PRIMARY, GOOD, ACCENT), strict=True)}
    chart = forest(pd.DataFrame(rows), title=f"{words}: {span}", wrap=36, x=words, style=".0%", marks=marks)
    return chart.update_layout(showlegend=False)


def _row(label: str, estimate: Estimate) -> dict[str, object]:
    return {"label": label, "value": estimate.value, "low": estimate.low, "high": estimate.high}


def _flags(groups: list[Subgroup]) -> str:
    flagged = sum(group.flagged for group in groups)
    judged = sum(group.verdict != Verdict.TOO_FEW for group in groups)
    return f"{flagged or 'none'} of {judged} subgroups flagged"
