"""Appeals, on a patient's page and in Governance."""

import streamlit as st

from triage.decision.choices import Outcome
from triage.decision.words import decision_words
from triage.services.appeals import (
    ANSWER_WITHIN,
    Listed,
    appeal_evidence,
    decide_appeal,
    latest_stay,
    list_appeals,
    lodge_appeal,
)
from triage.services.guard import Caller
from triage.services.patients import Patient
from triage.services.permissions import Permission
from triage.typed_text import LONGEST_TEXT
from triage.web import session
from triage.web.components import confirm, explained
from triage.web.decision_record import advice_words, show_basis
from triage.web.patient_decision import decided_sentence
from triage.web.patient_words import joined, when
from triage.web.text import plain

_BUTTONS = {Outcome.UPHELD: "Uphold and offer support", Outcome.NOT_UPHELD: "Do not uphold"}


def show_appeals(caller: Caller) -> None:
    """For Governance. Patients appear by record number only."""
    _show(caller, list_appeals(caller), stay_id=None, lodging=session.may(Permission.LODGE_APPEAL))


def show_patient_appeals(patient: Patient) -> None:
    caller, patient_id = session.caller(), patient.identity["patient_id"]
    # The search ignores case, and two patients' record numbers may differ in nothing else.
    found = [
        own for own in list_appeals(caller, patient_id=patient_id) if own.appeal.patient_id == patient_id
    ]
    _show(caller, found, stay_id=patient.assessment.stay_id, lodging=not patient.appealed)


def _show(caller: Caller, found: list[Listed], *, stay_id: str | None, lodging: bool) -> None:
    listing, form = st.columns([3, 2], gap="medium")
    with listing:
        if not found:
            st.markdown("No appeal has been lodged.")
        for listed in found:
            with st.container(border=True):
                _show_appeal(caller, listed)
    if lodging:
        with form:
            _lodging_form(
                caller, stay_id, key=f"lodge {stay_id!r} {max((a.appeal.id for a in found), default=0)}"
            )


def _show_appeal(caller: Caller, listed: Listed) -> None:
    appeal = listed.appeal
    if appeal.outcome:
        state = f":gray-badge[{appeal.outcome.capitalize()}]"
    else:
        due = f"due {appeal.due:%d %b %Y}"
        state = f":red-badge[Overdue: was {due}]" if listed.overdue else f":orange-badge[Open: {due}]"
    st.markdown(f"{state} “{plain(appeal.grounds)}”")
    against = f"a decision by {appeal.original_decider}" if appeal.original_decider else "the recommendation"
    lodged = f"Lodged by {appeal.lodged_by} on {when(appeal.lodged_at)}, against {against}"
    st.caption(plain(joined(f"Record {appeal.patient_id}", f"Stay {appeal.stay_id}", lodged)))
    if appeal.decided_at:
        st.markdown(
            plain(f"Decided by {appeal.decided_by} on {when(appeal.decided_at)}: “{appeal.explanation}”")
        )
    elif listed.may_decide:
        _deciding_form(caller, appeal.id, _show_evidence(caller, appeal.id))
    else:
        st.caption("Waiting for a programme lead, or a clinician who did not make the decision.")


def _show_evidence(caller: Caller, appeal_id: int) -> str:
    """Gives its fingerprint, which is empty if the stay has been withdrawn."""
    with explained():
        found = appeal_evidence(caller, appeal_id=appeal_id)
        st.markdown(plain(decided_sentence(found.decision)) if found.decision else "Nobody has decided yet.")
        if found.decision and found.decision.progress:
            st.markdown(
                f"Since then: **{decision_words(found.decision.choice, found.decision.progress).lower()}**."
            )
        st.markdown(advice_words(found.assessment))
        section = st.expander("What lies behind this", key=f"appeal basis {appeal_id}", on_change="rerun")
        if section.open:
            with section:
                show_basis(found.assessment, side_by_side=False)
        return found.seen
    return ""


def _deciding_form(caller: Caller, appeal_id: int, showing: str) -> None:
    # A press redraws the evidence before it is acted on, so it answers the drawing before this one.
    key = f"appeal seen {appeal_id}"
    seen, st.session_state[key] = st.session_state.get(key, ""), showing
    with st.form(f"appeal {appeal_id}", border=False, enter_to_submit=False):
        explanation = st.text_input("Your explanation (without names)", max_chars=LONGEST_TEXT)
        with st.container(horizontal=True):
            pressed = [outcome for outcome, label in _BUTTONS.items() if st.form_submit_button(label)]
        if pressed:
            with explained():
                decide_appeal(
                    caller, appeal_id=appeal_id, outcome=pressed[0], explanation=explanation, seen=seen
                )
                confirm(f"The appeal is {pressed[0]}.")
                st.rerun()


def _lodging_form(caller: Caller, stay_id: str | None, *, key: str) -> None:
    with st.form(key):
        patient_id = "" if stay_id else st.text_input("Patient's record number", max_chars=100)
        grounds = st.text_area("Why should this be looked at again? (without names)", max_chars=LONGEST_TEXT)
        st.caption(f"Someone other than the original decider answers within {ANSWER_WITHIN.days} days.")
        if st.form_submit_button("Lodge an appeal"):
            with explained():
                stay = stay_id or latest_stay(caller, patient_id=patient_id)
                appeal = lodge_appeal(caller, stay_id=stay, grounds=grounds)
                confirm(f"The appeal is lodged, and due on {appeal.due:%d %b}.")
                st.rerun()
