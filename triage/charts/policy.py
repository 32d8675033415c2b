"""What a policy costs, how its weeks go, and whom it reaches."""

import pandas as pd
import plotly.graph_objects as go

from triage.charts.decision_curve import threshold_line
from triage.charts.forest import shortened
from triage.charts.theme import MUTED, PRIMARY, WARNING, band, faint, figure
from triage.decision.words import money

HEIGHT = 295


def cost_chart(costs: pd.DataFrame, *, threshold: float, saving: float, limited: bool) -> go.Figure:
    """Draw `consequences.cost_curve`. `saving` is the explored policy's, within its places."""
    best = costs.loc[costs["cost"].idxmin()]
    title = (
        f"With unlimited places, cost was lowest at a threshold of {best['threshold']:.1%}: "
        f"{money(-best['cost'])} a week saved"
        if best["cost"] < 0
        else "At no threshold would the programme have paid for itself"
    )
    chart = figure(title, "Offer above this risk", "Net cost a week", height=HEIGHT, wrap=110)
    shown = costs[costs["threshold"] <= max(0.5, 1.2 * threshold)]
    x = shown["threshold"].tolist()
    traces = [
        band(x, shown["low"].round(), shown["high"].round(), name="95% interval of the effect"),
        go.Scatter(
            x=x,
            y=shown["cost"].round().tolist(),
            name="Unlimited places",
            mode="lines",
            line_color=PRIMARY,
            hovertemplate="%{y:$,.0f} at %{x:.1%}<extra></extra>",
        ),
        go.Scatter(
            x=[threshold],
            y=[-saving],
            name="This policy, within its places" if limited else "This policy",
            mode="markers",
            marker={"color": WARNING, "symbol": "diamond", "size": 12},
            hovertemplate="%{y:$,.0f}<extra></extra>",
        ),
    ]
    return chart.add_traces(traces).update_layout(
        **threshold_line(threshold),
        xaxis_tickformat=".0%",
        yaxis={"tickformat": "$~s", "zeroline": True, "zerolinecolor": MUTED},
    )


def weeks_chart(weeks: pd.DataFrame) -> go.Figure:
    """Draw `consequences.week_by_week`."""
    short = int((weeks["overflow"] > 0).sum())
    title = (
        f"Places ran out in {short} of {len(weeks)} weeks"
        if short
        else "Everyone above the threshold got a place"
    )
    chart = figure(title, "Week", "Above the threshold", height=HEIGHT)
    x = weeks["week"].tolist()
    chart.add_bar(x=x, y=weeks["offers"].tolist(), name="Offered", marker_color=PRIMARY)
    hatched = {"color": faint(WARNING, 0.35), "pattern": {"shape": "/", "fgcolor": WARNING}}
    chart.add_bar(x=x, y=weeks["overflow"].tolist(), name="Left without a place", marker=hatched)
    return chart.update_layout(barmode="stack", legend_traceorder="normal")


def shifts_chart(shifts: pd.DataFrame) -> go.Figure:
    """Draw `offer_shifts.offer_shifts`."""
    change = shifts["gained"] - shifts["lost"]
    most = change.abs().idxmax()
    title = (
        f"The largest change is for “{shifts['subgroup'][most]}”: {abs(change[most]):,.1f} "
        f"{'more' if change[most] > 0 else 'fewer'} offers a week"
        if change.any()
        else "No subgroup gains or loses offers against the live policy"
    )
    chart = figure(title, "Share of the subgroup offered support", height=130 + 26 * len(shifts), wrap=100)
    rows = list(range(len(shifts)))
    chart.add_scatter(
        x=[share for pair in zip(shifts["before"], shifts["after"], strict=True) for share in (*pair, None)],
        y=[row for row in rows for _ in range(3)],
        mode="lines",
        line_color=MUTED,
        showlegend=False,
        hoverinfo="skip",
    )
    for column, name, marker in (
        ("before", "Live policy", {"color": MUTED, "symbol": "circle-open", "size": 13, "line_width": 2}),
        ("after", "This policy", {"color": PRIMARY, "size": 9}),
    ):
        chart.add_scatter(
            x=shifts[column].tolist(),
            y=rows,
            name=name,
            mode="markers",
            marker=marker,
            hovertemplate="%{x:.1%}",
        )
    names = [shortened(name, 36) for name in shifts["subgroup"]]
    return chart.update_layout(
        xaxis={"tickformat": ".0%", "rangemode": "tozero"},
        yaxis={"tickvals": rows, "ticktext": names, "range": [len(rows) - 0.4, -0.6]},
    )
