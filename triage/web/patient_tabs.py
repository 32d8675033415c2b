"""The evidence beneath a patient's risk: gaps in the record, what-ifs and history."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from triage.decision.assessment import Score
from triage.decision.information import Information
from triage.decision.words import chance_words, decision_words, in_100, money, risk_sentence
from triage.extract.columns import level_label
from triage.services.patients import Changeable, Patient, changeable_inputs, patient_history, what_if
from triage.web.appeals import show_patient_appeals
from triage.web.components import explained, tabs
from triage.web.decision_record import show_record
from triage.web.patient_decision import most_worth_finding_out
from triage.web.patient_risk import show_drivers, show_facts
from triage.web.patient_words import discharge, when, where
from triage.web.session import caller
from triage.web.text import plain


def show_tabs(patient: Patient) -> None:
    views: dict[str, Callable[[], None]] = {}
    if score := patient.assessment.score:
        views["Why this risk"] = lambda: show_drivers(score)
        views["What if"] = lambda: _show_what_if(patient, score)
        views["Missing or unusual"] = lambda: _show_gaps(patient, score)
    views["History"] = lambda: _show_history(patient)
    views["Appeals"] = lambda: show_patient_appeals(patient)
    tabs(views)


def _show_gaps(patient: Patient, score: Score) -> None:
    gaps, record = st.columns([3, 2], gap="medium")
    with record:
        show_facts(patient.assessment)
    if patient.identity["in_hospital"]:
        gaps.markdown(
            "This patient is still in hospital, so the record and the risk may change before they leave."
        )
    if score.unusual:
        gaps.warning(plain(score.unusual))
    if not patient.to_find_out:
        gaps.markdown("Nothing is missing from this record.")
    else:
        gaps.markdown(
            most_worth_finding_out(patient) or "None of the missing facts is likely to change the advice."
        )
        gaps.dataframe(
            [
                {
                    "Not recorded": fact.label,
                    "Risk could become": f"{in_100(found.risk_low)} to {in_100(found.risk_high)}%",
                    "Chance it changes the advice": chance_words(found.chance_of_change),
                    "Worth of knowing": _worth_words(found),
                }
                for fact, found in patient.to_find_out
            ],
            alt="Missing facts, most worth finding out first",
        )


def _worth_words(found: Information) -> str:
    if not found.chance_of_change:
        return "Would not change the advice"
    return money(found.worth) if found.worth >= 1 else "Under $1"


@st.fragment
def _show_what_if(patient: Patient, score: Score) -> None:
    shown = patient.assessment
    inputs = {own.fact.column: own for own in changeable_inputs(caller(), stay_id=shown.stay_id)}
    controls, result = st.columns(2, gap="medium")
    with controls:
        columns = st.multiselect(
            "What might be different?",
            inputs,
            format_func=lambda column: str(inputs[column].fact),
            placeholder="Choose from the record",
            select_all=False,
            key=f"what if {patient.seen}",
        )
        changes = {column: _new_value(inputs[column], f"{column} {patient.seen}") for column in columns}
    with result:
        st.markdown(f"**As recorded.** {risk_sentence(score.risk, score.low, score.high)}")
        with explained():
            if changes:
                then = what_if(caller(), stay_id=shown.stay_id, changes=changes)
                sentence = risk_sentence(then["risk"], then["risk_low"], then["risk_high"])
                st.info(f"**With these changes.** {sentence} {plain(then['unusual'])}")
        st.caption(
            "Nothing here is saved. It shows how the estimate would read with a different record, not what a "
            "treatment would do."
        )


def _show_history(patient: Patient) -> None:
    history = patient_history(caller(), stay_id=patient.assessment.stay_id)
    st.dataframe(
        [_stay_row(stay, patient.assessment.stay_id) for _, stay in history.stays.iterrows()],
        alt="This patient's stays, latest first",
    )
    if history.elsewhere:
        st.caption(f"Stays at hospitals that your account does not cover: {history.elsewhere}.")
    if not history.decisions:
        st.markdown("Nobody has recorded a decision about this patient.")
    for record in history.decisions:
        made = record.decision
        risk = f", at a risk of {in_100(made.risk)}%" if made.risk is not None else ""
        label = f"{when(made.at)}: {decision_words(made.choice).lower()} by {made.who}{risk}"
        if made.progress:
            label += f". {decision_words(made.choice, made.progress)}"
        section = st.expander(plain(label), key=f"record {made.id}", on_change="rerun")
        if section.open:
            with section:
                show_record(record)


def _new_value(changeable: Changeable, key: str) -> float | str | None:
    fact, levels = changeable.fact, changeable.levels
    if levels is None:
        now = fact.value if isinstance(fact.value, float) else None
        return st.number_input(
            plain(fact.label), value=now, step=1.0, format="%g", key=key, placeholder=fact.words
        )
    return st.selectbox(
        plain(fact.label),
        levels,
        None if fact.value is None else 0,
        format_func=lambda level: level_label(fact.column, level),
        placeholder=fact.words,
        key=key,
    )


def _stay_row(stay: pd.Series, open_stay: str) -> dict[str, str]:
    outcome = {1: "Yes", 0: "No"}.get(stay["readmitted"], "Too recent to count")
    risk = f"{in_100(stay['risk'])}%" if pd.notna(stay.get("risk")) else ""
    return {
        "Stay": stay["stay_id"] + (" (this stay)" if stay["stay_id"] == open_stay else ""),
        "Discharge": discharge(stay),
        "Where": where(stay),
        "Main diagnosis": level_label("diagnosis_1", stay["diagnosis"]),
        **({"Risk by today's model": risk} if "risk" in stay else {}),
        "Back within 30 days": stay["excluded"].capitalize() or outcome,
    }
