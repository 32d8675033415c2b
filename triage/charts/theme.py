"""One look for every chart, legible on light and dark pages."""

import html
import textwrap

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
