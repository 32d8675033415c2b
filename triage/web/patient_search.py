"""Finding a patient who is not, or is no longer, on the worklist."""

import streamlit as st

from triage.services.patients import MOST_FOUND, find_patients
from triage.web.patient_opening import WORKLIST_PAGE, open_patient
from triage.web.patient_words import discharge, joined, name_of, where, who
from triage.web.session import caller
from triage.web.text import plain

_KEY = "patient search"


def show_search() -> None:
    # The service is asked first, so that a role which may not see patients is refused before it gets a box.
    found = find_patients(caller(), search=st.session_state.get(_KEY, ""))
    search = st.text_input(
        "Find a patient by name or record number", type="search", max_chars=100, width=480, key=_KEY
    )
    if not search.strip():
        st.page_link(WORKLIST_PAGE, label="Or open one from the worklist", icon=":material/arrow_back:")
    elif found.empty:
        st.info("Nobody at your hospitals matches. Give part of the name, or the whole record number.")
    for _, row in found.iterrows():
        with st.container(horizontal=True, vertical_alignment="center"):
            stay_id = row["stay_id"]
            st.button(plain(name_of(row)), key=f"open {stay_id}", on_click=open_patient, args=(stay_id,))
            st.caption(plain(joined(who(row), where(row), discharge(row))))
    if len(found) == MOST_FOUND:
        st.caption(f"These are the latest {MOST_FOUND}. Type more of the name to narrow them.")
