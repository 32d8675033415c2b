"""The Model review page's verdict, and the decisions that follow from it."""

from collections.abc import Callable, Mapping
from functools import partial

import pandas as pd
import streamlit as st

from triage.evaluation.review.model_checks import Grade
from triage.services import models as lifecycle
from triage.services.model_review import Review
from triage.services.models import ModelVersion, Register, State
from triage.services.permissions import Permission
from triage.services.scores import posterior_netcdf
from triage.typed_text import LONGEST_TEXT
from triage.web import session
from triage.web.components import confirm, explained
from triage.web.downloads import download
from triage.web.model_fitting import setting_in_words
from triage.web.review_pack import review_pack_button
from triage.web.text import plain

_LOOKS = {
    Grade.PASS: ("green", ":material/check_circle:", st.success),
    Grade.UNKNOWN: ("gray", ":material/help:", st.info),
    Grade.CAUTION: ("orange", ":material/warning:", st.warning),
    Grade.FAIL: ("red", ":material/cancel:", st.error),
}


def version_name(version: ModelVersion) -> str:
    return f"Model {version.id} ({'live' if version.state is State.APPROVED else version.state})"


def choose_version(models: Register) -> ModelVersion:
    """The newest that is not retired, until another is chosen. One that arrives meanwhile waits its turn."""
    by_id = {version.id: version for version in models.versions}
    wanted = st.session_state.get("version shown")
    standing = (place for place, v in enumerate(models.versions) if v.state is not State.RETIRED)
    chosen = st.selectbox(
        "Version",
        by_id,
        index=list(by_id).index(wanted) if wanted in by_id else next(standing, 0),
        format_func=lambda model_id: version_name(by_id[model_id]),
        label_visibility="collapsed",
        # The key holds every label, because a keyed widget goes on showing the label that it had.
        key=(key := f"version {wanted} {[version_name(version) for version in models.versions]}"),
        on_change=lambda: st.session_state.update({"version shown": st.session_state[key]}),
    )
    st.session_state["version shown"] = chosen
    return by_id[chosen]


def show_verdict(review: Review) -> None:
    _, icon, alert = _LOOKS[review.grade]
    alert(f"**{plain(review.verdict)}**", icon=icon)


def show_checks(review: Review, models: Register) -> None:
    checks, decisions = st.columns([2.2, 1], gap="large")
    with checks:
        for check in review.checks:
            colour, icon, _ = _LOOKS[check.grade]
            grade, finding = st.columns([1, 6.5])
            grade.badge(check.grade.capitalize(), icon=icon, color=colour)  # type: ignore[arg-type]
            finding.markdown(f"**{check.name}.** {plain(check.finding)}")
        for heading, sentences in (
            ("Fairness findings", review.fairness_findings),
            ("Notes", review.version.note.splitlines()),
        ):
            if sentences:
                st.markdown(f"**{heading}**\n" + "".join(f"\n- {plain(line)}" for line in sentences))
    with decisions, st.container(border=True):
        _decide(review, models)
        _oversee(review.version, models)
        review_pack_button(review.version.id)


def show_record(review: Review, models: Register) -> None:
    version, fitted = review.version, review.fitted
    st.caption("The same stays, request and libraries give the same model again.")
    request = {name: value for name, value in version.request.items() if name != "options"}
    facts = {
        "Made": f"{version.created_at:%d %b %Y, %H:%M} UTC, by {version.author}",
        "Recalibrates": version.parent and f"Model {version.parent}",
        "Data version": version.data_version,
        "Stays": f"{version.fitting_count:,} fitted, {version.held_out_count:,} held out",
        "Request": _listed(request),
        "Options": _listed(version.request["options"]),
        "Libraries": ", ".join(f"{name} {release}" for name, release in version.libraries.items()),
        "Checksum": version.model_file[:12],
    }
    st.table({name: plain(value) for name, value in facts.items() if value}, border="horizontal")
    with st.container(horizontal=True):
        with st.popover("The mapping"):
            st.code(version.mapping.to_toml() or "# The standard columns, as they are.", "toml")
        if session.may(Permission.FIT):
            export = partial(posterior_netcdf, model_id=fitted.id)
            download("Posterior as netCDF", export, f"model-{fitted.id}.nc", key=f"posterior {fitted.id}")
    st.subheader("Decisions about every version")
    if not models.events:
        st.caption("Nothing has been approved yet.")
        return
    rows = [
        (f"{event.at:%Y-%m-%d %H:%M}", event.kind.capitalize(), event.model, event.by, event.reason)
        for event in reversed(models.events)
    ]
    table = pd.DataFrame(rows, columns=["When (UTC)", "What", "Model", "Who", "Reason"])
    st.dataframe(table.astype({"Model": "Int64"}), hide_index=True, placeholder="")


