"""Charts of change over the months since a model was fitted."""

import pandas as pd
import plotly.graph_objects as go

from triage.charts.forest import LONGEST_LABEL, Mark, forest, shortened
from triage.charts.theme import MUTED, PRIMARY, SERIES, WARNING, band, figure, guide, safe, shading
from triage.evaluation.monitoring.calibration import TOLERANCE
from triage.evaluation.monitoring.inputs import InputDrift, Shift
from triage.evaluation.monitoring.programme import Practice, SupportEffect, rate_text

_HEIGHT = 310
_MOST_TICKS = 8
_MOST_BARS = 10
_MOST_ROWS = 20
_SYMBOLS = ("circle", "square", "diamond")
_TOLERATED = (1 / TOLERANCE, TOLERANCE)


def ratio_chart(table: pd.DataFrame) -> go.Figure:
    """Observed over expected for everyone, with each month's own figure, or for one subgroup."""
    last = table.iloc[-1]
    who = f"{last['subgroup']}: readmissions" if "subgroup" in table else "Readmissions"
    title = f"{who} are about {last['ratio']:.2f} times those expected"
    chart = _tracked(table, "ratio", title, "Observed over expected", ".2f")
    if "subgroup" in table:
        return _against(chart, 1)
    chart.add_scatter(
        x=_days(table["month"]),
        y=(table["observed"] / table["predicted"]).tolist(),
        name="That month alone",
        mode="markers",
        marker={"color": MUTED, "symbol": "x", "size": 7},
    )
    return _against(chart, 1, _TOLERATED)


def slope_chart(table: pd.DataFrame) -> go.Figure:
    last = table.iloc[-1]
    title = f"The calibration slope is about {last['slope']:.2f}; 1 is ideal"
    return _against(_tracked(table, "slope", title, "Calibration slope", ".2f"), 1, _TOLERATED)


def risk_chart(drift: InputDrift) -> go.Figure:
    title = f"Mean predicted risk is {drift.latest_risk:.1%}; it was {drift.reference_risk:.1%} when fitted"
    chart = _tracked(drift.risk, "risk", title, "Mean predicted risk", ".1%", name="Mean")
    return _against(chart, drift.reference_risk).update_yaxes(rangemode="tozero", tickformat=".0%")


def shift_chart(shift: Shift) -> go.Figure:
    where = shift.hospital or "all stays"
    title = f"{shift.heading} changed in {shift.finding.since:%B %Y} ({where})"
    chart = _monthly(title, "Share of stays", pd.Series(shift.shares.index), ".1%")
    for name, colour, symbol in zip(shift.shares, SERIES, _SYMBOLS, strict=False):
        chart.add_scatter(
            x=_days(pd.Series(shift.shares.index)),
            y=shift.shares[name].tolist(),
            name=shortened(name, LONGEST_LABEL + 16),
            mode="lines+markers",
            line={"color": colour},
            marker={"symbol": symbol, "size": 7},
            cliponaxis=False,
        )
        _against(chart, shift.before[name], colour=colour)
    return chart.update_yaxes(rangemode="tozero", tickformat="~%")


def effects_chart(effects: pd.DataFrame) -> go.Figure:
    """Inputs by how far their latest months have moved the mean risk."""
    top = effects.head(_MOST_BARS)
    points = (100 * top["risk_change"]).tolist()
    title = f"{top['heading'].iloc[0]} has moved mean risk most of late"
    chart = figure(title, "Last three months against the fit (percentage points)", height=_HEIGHT)
    labels = [
        shortened(heading, LONGEST_LABEL) + (" (shifted)" if shifted else "")
        for heading, shifted in zip(top["heading"], top["shifted"], strict=True)
    ]
    colours = [WARNING if shifted else PRIMARY for shifted in top["shifted"]]
    chart.add_bar(x=points, orientation="h", marker_color=colours, hoverinfo="x")
    # A floor on the scale, so that changes of no consequence look small.
    reach = 1.1 * max(1.0, *map(abs, points))
    return chart.update_layout(
        xaxis={"range": [-reach, reach], "hoverformat": "+.2f", "zeroline": True, "zerolinecolor": MUTED},
        yaxis={"tickvals": list(range(len(top))), "ticktext": labels, "autorange": "reversed"},
    )


