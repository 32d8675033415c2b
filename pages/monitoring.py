"""Has anything changed since the model was fitted, and is the programme working?"""

import streamlit as st

from triage.services.monitoring import check
from triage.web import session
from triage.web.monitoring_alerts import show_alerts, show_headline
from triage.web.monitoring_drift import show_calibration, show_inputs
from triage.web.monitoring_programme import show_programme

st.title("Monitoring")
summary = check(session.caller())
show_headline(summary)

views = {
    "Alerts": show_alerts,
    "Inputs": show_inputs,
    "Calibration": show_calibration,
    "Programme": show_programme,
}
for tab, show in zip(
    st.tabs(list(views), key="monitoring view", on_change="rerun"), views.values(), strict=True
):
    if tab.open:
        with tab:
            show(summary)
