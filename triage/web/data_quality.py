"""The Data page's account of the cohort and of what is missing."""

import pandas as pd
import streamlit as st

from triage.charts.data import flow_chart, missing_chart, monthly_chart, rate_chart, subgroup_chart
from triage.cohort.episodes import WINDOW_DAYS
from triage.cohort.missingness import LEAST_GAP, LEAST_STAYS
from triage.phrases import counted
from triage.services.data_quality import Quality
from triage.web.components import chart
from triage.web.text import plain

_MOST_BARS = 15
_MOST_FLAGS = 3


def show_headline(quality: Quality) -> None:
    flow = quality.flow
    stays, rate, current, end = st.columns(4)
    stays.metric("Eligible stays", f"{flow.eligible:,}", help="Not excluded, and with a known outcome.")
    rate.metric(
        f"Readmitted within {WINDOW_DAYS} days", f"{flow.rate:.1%}" if flow.eligible else "Not yet known"
    )
    current.metric("Current patients", f"{quality.current:,}", help="In hospital, or just discharged.")
    end.metric("Data runs to", f"{quality.extract_end:%d %b %Y}" if quality.extract_end else "No end date")


def show_cohort(quality: Quality) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        chart(
            flow_chart(quality.flow),
            pd.DataFrame(quality.flow.steps(), columns=["Step", "Stays"]),
            key="flow",
        )
    with right:
        if quality.monthly is not None:
            _show_months(quality.monthly)
        for name, patients in quality.conflicts.items():
            st.caption(
                f"{plain(name)} differs between the stays of {counted(patients, 'patient')}. "
                "Each is given the value recorded most often, or the latest if tied."
            )
        if quality.absent:
            st.markdown("**Absent columns, and what that costs**")
            st.markdown("\n".join(f"- {plain(name)}: {cost}." for name, cost in quality.absent.items()))
    if quality.flow.eligible:
        st.page_link(
            "pages/model_review.py", label="Next: fit and review a model", icon=":material/arrow_forward:"
        )


def _show_months(monthly: pd.DataFrame) -> None:
    numbers = pd.DataFrame(
        {
            "Month": monthly.index.strftime("%b %Y"),
            "Discharges": monthly["discharges"],
            "Readmitted (%)": (100 * monthly["rate"]).round(1),
        }
    )
    chart(monthly_chart(monthly), numbers, key="monthly")
    if len(rates := monthly["rate"].dropna()) > 1:
        chart(rate_chart(rates), numbers, key="rates")


def show_missing(quality: Quality) -> None:
    missing, table = quality.missing[quality.missing > 0], quality.by_subgroup
    if missing.empty:
        st.success("Every input is recorded for every eligible stay.")
        return
    flags = table[table["flagged"]].sort_values(
        "share", ascending=False, key=lambda share: share - table["others"][share.index]
    )
    _show_flags(flags)
    left, right = st.columns(2, gap="large")
    with left:
        shares = quality.missing.mul(100).round(1).rename_axis("Input").reset_index(name="Missing (%)")
        chart(missing_chart(missing.head(_MOST_BARS)), shares, key="missing")
    if table.empty:
        return
    with right:
        first = pd.concat([flags, table])
        with st.container(horizontal=True):
            column = st.selectbox("Input", first["column"].unique())
            first = first[first["column"] == column]
            attribute = st.selectbox("By", first["attribute"].unique())
        rows = table[(table["column"] == column) & (table["attribute"] == attribute)]
        drawn = rows.sort_values(["flagged", "stays"], ascending=False).head(_MOST_BARS).sort_index()
        chart(subgroup_chart(drawn), _as_table(rows), key="subgroups")
    st.caption(
        f"A subgroup of {LEAST_STAYS} or more stays is flagged when an input is missing at least "
        f"{LEAST_GAP * 100:.0f} points more often than for everyone else, beyond chance. "
        "The model widens the interval of a patient with a missing input, so such groups get vaguer advice."
    )


def _show_flags(flags: pd.DataFrame) -> None:
    if flags.empty:
        st.success("No input is missing clearly more often in one subgroup than in the others.")
        return
    lines = [
        f"- **{plain(row.column)}** is missing in {row.share:.0%} of stays where "
        f"{plain(row.attribute.lower())} is **{plain(row.subgroup)}**, "
        f"against {row.others:.0%} of the rest."
        for row in flags.head(_MOST_FLAGS).itertuples()
    ]
    st.warning("\n".join(lines))
    if len(flags) > _MOST_FLAGS:
        with st.expander(f"All {len(flags):,} flags"):
            st.dataframe(_as_table(flags), hide_index=True)


def _as_table(rows: pd.DataFrame) -> pd.DataFrame:
    names = ["Input", "By", "Subgroup", "Stays", "Missing (%)", "Everyone else (%)", "Flagged"]
    return (
        rows.assign(share=rows["share"] * 100, others=rows["others"] * 100).round(1).set_axis(names, axis=1)
    )
