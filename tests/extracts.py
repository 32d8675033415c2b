"""Tiny extracts for tests, written the way a person would type them."""

import textwrap

from pandas import ExcelWriter

from triage.cohort.derive import derive_cohort
from triage.extract.files import tables_in
from triage.extract.mapping import parse_mapping
from triage.extract.reading import extract_from

DATED = "stay_id,patient_id,admitted_at,discharged_at"


def as_file(text):
    return textwrap.dedent(text).lstrip("\n").encode() if isinstance(text, str) else text


def read(*contents, mapping="", purpose="scoring"):
    """Files named 1.csv, 2.csv and so on. By default they need no outcome."""
    chosen = parse_mapping(mapping)
    files = [(f"{number}.csv", as_file(content)) for number, content in enumerate(contents, 1)]
    return extract_from(tables_in(files, chosen), chosen, purpose)


def column(name, *cells, mapping=""):
    """An extract of one column, quoted so that cells may hold commas."""
    rows = [f'{number},"{cell}",x' for number, cell in enumerate(cells)]
    return read("\n".join([f"stay_id,{name},hospital", *rows]), mapping=mapping)


def values(series):
    """A list with None for what is missing."""
    return series.astype(object).where(series.notna(), None).tolist()


def cohort_of(rows, *, more="", mapping="extract_end = 2025-12-31"):
    return derive_cohort(read(f"{DATED}{more}\n{as_file(rows).decode()}", mapping=mapping, purpose="fitting"))


def outcomes(cohort):
    """By stay: the reason for exclusion, else 1, 0 or None."""
    stays = cohort.stays
    pairs = zip(values(stays["excluded"]), values(stays["readmitted"]), strict=True)
    return dict(zip(stays["stay_id"], [reason or outcome for reason, outcome in pairs], strict=True))


def messy_spreadsheet(path, stays):
    """Simulated `stays` as a clerk might keep them: a title, local headers and words, day-first dates."""
    local = stays.drop(columns=["true_risk", "length_of_stay"]).rename(
        columns={
            "stay_id": "Encounter No",
            "patient_id": "MRN",
            "patient_name": "Patient Name",
            "admitted_at": "Admit Date",
            "discharged_at": "Discharge Date",
            "hospital": "Site",
            "department": "Specialty",
            "admission_type": "Admission Method",
            "disposition": "Discharged To",
            "diagnosis_1": "Primary Dx",
            "diagnosis_2": "Dx 2",
            "diagnosis_3": "Dx 3",
            "diagnosis_4": "Dx 4",
            "sex": "Gender",
            "language": "Preferred Language",
            "deprivation": "IMD Quintile",
            "payer": "Insurance",
            "emergency_visits": "ED visits (6 months)",
            "n_medications": "Medicines",
            "sodium": "Na (mmol/L)",
        }
    )
    for header in ("Admit Date", "Discharge Date"):
        local[header] = local[header].astype("datetime64[s]").dt.strftime("%d/%m/%Y")
    words = {"died": "Patient died", "home": "Usual residence", "facility": "Nursing home", "transfer": "OH"}
    local["Discharged To"] = local["Discharged To"].astype(object).replace(words)
    local["Na (mmol/L)"] = local["Na (mmol/L)"].astype(object).mask(local.index == 3, "haemolysed")
    local["Follow-up call"] = ["done", "no answer"] * (len(local) // 2)
    with ExcelWriter(path) as book:
        local.to_excel(book, index=False, startrow=2)
        book.book.active["A1"] = "Discharges (simulated patients)"
    return path
