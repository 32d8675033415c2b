"""The card on which a clinician decides, and then follows an offer through.

Each button is bound to the stay and to the assessment that were on screen when it was drawn. Streamlit
keeps every widget's callback until its tab closes, so they are given ids and never a whole patient.
"""

import math
from functools import partial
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
    elif patient.appeal_outcome:
        st.markdown(f"**The appeal was {patient.appeal_outcome}.** Make sure that the patient has been told.")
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
            format_func=partial(decision_words, Choice.OFFER),
            key=key,
            on_click=_follow,
            args=(decision.id, key),
        )


def _show_choices(patient: Patient) -> None:
    recommendation, standing = patient.assessment.recommendation, patient.decision
    stay_id = patient.assessment.stay_id
    # A note survives a refusal, but not a change of patient or a decision.
    note_key = f"note {stay_id!r} {standing.id if standing else 0}"
    with st.container(horizontal=True, gap="xsmall"):
        for choice, label in BUTTONS.items():
            if standing and standing.choice == choice and standing.progress is None:
                continue
            advised = (recommendation, choice) in (
                (Recommendation.OFFER, Choice.OFFER),
                (Recommendation.NO_OFFER, Choice.NO_OFFER),
            )
            key, overrides = f"{choice} {patient.seen}", is_override(recommendation, choice)
            options: dict[str, Any] = {
                "key": key,
                "type": "primary" if advised else "secondary",
                "disabled": choice == Choice.OFFER and not patient.places.left,
                "on_click": _decide,
                "args": (stay_id, patient.seen, choice, key if overrides else None, note_key),
            }
            if overrides:
                st.menu_button(label, REASONS[choice], format_func=REASON_WORDS.__getitem__, **options)
            else:
                st.button(label, **options)
    st.text_input(
        "Note (optional, without names)",
        key=note_key,
        max_chars=LONGEST_TEXT,
        placeholder="Note (optional, without names)",
        label_visibility="collapsed",
    )
    st.caption(places_sentence({"": patient.places}) + _about_places(patient))


def _about_places(patient: Patient) -> str:
    if not patient.places.left:
        return " Defer until there is one, or lodge an appeal: an upheld one needs no place."
    if patient.assessment.recommendation == Recommendation.NO_OFFER and math.isfinite(patient.places.left):
        return " An offer takes one, which a patient at higher risk may need."
    return ""


def _decide(stay_id: str, seen: str, choice: Choice, reason_key: str | None, note_key: str) -> None:
    reason = st.session_state[reason_key] if reason_key else None
    note = st.session_state.get(note_key, "")
    with explained(_keep_refusal):
        decide(caller(), stay_id=stay_id, choice=choice, seen=seen, reason=reason, note=note)


def _follow(decision_id: int, key: str) -> None:
    with explained(_keep_refusal):
        record_progress(caller(), decision_id=decision_id, progress=st.session_state[key])


def _keep_refusal(refusal: str) -> None:
    """A callback runs before the page is drawn, so its refusal waits to be shown on the card."""
    st.session_state[_REFUSAL] = refusal
