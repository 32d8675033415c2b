"""How the clinician's pages name a patient and a time, and the templates that they draw with."""

from datetime import datetime

import pandas as pd
from jinja2 import Environment, PackageLoader

from triage.charts import theme
from triage.decision.capacity import UNNAMED_HOSPITAL
from triage.extract.columns import level_label

_templates = Environment(loader=PackageLoader("triage.web"), autoescape=True, trim_blocks=True)


def markup(template: str, **values: object) -> str:
    """HTML in which every value is escaped."""
    return _templates.get_template(template).render(theme=theme, **values)


def when(moment: datetime) -> str:
    return f"{moment.astimezone():%d %b %Y, %H:%M}"


def name_of(identity: pd.Series) -> str:
    return identity["patient_name"] or f"Patient {identity['patient_id']}"


def who(identity: pd.Series) -> str:
    """Enough to tell two people of one name apart."""
    age = f"Age {identity['age']:.0f}" if pd.notna(identity["age"]) else ""
    sex = identity["sex"] and level_label("sex", identity["sex"])
    return joined(
        identity["patient_id"] if identity["patient_name"] else f"Stay {identity['stay_id']}", age, sex
    )


def where(identity: pd.Series) -> str:
    return joined(
        identity["department"], "" if identity["hospital"] == UNNAMED_HOSPITAL else identity["hospital"]
    )


def discharge(identity: pd.Series, style: str = "%d %b %Y") -> str:
    if identity["in_hospital"]:
        return "In hospital"
    return f"Left {identity['discharged_at']:{style}}" if pd.notna(identity["discharged_at"]) else ""


def joined(*parts: str) -> str:
    return " · ".join(filter(None, parts))
