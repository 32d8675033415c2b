"""What the cohort rules found in an extract, and what its absent columns cost, in words for its owner."""

import pandas as pd

from triage.cohort.derive import Cohort
from triage.cohort.episodes import WINDOW_DAYS
from triage.extract.problems import Problem, problem_at
from triage.extract.reading import Extract
from triage.phrases import counted

_LAST_DAY = "Last day covered under Settings (in a mapping file, extract_end)"

# By reason: the column at fault, what is wrong, and the remedy.
_SET_ASIDE = {
    "discharge before admission": ("discharged_at", "with discharge before admission", "Correct the dates."),
    "stay after death": (
        "admitted_at",
        "after the patient's death",
        "Correct the death, date or record number.",
    ),
    "date far in the future": ("discharged_at", "dated long after all the others", "Correct the year."),
    "no admission date": ("admitted_at", "with no admission date", "Add the date."),
    "no discharge date": ("discharged_at", "never ended, though the patient came in again", "Add the date."),
}

_COSTS = {
    "patient_id": "no history of earlier stays, and intervals that cannot allow for repeat patients",
    "discharged_at": "no current patients on the worklist, and no monitoring by month",
    "patient_name": "the worklist shows numbers in place of names",
    "hospital": "no hospital effects, and one capacity for everyone",
    "department": "no department effects",
    "admission_type": "planned returns cannot be told from readmissions",
    "disposition": "deaths, hospice and transfers are not recognised from the discharge",
    "diagnosis_1": "weaker predictions, and no comorbidity in LACE",
    "age": "weaker predictions, and no audit by age",
    "sex": "no audit by sex",
    "ethnicity": "no audit by ethnicity",
    "language": "no audit by language",
    "deprivation": "no audit by socioeconomic group",
}


def absent_columns(stays: pd.DataFrame) -> dict[str, str]:
    """Each useful standard column that is absent, with what that costs."""
    return {name: cost for name, cost in _COSTS.items() if name not in stays}


def findings(extract: Extract, cohort: Cohort) -> list[Problem]:
    """Every problem, from reading and from the rules. The cohort's stays must begin with the extract's."""
    stays = cohort.stays.iloc[: len(extract.stays)]
    problems = list(extract.problems)

    def report(rows: pd.Series, column: str, what: str, remedy: str) -> None:
        if rows.any() and extract.places is not None:
            finding = f"{counted(int(rows.sum()), 'stay')} {what}"
            problems.append(
                problem_at(extract.places[rows.to_numpy()], extract.mapping.header(column), finding, remedy)
            )

    for reason, (column, what, remedy) in _SET_ASIDE.items():
        rows, remedy = stays["excluded"] == reason, f"They are set aside. {remedy}"
        if reason == "date far in the future" and cohort.extract_end and "admitted_at" in stays:
            admitted_late = stays["admitted_at"].dt.normalize() > pd.Timestamp(cohort.extract_end)
            report(rows & admitted_late, "admitted_at", what, remedy)
            rows &= ~admitted_late
        report(rows, column, what, remedy)
    if "patient_id" in stays:
        remedy = "They are linked to no other stay, so no outcome or history is derived for them."
        report(stays["patient_id"].isna(), "patient_id", "with no record number", remedy)
    if "readmitted" in extract.stays:
        early = extract.stays["readmitted"].notna() & stays["readmitted"].isna() & stays["excluded"].isna()
        what = f"with an outcome given under {WINDOW_DAYS} days before the extract ends"
        remedy = f"It counts as not yet known. If follow-up ran for longer, set {_LAST_DAY}."
        report(early, "readmitted", what, remedy)
    if cohort.extract_end and "discharged_at" in stays:
        late = stays["discharged_at"].dt.normalize() > pd.Timestamp(cohort.extract_end)
        remedy = f"Their outcomes are not yet known. If the extract runs later, correct {_LAST_DAY}."
        report(
            late & stays["excluded"].isna(), "discharged_at", f"discharged after {cohort.extract_end}", remedy
        )
    for name, patients in cohort.conflicts.items():
        finding = f"Differs between the stays of {counted(patients, 'patient')}"
        remedy = "Each is given the value recorded most often, or the latest if tied."
        problems.append(Problem(extract.mapping.header(name), finding, remedy, count=patients))
    return problems
