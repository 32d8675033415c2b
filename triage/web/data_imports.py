"""Where the data came from: each import, what it corrected, and withdrawing it."""

import pandas as pd
import streamlit as st

from triage.reports.spreadsheet import to_csv
from triage.services.imports import corrections, list_imports, withdraw
from triage.services.permissions import Permission
from triage.web import session
from triage.web.components import confirm, explained, rows_high
from triage.web.downloads import download
from triage.web.text import plain


def show_imports() -> None:
    entries = {entry.id: entry for entry in reversed(list_imports(session.caller()))}
    if not entries:
        st.caption("Each import will be listed here, with its files, their checksums, who made it and when.")
        return
    rows = [
        {
            "Import": entry.id,
            "When (UTC)": f"{entry.at:%d %b %Y %H:%M}",
            "Who": entry.who,
            "Files": ", ".join(source["name"] for source in entry.sources),
            "Rows": entry.rows,
            "New stays": entry.added,
            "Corrected": entry.corrected,
            "Data runs to": f"{entry.extract_end:%d %b %Y}" if entry.extract_end else "",
            "State": "Withdrawn" if entry.withdrawn_by else "In use",
        }
        for entry in entries.values()
    ]
    counts = dict.fromkeys(
        ["Rows", "New stays", "Corrected"], st.column_config.NumberColumn(format="localized")
    )
    st.dataframe(pd.DataFrame(rows), hide_index=True, column_config=counts, height=rows_high(len(rows), 5))

    with st.container(horizontal=True, vertical_alignment="bottom"):
        entry = entries[st.selectbox("Details of", entries, format_func="Import {}".format, width=180)]
        download(
            "Its mapping", lambda caller: list_imports(caller)[entry.id - 1].mapping.encode(), "mapping.toml"
        )
        if session.may(Permission.IMPORT):
            if entry.corrected:
                name = f"import-{entry.id}-corrections.csv"
                download(
                    "What it corrected", lambda caller: to_csv(corrections(caller, number=entry.id)), name
                )
            if not entry.withdrawn_by and not session.caller().workspace.is_demo and st.button("Withdraw"):
                _withdraw(entry.id)
    if entry.withdrawn_at:
        when = f"{entry.withdrawn_at:%d %b %Y}"
        st.warning(plain(f"Withdrawn by {entry.withdrawn_by} on {when}: {entry.withdrawn_because}"))
    for source in entry.sources:
        st.caption(f"{plain(source['name'])} has SHA-256 `{source['sha256']}`")
    for reason, count in entry.dropped.items():
        st.caption(f"Rows left out, {reason}: {count:,}")
    if entry.problems:
        st.markdown("**Found when it was imported**")
        st.markdown("\n".join(f"- {plain(problem)}" for problem in entry.problems))


@st.dialog("Withdraw this import")
def _withdraw(number: int) -> None:
    st.write(
        f"The stays that only import {number} brought are removed, and its corrections are undone. "
        "Decisions and models are kept: if a model was fitted on these stays, fit again."
    )
    with st.form("withdrawal", border=False):
        reason = st.text_input("Reason", max_chars=500)
        if st.form_submit_button(f"Withdraw import {number}", type="primary"):
            with explained():
                withdraw(session.caller(), number=number, reason=reason)
                confirm(f"Import {number} is withdrawn.")
                st.rerun()
