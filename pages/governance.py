"""Who saw or decided what, and whether that record can be trusted."""

import streamlit as st

from triage.services.permissions import Permission
from triage.web import audit_log
from triage.web.session import caller, may

st.title("Governance")

views = {}
if may(Permission.VIEW_AUDIT):
    views["Audit log"] = audit_log.show_log

for tab, show in zip(st.tabs(list(views), on_change="rerun", key="governance"), views.values(), strict=True):
    if tab.open:
        with tab:
            show(caller())
