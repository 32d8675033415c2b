"""The policy being explored. It lives in the sliders and nowhere else."""

import math
from dataclasses import dataclass
from typing import Any

import streamlit as st

from triage.decision.capacity import UNNAMED_HOSPITAL
from triage.decision.policy import Policy
from triage.services.policy import Basis
from triage.web.text import plain

RESULTS = "policy results"
MOST_SLIDERS = 12
NO_LIMIT = "No limit"


@dataclass(frozen=True)
class Slider:
    label: str
    top: float
    step: float
    style: str
    scale: int = 1  # slider units in one of the policy's


SLIDERS = {
    "readmission_cost": Slider("Cost of a readmission", 50_000, 100, "$%,d"),
    "offer_cost": Slider("Cost of an offer", 2_000, 10, "$%,d"),
    "effect": Slider("Readmissions that support prevents", 60, 1, "%g%%", 100),
    "effect_margin": Slider("Uncertainty in that (95%)", 30, 1, "± %g points", 100),
}


def show_sliders(basis: Basis) -> None:
    live = basis.versions[-1].policy
    costs, places = st.tabs(["Costs and effect", "Places a week"])
    for name, slider in SLIDERS.items():
        now = round(float(getattr(live, name)) * slider.scale, 8)
        top = max(slider.top, min(2 * now, 100) if slider.scale == 100 else 2 * now)
        costs.slider(
            slider.label, 0.0, float(top), now, float(slider.step), slider.style, **_wiring(basis, name)
        )
    with places, st.container(gap="xxsmall"):
        hospitals = list(basis.discharges)
        options = _places_options(basis)
        if len(hospitals) > MOST_SLIDERS:
            _places_slider("At each hospital", live.default_places, options, _wiring(basis, "default_places"))
            excepted = [name for name in hospitals if name in live.places]
            hospitals = st.multiselect(
                "Except at", hospitals, excepted, key=_key(basis, "excepted"), persist_state="session"
            )
        for name in hospitals:
            _places_slider(
                "Places a week" if name == UNNAMED_HOSPITAL else plain(name),
                live.places.get(name, live.default_places),
                options,
                _wiring(basis, f"places at {name}"),
            )


def explored_policy(basis: Basis) -> Policy:
    """The live policy, changed wherever a slider has moved."""
    live, state = basis.versions[-1].policy, st.session_state

    def places(name: str, otherwise: int | None) -> int | None:
        value = state.get(_key(basis, name), otherwise)
        return None if value == NO_LIMIT else value

    default = places("default_places", live.default_places)
    limits = {name: limit for name, limit in live.places.items() if name not in basis.discharges}
    for name in state.get(_key(basis, "excepted"), basis.discharges):
        limit = places(f"places at {name}", default)
        if name in live.places or limit != default:
            limits[name] = limit
    figures = {name: round(state[_key(basis, name)] / slider.scale, 10) for name, slider in SLIDERS.items()}
    return Policy(**figures, places=limits, default_places=default)


def start_again() -> None:
    st.session_state["policy attempt"] = st.session_state.get("policy attempt", 0) + 1


def _places_options(basis: Basis) -> list[int | str]:
    """One scale for every hospital, so that their sliders can be compared."""
    live = basis.versions[-1].policy
    busiest = math.ceil(max([10, *basis.discharges.values()]))
    limits = (live.places.get(name) or 0 for name in basis.discharges)
    return [*sorted({*range(busiest + 1), *limits, live.default_places or 0}), NO_LIMIT]


def _places_slider(label: str, now: int | None, options: list[int | str], wiring: dict[str, Any]) -> None:
    st.select_slider(label, options, NO_LIMIT if now is None else now, **wiring)


def _key(basis: Basis, name: str) -> str:
    """New keys put every slider back at the live policy."""
    return f"policy {basis.versions[-1].id} {st.session_state.get('policy attempt', 0)} {name}"


def _wiring(basis: Basis, name: str) -> dict[str, Any]:
    """A slider redraws the results alone."""
    return {"key": _key(basis, name), "on_change": lambda: st.rerun(RESULTS), "persist_state": "session"}
