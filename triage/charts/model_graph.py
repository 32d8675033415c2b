"""The model as a graph: from its scales, through each group of terms, to a readmission."""

from collections import defaultdict
from typing import Any

import plotly.graph_objects as go

from triage.charts.theme import ACCENT, MUTED, PRIMARY, faint, figure
from triage.model.fitted import FittedModel
from triage.model.spec import ModelSpec, Term
from triage.phrases import counted

# Each column's centre and half its width, from left to right.
_SCALES, _TERMS, _SUM, _OUTCOME = (0.11, 0.105), (0.4, 0.125), (0.7, 0.09), (0.92, 0.075)
_HALF_HEIGHT = 0.4


def _group(spec: ModelSpec, term: Term) -> str:
    if not term.variables:
        return {"intercept": "Baseline risk", "support": "Discharge support"}[term.kind]
    if term.variables == ("hospital",):
        return "Hospitals"
    if set(term.variables) <= {"hospital", "department"}:
        return "Departments"
    if len(term.variables) > 1:
        return "Interactions"
    if term.kind == "curve":
        return "Curves of numbers"
    return "Categories" if spec.category(term.name).view == "value" else "Diagnoses"


def model_graph(model: FittedModel) -> go.Figure:
    spec, layout = model.spec, model.layout
    groups = defaultdict(list)
    for term in spec.terms:
        groups[_group(spec, term)].append(layout.coefficients[term.name])
    title = f"{counted(len(spec.terms), 'term')} add up to each stay's log odds of readmission"
    chart, middle = figure(title, height=60 * max(len(groups), 2) + 60, wrap=110), (len(groups) - 1) / 2
    boxes = [
        (_SUM, middle, "<b>Risk</b><br>logistic(sum of terms)", PRIMARY),
        (_OUTCOME, middle, f"<b>Readmitted</b><br>{spec.stays:,} stays", MUTED),
    ]
    arrows = [(_SUM, middle, _OUTCOME, middle)]
    for row, (name, spans) in enumerate(groups.items()):
        scale = [index for span in spans for index in layout.scale[span]]
        size = f"{counted(len(spans), 'term')}, {counted(len(scale), 'coefficient')}"
        boxes.append((_TERMS, row, f"<b>{name}</b><br>{size}", PRIMARY))
        arrows.append((_TERMS, row, _SUM, middle + 0.6 * (row - middle) / len(groups)))
        if learned := len(set(scale) - {-1}):
            boxes.append((_SCALES, row, f"<b>{counted(learned, 'scale')}</b><br>half-normal prior", ACCENT))
            arrows.append((_SCALES, row, _TERMS, row))
    return chart.update_layout(
        shapes=[_box(column, row, colour) for column, row, _, colour in boxes],
        annotations=[
            *({"x": column[0], "y": row, "text": text, "showarrow": False} for column, row, text, _ in boxes),
            *(_arrow(*ends) for ends in arrows),
        ],
        xaxis={"visible": False, "range": [0, 1]},
        yaxis={"visible": False, "range": [len(groups) - 0.5, -0.5]},
    )


def _box(column: tuple[float, float], row: float, colour: str) -> dict[str, Any]:
    centre, half = column
    corners = {"x0": centre - half, "x1": centre + half, "y0": row - _HALF_HEIGHT, "y1": row + _HALF_HEIGHT}
    return corners | {"fillcolor": faint(colour, 0.12), "line": {"color": colour, "width": 1}}


def _arrow(
    start: tuple[float, float], from_row: float, end: tuple[float, float], to_row: float
) -> dict[str, Any]:
    tail = {"ax": start[0] + start[1], "ay": from_row, "axref": "x", "ayref": "y"}
    return tail | {
        "x": end[0] - end[1],
        "y": to_row,
        "text": "",
        "arrowhead": 2,
        "arrowwidth": 1.2,
        "arrowcolor": MUTED,
    }
