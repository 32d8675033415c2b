"""The card on which a clinician decides, and then follows an offer through.

Each button is bound to the stay and to the assessment that were on screen when it was drawn.
"""

from typing import Any

import streamlit as st

from triage.decision.allocation import Recommendation
from triage.decision.choices import NEXT_PROGRESS, REASON_WORDS, REASONS, Choice, Progress, is_override
from triage.decision.words import RECOMMENDATION_WORDS, chance_words, decision_words, grounds
from triage.services.decisions import Decision, decide, record_progress
from triage.services.patients import Patient
from triage.typed_text import LONGEST_TEXT
from triage.web.components import explained
from triage.web.patient_words import when
from triage.web.session import caller
from triage.web.text import plain
from triage.web.worklist_frame import places_sentence
from triage.web.worklist_table import status_colour

BUTTONS = {Choice.OFFER: "Offer support", Choice.NO_OFFER: "Do not offer", Choice.DEFER: "Defer"}
_REFUSAL = "decision refusal"
# A fact is pointed out beside the risk when it is at least this likely to change the advice.
WORTH_A_MENTION = 0.05


def show_decision(patient: Patient) -> None:
    if refusal := st.session_state.pop(_REFUSAL, None):
        st.error(refusal)
    decision = patient.decision
    if decision:
        _show_standing(decision)
    if decision is None or decision.choice == Choice.DEFER:
        _show_recommendation(patient)
        _show_choices(patient)
    elif decision.progress not in (Progress.ACCEPTED, Progress.COMPLETED):
        with st.expander("Change the decision", key=f"change {decision.id}"):
            _show_recommendation(patient)
            _show_choices(patient)
    _show_flags(patient)


def decided_sentence(decision: Decision) -> str:
    """Plain text."""
    reason = f" Reason: {REASON_WORDS[decision.reason].lower()}." if decision.reason else ""
    note = f" Note: “{decision.note}”" if decision.note else ""
    return f"{decision_words(decision.choice)} by {decision.who} on {when(decision.at)}.{reason}{note}"


def most_worth_finding_out(patient: Patient) -> str | None:
    """Markdown, or None when no missing fact is likely to matter."""
    for fact, found in patient.to_find_out:
        if found.chance_of_change >= WORTH_A_MENTION:
            return (
                f"Most worth finding out: **{plain(fact.label)}** "
                f"({chance_words(found.chance_of_change)} chance of crossing the threshold)."
            )
    return None


def _show_flags(patient: Patient) -> None:
    if patient.appealed:
        st.markdown(":orange[**An appeal is open.**] See Appeals, below.")
    if offer := patient.other_offer:
        st.markdown(
            f":orange[**Already offered support**] for another stay, on {when(offer.at)}. See History."
        )


def _heading(words: str, colour: str) -> None:
    st.subheader(f":{colour}[{words}]")


def _show_recommendation(patient: Patient) -> None:
    shown = patient.assessment
    _heading(RECOMMENDATION_WORDS[shown.recommendation], status_colour(shown.recommendation))
    chance = shown.score and chance_words(shown.score.chance_worthwhile)
    worthwhile = f" The chance that support is worthwhile is **{chance}**." if chance else ""
    st.markdown(plain(grounds(shown)) + worthwhile)
    if advice := most_worth_finding_out(patient):
        st.markdown(advice)


def _show_standing(decision: Decision) -> None:
    words = decision_words(decision.choice, decision.progress)
    _heading(words, status_colour(decision.recommended, decision.choice, decision.progress))
    st.markdown(plain(decided_sentence(decision)))
    if decision.choice == Choice.OFFER and (steps := NEXT_PROGRESS[decision.progress]):
        # A menu, because a plain button would appear under the pointer that has just pressed Offer.
        key = f"progress {decision.id} {decision.progress}"
        st.menu_button(
            "Record what happened",
            steps,
            format_func=lambda step: decision_words(decision.choice, step),
            key=key,
            on_click=_follow,
            args=(decision, key),
        )


def _show_choices(patient: Patient) -> None:
    recommendation, standing = patient.assessment.recommendation, patient.decision
    with st.container(horizontal=True, gap="xsmall"):
        for choice, label in BUTTONS.items():
            if standing and standing.choice == choice and standing.progress is None:
                continue
            advised = (recommendation, choice) in (
                (Recommendation.OFFER, Choice.OFFER),
                (Recommendation.NO_OFFER, Choice.NO_OFFER),
            )
            options: dict[str, Any] = {
                "key": _key(patient, choice),
                "type": "primary" if advised else "secondary",
                "disabled": choice == Choice.OFFER and not patient.places.left,
                "on_click": _decide,
                "args": (patient, choice),
            }
            if is_override(recommendation, choice):
                st.menu_button(label, REASONS[choice], format_func=lambda code: REASON_WORDS[code], **options)
            else:
                st.button(label, **options)
    st.text_input(
        "Note (optional, without names)",
        key=_note_key(patient),
        max_chars=LONGEST_TEXT,
        placeholder="Note (optional, without names)",
        label_visibility="collapsed",
    )
    st.caption(places_sentence({"": patient.places}))


def _key(patient: Patient, choice: Choice) -> str:
    return f"{choice} {patient.seen}"


def _note_key(patient: Patient) -> str:
    """A note survives a refusal, but not a change of patient or a decision."""
    return f"note {patient.assessment.stay_id!r} {patient.decision.id if patient.decision else 0}"


def _decide(patient: Patient, choice: Choice) -> None:
    shown, pressed = patient.assessment, st.session_state[_key(patient, choice)]
    reason = pressed if is_override(shown.recommendation, choice) else None
    note = st.session_state.get(_note_key(patient), "")
    with explained(_keep_refusal):
        decide(caller(), stay_id=shown.stay_id, choice=choice, seen=patient.seen, reason=reason, note=note)


def _follow(offer: Decision, key: str) -> None:
    with explained(_keep_refusal):
        record_progress(caller(), decision_id=offer.id, progress=st.session_state[key])


def _keep_refusal(refusal: str) -> None:
    """A callback runs before the page is drawn, so its refusal waits to be shown on the card."""
    st.session_state[_REFUSAL] = refusal
