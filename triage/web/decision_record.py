"""Why something was decided: the decision, with exactly what the clinician was shown."""

import streamlit as st

from triage.decision.allocation import Recommendation
from triage.decision.assessment import Assessment
from triage.decision.words import RECOMMENDATION_WORDS, chance_words, decision_words, grounds, risk_sentence
from triage.services.decisions import MOST_LISTED, Decision, DecisionRecord, decision_record, find_decisions
from triage.services.guard import Caller
from triage.web.patient_decision import decided_sentence
from triage.web.patient_risk import show_drivers, show_facts, show_risk
from triage.web.patient_words import joined, when
from triage.web.text import plain


def show_decisions(caller: Caller) -> None:
    """For Governance. Patients appear by record number only."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        patient_id = st.text_input(
            "Record number", type="search", max_chars=100, width=200, key="decided about"
        )
        slot = st.container()
        overrides_only = st.toggle("Overrides only")
    found = {
        made.id: made for made in find_decisions(caller, patient_id=patient_id, overrides_only=overrides_only)
    }
    if not found:
        st.info("No decision matches. Each one appears here as soon as a clinician records it.")
        return
    label = f"Decision (the latest {MOST_LISTED})" if len(found) == MOST_LISTED else "Decision"
    chosen = slot.selectbox(
        label, found, format_func=lambda number: _summary(found[number]), key="decision shown"
    )
    show_record(decision_record(caller, decision_id=chosen))


def show_record(record: DecisionRecord) -> None:
    made = record.decision
    lines = [
        decided_sentence(made),
        *(
            f"{decision_words(made.choice, s.progress)}: recorded by {s.who} on {when(s.at)}."
            for s in record.steps
        ),
        "This went against the recommendation." if made.override else "",
        "" if made.standing else "A later decision has replaced it.",
        "The stay's outcome was already known, so this was for practice." if made.rehearsal else "",
    ]
    st.markdown(plain(" ".join(filter(None, lines))))
    st.markdown(f"Shown at the time: {advice_words(record.assessment)}")
    show_basis(record.assessment)


def advice_words(shown: Assessment) -> str:
    """Markdown: the recommendation, its grounds and the risk."""
    advice = f"**{RECOMMENDATION_WORDS[shown.recommendation]}.** {plain(grounds(shown))}"
    if score := shown.score:
        advice += (
            f" {risk_sentence(score.risk, score.low, score.high)} The chance that support is worthwhile is "
            f"{chance_words(score.chance_worthwhile)}."
        )
    return advice


def show_basis(shown: Assessment, *, side_by_side: bool = True) -> None:
    score, policy = shown.score, shown.policy
    costs = (
        f"Policy {shown.policy_id}: a readmission costs ${policy.readmission_cost:,.0f}, an offer "
        f"${policy.offer_cost:,.0f}, and support prevents {policy.effect:.0%}"
    )
    st.caption(plain(joined(f"Stay {shown.stay_id}", f"Model {shown.model_id}" if score else "", costs)))
    evidence, facts = (
        st.columns([2, 1], gap="medium") if score and side_by_side else (st.container(), st.container())
    )
    if score:
        with evidence:
            show_risk(score, policy.threshold)
            show_drivers(score)
    with facts:
        show_facts(shown)


def _summary(made: Decision) -> str:
    advice = RECOMMENDATION_WORDS[Recommendation(made.recommended)].lower()
    against = f"override ({advice})" if made.override else ""
    return joined(
        f"No. {made.id}",
        when(made.at),
        made.patient_id,
        f"{decision_words(made.choice)} by {made.who}",
        against,
    )
