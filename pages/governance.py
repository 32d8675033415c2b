"""Who saw or decided what, and whether that record can be trusted."""

import streamlit as st

from triage.services.permissions import Permission
from triage.web.appeals import show_appeals
from triage.web.audit_log import show_log
from triage.web.components import tabs
from triage.web.decision_record import show_decisions
from triage.web.session import caller, may

st.title("Governance")

views = {"Audit log": lambda: show_log(caller())} if may(Permission.VIEW_AUDIT) else {}
views |= {"Decisions": lambda: show_decisions(caller()), "Appeals": lambda: show_appeals(caller())}

tabs(views, key="governance")
