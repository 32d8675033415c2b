"""The Monitoring page's view of the programme: uptake, overrides and effect."""

import pandas as pd
import streamlit as st

from triage.charts.monitoring import effect_chart, effect_table, practice_chart
from triage.evaluation.estimate import Estimate
from triage.evaluation.monitoring.programme import ASSUMPTIONS, TRIALS, Practice, SupportEffect, rate_text
from triage.services.monitoring import MonitoringSummary
from triage.web.components import chart


def show_programme(summary: MonitoringSummary) -> None:
    practice = summary.practice
    if practice.decisions:
        _rates(practice)
    left, right = st.columns(2, gap="medium")
    with left:
        _effect(summary.monitoring.effect if summary.monitoring else None)
    with right:
        if practice.decisions:
            _decisions(practice)
        else:
            st.markdown("**No decision has been recorded on a current patient yet.**")
            st.caption("Uptake and overrides appear here as clinicians use the worklist.")


def _rates(practice: Practice) -> None:
    rates: dict[str, tuple[Estimate | None, str]] = {
        "Offers accepted": (practice.uptake, "answered"),
        "Support completed": (practice.completion, "accepted"),
        "Advised, but not offered": (practice.withheld, "advised"),
        "Offered against advice": (practice.added, "not advised"),
    }
    for column, (name, (rate, among)) in zip(st.columns(len(rates)), rates.items(), strict=True):
        column.metric(name, rate_text(rate))
        if rate:
            column.caption(f"Likely {rate.low:.0%} to {rate.high:.0%}, from {rate.count:,} {among}")


def _effect(effect: SupportEffect | None) -> None:
    if effect is None:
        st.markdown("**No supported patient has a known outcome yet.**")
        st.caption(
            f"Until one has, the trials stand: support prevents {TRIALS.effect:.0%} of readmissions "
            f"({TRIALS.effect_low:.0%} to {TRIALS.effect_high:.0%})."
        )
        return
    chart(effect_chart(effect), effect_table(effect).round(3).rename(columns=str.capitalize), key="effect")
    if effect.conflict:
        st.warning(
            "Your stays and the trials disagree by more than chance. Do not rely on their combination."
        )
    st.caption(f"From {effect.updated.count:,} supported stays. This is not a trial, and it assumes:")
    st.caption("\n".join(f"- {assumption}" for assumption in ASSUMPTIONS))


def _decisions(practice: Practice) -> None:
    chart(practice_chart(practice), _numbers(practice.by_month.astype({"month": str})), key="practice")
    percent = st.column_config.NumberColumn(format="percent", step=0.01)
    st.dataframe(
        _numbers(practice.by_hospital),
        hide_index=True,
        column_config={"Uptake": percent, "Overrides": percent},
        placeholder="",
    )
    if len(practice.reasons):
        st.dataframe(_numbers(practice.reasons), hide_index=True)


def _numbers(table: pd.DataFrame) -> pd.DataFrame:
    return table.round(2).rename(columns=str.capitalize)
