"""How the clinician's pages name a patient, a place and a time."""

from datetime import datetime

import pandas as pd

from triage.decision.capacity import UNNAMED_HOSPITAL
from triage.extract.columns import level_label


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
