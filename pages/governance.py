"""Who saw or decided what, and whether that record can be trusted."""

import streamlit as st

from triage.services.permissions import Permission
from triage.web.appeals import show_appeals
from triage.web.audit_log import show_log
from triage.web.decision_record import show_decisions
from triage.web.session import caller, may

st.title("Governance")

views = {"Audit log": show_log} if may(Permission.VIEW_AUDIT) else {}
views |= {"Decisions": show_decisions, "Appeals": show_appeals}

for tab, show in zip(st.tabs(list(views), on_change="rerun", key="governance"), views.values(), strict=True):
    if tab.open:
        with tab:
            show(caller())
