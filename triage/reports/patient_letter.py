"""A page for the patient to take home, saying what was estimated and decided, and what they can do."""

from datetime import date

from jinja2 import Environment, PackageLoader

from triage.charts.patient import hundred_figures
from triage.decision.assessment import NOT_ABOUT_THE_PATIENT, Assessment
from triage.decision.words import in_100

REASONS_GIVEN = 3
LEAST_CHANGE = 0.005

_templates = Environment(loader=PackageLoader("triage.reports"), autoescape=True)


def patient_letter(
    assessment: Assessment, *, name: str, choice: str | None, written: date, simulated: bool
) -> str:
    """Self-contained HTML."""
    score = assessment.score
    drivers = [d for d in (score.drivers if score else ()) if d.column not in (None, *NOT_ABOUT_THE_PATIENT)]
    return _templates.get_template("patient_letter.html").render(
        name=name,
        choice=choice,
        written=written,
        simulated=simulated,
        score=score,
        figures=hundred_figures(score.risk) if score else "",
        raised=[d.words for d in drivers if d.change > LEAST_CHANGE][:REASONS_GIVEN],
        lowered=[d.words for d in reversed(drivers) if d.change < -LEAST_CHANGE][:REASONS_GIVEN],
        in_100=in_100,
    )
