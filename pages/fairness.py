"""Is the model right for everyone, and who gets the offers?"""

import streamlit as st

from triage.services.fairness import Split, crossed_audit, fairness_overview
from triage.web.components import tabs
from triage.web.fairness_calibration import (
    show_curves,
    show_every_subgroup,
    show_findings,
    show_other_scores,
    show_unlisted,
)
from triage.web.fairness_offers import show_offers, show_real_decisions, show_trade_offs
from triage.web.review_pack import review_pack_button
from triage.web.session import caller
from triage.web.text import plain

st.title("Fairness")
overview = fairness_overview(caller(), model_id=st.session_state.get("audited model"))
if overview is None:
    st.info("There is no model to audit yet. An analyst imports an extract and fits one on Model review.")
    st.stop()
audit, model_id, headings = overview.audit, overview.version.id, overview.audit.headings

show_findings(audit.findings_in_full, grave=bool(audit.flagged))
with st.container(horizontal=True, vertical_alignment="bottom"):
    states = {version.id: f"Model {version.id} ({version.state})" for version in overview.versions}
    st.selectbox(
        "Model",
        list(states),
        list(states).index(model_id),
        states.__getitem__,
        key="audited model",
        width=200,
    )
    first = list(headings).index(audit.gravest_attribute) if headings else None
    attribute = st.selectbox("Attribute", list(headings), first, headings.__getitem__, width=210)
    others = [name for name in headings if name != attribute]
    second = st.selectbox(
        "Crossed with", others, None, headings.__getitem__, placeholder="Nothing", width=210
    )
    review_pack_button(model_id)
    st.caption(
        f"{audit.overall.counts.stays:,} held-out stays, at the live threshold of "
        f"{overview.policy.policy.threshold:.1%}. Ranges are 95% intervals.",
        width=340,
    )
adjusted = (
    [f"Outcomes are adjusted for the {audit.supported:,} stays that had support."] if audit.supported else []
)
elsewhere = ["These findings are of listed subgroups: open Unlisted groups for the rest."] if headings else []
pooled = ["Their ratios are pooled, so differ a little from a subgroup’s own."] if audit.flagged else []
if cautions := adjusted + audit.limits + elsewhere + pooled:
    st.caption(plain(" ".join(cautions)))
if attribute is None:
    show_unlisted(model_id)
    st.stop()

split: Split = (attribute, second) if second else (attribute,)
groups = audit.of(attribute)
if second:
    with st.spinner("Auditing every pair"):
        audit = crossed_audit(caller(), model_id=model_id, cross=(attribute, second))
    groups = audit.subgroups
    show_findings(audit.findings_in_full, grave=bool(audit.flagged))

views = {
    "Calibration": lambda: show_curves(groups),
    "Every subgroup": lambda: show_every_subgroup(audit, model_id),
    "Offers": lambda: show_offers(groups),
    "Clinicians’ decisions": lambda: show_real_decisions(split),
    "Trade-offs": lambda: show_trade_offs(model_id, split),
    "Unlisted groups": lambda: show_unlisted(model_id),
    "Other scores": lambda: show_other_scores(overview, attribute),
}
tabs(views, key="fairness tab")
