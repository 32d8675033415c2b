"""From a file to an import: upload, correct the mapping, preview, import."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from triage.charts.data import flow_chart
from triage.extract.columns import label, level_label
from triage.extract.mapping import Mapping
from triage.extract.problems import ExtractError, Problem
from triage.services.imports import Imported, Prepared, store_prepared
from triage.services.uploads import PREVIEW_ROWS, Upload, examine, preview
from triage.web import session
from triage.web.components import chart, confirm, explained, rows_high
from triage.web.data_mapping import mapping_form
from triage.web.text import plain


def show_upload() -> None:
    if session.caller().workspace.is_demo:
        st.info(
            "The demo holds simulated patients only, because anyone can sign in to it. "
            "To upload your own extract, start a workspace of your own: `triage serve --workspace DIR`"
        )
        return
    state = st.session_state
    files = st.file_uploader(
        "Your extract: CSV, TSV, Excel or Parquet, zipped or not. Add any patient or diagnosis tables "
        "with it, and a mapping (.toml) if you have one.",
        accept_multiple_files=True,
        key=f"extract {state.get('imports made', 0)}",
    )
    identity = " ".join(file.file_id for file in files)
    if state.get("uploaded") != identity:
        state.update(uploaded=None, upload=None, prepared=None)
    if not files:
        st.caption("It needs a stay number, and either the outcome or a record number with both dates.")
        return
    with explained():
        if state["upload"] is None:
            with st.spinner("Reading the files"):
                upload = examine(session.caller(), files=[(file.name, file.getvalue()) for file in files])
            state.update(uploaded=identity, upload=upload)
        _preview_and_import(state["upload"], mapping_form(state["upload"], identity))


def _preview_and_import(upload: Upload, mapping: Mapping) -> None:
    state = st.session_state
    # What is imported must be what was previewed, so any change to the form asks for another look.
    if state.get("previewed") != mapping:
        state["prepared"] = None
    if st.button("Preview", type="secondary" if state["prepared"] else "primary"):
        state["prepared"] = None
        try:
            with st.spinner("Checking every row"):
                state.update(
                    prepared=preview(session.caller(), upload=upload, mapping=mapping), previewed=mapping
                )
        except ExtractError as error:
            st.error("The extract cannot be imported as it is. Correct the form above, or the file.")
            _show_problems(error.problems)
    prepared: Prepared | None = state["prepared"]
    if prepared is None:
        return
    _show_preview(prepared.result)
    if prepared.result.number and st.button("Import", type="primary"):
        with st.spinner("Importing"):
            result = store_prepared(session.caller(), prepared)
        confirm(f"Imported. {result.summary}")
        state.update({"imports made": state.get("imports made", 0) + 1, "upload": None, "prepared": None})
        st.rerun()


def _show_preview(result: Imported) -> None:
    st.subheader("Preview", anchor=False)
    st.write(result.summary + (" Nothing is stored until you press Import." if result.number else ""))
    left, right = st.columns(2, gap="large")
    with left:
        chart(flow_chart(result.flow), key="preview flow")
        st.caption("This extract's rows alone. Cohort counts all the stays imported.")
    with right:
        if result.problems:
            _show_problems(result.problems)
        else:
            st.success("No problems were found.")
        if result.absent:
            with st.expander("Absent columns, and what that costs"):
                st.markdown("\n".join(f"- {label(name)}: {cost}." for name, cost in result.absent.items()))
    st.caption("The first stays, as Triage read them. Names are never shown here.")
    st.dataframe(
        _in_words(result.stays.head(PREVIEW_ROWS), result.mapping),
        hide_index=True,
        placeholder="",
        height=rows_high(len(result.stays), 5),
    )


def _show_problems(problems: Sequence[Problem]) -> None:
    lines = []
    for problem in problems:
        badge = ":red-badge[Must fix] " if problem.fatal else ""
        column = f"**{plain(problem.column)}**: " if problem.column else ""
        where = f" ({problem.where})" if problem.rows else ""
        lines.append(f"- {badge}{column}{plain(f'{problem.finding}{where}. {problem.remedy}')}")
    st.markdown("\n".join(lines))


def _in_words(stays: pd.DataFrame, mapping: Mapping) -> pd.DataFrame:
    leading = ["stay_id", "patient_id", "admitted_at", "discharged_at", "readmitted", "excluded"]
    shown: dict[str, object] = {}
    for name, values in stays.filter(list(dict.fromkeys([*leading, *stays]))).items():
        if values.dtype == "category":
            values = values.astype(object).map(
                lambda value, name=name: level_label(name, value), na_action="ignore"
            )
        elif values.dtype.kind == "M":
            values = values.dt.strftime("%d %b %Y")
        elif name == "readmitted":
            values = values.map({1: "Yes", 0: "No"})
        shown[label(name, mapping)] = values
    return pd.DataFrame(shown)
