"""The entry point, for `streamlit run app.py` and for `triage demo` and `triage serve`."""

import streamlit as st

from triage.web import navigation, server

server.prepare()


def main() -> None:
    navigation.run_page()


# Streamlit looks for this very assignment. A callable entry point also stops it from serving
# the scripts in pages/ by themselves, past the gate.
app = st.App(
    main,
    routes=server.routes(),
    middleware=server.middleware(),
    lifespan=server.lifespan,
    on_script_error=navigation.explain_error,
)
