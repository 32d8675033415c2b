"""What threshold, and how many places, are worth paying for."""

import streamlit as st

from triage.decision.replay import UNDATED_STAYS_A_DAY
from triage.services.policy import policy_basis
from triage.web.policy_results import show_results
from triage.web.policy_sliders import show_sliders
from triage.web.session import caller

st.title("Policy")

basis = policy_basis(caller())
sliders, results = st.columns([1, 3.1], gap="medium")
with sliders:
    show_sliders(basis)
    period = (
        f"from {basis.dates[0]:%d %b %Y} to {basis.dates[1]:%d %b %Y}"
        if basis.dates
        else f"at an assumed {UNDATED_STAYS_A_DAY} a day, since they have no dates"
    )
    unapproved = "" if basis.approved else " That model is not approved."
    st.caption(
        f"The figures replay the {basis.stays:,} held-out stays of model {basis.model_id}, arriving day by "
        f"day {period}.{unapproved}"
    )
with results:
    show_results(basis)
