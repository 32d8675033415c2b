"""Net benefit by threshold, for each way of choosing whom to offer support."""

from itertools import cycle

import pandas as pd
import plotly.graph_objects as go

from triage.charts.theme import MUTED, SERIES, faint, figure, safe
from triage.evaluation.decision_curve import EVERYONE


def decision_curve_chart(curves: pd.DataFrame, *, title: str, threshold: float | None = None) -> go.Figure:
    """Draw `evaluation.decision_curve.decision_curve`, with a line at the policy's threshold."""
    chart = figure(title, "Threshold risk", "Net benefit per 100 stays", height=380)
    looks = zip(cycle(SERIES), cycle(("solid", "dash", "dashdot")))
    for strategy, curve in curves.groupby("strategy", sort=False):
        colour, dash = (MUTED, "dot") if strategy == EVERYONE else next(looks)
        x = curve["threshold"].tolist()
        if strategy != EVERYONE:
            band = [*(100 * curve["low"]), *(100 * curve["high"])[::-1]]
            chart.add_scatter(
                x=x + x[::-1],
                y=band,
                mode="none",
                fill="toself",
                fillcolor=faint(colour),
                hoverinfo="skip",
                showlegend=False,
            )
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
        chart.add_vline(
            threshold,
            line={"color": MUTED, "width": 1},
            annotation_text="Live threshold",
            annotation_position="top right",
        )
    top = max(100 * curves["high"].max(), 1)
    return chart.update_layout(xaxis_tickformat=".0%", yaxis_range=[-0.12 * top, 1.05 * top])
