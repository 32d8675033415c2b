"""Small parts that several pages draw."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from triage.errors import SignedOut, TriageError
from triage.web.text import plain


def chart(
    figure: go.Figure, data: pd.DataFrame | None = None, *, key: str | None = None, live: bool = False
) -> None:
    """A chart, with the numbers behind it on request. One that sliders redraw `live` sends them late."""
    st.plotly_chart(figure, config={"displayModeBar": False}, key=key)
    if data is not None:
        numbers = st.popover(
            "Show the numbers",
            type="tertiary",
            key=key and f"{key} numbers",
            on_change="rerun" if live else "ignore",
        )
        if numbers.open or not live:
            numbers.dataframe(data, hide_index=True, width=640, placeholder="")


def tabs(views: Mapping[str, Callable[[], object]], *, key: str | None = None) -> None:
    """Only the open tab's view is run."""
    for tab, show in zip(st.tabs(list(views), key=key, on_change="rerun"), views.values(), strict=True):
        if tab.open:
            with tab:
                show()


def rows_high(rows: int, most: int) -> int:
    """The height of a table that scrolls once it has more rows than `most`."""
    return 35 * min(rows, most) + 38


@contextmanager
def explained(show: Callable[[str], object] = st.error) -> Iterator[None]:
    """Show a user's mistake where it was made, and go on drawing the rest of the page."""
    try:
        yield
    except SignedOut:
        raise
    except TriageError as error:
        show(plain(error))


def confirm(message: str) -> None:
    """Say that something was done, on the page as it is next drawn. `message` is plain text."""
    st.session_state["confirmation"] = message


def show_confirmation() -> None:
    if message := st.session_state.pop("confirmation", None):
        st.toast(plain(message), icon=":material/check_circle:")
