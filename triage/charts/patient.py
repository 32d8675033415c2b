"""One patient's risk: as chance (100 figures) and as doubt (its posterior distribution)."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from triage.charts.theme import MUTED, PRIMARY, WARNING, faint, figure
from triage.decision.assessment import Score
from triage.decision.words import chance_words, in_100

_PERSON = "M9 1.5a3 3 0 1 0 0 6a3 3 0 0 0 0-6zM3.5 16.5v-2.5a5.5 5 0 0 1 11 0v2.5z"
_BARS = 24


def hundred_figures(risk: float) -> str:
    """An SVG of 100 people, those who return filled in. Fill, not colour, carries the meaning."""
    returning = in_100(risk)
    people = "".join(
        f'<path d="{_PERSON}" transform="translate({place % 10 * 20} {place // 10 * 20})" '
        + (
            f'fill="{WARNING}" stroke="{WARNING}"/>'
            if place < returning
            else f'fill="none" stroke="{MUTED}"/>'
        )
        for place in range(100)
    )
    size = 'viewBox="0 0 198 198" width="198" height="198"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{people}</svg>'


def risk_bands(score: Score) -> pd.DataFrame:
    """The posterior as a histogram: the `chance` that the risk lies between `low` and `high`."""
    counts, edges = np.histogram(score.draws, _BARS)
    return pd.DataFrame({"low": edges[:-1], "high": edges[1:], "chance": counts / counts.sum()})


def risk_distribution(score: Score, threshold: float) -> go.Figure:
    above = float(np.mean(np.array(score.draws) > threshold))
    title = f"The chance that this risk is above the threshold is {chance_words(above)}"
    chart = figure(title, "Risk of returning within 30 days", "How likely", height=215, wrap=70)
    bands = risk_bands(score)
    middle = (bands["low"] + bands["high"]) / 2
    chart.add_bar(
        x=middle.tolist(),
        y=bands["chance"].tolist(),
        marker_color=[PRIMARY if risk > threshold else faint(MUTED, 0.7) for risk in middle],
        hovertemplate="%{y:.0%} chance of a risk near %{x:.1%}<extra></extra>",
    )
    right = min(1.1 * max(score.draws[-1], 1.3 * threshold), 1)
    return chart.update_layout(
        **threshold_line(threshold, flip=threshold > 0.7 * right),
        bargap=0.05,
        showlegend=False,
        xaxis={"range": [0, right], "tickformat": ".0%"},
        yaxis={"showticklabels": False, "showgrid": False, "range": [0, 1.3 * bands["chance"].max()]},
    )


def threshold_line(threshold: float, *, flip: bool = False) -> dict[str, list[dict[str, object]]]:
    """Layout for a labelled upright line. Plotly's own `add_vline` takes longer than the rest of a chart."""
    line = {"color": WARNING, "dash": "dash", "width": 2}
    label = {"text": f"Threshold {threshold:.1%}", "xanchor": "right" if flip else "left", "yanchor": "top"}
    return {
        "shapes": [
            {
                "type": "line",
                "x0": threshold,
                "x1": threshold,
                "yref": "paper",
                "y0": 0,
                "y1": 1,
                "line": line,
            }
        ],
        "annotations": [
            {"x": threshold, "yref": "paper", "y": 1, "showarrow": False, "borderpad": 4, **label}
        ],
    }
