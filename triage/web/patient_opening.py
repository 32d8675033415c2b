"""Which patient this tab has open. It is kept in the session, never in the address."""

from collections.abc import Sequence

import streamlit as st

from triage.paths import APP_DIR

WORKLIST_PAGE, PATIENT_PAGE = (APP_DIR / "pages" / f"{name}.py" for name in ("worklist", "patient"))


def open_patient(stay_id: str | None, among: Sequence[str] = ()) -> None:
    """`among` is the list it was opened from, as that was shown."""
    following = among[among.index(stay_id) + 1 :] if stay_id in among else ()
    st.session_state.update(open_stay=stay_id, following_stays=following)


def open_stay() -> str | None:
    return st.session_state.get("open_stay")


def following_stays() -> Sequence[str]:
    return st.session_state.get("following_stays", ())
