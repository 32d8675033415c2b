"""The cohort: which stays count, whether each was readmitted, and what was known at its discharge."""

from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from triage.cohort.episodes import DAY, LEFT_HOSPITAL, LOOKBACK_DAYS, OPEN, WINDOW_DAYS, link_episodes
from triage.cohort.flow import Flow
from triage.cohort.holdout import id_rank
from triage.cohort.inputs import HISTORY, Inputs, available_inputs
from triage.extract.levels import level_key, relabel
from triage.extract.mapping import Mapping
from triage.extract.reading import Extract

_EXCLUDED_DISPOSITIONS = {"against advice": "left against advice", "transfer": "transferred out"}


@dataclass(frozen=True)
class Cohort:
    """`stays` holds every stay. `conflicts` counts the patients whose ethnicity or language differed by stay."""

    stays: pd.DataFrame
    mapping: Mapping
    extract_end: date | None
    flow: Flow
    conflicts: dict[str, int] = field(default_factory=dict)

    @cached_property
    def eligible(self) -> pd.DataFrame:
        """Not excluded, and the outcome is known."""
        return self.stays[self.stays["excluded"].isna() & self.stays["readmitted"].notna()]

    @cached_property
    def current(self) -> pd.DataFrame:
        """Not excluded, and in hospital or just discharged when the extract ended."""
        if self.extract_end is None or "discharged_at" not in self.stays:
            return self.stays.iloc[:0]
        since = pd.Timestamp(self.extract_end) - pd.Timedelta(days=self.mapping.current_days)
        waiting = self.stays["excluded"].isna() & self.stays["readmitted"].isna()
        return self.stays[waiting & ~(self.stays["discharged_at"] < since)]

    @cached_property
    def inputs(self) -> Inputs:
        return available_inputs(self.stays, self.mapping)


def derive_cohort(extract: Extract) -> Cohort:
    """Applies the rules of docs/methods/cohort.md. The stays keep their order and index."""
    stays, mapping = extract.stays, extract.mapping
    facts = _facts(stays)
    faults = _faults(stays, facts, mapping)
    end = extract_end(stays, mapping)
    end_day = np.nan if end is None else (end - date(1970, 1, 1)).days

    derived: dict[str, pd.Series] = {}
    returned = pd.Series(np.nan, stays.index)
    joined = pd.Series(False, stays.index)
    is_last = ~joined
    if {"patient_id", "admitted_at", "discharged_at"} <= set(stays):
        episodes = link_episodes(_timeline(stays, facts, faults)).reindex(stays.index)
        joined = episodes["stands"].eq(False)
        returned, is_last = episodes["returned"].astype(float), episodes["last"].ne(False)
        derived = {name: episodes[name].astype(float) for name in HISTORY if name in episodes}
        if end is not None:
            opened = facts["end_day"].min()
            derived["days_observed"] = (episodes["start_day"] - opened).clip(0, LOOKBACK_DAYS)
    elif mapping.time_order == "stay_id" and "patient_id" in stays:
        derived = _history_by_number(stays, facts)
    if {"admitted_at", "discharged_at"} <= set(stays):
        days = facts["end_day"].fillna(end_day) - facts["start_day"]
        days = days.where(days >= 0)
        derived["length_of_stay"] = (
            stays["length_of_stay"].fillna(days) if "length_of_stay" in stays else days
        )

    died_by_date = is_last & (
        (facts["death_day"] < facts["end_day"].fillna(np.inf))
        | ((facts["death_day"] == facts["end_day"]) & ~facts["left"])
    )
    reasons = faults | {
        "part of an episode": joined,
        "died": _disposition_is(stays, "died") | died_by_date,
        "hospice": _disposition_is(stays, "hospice"),
    }
    for value in mapping.exclude:
        reason = _EXCLUDED_DISPOSITIONS.get(level_key(value), f"discharged to {value}")
        reasons[reason] = reasons.get(reason, False) | _disposition_is(stays, value)
    first_reason = np.select(list(reasons.values()), range(len(reasons)), -1)
    excluded = relabel(first_reason, list(reasons)).remove_unused_categories()
    readmitted = _outcome(stays, facts, returned, end_day).where(first_reason < 0)

    attributes, conflicts = _one_value_a_patient(stays, facts)
    stays = stays.assign(**derived, **attributes, readmitted=readmitted, excluded=excluded)
    stays = stays.drop(columns=["set_aside", "known_until"], errors="ignore")
    return Cohort(stays, mapping, end, Flow.of(stays, extract.dropped), conflicts)


def extract_end(stays: pd.DataFrame, mapping: Mapping) -> date | None:
    """The last day that the extract covers. None where it has no dates, or they are not real ones."""
    if mapping.time_order == "none":
        return None
    latest = _latest_days(stays)
    latest = latest[latest.notna() & ~_far_ahead(latest)]
    return None if latest.empty else mapping.extract_end or date.fromordinal(int(latest.max()) + 719_163)


def _seconds(stays: pd.DataFrame, column: str) -> pd.Series:
    if column not in stays:
        return pd.Series(np.nan, stays.index)
    return (stays[column] - pd.Timestamp(0)).dt.total_seconds()


def _latest_days(stays: pd.DataFrame) -> pd.Series:
    return np.floor(np.fmax(_seconds(stays, "admitted_at"), _seconds(stays, "discharged_at")) / DAY)


