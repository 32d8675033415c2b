"""What a stay's record says, as numbers that the rules can work on, and whether it can be believed."""

from datetime import date, timedelta

import numpy as np
import pandas as pd

from triage.cohort.episodes import DAY, LEFT_HOSPITAL
from triage.cohort.holdout import id_rank
from triage.cohort.patients import patient_numbers
from triage.extract.levels import level_key
from triage.extract.mapping import Mapping

EPOCH = date(1970, 1, 1)


def extract_end(stays: pd.DataFrame, mapping: Mapping) -> date | None:
    """The last day that the extract covers. None where it has no dates, or they are not real ones."""
    if mapping.time_order == "none":
        return None
    latest = _latest_days(stays)
    latest = latest[latest.notna() & ~_far_ahead(latest)]
    return None if latest.empty else mapping.extract_end or EPOCH + timedelta(latest.max())


def seconds(stays: pd.DataFrame, column: str) -> pd.Series:
    if column not in stays:
        return pd.Series(np.nan, stays.index)
    return (stays[column] - pd.Timestamp(0)).dt.total_seconds()


def _latest_days(stays: pd.DataFrame) -> pd.Series:
    return np.floor(np.fmax(seconds(stays, "admitted_at"), seconds(stays, "discharged_at")) / DAY)


def _far_ahead(days: pd.Series) -> pd.Series:
    """A mistyped year would move the extract's end, and so make every recent outcome look known."""
    stragglers = days.count() // 200
    top = np.sort(days.nlargest(stragglers + 1).to_numpy()) if stragglers else np.array([])
    gaps = np.flatnonzero(np.diff(top) > 300)
    return days > (top[gaps[0]] if len(gaps) else np.inf)


def disposition_is(stays: pd.DataFrame, *values: str) -> pd.Series:
    if "disposition" not in stays:
        return pd.Series(False, stays.index)
    keys = {level_key(value) for value in values}
    return stays["disposition"].isin(
        [level for level in stays["disposition"].dropna().unique() if level_key(level) in keys]
    )


def stay_facts(stays: pd.DataFrame) -> pd.DataFrame:
    """The numbers that the rules work on."""
    facts = pd.DataFrame(
        {
            "patient": patient_numbers(stays),
            "identified": stays["patient_id"].notna() if "patient_id" in stays else False,
            "rank": id_rank(stays["stay_id"]),
            "start": seconds(stays, "admitted_at"),
            "end": seconds(stays, "discharged_at"),
            "left": disposition_is(stays, *LEFT_HOSPITAL),
            "death_day": np.floor(seconds(stays, "died_at") / DAY),
        },
        stays.index,
    )
    return facts.assign(start_day=np.floor(facts["start"] / DAY), end_day=np.floor(facts["end"] / DAY))


def record_faults(stays: pd.DataFrame, facts: pd.DataFrame, mapping: Mapping) -> dict[str, pd.Series]:
    """Why a stay's record cannot be believed, by reason."""
    noted = stays.get("set_aside", pd.Series(np.nan, stays.index))
    faults = {str(reason): noted == reason for reason in noted.dropna().unique()}
    timed = facts["end"] % DAY > 0
    backwards = (facts["end_day"] < facts["start_day"]) | (timed & (facts["end"] < facts["start"]))
    far_ahead = _far_ahead(_latest_days(stays)) & (mapping.time_order != "none")
    died_in_stay = facts["end_day"].where(disposition_is(stays, "died") & ~backwards)
    death = np.fmin(facts["death_day"], died_in_stay).groupby(facts["patient"]).transform("min")
    after_death = facts["start_day"] > death
    faults |= {
        "discharge before admission": backwards,
        "date far in the future": far_ahead,
        "stay after death": after_death,
    }
    if {"admitted_at", "discharged_at"} <= set(stays):
        believed = facts["start_day"].mask(backwards | far_ahead | after_death)
        came_back = believed.groupby(facts["patient"]).transform("max") > facts["start_day"]
        no_outcome = stays["readmitted"].isna() if "readmitted" in stays else True
        faults["no admission date"] = facts["start"].isna() & no_outcome
        faults["no discharge date"] = facts["end"].isna() & came_back & no_outcome
    return faults
