"""Calibration curves with their bands: one alone, or several side by side."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from triage.charts.forest import shortened
from triage.charts.theme import MUTED, PRIMARY, band, figure
from triage.evaluation.calibration import CalibrationCurve

PREDICTED = "Predicted risk"
OBSERVED = "Share readmitted"
PANEL_HEIGHT = 250
ACROSS = 4


def calibration_chart(curve: CalibrationCurve, *, title: str) -> go.Figure:
    top = axis_top([curve])
    chart = figure(title, PREDICTED, OBSERVED, height=380).add_traces(
        _traces(curve, PRIMARY, top, legend=True)
    )
    scale = {"range": [0, top], "tickformat": ".0%"}
    return chart.update_layout(xaxis=scale, yaxis=scale)


def calibration_panels(
    curves: Mapping[str, CalibrationCurve],
    *,
    title: str,
    notes: Mapping[str, str] | None = None,
    colours: Mapping[str, str] | None = None,
) -> go.Figure:
    """A panel for each named curve, on the same axes, with its note under its name."""
    across = len(curves) if len(curves) <= ACROSS + 1 else 3 if len(curves) in (6, 9) else ACROSS
    down = -(-len(curves) // across)
    top = axis_top(list(curves.values()))
    chart = figure(title, height=PANEL_HEIGHT * down + 90, wrap=110)
    scale = {"range": [0, top], "tickformat": ".0%", "nticks": 5, "zeroline": False, "automargin": True}
    layout: dict[str, Any] = {"annotations": []}
    traces = []
    for index, (name, curve) in enumerate(curves.items()):
        row, column = divmod(index, across)
        number = str(index + 1) if index else ""
        x, y = f"x{number}", f"y{number}"
        colour = (colours or {}).get(name, PRIMARY)
        traces += [
            trace | {"xaxis": x, "yaxis": y} for trace in _traces(curve, colour, top, legend=not index)
        ]
        width = 1 / max(across, 2)
        roof = 1 - (row + (0.16 + 0.06 * (down > 1))) / down
        layout[f"xaxis{number}"] = scale | {
            "domain": [column * width, (column + 0.86) * width],
            "anchor": y,
            "title": {"text": PREDICTED if index + across >= len(curves) else "", "standoff": 6},
        }
        layout[f"yaxis{number}"] = scale | {
            "domain": [max(1 - (row + 0.92) / down, 0), roof],
            "anchor": x,
            "title": {"text": "" if column else OBSERVED},
            "showticklabels": not column,
        }
        text = f"<b>{shortened(name, 140 // across)}</b><br>{shortened((notes or {}).get(name, ''), 60)}"
        place = {"xref": "paper", "yref": "paper", "x": column * width, "y": roof}
        anchors = {
            "xanchor": "left",
            "yanchor": "bottom",
            "align": "left",
            "showarrow": False,
            "font_size": 13,
        }
        layout["annotations"].append({"text": text, **place, **anchors})
    return chart.add_traces(traces).update_layout(layout)


def curve_table(curves: Mapping[str, CalibrationCurve]) -> pd.DataFrame:
    """The numbers behind either chart."""
    parts = [
        table.assign(curve=name, part=part)
        for name, curve in curves.items()
        for part, table in (("Bin", curve.bins), ("Smooth", curve.smooth))
    ]
    columns = ["curve", "part", "predicted", "observed", "low", "high", "stays"]
    return pd.concat(parts, ignore_index=True)[columns].round(4).rename(columns=str.capitalize)


def axis_top(curves: list[CalibrationCurve]) -> float:
    highest = max(curve.smooth[["predicted", "observed"]].to_numpy().max() for curve in curves)
    return min(float(np.ceil(highest * 10.5) / 10), 1.0)


def _traces(curve: CalibrationCurve, colour: str, top: float, *, legend: bool) -> list[dict[str, Any]]:
    smooth, bins = curve.smooth.to_dict("list"), curve.bins.to_dict("list")
    hover = "Predicted %{x:.1%}, readmitted %{y:.1%}<extra></extra>"
    line = {"type": "scatter", "mode": "lines", "showlegend": legend}
    return [
        line
        | {
            "x": [0, top],
            "y": [0, top],
            "name": "Perfect calibration",
            "hoverinfo": "skip",
            "line": {"color": MUTED, "dash": "dot", "width": 1.5},
        },
        band(smooth["predicted"], smooth["low"], smooth["high"], colour, name="95% band" * legend),
        line
        | {
            "x": smooth["predicted"],
            "y": smooth["observed"],
            "name": "Smooth curve",
            "line": {"color": colour},
            "hovertemplate": hover,
        },
        line
        | {
            "x": bins["predicted"],
            "y": bins["observed"],
            "name": "Equal bins of stays",
            "mode": "markers",
            "marker": {"color": colour, "size": 6},
            "hovertemplate": hover,
        },
    ]
