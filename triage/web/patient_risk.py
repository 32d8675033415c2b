"""A patient's risk and what lies behind it, drawn the same way today and in a decision's record."""

from typing import Literal

import streamlit as st

from triage.charts.patient import hundred_figures, risk_bands, risk_distribution
from triage.decision.assessment import Assessment, Score
from triage.decision.words import in_100
from triage.web.components import chart
from triage.web.patient_words import markup


def show_risk(score: Score, threshold: float, *, key: str) -> None:
    figures, distribution = st.columns([1, 2.4], gap="medium")
    figures.html(markup("figures.html", svg=hundred_figures(score.risk), returning=in_100(score.risk)))
    bands = (100 * risk_bands(score)).round(1).set_axis(["Risk from (%)", "To (%)", "Chance (%)"], axis=1)
    with distribution:
        chart(risk_distribution(score, threshold), bands, key=key)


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
