"""Whom to offer support today."""

import streamlit as st

from triage.services.worklist import worklist
from triage.web import worklist_frame as frame
from triage.web.session import caller
from triage.web.worklist_table import patient_table

st.title("Worklist")

chosen = frame.chosen()
found = worklist(caller(), **chosen)
frame.show_notices(found)
frame.show_places(found)
frame.show_controls(found)

if found.rows.empty and chosen["search"].strip():
    st.info("Nobody in this view matches. Look under All, or search every stay on the Patient page.")
elif found.rows.empty:
    st.info(frame.EMPTY[chosen["view"]])
else:
    patient_table(found.rows, found.threshold)
frame.show_pages(found)
