"""The Fairness page's tabs on who gets an offer: under the policy, in fact, and under other rules."""

from collections.abc import Mapping

import pandas as pd
import streamlit as st

from triage.charts.fairness import figure_forest, rules_forest
from triage.evaluation.fairness.criteria import conflict_sentences, span_text
from triage.evaluation.fairness.decision_audit import DECISION_FIGURES, LEAST_DECIDED
from triage.evaluation.fairness.offer_figures import OFFER_FIGURES, OfferFigures
from triage.evaluation.fairness.verdicts import Subgroup
from triage.reports.audit_tables import (
    Figures,
    decided_counts,
    gap_cell,
    offer_cells,
    rule_rows,
    rule_subgroup_rows,
)
from triage.services.fairness import Split, criteria_conflicts, decisions_by_subgroup
from triage.web.components import chart
from triage.web.fairness_calibration import show_findings
from triage.web.session import caller

MEANINGS = (
    "Sensitivity is the share of readmissions that got an offer; the false-positive rate is the same for "
    "other stays; predictive value is the share of offers that went to a readmission."
)


def _figure_by_subgroup(groups: Mapping[str, OfferFigures | None], figures: Figures, key: str) -> None:
    name = st.segmented_control(
        "Figure",
        list(figures),
        default=next(iter(figures)),
        required=True,
        format_func=lambda name: figures[name][0],
        key=key,
        label_visibility="collapsed",
    )
    words, style = figures[name]
    forest = figure_forest(groups, name, words, style)
    if forest is None:
        st.info("No subgroup here has enough stays for this figure.")
        return
    every_figure = pd.DataFrame(
        {"Subgroup": label, **offer_cells(found, figures)} for label, found in groups.items()
    )
    gaps = [gap_cell(found, name, style) for found in groups.values()]
    picture, numbers = st.columns(2)
    with picture:
        chart(forest, every_figure, key=f"{key} chart")
    numbers.dataframe(
        every_figure[["Subgroup", words]].assign(**{"Difference from the largest subgroup": gaps}),
        hide_index=True,
    )


def show_offers(groups: list[Subgroup]) -> None:
    _figure_by_subgroup({group.name: group.offers for group in groups}, OFFER_FIGURES, "policy figure")
    st.caption(
        f"The live policy replayed on the held-out stays, with its limits on places. {MEANINGS} A gap is "
        "not in itself unfair: a subgroup that is readmitted more often should get more offers."
    )


def show_real_decisions(split: Split) -> None:
    found = decisions_by_subgroup(caller(), split=split)
    if not found:
        st.info(
            "No decisions to audit yet. They appear here once clinicians offer or decline support for "
            "current patients. Practice on stays whose outcome was already known does not count."
        )
        return
    everyone, *groups = found
    st.markdown("**Offers, overrides and appeals**, whichever model advised")
    if any(group.actions for group in groups):
        _figure_by_subgroup(
            {group.name: group.actions for group in groups}, DECISION_FIGURES, "action figure"
        )
    st.dataframe(pd.DataFrame(map(decided_counts, [*groups, everyone])), hide_index=True)
    st.caption(
        "Each stay counts by the decision that stands, so an override that was later reversed is not here. "
        "Governance lists every override."
    )
    st.markdown("**Whom the real offers reached**, where the outcome is known")
    if not any(group.reach for group in groups):
        st.info(
            f"Rates appear once a subgroup has {LEAST_DECIDED} such stays. Outcomes arrive with a later "
            "import, 30 days after discharge."
        )
        return
    _figure_by_subgroup({group.name: group.reach for group in groups}, OFFER_FIGURES, "reach figure")
    st.caption(
        f"{MEANINGS} Only stays that someone decided or appealed are counted. Gaps are not adjusted for "
        "making many comparisons, so take one that excludes zero as a reason to read the decisions."
    )


def show_trade_offs(model_id: int, split: Split) -> None:
    rules = criteria_conflicts(caller(), model_id=model_id, split=split)
    if not rules:
        st.info(
            "There is nothing to trade: it takes two subgroups with readmissions, and some offers to share."
        )
        return
    show_findings(conflict_sentences(rules), grave=False)
    st.dataframe(pd.DataFrame(rule_rows(rules)), hide_index=True)
    st.caption(
        "These ranges hold the effect of support at the live policy’s value, since it scales every rule "
        "alike. The Policy page includes doubt about the effect, so its range is much wider."
    )
    st.caption(
        "Each rule makes the live policy’s number of offers among the held-out stays. "
        "Percentages run from the lowest subgroup to the highest. The two equalising "
        "rules give each subgroup its own threshold; Triage shows their cost and never applies them."
    )
    numbers = pd.DataFrame(rule_subgroup_rows(rules))
    for column, name in zip(st.columns(3), ("offer_rate", "sensitivity", "ppv"), strict=True):
        with column:
            span = f"{span_text(rules[0], name)} under one threshold"
            chart(rules_forest(rules, name, OFFER_FIGURES[name][0], span), numbers, key=f"rules {name}")
