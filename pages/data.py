"""Is the data sound, where did it come from, and how does more get in?"""

from collections.abc import Callable
from functools import partial

import streamlit as st

from triage.services.data_quality import view_quality
from triage.services.permissions import Permission
from triage.web import session
from triage.web.components import tabs
from triage.web.data_imports import show_imports
from triage.web.data_quality import show_cohort, show_headline, show_missing
from triage.web.data_upload import show_upload

st.title("Data")
quality = view_quality(session.caller())

views: dict[str, Callable[[], None]] = {}
if quality:
    show_headline(quality)
    views |= {"Cohort": partial(show_cohort, quality), "Missing values": partial(show_missing, quality)}
else:
    st.info("There are no stays yet. An analyst starts by uploading a discharge extract here.")
if session.may(Permission.IMPORT):
    views["Upload"] = show_upload
views["Imports"] = show_imports

tabs(views, key="data view")