def _listed(values: Mapping[str, object]) -> str:
    return " ".join(
        f"{name.replace('_', ' ').capitalize()}: {setting_in_words(name, value).rstrip('.')}."
        for name, value in values.items()
        if value != ""
    )


def _decide(review: Review, models: Register) -> None:
    version = review.version
    name = f"model {version.id}"
    standing = f"Made by {version.author} on {version.created_at:%d %b %Y}."
    if version.approver:
        who = (
            "its own author, in a workspace with no second account,"
            if version.self_approved
            else version.approver
        )
        standing += f" Approved by {who} on {version.approved_at:%d %b %Y}."
    st.markdown(f"**{version_name(version)}**  \n{plain(standing)}")
    if (newest := models.versions[0]).id != version.id and newest.state is State.CANDIDATE:
        st.caption(f"Model {newest.id} is a newer candidate, waiting for a decision.")
    if not session.may(Permission.APPROVE):
        return
    replaces = f" in place of model {models.live.id}" if models.live else ""
    if version.state is State.CANDIDATE:
        if bar := models.cannot_approve[version.id]:
            st.caption(plain(bar))
        else:
            _ask(
                f"Approve {name}",
                f"{plain(review.verdict)} It will score patients at once{replaces}.",
                partial(lifecycle.approve, model_id=version.id),
                primary=True,
            )
        _ask(
            f"Turn down {name}",
            "It can never be approved afterwards.",
            partial(lifecycle.retire, model_id=version.id),
        )
    elif version.state is State.APPROVED:
        _ask(
            f"Retire {name}",
            "No model will be live until one is approved.",
            partial(lifecycle.retire, model_id=version.id),
        )
    elif version.approver:
        _ask(
            f"Roll back to {name}",
            f"It will score patients at once{replaces}.",
            partial(lifecycle.roll_back, model_id=version.id),
        )


def _oversee(version: ModelVersion, models: Register) -> None:
    if session.may(Permission.SUSPEND) and models.suspension:
        _ask(
            "Resume recommendations", "Clinicians will see risks and recommendations again.", lifecycle.resume
        )
    elif session.may(Permission.SUSPEND) and models.live:
        _ask(
            "Suspend recommendations",
            "The worklist stays usable by hand, with no risks shown.",
            lifecycle.suspend,
        )
    if version.state is not State.APPROVED:
        return
    st.caption(f"Independent review is due by {models.review_due:%d %b %Y}.")
    if session.may(Permission.SIGN_OFF):
        if models.cannot_sign_off:
            st.caption(plain(models.cannot_sign_off))
        elif st.button("Record an independent review", width="stretch"):
            _sign_off(version, models)


def _ask(action: str, consequence: str, carry_out: Callable[..., object], *, primary: bool = False) -> None:
    """A button whose dialog asks for a reason and then calls a service with it."""

    @st.dialog(action)
    def dialog() -> None:
        st.write(consequence)
        with st.form("reason", border=False):
            reason = st.text_area("Reason, for the record", max_chars=LONGEST_TEXT)
            if st.form_submit_button("Confirm", type="primary"):
                with explained(), st.spinner("Saving"):
                    carry_out(session.caller(), reason=reason)
                    confirm(f"Done: {action.lower()}.")
                    st.rerun()

    if st.button(action, type="primary" if primary else "secondary", width="stretch"):
        dialog()


@st.dialog("Record an independent review")
def _sign_off(version: ModelVersion, models: Register) -> None:
    earliest, latest = models.next_review_range
    with st.form("sign-off", border=False):
        outcomes = {"Fit to continue": True, "Changes needed": False}
        outcome = st.radio(f"Outcome for model {version.id}", outcomes, index=None, horizontal=True)
        findings = st.text_area("What the review found", max_chars=LONGEST_TEXT)
        next_review = st.date_input(
            "Next review by (if empty: in a year, or 90 days if changes are needed)", None, earliest, latest
        )
        if st.form_submit_button("Sign off", type="primary"):
            if outcome is None:
                st.error("Say whether the model is fit to continue.")
                return
            with explained():
                lifecycle.sign_off(
                    session.caller(),
                    model_id=version.id,
                    passed=outcomes[outcome],
                    findings=findings,
                    next_review=next_review,
                )
                confirm("The review is recorded.")
                st.rerun()
