"""The Accounts page's table and forms."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from triage.roles import Role
from triage.services.accounts import (
    AccountSummary,
    add_account,
    change_account,
    known_hospitals,
    reset_password,
)
from triage.services.permissions import ROLE_NAMES
from triage.web import session
from triage.web.components import confirm, explained, rows_high
from triage.web.text import plain


def show_table(accounts: list[AccountSummary]) -> None:
    rows = [
        {
            "Account": account.name,
            "Roles": ", ".join(ROLE_NAMES[role] for role in account.roles),
            "Hospitals": ", ".join(account.hospitals) or "All",
            "Status": account.status,
        }
        for account in accounts
    ]
    st.dataframe(pd.DataFrame(rows), hide_index=True, height=rows_high(len(rows), 6))


def _hand_over(name: str, token: str) -> None:
    st.session_state["new link"] = name, session.link(st.context.url or "", f"welcome/{token}")
    st.rerun()


def show_new_link() -> None:
    name, link = st.session_state.get("new link", (None, None))
    with st.container():
        if link:
            st.success(
                f"Give this link to {plain(name)} to choose a password. It works once, within three days, "
                "and cannot be looked up later."
            )
            st.code(link, language=None)
            st.button("Done", on_click=st.session_state.pop, args=("new link",))


def _access(
    key: str, roles: Sequence[Role] = (), hospitals: Sequence[str] = ()
) -> tuple[list[Role], list[str]]:
    return (
        st.pills(
            "Roles",
            Role,
            selection_mode="multi",
            default=roles,
            format_func=ROLE_NAMES.__getitem__,
            key=f"{key} roles",
        ),
        st.multiselect(
            "Limit to these hospitals' patients",
            sorted({*known_hospitals(session.caller()), *hospitals}),
            hospitals,
            placeholder="All hospitals",
            accept_new_options=True,
            select_all=False,
            key=f"{key} hospitals",
        ),
    )


def add_form(accounts: list[AccountSummary]) -> None:
    key = f"add account {len(accounts)}"  # a new form after each success, but not after a mistake
    with st.form(key, border=False):
        name = st.text_input(
            "Account name", max_chars=80, placeholder="Such as their email address", key=f"{key} name"
        )
        roles, hospitals = _access(key)
        if st.form_submit_button("Add and make a link", type="primary"):
            with explained():
                _hand_over(name, add_account(session.caller(), name=name, roles=roles, hospitals=hospitals))


def change_form(accounts: list[AccountSummary]) -> None:
    by_name = {account.name: account for account in accounts}
    name = st.selectbox("Account to change", by_name, index=None, placeholder="Choose an account")
    if name is None:
        return
    account = by_name[name]
    with st.form(f"change {name}", border=False):
        roles, hospitals = _access(repr(account), account.roles, account.hospitals)
        with st.container(horizontal=True):
            save = st.form_submit_button("Save", type="primary")
            reset = st.form_submit_button("Reset password", disabled=account.single_sign_on)
            switch = st.form_submit_button("Deactivate" if account.active else "Activate")
    with explained():
        if reset:
            _hand_over(name, reset_password(session.caller(), name=name))
        if save:
            change_account(session.caller(), name=name, roles=roles, hospitals=hospitals)
        if switch:
            change_account(session.caller(), name=name, active=not account.active)
        if save or switch:
            confirm(f"Saved {name}.")
            st.rerun()