def _far_ahead(days: pd.Series) -> pd.Series:
    """A mistyped year would move the extract's end, and so make every recent outcome look known."""
    stragglers = days.count() // 200
    top = np.sort(days.nlargest(stragglers + 1).to_numpy()) if stragglers else np.array([])
    gaps = np.flatnonzero(np.diff(top) > 300)
    return days > (top[gaps[0]] if len(gaps) else np.inf)


def _disposition_is(stays: pd.DataFrame, *values: str) -> pd.Series:
    if "disposition" not in stays:
        return pd.Series(False, stays.index)
    keys = {level_key(value) for value in values}
    return stays["disposition"].isin(
        [level for level in stays["disposition"].dropna().unique() if level_key(level) in keys]
    )


def _facts(stays: pd.DataFrame) -> pd.DataFrame:
    """The numbers that the rules work on. A stay with no record number is a patient of its own."""
    patient = pd.factorize(stays["patient_id"])[0] if "patient_id" in stays else np.full(len(stays), -1)
    facts = pd.DataFrame(
        {
            "patient": np.where(patient < 0, patient.max(initial=0) + 1 + np.arange(len(stays)), patient),
            "identified": patient >= 0,
            "rank": id_rank(stays["stay_id"]),
            "start": _seconds(stays, "admitted_at"),
            "end": _seconds(stays, "discharged_at"),
            "left": _disposition_is(stays, *LEFT_HOSPITAL),
            "death_day": np.floor(_seconds(stays, "died_at") / DAY),
        },
        stays.index,
    )
    return facts.assign(start_day=np.floor(facts["start"] / DAY), end_day=np.floor(facts["end"] / DAY))


def _faults(stays: pd.DataFrame, facts: pd.DataFrame, mapping: Mapping) -> dict[str, pd.Series]:
    """Why a stay's record cannot be believed, by reason."""
    noted = stays.get("set_aside", pd.Series(np.nan, stays.index))
    faults = {str(reason): noted == reason for reason in noted.dropna().unique()}
    timed = facts["end"] % DAY > 0
    backwards = (facts["end_day"] < facts["start_day"]) | (timed & (facts["end"] < facts["start"]))
    far_ahead = _far_ahead(_latest_days(stays)) & (mapping.time_order != "none")
    died_in_stay = facts["end_day"].where(_disposition_is(stays, "died") & ~backwards)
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


def _timeline(stays: pd.DataFrame, facts: pd.DataFrame, faults: dict[str, pd.Series]) -> pd.DataFrame:
    """The stays that can be placed in time. One whose end is in doubt still shows that the patient came back."""
    impossible = (
        faults["discharge before admission"] | faults["date far in the future"] | faults["stay after death"]
    )
    ended = np.any(list(faults.values()), axis=0) | (
        stays["readmitted"].notna() if "readmitted" in stays else False
    )
    end = facts["end"].fillna(facts["start"].where(ended, OPEN))
    timeline = facts[["patient", "rank", "start", "left"]].assign(
        end=np.maximum(end, facts["start"]),
        transfer=_disposition_is(stays, "transfer"),
        elective=stays["admission_type"] == "elective" if "admission_type" in stays else False,
    )
    return timeline[facts["identified"] & facts["start"].notna() & ~impossible].astype(
        {"start": "int64", "end": "int64"}
    )


def _history_by_number(stays: pd.DataFrame, facts: pd.DataFrame) -> dict[str, pd.Series]:
    """With no dates. An earlier stay's readmission is known by now: it is this stay, or one before it."""
    ordered = facts.assign(returned=stays.get("readmitted", 0.0)).fillna({"returned": 0}).sort_values("rank")
    ordered = ordered[ordered["identified"]]
    by_patient = ordered.groupby("patient")["returned"]
    return {
        "earlier_stays": by_patient.cumcount().astype(float),
        "earlier_readmissions": by_patient.cumsum() - ordered["returned"],
    }


def _outcome(stays: pd.DataFrame, facts: pd.DataFrame, returned: pd.Series, end_day: float) -> pd.Series:
    outcome = returned.where(facts["end"].notna())
    if "readmitted" in stays:
        # A file sent before a stay's 30 days were up could not know its outcome, so the dates decide.
        sent_early = np.floor(_seconds(stays, "known_until") / DAY) - facts["end_day"] < WINDOW_DAYS
        outcome = outcome.where(sent_early, stays["readmitted"])
    return outcome.mask(end_day - facts["end_day"] < WINDOW_DAYS)


def _one_value_a_patient(
    stays: pd.DataFrame, facts: pd.DataFrame
) -> tuple[dict[str, pd.Categorical], dict[str, int]]:
    """The value recorded most often for the patient, the latest if tied. A blank stays blank."""
    settled, conflicts = {}, {}
    for name in stays.columns.intersection(["ethnicity", "language"]):
        column = stays[name].astype("category").cat
        recorded = facts[["patient", "start", "rank"]].assign(code=column.codes)[column.codes >= 0]
        by_patient = recorded.groupby("patient")["code"]
        mixed = recorded[by_patient.transform("min") != by_patient.transform("max")]
        if mixed.empty:
            continue
        mixed = mixed.assign(times=mixed.groupby(["patient", "code"])["code"].transform("size"))
        ranked = mixed.sort_values(["times", "start", "rank"], na_position="first")
        codes = column.codes.copy()
        codes[ranked.index] = ranked.groupby("patient")["code"].transform("last")
        settled[name] = pd.Categorical.from_codes(codes, column.categories).remove_unused_categories()
        conflicts[name] = mixed["patient"].nunique()
    return settled, conflicts