def subgroups_chart(latest: pd.DataFrame) -> go.Figure:
    """`latest` has a row a subgroup, those most worth seeing first."""
    rows = (
        latest.head(_MOST_ROWS)
        .rename(columns={"subgroup": "label", "change": "value", "change_low": "low", "change_high": "high"})
        .assign(kind=latest["drifted"].map({True: "Drifted", False: "No clear drift"}))
    )
    drifted = int(latest["drifted"].sum())
    count = f"{drifted} subgroups have" if drifted > 1 else f"{'One' if drifted else 'No'} subgroup has"
    return forest(
        rows,
        title=f"{count} drifted from the overall trend",
        x="Change in observed over expected since the fit (1 is none)",
        reference=1,
        band=_TOLERATED,
        marks={"No clear drift": Mark(), "Drifted": Mark(WARNING, "diamond")},
    )


def effect_table(effect: SupportEffect) -> pd.DataFrame:
    rows = {
        "Published trials": effect.trials,
        "Your stays alone": effect.local,
        "Both together": effect.updated,
    }
    return pd.DataFrame(
        [(name, each.value, each.low, each.high) for name, each in rows.items()],
        columns=["label", "value", "low", "high"],
    )


def effect_chart(effect: SupportEffect) -> go.Figure:
    title = f"Support prevents about {effect.updated.text('.0%')} of readmissions"
    return forest(effect_table(effect), title=title, x="Readmissions prevented", reference=0, style=".0%")


def practice_chart(practice: Practice) -> go.Figure:
    by_month, overrides = practice.by_month, practice.overrides
    title = f"Recommendations overridden: {rate_text(overrides)}" if overrides else "Uptake of offers"
    chart = _monthly(title, "Share", by_month["month"], ".0%").update_xaxes(title_text="Month of decision")
    names = {"uptake": "Offers accepted", "overrides": "Recommendations overridden"}
    for (column, name), symbol in zip(names.items(), _SYMBOLS, strict=False):
        chart.add_scatter(
            x=_days(by_month["month"]),
            y=by_month[column].tolist(),
            name=name,
            mode="lines+markers",
            marker={"symbol": symbol, "size": 8},
        )
    return chart.update_yaxes(range=[0, 1.05], tickformat=".0%")


def _days(months: pd.Series) -> list[str]:
    return [f"{month}-01" for month in months]


def _monthly(title: str, y: str, months: pd.Series, style: str) -> go.Figure:
    every = -(-len(months) // _MOST_TICKS)
    ticks = _days(months)[::-every]
    return figure(title, "Month of discharge", y, height=_HEIGHT).update_layout(
        xaxis={"type": "date", "tickvals": ticks, "tickformat": "%b<br>%Y", "hoverformat": "%B %Y"},
        yaxis_hoverformat=style,
        hovermode="x unified",
        showlegend=True,
    )


def _tracked(
    table: pd.DataFrame, column: str, title: str, y: str, style: str, name: str = "Tracked estimate"
) -> go.Figure:
    days = _days(table["month"])
    chart = _monthly(title, y, table["month"], style)
    chart.add_trace(band(days, table[f"{column}_low"], table[f"{column}_high"], name="95% interval"))
    line = {"color": PRIMARY}
    return chart.add_scatter(
        x=days, y=table[column].tolist(), name=safe(name), mode="lines+markers", line=line
    )


def _against(
    chart: go.Figure, level: float, tolerated: tuple[float, float] | None = None, colour: str = MUTED
) -> go.Figure:
    if tolerated:
        chart.add_shape(shading("y", *tolerated))
    return chart.add_shape(guide("y", level, colour))
