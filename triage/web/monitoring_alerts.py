"""The Monitoring page's headline, and its alerts with the evidence for each."""

import pandas as pd
import streamlit as st

from triage.charts.monitoring import ratio_chart, shift_chart, slope_chart
from triage.evaluation.monitoring.findings import Finding, Kind
from triage.services.monitoring import MonitoringSummary, acknowledge
from triage.services.permissions import Permission
from triage.typed_text import LONGEST_TEXT
from triage.web import session
from triage.web.components import chart, confirm, explained
from triage.web.monitoring_drift import calibration_numbers, risk_words, shift_numbers
from triage.web.text import plain

ALERTS_A_PAGE = 4

ADVICE = {
    Kind.CALIBRATION: "Check that outcomes are complete. If the change is real, recalibrate or fit again.",
    Kind.SLOPE: "Look for a shift in a strong input. If there is none, recalibrate or fit again.",
    Kind.SUBGROUP: "See the Fairness page, and ask what has changed in this group's care or records.",
    Kind.PREDICTED_RISK: "The Inputs tab shows which inputs moved it. The number of offers will move too.",
    Kind.CODING: "Ask the coding team. The same patients now get different risks, until you fit again.",
    Kind.MISSING: "Check the feed for this input. Blanks widen patients' intervals.",
    Kind.ADMISSION_TYPE: "Ask if the recording changed: an elective return is not a readmission.",
    Kind.CASE_MIX: "If the patients have really changed, watch calibration as their outcomes arrive.",
}


def show_headline(summary: MonitoringSummary) -> None:
    version, found = summary.version, summary.monitoring
    if version is None or found is None:
        st.info(plain(summary.why_not))
        return
    count = len(summary.open_alerts)
    alerts = f"{count} open alerts" if count > 1 else "One open alert" if count else "No open alert"
    parts = [
        f"**{alerts}.**",
        f"Model {version.id} ({version.state}) learnt from discharges up to {found.fitted_until:%d %b %Y}.",
    ]
    if found.calibration:
        parts.append(f"Readmissions are now {found.calibration.latest.text()} times what it expects.")
    st.markdown(" ".join(parts))


def show_alerts(summary: MonitoringSummary) -> None:
    waiting = summary.open_alerts
    if not waiting and summary.monitoring and summary.monitoring.inputs:
        st.success("Nothing needs attention. Import each new extract as it comes, and check again.")
    elif not waiting:
        st.caption(
            "Nothing has been checked yet: that needs stays that ended after those the model learnt from."
        )
    pages = -(-len(waiting) // ALERTS_A_PAGE)
    cards = st.container()
    page = st.pagination(pages, key=f"alerts of {pages} pages") if pages > 1 else 1
    for alert in waiting[(page - 1) * ALERTS_A_PAGE : page * ALERTS_A_PAGE]:
        finding = alert.finding
        words, evidence = cards.container(border=True).columns([2, 3], gap="medium")
        with evidence:
            effect = _evidence(summary, finding, key=f"alert {alert.id}")
        with words:
            st.markdown(f":orange-badge[:material/warning: {finding.kind}] **Since {finding.since:%B %Y}**")
            st.markdown(f"{plain(finding.sentence)} {effect}")
            st.caption(f"{ADVICE[finding.kind]} Alert {alert.id}, raised on {alert.raised_at:%d %b %Y}.")
            if session.may(Permission.ACKNOWLEDGE) and st.button(
                "Acknowledge", key=f"acknowledge {alert.id}"
            ):
                _acknowledge(alert.id, finding)
    _acknowledged(summary)


def _evidence(summary: MonitoringSummary, finding: Finding, key: str) -> str:
    """Draw the chart behind a finding, if today's data still show it. Gives a sentence on its effect."""
    found = summary.monitoring
    for shift in found.inputs.shifts if found and found.inputs else []:
        if shift.finding.repeats(finding):
            chart(shift_chart(shift), shift_numbers(shift), key=key)
            return risk_words(shift)
    if drift := found and found.calibration:
        for current, who in drift.findings.items():
            if current.repeats(finding):
                table = drift.of(*who) if who else drift.overall
                draw = slope_chart if finding.kind is Kind.SLOPE else ratio_chart
                chart(draw(table), calibration_numbers(table), key=key)
                return ""
    st.caption("Today's model and data no longer show this change. It stays open until acknowledged.")
    return ""


@st.dialog("Acknowledge this alert")
def _acknowledge(alert_id: int, finding: Finding) -> None:
    st.markdown(plain(finding.sentence))
    with st.form("acknowledge", border=False):
        note = st.text_area("What did you find, and what will be done?", max_chars=LONGEST_TEXT)
        st.caption("The note goes in the audit log and the review pack. Name no patient.")
        if st.form_submit_button("Save and close the alert", type="primary"):
            with explained():
                acknowledge(session.caller(), alert_id=alert_id, note=note)
                confirm(f"Alert {alert_id} is acknowledged.")
                st.rerun()


def _acknowledged(summary: MonitoringSummary) -> None:
    rows = [
        {
            "Alert": alert.id,
            "Acknowledged": f"{alert.acknowledged_at:%d %b %Y}",
            "By": alert.acknowledged_by,
            "Note": alert.note,
            "What changed": alert.finding.sentence,
        }
        for alert in summary.alerts
        if not alert.is_open
    ]
    if rows:
        st.subheader("Acknowledged")
        st.table(pd.DataFrame(rows).map(plain), hide_index=True)
