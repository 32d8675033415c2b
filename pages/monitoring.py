"""Has anything changed since the model was fitted, and is the programme working?"""

import streamlit as st

from triage.services.monitoring import check
from triage.web import session
from triage.web.components import tabs
from triage.web.monitoring_alerts import show_alerts, show_headline
from triage.web.monitoring_drift import show_calibration, show_inputs
from triage.web.monitoring_programme import show_programme

st.title("Monitoring")
summary = check(session.caller())
show_headline(summary)

views = {
    "Alerts": lambda: show_alerts(summary),
    "Inputs": lambda: show_inputs(summary),
    "Calibration": lambda: show_calibration(summary),
    "Programme": lambda: show_programme(summary),
}
tabs(views, key="monitoring view")
