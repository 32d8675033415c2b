"""The audit log on the Governance page: who saw this patient, and what did this person do?"""

import pandas as pd
import streamlit as st

from triage.services.audit_log import LogPage, Search, export_log, log_choices, search_log, verify_log
from triage.services.guard import Caller
from triage.web.components import rows_high
from triage.web.downloads import download


def _in_words(action: str) -> str:
    return action.replace("_", " ").replace(".", ": ").capitalize()


def _filters(caller: Caller) -> Search:
    choices = log_choices(caller)
    patient, actor, action, days, refused = st.columns([3, 3, 3, 3, 2], vertical_alignment="bottom")
    record = patient.text_input("Who saw this patient?", placeholder="Record number", max_chars=200)
    who = actor.selectbox(
        "What did this person do?", choices.actors, None, placeholder="Anyone", key="log actor"
    )
    what = action.multiselect(
        "Action", choices.actions, format_func=_in_words, placeholder="Any", key="log action"
    )
    span = days.date_input("Days (UTC)", [], format="YYYY-MM-DD")
    only_refused = refused.toggle("Refusals only")
    first, last = (span[0], span[-1]) if span else (None, None)
    return Search(record.strip() or None, who, tuple(what), "refused" if only_refused else None, first, last)


def _table(page: LogPage) -> None:
    entries = page.entries
    shown = pd.DataFrame(
        {
            "Entry": entries["number"],
            "Time (UTC)": entries["at"].str[:19].str.replace("T", " "),
            "Who": entries["actor"],
            "Action": entries["action"].map(_in_words),
            "Outcome": entries["outcome"].str.capitalize(),
            "Patient": entries["patient"],
            "Model": entries["model"],
            "Policy": entries["policy"],
            "Detail": entries["detail"],
        }
    )
    widths = {"Entry": 64, "Outcome": 72, "Model": 54, "Policy": 54, "Detail": 640}
    columns = {name: st.column_config.Column(width=width) for name, width in widths.items()}
    st.dataframe(
        shown, hide_index=True, height=rows_high(len(shown), 9), column_config=columns, placeholder=""
    )


def show_log(caller: Caller) -> None:
    search = _filters(caller)
    verdict = st.empty()
    # Where each page so far began, so that new entries do not shift the one being read.
    if st.session_state.get("log search") != search:
        st.session_state.update({"log search": search, "log pages": [None]})
    pages = st.session_state["log pages"]
    page = search_log(caller, search=search, before=pages[-1])
    if page.entries.empty:
        st.info("No entry matches. Check the record number, or clear a filter.")
    else:
        _table(page)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Newer", on_click=pages.pop, disabled=len(pages) == 1)
        st.button("Older", on_click=pages.append, args=(page.older,), disabled=page.older is None)
        st.caption(f"Page {len(pages)}, newest first")
        download("Export these entries", lambda asker: export_log(asker, search=search), "audit-log.csv")
        verify = st.button("Verify the whole log", icon=":material/verified_user:")
    if verify:
        with verdict, st.spinner("Checking every entry"):
            verification = verify_log(caller)
        (verdict.success if verification.intact else verdict.error)(verification.sentence)
