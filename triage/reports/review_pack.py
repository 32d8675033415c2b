"""The review pack: one printable HTML file with no script, no outside request and no patient's row."""

import math

from jinja2 import Environment, PackageLoader, StrictUndefined

from triage.charts.calibration import axis_top
from triage.charts.fairness import VERDICT_MARKS
from triage.evaluation.estimate import describe
from triage.evaluation.fairness import verdicts
from triage.evaluation.small_cells import HIDDEN, LEAST_SHOWN
from triage.model import diagnostics
from triage.reports.audit_tables import TOO_FEW, offer_cells, performance_cells


def _across(ratio: float) -> float:
    """Pixels from the left of a whisker, on a log scale that ends just beyond a half and twice."""
    return round(60 + 50 * math.log2(min(max(ratio, 1 / 2.2), 2.2)), 1)


_templates = Environment(
    loader=PackageLoader("triage.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"estimate": describe, "day": "{:%d %b %Y}".format, "spec": format, "across": _across}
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
