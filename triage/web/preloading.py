"""Having the browser load Streamlit's chart and table scripts while a person reads their first page.

Otherwise the first chart that they ask for waits for them.
"""

import functools
import json
from pathlib import Path

import streamlit as st

_SCRIPTS = Path(st.__file__).parent / "static" / "static" / "js"
AFTER_MILLISECONDS = 500


@functools.cache
def addresses() -> list[str]:
    found = (path for name in ("DataFrame", "PlotlyChart") for path in _SCRIPTS.glob(f"{name}.*.js"))
    return [f"/static/js/{path.name}" for path in found]


def preload_charts() -> None:
    load = f"{json.dumps(addresses())}.forEach(address => import(address))"
    st.html(f"<script>setTimeout(() => {load}, {AFTER_MILLISECONDS})</script>", unsafe_allow_javascript=True)
