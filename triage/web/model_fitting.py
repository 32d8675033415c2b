"""Starting a fit from the Model review page, and watching it."""

import streamlit as st

from triage.inference.request import FitRequest
from triage.services.fits import InputChoices, input_choices, start_fit
from triage.services.jobs import JobKind, JobState, JobStatus, cancel, recent_jobs
from triage.services.models import ModelVersion
from triage.services.permissions import Permission
from triage.web import session
from triage.web.components import confirm, explained
from triage.web.text import plain

POLL_SECONDS = 2
_METHODS = {"auto": "Fast, then exact NUTS if needed", "nuts": "Exact NUTS (slow)"}
_MISSING = {"own_effect": "Has its own effect", "average": "Counts as the average"}


def setting_in_words(name: str, value: object) -> str:
    """One value of a fit's request, as the form words it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(value) or "none"
    return {"method": _METHODS, "missing": _MISSING}.get(name, {}).get(str(value), str(value))


def show_jobs() -> bool:
    """Progress of whatever is running, or else why the last job came to nothing. True if one is running."""
    statuses = recent_jobs(session.caller())
    if running := [status.job.id for status in statuses if status.job.under_way]:
        _watch(running)
    elif statuses and session.may(Permission.FIT) and statuses[0].recently_lost:
        job = statuses[0].job
        st.warning(
            plain(f"The last {job.kind}, by {job.author}, did not finish ({job.state}). {job.message}")
        )
    return bool(running)


def show_form(like: ModelVersion | None) -> None:
    """The form starts as `like` was fitted, so that one thing can be changed at a time."""
    with explained(st.info):
        _show_form(like, input_choices(session.caller()))


def _show_form(like: ModelVersion | None, choices: InputChoices) -> None:
    was = FitRequest(**like.request) if like else FitRequest()
    options = was.options
    with st.form(f"fit like {like and like.id}", border=False):
        inputs, priors, sampling = st.columns(3, gap="large")
        with inputs:
            leave_out = _columns("Leave out these inputs", choices.usual, options.leave_out)
            add = _columns("Add inputs that are only audited", choices.optional, options.add)
            reason = st.text_input("Why they are added", options.reason, max_chars=500)
            interactions = st.checkbox("Look for inputs that act together", options.interactions)
        with priors:
            pooling = st.number_input(
                "Pooling prior",
                0.01,
                5.0,
                options.pooling_prior,
                0.05,
                help="How much hospitals and other groups may differ: a half-normal's scale, in log odds.",
            )
            slope = st.number_input(
                "Trend prior",
                0.01,
                5.0,
                options.slope_prior,
                0.05,
                help="How steep a number's effect may be: the SD of its log odds ratio per SD.",
            )
            missing = st.radio(
                "A missing value", _MISSING, list(_MISSING).index(options.missing), _MISSING.__getitem__
            )
        with sampling:
            holdout = st.number_input("Share held out", 0.0, max(0.9, was.holdout), was.holdout, 0.05)
            seed = st.number_input("Seed", 0, value=was.seed)
            method = st.radio("Method", _METHODS, list(_METHODS).index(was.method), _METHODS.__getitem__)
        if st.form_submit_button("Start the fit", type="primary"):
            chosen = {
                "leave_out": leave_out,
                "add": add,
                "reason": reason if add else "",
                "interactions": interactions,
                "pooling_prior": round(pooling, 6),
                "slope_prior": round(slope, 6),
                "missing": missing,
            }
            with explained():
                job = start_fit(
                    session.caller(), method=method, holdout=round(holdout, 6), seed=seed, options=chosen
                )
                st.session_state["own fit"] = job.id
                st.rerun()
    st.caption(
        "It runs in the background, so you can leave this page. The result is a candidate, not yet live."
    )


def _columns(question: str, words: dict[str, str], chosen: tuple[str, ...]) -> list[str]:
    default = [column for column in chosen if column in words]
    return st.multiselect(question, words, default, words.__getitem__, placeholder="None", select_all=False)


@st.fragment(run_every=POLL_SECONDS)
def _watch(running: list[str]) -> None:
    watched = [status for status in recent_jobs(session.caller()) if status.job.id in running]
    ended = [status.job for status in watched if not status.job.under_way]
    for job in ended:
        if job.state is JobState.FINISHED and job.kind is JobKind.FIT:
            confirm(f"Model {job.model} is ready to review.")
            if job.id == st.session_state.get("own fit"):
                st.session_state["version shown"] = job.model
    if ended:
        st.rerun()
    for status in watched:
        _show_progress(status)


def _show_progress(status: JobStatus) -> None:
    job = status.job
    what = f"Fit by {job.author}" if job.kind is JobKind.FIT else f"Sensitivity of model {job.model}"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(min(status.fraction, 1.0), plain(f"{what}. {status.text}"))
        if session.may(Permission.FIT) and st.button("Cancel", key=f"cancel {job.id}"):
            with explained():
                cancel(session.caller(), job_id=job.id)
                confirm(f"The {job.kind} is cancelled.")
                st.rerun()
