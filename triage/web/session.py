"""The workspace that this server serves, and who is behind this browser tab."""

import functools
import os
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urljoin

import streamlit as st

from triage.services.guard import Caller, operator_at, who_is
from triage.services.permissions import Actor, Permission

COOKIE = "triage_sign_in"


@functools.cache
def server_operator() -> Caller:
    """The operating-system user who started the server. Never for anything a browser asks."""
    return operator_at(Path(os.environ["TRIAGE_WORKSPACE"]))


def behind_tls() -> bool:
    url = server_operator().workspace.settings.public_url
    return url is not None and url.scheme == "https"


def link(local_url: str, path: str) -> str:
    """An address on this server, as other people reach it."""
    return urljoin(str(server_operator().workspace.settings.public_url or local_url), f"/{path}")


def caller_with(cookies: Mapping[str, str]) -> Caller:
    return Caller(server_operator().workspace, token=cookies.get(COOKIE))


def caller() -> Caller:
    """For calling services. It proves nothing by itself: each service checks the sign-in afresh."""
    return st.session_state["caller"]


def actor() -> Actor:
    """Who was signed in when the page last ran, for deciding what to draw."""
    return st.session_state["actor"]


def may(permission: Permission) -> bool:
    return actor().may(permission)


def resume() -> Actor | None:
    """Tie this tab to its sign-in, forgetting all that it held for an earlier one."""
    current = caller_with(st.context.cookies)
    found = who_is(current)
    if found is None or st.session_state.get("caller", current) != current:
        st.session_state.clear()
    st.session_state.update(caller=current, actor=found)
    return found
