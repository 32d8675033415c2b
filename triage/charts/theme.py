"""One look for every chart, legible on light and dark pages."""

import html
import textwrap
from collections.abc import Iterable
from typing import Any, Literal

import plotly.graph_objects as go

# Each keeps a contrast of at least 3 to 1 on both backgrounds, and they differ for colour-blind readers.
PRIMARY = "#1f83a8"
WARNING = "#c9690c"
DANGER = "#d1495b"
GOOD = "#2a9471"
ACCENT = "#8d6cc4"
MUTED = "#7f8a96"
SERIES = (PRIMARY, WARNING, GOOD, ACCENT, DANGER, MUTED)


def faint(colour: str, opacity: float = 0.2) -> str:
    """A see-through form of a colour, for a band."""
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return f"rgba({red},{green},{blue},{opacity})"


def safe(text: object) -> str:
    """Users' text for a title, tick, legend or hover, where Plotly would obey tags and templates."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;")


def figure(title: str, x: str = "", y: str = "", *, height: int = 340, wrap: int = 64) -> go.Figure:
    """An empty chart whose title states its finding. All three texts are escaped here."""
    lines = textwrap.wrap(title, wrap)
    return go.Figure(
        layout={
            # Plotly's default template is most of the cost of building and sending a figure.
            "template": {},
            "title": {
                "text": "<br>".join(map(safe, lines)),
                "font": {"size": 15},
                "x": 0,
                "y": 1,
                "yanchor": "top",
                "pad": {"t": 22 if len(lines) > 1 else 10},
            },
            "xaxis": {"title": {"text": safe(x)}, "automargin": True, "zeroline": False},
            "yaxis": {"title": {"text": safe(y)}, "automargin": True, "zeroline": False},
            "legend": {"orientation": "h", "x": 0, "yref": "container", "y": 0, "yanchor": "bottom"},
            "margin": {"l": 8, "r": 16, "t": 24 + 20 * len(lines), "b": 8},
            "colorway": SERIES,
            "height": height,
            "dragmode": False,
        }
    )


def band(
    x: Iterable[Any], low: Iterable[float], high: Iterable[float], colour: str = PRIMARY, *, name: str = ""
) -> dict[str, Any]:
    """The trace of an interval around a curve. Only one with a name is in the legend."""
    along = list(x)
    return {
        "type": "scatter",
        "x": along + along[::-1],
        "y": [*low, *list(high)[::-1]],
        "name": name,
        "showlegend": bool(name),
        "mode": "lines",
        "fill": "toself",
        "fillcolor": faint(colour),
        # A single point has no area to fill, so its interval is drawn as a line.
        "line": {"color": faint(colour), "width": 0 if along[1:] else 8},
        "hoverinfo": "skip",
    }


def guide(axis: Literal["x", "y"], at: float, colour: str = MUTED) -> dict[str, Any]:
    """The shape of a dotted line across the whole chart, at one value of this axis."""
    return _across(axis, at, at) | {"type": "line", "line": {"color": colour, "dash": "dot", "width": 1.5}}


def shading(axis: Literal["x", "y"], low: float, high: float) -> dict[str, Any]:
    """The shape of a grey range of this axis, such as a tolerance."""
    return _across(axis, low, high) | {"type": "rect", "fillcolor": faint(MUTED, 0.14), "line": {"width": 0}}


def _across(axis: str, low: float, high: float) -> dict[str, Any]:
    other = "y" if axis == "x" else "x"
    whole = {f"{other}ref": "paper", f"{other}0": 0, f"{other}1": 1}
    return {f"{axis}0": low, f"{axis}1": high, "layer": "below", **whole}
