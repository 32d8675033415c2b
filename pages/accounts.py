"""Who may sign in."""

import streamlit as st

from triage.services.accounts import list_accounts
from triage.web import account_forms
from triage.web.session import caller

st.title("Accounts")
accounts = list_accounts(caller())
account_forms.show_new_link()
account_forms.show_table(accounts)

add, change = st.columns(2, gap="large")
with add:
    st.header("Add someone")
    account_forms.add_form(accounts)
with change:
    st.header("Change an account")
    account_forms.change_form(accounts)
