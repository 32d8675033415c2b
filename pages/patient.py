"""One patient: how likely they are to return, why, and what to do."""

from functools import partial

import streamlit as st

from triage.decision.words import risk_sentence
from triage.errors import TriageError
from triage.services.patients import explanation_letter, view_patient
from triage.web.downloads import download
from triage.web.patient_decision import show_decision
from triage.web.patient_opening import WORKLIST_PAGE, following_stays, open_patient, open_stay
from triage.web.patient_risk import show_facts, show_risk
from triage.web.patient_search import show_search
from triage.web.patient_tabs import show_tabs
from triage.web.patient_words import discharge, joined, name_of, where, who
from triage.web.session import caller
from triage.web.text import plain

stay_id = open_stay()
if stay_id is None:
    st.title("Patient")
    show_search()
    st.stop()

try:
    patient = view_patient(caller(), stay_id=stay_id)
except TriageError:
    st.title("Patient")
    st.button("Find another patient", on_click=open_patient, args=(None,))
    raise
identity, score = patient.identity, patient.assessment.score

st.title(plain(name_of(identity)), anchor=False)  # an anchor would put the name in an address
with st.container(horizontal=True, vertical_alignment="center"):
    st.markdown(plain(joined(who(identity), where(identity), discharge(identity))), width="stretch")
    st.page_link(WORKLIST_PAGE, label="Back to the list", icon=":material/arrow_back:")
    st.button("Find", type="tertiary", icon=":material/search:", on_click=open_patient, args=(None,))
    download(
        "Explanation to print", partial(explanation_letter, stay_id=stay_id), "explanation.html", key=stay_id
    )
    if following := following_stays():
        st.button(
            "Next patient",
            icon=":material/arrow_forward:",
            on_click=open_patient,
            args=(following[0], following),
        )

if score:
    st.header(risk_sentence(score.risk, score.low, score.high))
# The buttons are on the right, so that a second click on a name in the list cannot land on one.
evidence, deciding = st.columns([1.8, 1], gap="medium")
with evidence:
    if score:
        show_risk(score, patient.assessment.policy.threshold)
    else:
        show_facts(patient.assessment, height=280)
with deciding, st.container(border=True, gap="xsmall"):
    show_decision(patient)
show_tabs(patient)
