"""Adopting a policy, and those adopted before."""

import streamlit as st

from triage.decision.policy import Policy
from triage.services.policy import Basis, adopt_policy
from triage.typed_text import LONGEST_TEXT
from triage.web.components import confirm, explained
from triage.web.patient_words import when
from triage.web.session import caller
from triage.web.text import plain


@st.dialog("Adopt this policy")
def adopt(basis: Basis, policy: Policy) -> None:
    live = basis.versions[-1]
    st.markdown(
        "Recommendations change at once. Decisions already made keep the policy they were made under."
    )
    st.markdown("\n".join(f"- {plain(change)}" for change in _changes(live.policy, policy)))
    with st.form("adoption", border=False):
        reason = st.text_area("Why? Say where the figures come from.", max_chars=LONGEST_TEXT)
        if st.form_submit_button(f"Adopt as version {live.id + 1}", type="primary"):
            with explained():
                adopted = adopt_policy(caller(), policy=policy, reason=reason, replaces=live.id)
                confirm(f"Policy version {adopted.id} is live.")
                st.rerun()


def show_versions(basis: Basis) -> None:
    earlier = [None, *(version.policy for version in basis.versions[:-1])]
    for before, version in reversed(list(zip(earlier, basis.versions, strict=True))):
        by = f", adopted by {version.who} on {when(version.at)}" if version.at else ""
        st.markdown(f"**Version {version.id}{plain(by)}.** {plain(version.reason)}")
        st.caption(plain("; ".join(_changes(before, version.policy))))


def _changes(before: Policy | None, after: Policy) -> list[str]:
    """With nothing before it, every setting."""
    hospitals = sorted({*(before.places if before else ()), *after.places})
    new = _settings(after, hospitals)
    if before is None:
        return [f"{name}: {value}" for name, value in new.items()]
    old = _settings(before, hospitals)
    return [f"{name}: from {old[name]} to {value}" for name, value in new.items() if value != old[name]]


def _settings(policy: Policy, hospitals: list[str]) -> dict[str, str]:
    def places(limit: int | None) -> str:
        return "no limit" if limit is None else f"{limit:,}"

    return {
        "Threshold": f"{policy.threshold:.1%}",
        "Cost of a readmission": f"${policy.readmission_cost:,.0f}",
        "Cost of an offer": f"${policy.offer_cost:,.0f}",
        "Readmissions prevented": f"{100 * policy.effect:g}% ± {100 * policy.effect_margin:g}",
        "Places a week": places(policy.default_places),
        **{f"Places, {name}": places(policy.places.get(name, policy.default_places)) for name in hospitals},
    }
