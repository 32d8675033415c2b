"""Estimates with their intervals, one a row."""

from dataclasses import dataclass

import pandas as pd
import plotly.graph_objects as go

from triage.charts.theme import PRIMARY, figure, guide, safe, shading

ROW_HEIGHT = 22
LONGEST_LABEL = 44
TALL = 20


@dataclass(frozen=True)
class Mark:
    colour: str = PRIMARY
    symbol: str = "circle"


def forest(
    rows: pd.DataFrame,
    *,
    title: str,
    x: str,
    reference: float | None = None,
    band: tuple[float, float] | None = None,
    log: bool = False,
    style: str = ".2f",
    marks: dict[str, Mark] | None = None,
    wrap: int = 80,
) -> go.Figure:
    """`rows` has `label`, `value`, `low` and `high`, and is drawn from the top down.

    An optional `heading` column puts the rows under headings. With `marks`, the `kind` column picks each
    row's colour and shape, and the legend names them. `band` shades a range, such as a tolerance.
    """
    rows = rows.reset_index(drop=True)
    labels, places = _layout(rows)
    chart = figure(title, x, height=ROW_HEIGHT * len(labels) + (160 if marks else 130), wrap=wrap)
    for kind, mark in (marks or {"": Mark()}).items():
        part = rows[rows["kind"] == kind] if marks else rows
        if part.empty:
            continue
        chart.add_scatter(
            x=part["value"].tolist(),
            y=[places[row] for row in part.index],
            name=safe(kind),
            showlegend=bool(marks),
            mode="markers",
            marker={
                "color": mark.colour,
                "symbol": mark.symbol,
                "size": 13 if "triangle" in mark.symbol else 9,
            },
            error_x={
                "array": (part["high"] - part["value"]).tolist(),
                "arrayminus": (part["value"] - part["low"]).tolist(),
                "color": mark.colour,
                "width": 0,
            },
            hovertext=[
                f"{safe(row.label)}: {row.value:{style}} ({row.low:{style}} to {row.high:{style}})"
                for row in part.itertuples()
            ],
            hoverinfo="text",
        )
    shapes = [shading("x", *band)] if band else []
    if reference is not None:
        shapes.append(guide("x", reference))
    if len(labels) > TALL:
        # The foot of a tall chart is off the screen when reading begins.
        chart.update_layout(xaxis_side="top", margin_t=chart.layout.margin.t + 50, margin_b=40)
    return chart.update_layout(
        shapes=shapes,
        xaxis={"type": "log" if log else "linear", "tickformat": ".0%" if "%" in style else "~g"},
        yaxis={
            "tickvals": list(range(len(labels))),
            "ticktext": labels,
            "range": [len(labels) - 0.4, -0.6],
            "showgrid": False,
        },
    )


def _layout(rows: pd.DataFrame) -> tuple[list[str], list[int]]:
    """The text of each line, and each row's line. Lines are numbered because labels may repeat."""
    labels, places, above = [], [], None
    for label, heading in zip(rows["label"], rows.get("heading", [None] * len(rows)), strict=True):
        if heading != above:
            labels.append(f"<b>{shortened(heading, LONGEST_LABEL)}</b>")
            above = heading
        places.append(len(labels))
        labels.append(shortened(label, LONGEST_LABEL))
    return labels, places


def shortened(label: object, length: int) -> str:
    text = str(label)
    return safe(text if len(text) <= length else f"{text[: length - 1]}…")
