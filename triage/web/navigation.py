"""The frame around every page: which pages a person gets, notices, and their account menu."""

from dataclasses import dataclass

import streamlit as st

from triage.errors import SignedOut, TriageError
from triage.paths import APP_DIR
from triage.roles import Role
from triage.services.guard import who_is
from triage.services.models import notices
from triage.services.permissions import ROLE_NAMES, Actor, Permission
from triage.services.sign_in import SHORTEST_PASSWORD, change_password, sign_out
from triage.web import session
from triage.web.components import confirm, explained, show_confirmation
from triage.web.preloading import preload_charts
from triage.web.text import plain

WATCH_SECONDS = 10
_LOOK = APP_DIR / ".streamlit"


@dataclass(frozen=True)
class Entry:
    script: str
    title: str
    permission: Permission
    home_of: Role | None = None


PAGES = (
    Entry("worklist", "Worklist", Permission.VIEW_PATIENTS, Role.CLINICIAN),
    Entry("patient", "Patient", Permission.VIEW_PATIENTS),
    Entry("policy", "Policy", Permission.VIEW_POLICY, Role.LEAD),
    Entry("data", "Data", Permission.VIEW_DATA, Role.ANALYST),
    Entry("model_review", "Model review", Permission.VIEW_MODELS),
    Entry("monitoring", "Monitoring", Permission.VIEW_MONITORING),
    Entry("fairness", "Fairness", Permission.VIEW_FAIRNESS, Role.AUDITOR),
    Entry("governance", "Governance", Permission.VIEW_DECISIONS),
    Entry("accounts", "Accounts", Permission.MANAGE_ACCOUNTS, Role.ADMIN),
)


def _page(entry: Entry, actor: Actor) -> st.Page:
    script = APP_DIR / "pages" / f"{entry.script}.py"
    # A page outside someone's role is not in their menu; a direct link meets its services' refusal.
    return st.Page(
        script, title=entry.title, visibility="visible" if actor.may(entry.permission) else "hidden"
    )


def run_page() -> None:
    actor = session.resume()
    if actor is None:
        _leave()
        return
    pages = {entry: _page(entry, actor) for entry in PAGES}
    home = next(page for entry, page in pages.items() if entry.home_of in actor.roles)
    start = st.Page(lambda: st.switch_page(home), title="Triage", default=True, visibility="hidden")
    page = st.navigation([start, *pages.values()], position="top")
    st.set_page_config(f"{page.title} · Triage", (_LOOK / "icon.svg").read_text(), layout="wide")
    st.logo((_LOOK / "icon.svg").read_text())
    st.html(_LOOK / "style.css")
    if page is not start:
        # One container, whether or not there are notices, so that the page below keeps its state.
        with st.container(key="notices"):
            if actor.may(Permission.VIEW_MODELS):  # a clinician's pages have no Plotly chart
                preload_charts()
            show_confirmation()
            for notice in notices(session.caller()):
                st.warning(plain(notice), icon=":material/warning:")
        _status_line(actor)
    page.run()


def _leave() -> None:
    st.markdown("Your sign-in has ended. [Sign in again](/sign-in).")
    st.html("<script>location.replace('/sign-in')</script>", unsafe_allow_javascript=True)


@st.fragment(run_every=WATCH_SECONDS)
def _watch() -> None:
    """Take patients off a screen that was left open, once its sign-in ends or its roles change."""
    if who_is(session.caller()) != session.actor():
        st.rerun()


def _status_line(actor: Actor) -> None:
    with st.container(horizontal=True, vertical_alignment="center", width="content", key="status"):
        if session.caller().workspace.is_demo:
            st.badge("Demo: simulated patients", color="orange")
        with st.popover(plain(actor.name), type="tertiary", icon=":material/account_circle:"):
            st.caption(", ".join(name for role, name in ROLE_NAMES.items() if role in actor.roles))
            if actor.hospitals:
                st.caption(f"Limited to {plain(', '.join(actor.hospitals))}")
            local = not (session.caller().workspace.is_demo or actor.name.startswith("sso:"))
            if local and st.button("Change password"):
                _change_password()
            st.button("Sign out", on_click=sign_out, args=(session.caller(),))
            _watch()


@st.dialog("Change your password")
def _change_password() -> None:
    with st.form("password", border=False):
        current = st.text_input("Current password", type="password", autocomplete="current-password")
        new = st.text_input(f"New password (at least {SHORTEST_PASSWORD} characters)", type="password")
        again = st.text_input("The same again", type="password")
        if st.form_submit_button("Save", type="primary"):
            with explained():
                if new != again:
                    raise TriageError("The two new passwords differ. Type them again.")
                change_password(session.caller(), current=current, new=new)
                confirm("Your password is changed, and your other sign-ins have ended.")
                st.rerun()


def explain_error(error: Exception) -> bool:
    """Show what went wrong in plain words, for any page, fragment or callback."""
    if isinstance(error, SignedOut):
        _leave()
    elif isinstance(error, TriageError):
        st.error(plain(error))
    else:
        st.error(
            "Something went wrong in Triage. Reload the page; if it happens again, tell your administrator."
        )
    return True
