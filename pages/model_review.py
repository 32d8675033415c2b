"""Is this model fit to use? The verdict, the evidence, and what can be done about it."""

import streamlit as st

from triage.services.model_review import review
from triage.services.models import register
from triage.services.permissions import Permission
from triage.web import model_decisions, model_evidence, model_fitting, model_results, session
from triage.web.components import tabs

st.title("Model review")
caller = session.caller()
models = register(caller)

if not models.versions:
    notice = st.empty()
    notice.info(
        "The first model is being fitted. Its review will appear here."
        if model_fitting.show_jobs()
        else "No model has been fitted yet. "
        "An analyst imports an extract on the Data page, then fits one here."
    )
    if session.may(Permission.FIT):
        model_fitting.show_form(None)
    st.stop()

choice, verdict = st.columns([1, 4.5], vertical_alignment="center")
with choice:
    version = model_decisions.choose_version(models)
with verdict:
    with st.spinner("Judging it on its held-out stays"):
        found = review(caller, model_id=version.id)
    model_decisions.show_verdict(found)
busy = model_fitting.show_jobs()

views = {
    "Checks": lambda: model_decisions.show_checks(found, models),
    "Held-out results": lambda: model_results.show_held_out(found),
    "Effects": lambda: model_evidence.show_effects(version),
    "Hospitals": lambda: model_evidence.show_places(found),
    "Fit to the data": lambda: model_evidence.show_fit(found),
    "Model and priors": lambda: model_evidence.show_priors(found),
    "Sensitivity": lambda: model_results.show_sensitivity(found, busy=busy),
    "Compare": lambda: model_results.show_comparison(version, models),
    "Record": lambda: model_decisions.show_record(found, models),
}
if session.may(Permission.FIT):
    views["New fit"] = lambda: model_fitting.show_form(version)

tabs(views, key="section")
