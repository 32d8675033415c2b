"""The review pack: one printable HTML file with no script, no outside request and no patient's row."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from triage.charts.calibration import axis_top
from triage.charts.fairness import VERDICT_MARKS
from triage.evaluation.estimate import describe
from triage.evaluation.fairness import verdicts
from triage.evaluation.small_cells import HIDDEN, LEAST_SHOWN
from triage.model import diagnostics
from triage.reports.audit_tables import TOO_FEW, offer_cells, performance_cells

_templates = Environment(
    loader=PackageLoader("triage.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"estimate": describe, "day": "{:%d %b %Y}".format, "spec": format}
_templates.globals |= {
    "HIDDEN": HIDDEN,
    "LEAST_SHOWN": LEAST_SHOWN,
    "TOO_FEW": TOO_FEW,
    "VERDICT_MARKS": VERDICT_MARKS,
    "axis_top": axis_top,
    "performance_cells": performance_cells,
    "offer_cells": offer_cells,
    "limits": diagnostics,
    "rules": verdicts,
}


def render_pack(facts: dict[str, object]) -> bytes:
    """`facts` has every name that the templates use; one that is missing is an error."""
    return _templates.get_template("pack.html").render(facts).encode()
