"""The Monitoring page's views of the inputs and of calibration."""

import pandas as pd
import streamlit as st

from triage.charts import monitoring as charts
from triage.evaluation.monitoring.calibration import LEAST_STAYS, TOLERANCE, CalibrationDrift
from triage.evaluation.monitoring.inputs import Shift
from triage.services.monitoring import MonitoringSummary, propose_recalibration
from triage.services.permissions import Permission
from triage.web import session
from triage.web.components import chart, confirm, explained
from triage.web.text import plain

_FIGURES = {
    "ratio": "Observed over expected",
    "slope": "Slope",
    "change": "Change since the fit",
    "risk": "Mean risk",
}
_HEADERS = {
    "subgroup": "Subgroup",
    "month": "Month",
    "stays": "Stays",
    "observed": "Readmitted",
    "predicted": "Predicted",
    **{
        column + end: f"{words}{which}"
        for column, words in _FIGURES.items()
        for end, which in (("", ""), ("_low", ", low"), ("_high", ", high"))
    },
}


def calibration_numbers(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype({"month": str}).filter(list(_HEADERS)).round(3).rename(columns=_HEADERS)


def shift_numbers(shift: Shift) -> pd.DataFrame:
    shares = pd.concat([pd.DataFrame(shift.before, index=["When fitted"]), shift.shares.rename(index=str)])
    return shares.round(3).reset_index(names="Month of discharge")


def risk_words(shift: Shift) -> str:
    points = 100 * shift.risk_change
    if abs(points) < 0.05:
        return "It barely moves the mean predicted risk."
    way = "raises" if points > 0 else "lowers"
    return (
        f"It {way} the mean predicted risk{' there' if shift.hospital else ''} by {abs(points):.1f} in 100."
    )


def show_inputs(summary: MonitoringSummary) -> None:
    drift = summary.monitoring and summary.monitoring.inputs
    if not drift:
        st.caption("Inputs are compared once there are stays that ended after those the model learnt from.")
        return
    left, right = st.columns(2, gap="medium")
    with left:
        chart(charts.risk_chart(drift), calibration_numbers(drift.risk), key="risk")
    if len(drift.effects):
        with right:
            headers = {"heading": "Input", "risk_change": "Change in mean risk", "shifted": "Shifted"}
            chart(
                charts.effects_chart(drift.effects),
                drift.effects.round(5).rename(columns=headers),
                key="effects",
            )
    if not drift.shifts:
        st.markdown("No input has shifted, at any hospital, from the last year that the model learnt from.")
        return
    st.subheader("Shifts, by their effect on risk")
    rows = [
        {
            "Input": shift.heading,
            "Hospital": shift.hospital or "All",
            "Kind": shift.finding.kind.value,
            "Since": f"{shift.finding.since:%b %Y}",
            "Still going on": "Yes" if shift.ongoing else "No",
            "Change in mean risk (points)": round(100 * shift.risk_change, 2),
        }
        for shift in drift.shifts
    ]
    st.dataframe(pd.DataFrame(rows), hide_index=True)
    names = {
        f"{r['Input']}, {r['Hospital']}, {r['Since']}": s for r, s in zip(rows, drift.shifts, strict=True)
    }
    shift = names[st.selectbox("Look at", list(names))]
    st.markdown(f"{plain(shift.finding.sentence)} {risk_words(shift)}")
    chart(charts.shift_chart(shift), shift_numbers(shift), key="shift")


def show_calibration(summary: MonitoringSummary) -> None:
    drift = summary.monitoring and summary.monitoring.calibration
    if not drift:
        st.caption(
            "Calibration is followed once the model meets outcomes that it has not learnt from. "
            "Each is known 30 days after discharge, so import a newer extract then."
        )
        return
    left, right = st.columns(2, gap="medium")
    with left:
        chart(charts.ratio_chart(drift.overall), calibration_numbers(drift.overall), key="ratio")
    with right:
        chart(charts.slope_chart(drift.overall), calibration_numbers(drift.overall), key="slope")
    st.caption(
        f"An alert is raised when a whole interval leaves the grey band, a factor of {TOLERANCE} either way. "
        "Readmissions that support prevented are allowed for. The latest months count most, so these figures "
        "can differ from those on Model review, where every held-out stay counts alike."
    )
    _recalibration(summary)
    _subgroups(drift)


def _recalibration(summary: MonitoringSummary) -> None:
    if summary.proposal:
        st.info(
            f"Model {summary.proposal.id} is a recalibration that awaits approval on the Model review page."
        )
    elif session.may(Permission.FIT):
        with st.container(horizontal=True, vertical_alignment="center"):
            pressed = st.button("Propose a recalibration")
            st.caption(
                "It corrects every risk to the latest calibration, and is not live until it is approved."
            )
        if pressed:
            with explained(), st.spinner("Recalibrating"):
                confirm(f"Model {propose_recalibration(session.caller()).id} is ready for review.")
                st.rerun()


def _subgroups(drift: CalibrationDrift) -> None:
    st.subheader("By subgroup")
    if drift.subgroups.empty:
        st.caption(f"No subgroup has the {LEAST_STAYS} later stays that are needed to follow it.")
        return
    st.caption(
        "This shows change. A subgroup whose risk was wrong from the start is on the Fairness page. "
        f"One with under {LEAST_STAYS} later stays is not followed."
    )
    latest = drift.latest_by_subgroup.sort_values(["drifted", "stays"], ascending=False)
    left, right = st.columns(2, gap="medium")
    heading = left.selectbox("Attribute", latest["heading"].unique())
    latest = latest[latest["heading"] == heading]
    subgroup = right.selectbox("Subgroup", latest["subgroup"], key=f"subgroup of {heading}")
    with left:
        chart(charts.subgroups_chart(latest), calibration_numbers(latest), key="subgroups")
    with right:
        table = drift.of(heading, subgroup)
        chart(charts.ratio_chart(table), calibration_numbers(table), key="subgroup")
