"""The standard columns, each declared once: its kind, its limits and its name in clinical words."""

import math
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from triage.extract.mapping import Mapping

Kind = Literal["text", "date", "number", "flag", "category", "diagnosis"]


@dataclass(frozen=True)
class Column:
    kind: Kind
    label: str
    low: float = -math.inf
    high: float = math.inf
    # Each standard value, with the other words that mean it in any hospital.
    values: dict[str, tuple[str, ...]] = field(default_factory=dict)


_FLAG: dict[str, tuple[str, ...]] = {"1": ("yes", "y", "true", "t"), "0": ("no", "n", "false", "f")}

STANDARD: dict[str, Column] = {
    "stay_id": Column("text", "Stay number"),
    "patient_id": Column("text", "Record number"),
    "patient_name": Column("text", "Patient name"),
    "admitted_at": Column("date", "Admission date"),
    "discharged_at": Column("date", "Discharge date"),
    "length_of_stay": Column("number", "Days in hospital", 0, 36_500),
    "hospital": Column("category", "Hospital"),
    "department": Column("category", "Department"),
    "admission_type": Column(
        "category",
        "Type of admission",
        values={
            "emergency": ("emergent", "emer", "non elective", "unplanned"),
            "urgent": (),
            "elective": ("planned", "scheduled"),
        },
    ),
    "disposition": Column(
        "category",
        "Discharge destination",
        values={
            "home": ("discharged home", "discharged to home", "home or self care", "self care"),
            "home_care": ("home health", "home health care", "home with care"),
            "facility": ("snf", "skilled nursing facility", "nursing home", "care home"),
            "transfer": ("transferred", "acute hospital", "other hospital"),
            "against_advice": ("ama", "left ama", "against medical advice", "left against medical advice"),
            "hospice": ("home hospice", "hospice home", "hospice medical facility"),
            "died": ("dead", "death", "deceased", "expired", "died in hospital"),
        },
    ),
    "age": Column("number", "Age", 0, 120),
    "sex": Column("category", "Sex", values={"female": ("f", "woman"), "male": ("m", "man")}),
    "ethnicity": Column("category", "Ethnicity"),
    "language": Column("category", "Language"),
    "deprivation": Column("category", "Socioeconomic group"),
    "payer": Column("category", "Payer"),
    "readmitted": Column("flag", "Readmitted within 30 days", values=_FLAG),
    "supported": Column("flag", "Received support", values=_FLAG),
    "emergency_visits": Column("number", "Recent emergency visits", 0, 1_000),
    "birth_date": Column("date", "Date of birth"),
    "died_at": Column("date", "Date of death"),
    "age_year": Column("number", "Year in which the age was true"),
    "diagnosis": Column("diagnosis", "Diagnosis (one a row)"),
    "icd_version": Column(
        "category", "ICD version", values={"9": ("icd9", "icd 9"), "10": ("icd10", "icd 10")}
    ),
    "diagnosis_order": Column("number", "Order of the diagnosis"),
    "recorded_at": Column("date", "When the row was recorded (the last counts)"),
}

# Made by Triage, so a hospital's own column cannot take one of these names.
DERIVED: dict[str, str] = {
    "earlier_stays": "Earlier stays",
    "earlier_readmissions": "Earlier readmissions",
    "days_since_last": "Days since the last stay",
    "days_observed": "Days of history on record",
    "excluded": "Reason for exclusion",
    "set_aside": "Reason for setting aside",
    "known_until": "Last date its file covered",
    "risk": "Risk of readmission",
    "risk_low": "Lowest likely risk",
    "risk_high": "Highest likely risk",
    "true_risk": "Simulated true risk",
}

_IN_THE_PAST_YEAR = {
    "earlier_stays": "Stays in the year before",
    "earlier_readmissions": "Readmissions in the year before",
}

_LEVELS = {
    ("disposition", "home_care"): "Home with care",
    ("disposition", "facility"): "Care facility",
    ("disposition", "transfer"): "Another hospital",
    ("disposition", "against_advice"): "Left against advice",
}


def header_key(header: str) -> str:
    """What two spellings of one header share: "Stay ID " and "stay_id" give the same key."""
    return re.sub(r"[\s_-]+", "_", header.strip().casefold())


def diagnosis_number(column: str) -> int | None:
    found = re.fullmatch(r"diagnosis_([1-9]\d*)", column)
    return int(found[1]) if found else None


def standard_column(name: str) -> Column | None:
    number = diagnosis_number(name)
    if number is None:
        return STANDARD.get(name)
    return Column("diagnosis", "Main diagnosis" if number == 1 else f"Diagnosis {number}")


def label(column: str, mapping: "Mapping | None" = None) -> str:
    """A column's name in clinical words."""
    if mapping is not None and column in mapping.labels:
        return mapping.labels[column]
    if standard := standard_column(column):
        return standard.label
    # Counted from dates, these look back a year. Counted by stay number, they have no window.
    if column in _IN_THE_PAST_YEAR and mapping is not None and mapping.time_order != "stay_id":
        return _IN_THE_PAST_YEAR[column]
    return DERIVED.get(column) or _as_words(column)


def level_label(column: str, value: object) -> str:
    """One value of a column in clinical words."""
    from triage.extract.diagnoses import describe

    if value is None or value != value:
        return "Not recorded"
    if isinstance(value, float):
        return f"{value:g}"
    text = str(value)
    if diagnosis_number(column) and re.match(r"(9|10):", text):
        return describe(text)
    return _LEVELS.get((column, text)) or _as_words(text)


def _as_words(name: str) -> str:
    words = name.replace("_", " ").strip()
    return words[:1].upper() + words[1:]
