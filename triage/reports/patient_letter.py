"""A page for the patient to take home, saying what was estimated and decided, and what they can do."""

import re
from datetime import date

from jinja2 import Environment, PackageLoader

from triage.charts.patient import hundred_figures
from triage.cohort.inputs import HISTORY
from triage.decision.assessment import NOT_ABOUT_THE_PATIENT, Assessment, Driver
from triage.decision.words import in_100
from triage.extract.columns import diagnosis_number

REASONS_GIVEN = 3
LEAST_CHANGE = 0.005
# Numbers that mean something without a clinician to explain them.
PLAIN_NUMBERS = ("age", "length_of_stay", "emergency_visits", *HISTORY)
_LAST_BRACKET = re.compile(r"\s*\([^()]*\)$")

_templates = Environment(loader=PackageLoader("triage.reports"), autoescape=True)


def patient_letter(
    assessment: Assessment,
    *,
    name: str,
    record: str,
    choice: str | None,
    appeal: str | None,
    written: date,
    simulated: bool,
    withheld: bool = False,
) -> str:
    """Self-contained HTML. `choice` is the decision, or what became of an offer.

    `appeal` is "open" or an outcome. `withheld` says that the decider saw a score which may not be shown now.
    """
    score = assessment.score
    drivers = [d for d in (score.drivers if score else ()) if d.column not in (None, *NOT_ABOUT_THE_PATIENT)]
    return _templates.get_template("patient_letter.html").render(
        name=name,
        record=record,
        choice=choice,
        appeal=appeal,
        written=written,
        simulated=simulated,
        score=score,
        withheld=withheld,
        figures=hundred_figures(score.risk) if score else "",
        raised=_reasons([d for d in drivers if d.change > LEAST_CHANGE]),
        lowered=_reasons([d for d in reversed(drivers) if d.change < -LEAST_CHANGE]),
        in_100=in_100,
    )


def _reasons(drivers: list[Driver]) -> list[str]:
    return list(dict.fromkeys(map(_lay_words, drivers)))[:REASONS_GIVEN]


def _lay_words(driver: Driver) -> str:
    """Without measurements or group numbers, and naming no diagnosis, since others at home may read it."""
    if driver.column in PLAIN_NUMBERS:
        return driver.words
    if number := diagnosis_number(driver.column or ""):
        return "The main reason for this stay" if number == 1 else "Your other health conditions"
    if driver.column == "deprivation":
        return "Your social and financial circumstances"
    name, colon, value = driver.words.partition(": ")
    name = _LAST_BRACKET.sub("", name)
    return f"What was recorded for “{name}”" if re.search(r"\d", value) else f"{name}{colon}{value}"
