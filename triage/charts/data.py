"""The imported data: where its rows went, how they spread over time, and what is missing."""

import pandas as pd
import plotly.graph_objects as go

from triage.charts.theme import MUTED, PRIMARY, WARNING, figure, safe
from triage.cohort.flow import Flow
from triage.phrases import counted

_MONTHLY_HEIGHT = 260


def _bars(
    title: str, x: str, labels: list[str], values: list[float], texts: list[str], colours: list[str]
) -> go.Figure:
    chart = figure(title, x, height=130 + 27 * len(labels))
    chart.add_bar(
        x=values,
        y=list(range(len(labels))),
        orientation="h",
        marker_color=colours,
        text=texts,
        textposition="outside",
        cliponaxis=False,
        hoverinfo="skip",
    )
    ticks = [safe(label[:44]) for label in labels]
    chart.update_yaxes(
        tickvals=list(range(len(labels))), ticktext=ticks, autorange="reversed", showgrid=False
    )
    return chart.update_xaxes(range=[0, 1.35 * max(values, default=0) or 1])


def flow_chart(flow: Flow) -> go.Figure:
    steps, counts = map(list, zip(*flow.steps(), strict=True))
    title = f"{flow.eligible:,} of {flow.rows:,} rows are stays that a model can learn from"
    colours = [PRIMARY if step in steps[-2:] else MUTED for step in steps]
    return _bars(title, "Stays", steps, counts, [f"{count:,}" for count in counts], colours)


def monthly_chart(monthly: pd.DataFrame) -> go.Figure:
    """A whole month far below the rest is usually a file that never arrived."""
    discharges = monthly["discharges"]
    thin = monthly["whole"] & (discharges < discharges[monthly["whole"]].median() / 2)
    title = f"About {discharges.median():,.0f} discharges a month"
    if thin.any():
        title += f", but under half of that in {counted(thin.sum(), 'month')}"
    chart = figure(title, "Month", "Discharges", height=_MONTHLY_HEIGHT)
    colours = [WARNING if is_thin else PRIMARY for is_thin in thin]
    hover = "%{x|%B %Y}: %{y:,}<extra></extra>"
    return chart.add_bar(x=monthly.index, y=discharges.tolist(), marker_color=colours, hovertemplate=hover)


def rate_chart(rates: pd.Series) -> go.Figure:
    """A model fitted to the earlier months misjudges the later ones if this is not level."""
    half = max(len(rates) // 2, 1)
    earlier, later = rates.head(half).mean(), rates.tail(half).mean()
    title = f"Readmitted: {earlier:.1%} in the earlier months, {later:.1%} in the later"
    chart = figure(title, "Month of discharge", "Readmitted", height=_MONTHLY_HEIGHT)
    hover = "%{x|%B %Y}: %{y:.1%}<extra></extra>"
    chart.add_scatter(x=rates.index, y=rates.tolist(), line_color=PRIMARY, hovertemplate=hover)
    return chart.update_yaxes(rangemode="tozero", tickformat=".0%")


def _percent(share: float) -> str:
    return "under 0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def missing_chart(shares: pd.Series) -> go.Figure:
    """`shares` is in falling order."""
    title = f"Most often missing: {shares.index[0]}"
    texts = [_percent(share) for share in shares]
    chart = _bars(title, "Stays without it", list(shares.index), list(shares), texts, [PRIMARY] * len(shares))
    return chart.update_xaxes(tickformat=".0%")


def subgroup_chart(rows: pd.DataFrame) -> go.Figure:
    """One input by one attribute, from `missing_by_subgroup`."""
    flagged = rows.loc[rows["flagged"], "subgroup"]
    verdict = (
        f"is missing more often for {', '.join(flagged[:3])}"
        if len(flagged)
        else "has no subgroup clearly worse"
    )
    texts = [_percent(row.share) + " ▲ flagged" * row.flagged for row in rows.itertuples()]
    colours = [WARNING if flag else MUTED for flag in rows["flagged"]]
    title = f"{rows['column'].iloc[0]} {verdict}"
    chart = _bars(title, "Stays without it", list(rows["subgroup"]), list(rows["share"]), texts, colours)
    return chart.update_xaxes(tickformat=".0%")
