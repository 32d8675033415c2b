"""What stands above the worklist's rows: notices, today's places, views and filters."""

import math
from typing import Any

import streamlit as st

from triage.decision.capacity import Places
from triage.phrases import counted
from triage.services.worklist import View, Worklist
from triage.web.patient_words import joined
from triage.web.text import plain

EMPTY = {
    View.TO_REVIEW: "Nobody is waiting for a decision. Anyone under All can still be offered support.",
    View.JUDGEMENT: "The model has a recommendation for everyone who is waiting.",
    View.OFFERED: "Nobody here has been offered support yet. Start under To review.",
    View.OVERFLOW: "Nobody who may need a place is without one.",
    View.MINE: "You have not decided about anyone on this list yet. Start under To review.",
    View.ALL: "Nobody is on this list. An analyst can import newer stays.",
}
_DEFAULTS = {"view": View.TO_REVIEW, "hospital": None, "department": None, "search": ""}


def chosen() -> dict[str, Any]:
    """The controls' values, which are needed to count the views before the controls are drawn."""
    return _filters() | {"page": st.session_state.get(_page_key(), 1)}


def show_notices(found: Worklist) -> None:
    # A suspension is announced at the top of every page.
    if found.by_hand and not found.suspended:
        st.warning(f"**Decide by hand.** {plain(found.by_hand)}", icon=":material/front_hand:")
    if found.is_past:
        st.info(
            "**The data hold no current patients, so these are the latest held-out stays.** Decisions about "
            "them are for practice: they are logged, but never count as support given.",
            icon=":material/history:",
        )


def places_sentence(places: dict[str, Places]) -> str:
    """Markdown."""
    limited = [own for own in places.values() if math.isfinite(own.weekly)]
    if not limited:
        used = sum(own.used for own in places.values())
        return f"**{counted(used, 'offer')} made today.** Places are not limited."
    left, used = sum(own.left for own in limited), sum(own.used for own in limited)
    others = "" if len(limited) == len(places) else " Some hospitals have no limit."
    return (
        f"**{counted(left, 'place')} left today.** "
        f"{used:,} of {sum(own.today for own in limited):,.0f} used.{others}"
    )


def show_places(found: Worklist) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(places_sentence(found.places), width="content")
        if len(found.places) > 1 and any(math.isfinite(own.weekly) for own in found.places.values()):
            with st.popover("By hospital", type="tertiary"):
                st.dataframe(
                    _by_hospital(found.places),
                    width=560,
                    placeholder="No limit",
                    alt="Places at each hospital",
                )
        threshold = found.threshold
        st.caption(
            joined(
                "" if threshold is None else f"Dotted line: support pays above a risk of {threshold:.1%}",
                f"Data up to {found.extract_end:%d %b %Y}" if found.extract_end else "",
            ),
            text_alignment="right",
        )


def show_controls(found: Worklist) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.segmented_control(
            "View",
            list(View),
            default=View.TO_REVIEW,
            required=True,
            format_func=lambda view: f"{view} ({found.counts[view]:,})",
            **_control("view"),
        )
        for name, options in (("hospital", found.hospitals), ("department", found.departments)):
            # A choice stays on offer after its last patient has gone, so that it can be seen and cleared.
            offered = sorted({*options, chosen()[name]} - {None})
            if len(offered) > 1 or chosen()[name]:
                st.selectbox(name.title(), offered, None, placeholder=f"All {name}s", **_control(name))
        st.text_input(
            "Search by name or record number",
            type="search",
            live=True,
            max_chars=100,
            placeholder="Name or record no.",
            **_control("search"),
        )


def show_pages(found: Worklist) -> None:
    if found.pages > 1:
        st.pagination(found.pages, key=_page_key(), persist_state="session")


def _filters() -> dict[str, Any]:
    return {name: st.session_state.get(f"worklist {name}", default) for name, default in _DEFAULTS.items()}


def _page_key() -> str:
    """Each view and filter keeps its own page."""
    return f"worklist page {_filters()}"


def _control(name: str) -> dict[str, Any]:
    return {"key": f"worklist {name}", "label_visibility": "collapsed", "persist_state": "session"}


def _by_hospital(places: dict[str, Places]) -> list[dict[str, object]]:
    def count(number: float) -> int | None:
        return int(number) if math.isfinite(number) else None

    return [
        {
            "Hospital": name,
            "Left": count(own.left),
            "Used today": own.used,
            "Places a week": count(own.weekly),
        }
        for name, own in places.items()
    ]
