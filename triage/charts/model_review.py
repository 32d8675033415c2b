"""Charts of what a model learned, how it fits, and what its choices are worth."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from triage.charts.forest import shortened
from triage.charts.theme import DANGER, MUTED, PRIMARY, WARNING, band, faint, figure, guide, safe
from triage.evaluation.review.predictive_checks import PriorPredictive

MOST_JOINED = 200
# A curve's title compares the values that most stays have, since its far ends rest on few.
_USUAL = (0.03, 0.97)
_ODDS_TICKS = (0.05, 0.1, 0.25, 0.5, 1, 2, 4, 10, 20)
_FINER_ODDS_TICKS = (0.25, 0.5, 0.7, 1, 1.5, 2, 3)


def effect_curve(curve: pd.DataFrame, name: str) -> go.Figure:
    """One number's rows of `Effects.curves`."""
    x, value = curve["x"].tolist(), curve["value"].tolist()
    first, last = np.searchsorted(curve["share"].cumsum(), _USUAL)
    usual = range(first, last + 1) if last > first else range(len(x))
    lowest, highest = min(usual, key=value.__getitem__), max(usual, key=value.__getitem__)
    ratio = value[highest] / value[lowest]
    title = f"{name}: the odds at {x[highest]:.3g} are {ratio:.2f} times those at {x[lowest]:.3g}"
    chart = figure(title, name, "Odds ratio", height=270, wrap=46)
    chart.add_trace(band(x, curve["low"], curve["high"]))
    chart.add_scatter(
        x=x, y=value, mode="lines", line_color=PRIMARY, hovertemplate="%{y:.2f} at %{x:.3g}<extra></extra>"
    )
    # One least range for every curve, so that a flat one looks flat.
    bottom, top = min(*curve["low"], 0.6) * 0.95, max(*curve["high"], 1.8) * 1.05
    span, ticks = np.log10([bottom, top]).tolist(), _ODDS_TICKS if top > 6 * bottom else _FINER_ODDS_TICKS
    return chart.update_layout(
        showlegend=False, shapes=[guide("y", 1)], yaxis={"type": "log", "range": span, "tickvals": ticks}
    )


def pooling_chart(rates: pd.DataFrame, noun: str) -> go.Figure:
    """Raw and pooled rates against size, from a table of `standardised_rates`."""
    raw, pooled = (f"{rates[kind].min():.0%} to {rates[kind].max():.0%}" for kind in ("raw", "pooled"))
    chart = figure(
        f"Raw rates run from {raw}; pooled, from {pooled}", f"Stays in the {noun}", "Readmitted", height=420
    )
    if len(rates) <= MOST_JOINED:
        chart.add_scatter(
            x=[x for stays in rates["stays"] for x in (stays, stays, None)],
            y=[y for pair in zip(rates["raw"], rates["pooled"], strict=True) for y in (*pair, None)],
            mode="lines",
            line={"color": faint(MUTED, 0.6), "width": 1},
            showlegend=False,
            hoverinfo="skip",
        )
    for kind, colour, symbol in (("raw", WARNING, "circle-open"), ("pooled", PRIMARY, "circle")):
        chart.add_scatter(
            x=rates["stays"].tolist(),
            y=rates[kind].round(4).tolist(),
            name=kind.capitalize(),
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": 8 if len(rates) <= MOST_JOINED else 4},
            hovertext=[safe(name) for name in rates["name"]],
            hovertemplate="%{hovertext}: %{y:.1%} of %{x:,}",
        )
    overall = rates["readmitted"].sum() / rates["stays"].sum()
    return chart.update_layout(
        shapes=[guide("y", overall)], xaxis=_count_axis(rates["stays"]), yaxis_tickformat=".2~%"
    )


def prior_chart(prior: PriorPredictive) -> go.Figure:
    allowed = f"{prior.rate.low:.0%} to {prior.rate.high:.0%}"
    title = f"The priors allow an overall rate of {allowed}. It was {prior.observed:.0%}"
    chart = figure(title, "A stay's risk", "Share of stays")
    risks = prior.shares["risk"].tolist()
    chart.add_bar(
        x=risks, y=prior.shares["posterior"].tolist(), name="After fitting", marker_color=faint(PRIMARY, 0.6)
    )
    chart.add_scatter(
        x=risks,
        y=prior.shares["prior"].tolist(),
        name="From the priors alone",
        line={"color": WARNING, "shape": "hvh"},
    )
    return chart.update_layout(bargap=0.05, xaxis_tickformat=".0%", yaxis_tickformat=".0%")


def predictive_chart(checks: pd.DataFrame) -> go.Figure:
    """Rows of `posterior_predictive`, each as its gap from the simulated counts."""
    title = f"{(~checks['outside']).sum():,} of {len(checks):,} groups are within the simulated range"
    chart = figure(title, "Stays in the group", "Observed less simulated (SDs)", height=400)
    kinds = (
        ("Within the 95% range", ~checks["outside"] & ~checks["misfit"], PRIMARY, "circle"),
        ("Outside it", checks["outside"] & ~checks["misfit"], WARNING, "diamond"),
        ("Beyond chance", checks["misfit"], DANGER, "x"),
    )
    for name, chosen, colour, symbol in kinds:
        rows = checks[chosen]
        chart.add_scatter(
            x=rows["stays"].tolist(),
            y=rows["z"].round(2).tolist(),
            name=name,
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": 8},
            hoverinfo="text",
            hovertext=[
                f"{safe(row.heading)}: {safe(row.name)}<br>"
                f"{row.observed:,} readmitted, simulated {row.low:,} to {row.high:,}"
                for row in rows.itertuples()
            ],
        )
    reach = max(3.5, 1.1 * checks["z"].abs().max())
    return chart.update_layout(
        shapes=[guide("y", 0)],
        showlegend=True,
        xaxis=_count_axis(checks["stays"]),
        yaxis_range=[-reach, reach],
    )


def changes_chart(changes: pd.DataFrame, *, title: str) -> go.Figure:
    """Rows of `Sensitivity.changes`, from the top down."""
    chart = figure(title, "Stays whose offer changes", height=26 * len(changes) + 150)
    rows = list(range(len(changes)))
    for name, counts, colour in (
        ("Lose an offer", -changes["lost"], WARNING),
        ("Gain one", changes["gained"], PRIMARY),
    ):
        chart.add_bar(
            x=counts.tolist(),
            y=rows,
            orientation="h",
            name=name,
            marker_color=colour,
            text=[f"{abs(count):,}" for count in counts],
            textposition="outside",
            hoverinfo="skip",
        )
    reach = 1.3 * max(changes["lost"].max(), changes["gained"].max(), 1)
    labels = [shortened(change, 44) for change in changes["change"]]
    return chart.update_layout(
        barmode="overlay",
        xaxis={"range": [-reach, reach], "showticklabels": False},
        yaxis={"tickvals": rows, "ticktext": labels, "range": [len(rows) - 0.4, -0.6], "showgrid": False},
    )


def _count_axis(counts: pd.Series) -> dict[str, object]:
    """Logarithmic, unless the counts are so alike that they could all fall between two of its ticks."""
    if counts.max() < 10 * counts.min():
        return {"range": [0, 1.1 * float(counts.max())], "tickformat": ","}
    ticks = [step * 10**power for power in range(8) for step in (1, 3)]
    return {"type": "log", "tickvals": ticks, "tickformat": ","}
