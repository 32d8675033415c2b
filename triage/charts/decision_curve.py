"""Net benefit by threshold, for each way of choosing whom to offer support."""

from itertools import cycle

import pandas as pd
import plotly.graph_objects as go

from triage.charts.theme import MUTED, SERIES, WARNING, band, figure, guide, safe
from triage.evaluation.decision_curve import EVERYONE


def decision_curve_chart(curves: pd.DataFrame, *, title: str, threshold: float | None = None) -> go.Figure:
    """Draw `evaluation.decision_curve.decision_curve`, with a line at the policy's threshold."""
    chart = figure(title, "Threshold risk", "Net benefit per 100 stays", height=380)
    looks = zip(cycle(SERIES), cycle(("solid", "dash", "dashdot")))
    for strategy, curve in curves.groupby("strategy", sort=False):
        colour, dash = (MUTED, "dot") if strategy == EVERYONE else next(looks)
        x = curve["threshold"].tolist()
        if strategy != EVERYONE:
            chart.add_trace(band(x, 100 * curve["low"], 100 * curve["high"], colour))
        chart.add_scatter(
            x=x,
            y=(100 * curve["net_benefit"]).tolist(),
            name=safe(strategy),
            mode="lines",
            line={"color": colour, "dash": dash},
            hovertemplate="%{y:.2f} at a threshold of %{x:.0%}",
        )
    chart.add_scatter(
        x=[x[0], x[-1]],
        y=[0, 0],
        name="Offer to nobody",
        mode="lines",
        line={"color": MUTED, "width": 1},
        hoverinfo="skip",
    )
    if threshold is not None and x[0] <= threshold <= x[-1]:
        chart.update_layout(threshold_line(threshold))
    top = max(100 * curves["high"].max(), 1)
    # Offering to everyone falls without end, but a model's own harm must be seen.
    harm = 100 * curves.loc[curves["strategy"] != EVERYONE, "net_benefit"].min()
    return chart.update_layout(xaxis_tickformat=".0%", yaxis_range=[min(-0.12 * top, 1.1 * harm), 1.05 * top])


def threshold_line(threshold: float) -> dict[str, list[dict[str, object]]]:
    """Layout for a labelled upright line. Plotly's own `add_vline` takes longer than the rest of a chart."""
    label = {
        "text": f"Threshold {threshold:.1%}",
        "x": threshold,
        "xanchor": "right" if threshold > 0.7 else "left",
        "yref": "paper",
        "y": 1,
        "yanchor": "top",
        "showarrow": False,
        "borderpad": 4,
    }
    return {"shapes": [guide("x", threshold, WARNING)], "annotations": [label]}
