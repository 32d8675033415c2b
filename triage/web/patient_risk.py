"""A patient's risk and what lies behind it, drawn the same way today and in a decision's record."""

from typing import Literal

import streamlit as st

from triage.charts.patient import hundred_figures, risk_plot
from triage.decision.assessment import Assessment, Score
from triage.decision.words import in_100
from triage.web.markup import markup


def show_risk(score: Score, threshold: float) -> None:
    people, plot = hundred_figures(score.risk), risk_plot(score, threshold)
    st.html(markup("risk.html", people=people, returning=in_100(score.risk), plot=plot, threshold=threshold))


def show_drivers(score: Score) -> None:
    left = min(0, *(driver.low for driver in score.drivers))
    span = max(0.01, *(driver.high for driver in score.drivers)) - left
    st.html(
        markup(
            "drivers.html",
            score=score,
            scale=lambda change: round(100 * (change - left) / span, 1),
            signed=lambda change: f"{100 * change:+z.1f}".replace("-", "−"),
        )
    )
    st.caption(
        "These add up to the risk. They are patterns among past patients, not causes: changing one would not "
        "by itself change what happens."
    )


def show_facts(assessment: Assessment, *, height: int | Literal["content"] = "content") -> None:
    st.dataframe(
        [{"In the record": fact.label, "Value": fact.words} for fact in assessment.facts],
        height=height,
        alt="What was recorded about this stay",
    )
