"""The cohort: which stays count, whether each was readmitted, and what was known at its discharge."""

from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from triage.cohort.episodes import DAY, LOOKBACK_DAYS, OPEN, WINDOW_DAYS, link_episodes
from triage.cohort.flow import Flow
from triage.cohort.inputs import HISTORY, Inputs, available_inputs
from triage.cohort.stay_facts import EPOCH, disposition_is, extract_end, record_faults, seconds, stay_facts
from triage.extract.levels import level_key, relabel
from triage.extract.mapping import Mapping
from triage.extract.reading import Extract

_EXCLUDED_DISPOSITIONS = {"against advice": "left against advice", "transfer": "transferred out"}


@dataclass(frozen=True)
class Cohort:
    """`stays` holds every stay. `conflicts` counts patients whose ethnicity or language differed by stay."""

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
    facts = stay_facts(stays)
    faults = record_faults(stays, facts, mapping)
    end = extract_end(stays, mapping)
    end_day = np.nan if end is None else (end - EPOCH).days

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
        "died": disposition_is(stays, "died") | died_by_date,
        "hospice": disposition_is(stays, "hospice"),
    }
    for value in mapping.exclude:
        reason = _EXCLUDED_DISPOSITIONS.get(level_key(value), f"discharged to {value}")
        reasons[reason] = reasons.get(reason, False) | disposition_is(stays, value)
    first_reason = np.select(list(reasons.values()), range(len(reasons)), -1)
    excluded = relabel(first_reason, list(reasons)).remove_unused_categories()
    readmitted = _outcome(stays, facts, returned, end_day).where(first_reason < 0)

    attributes, conflicts = _one_value_a_patient(stays, facts)
    stays = stays.assign(**derived, **attributes, readmitted=readmitted, excluded=excluded)
    stays = stays.drop(columns=["set_aside", "known_until"], errors="ignore")
    return Cohort(stays, mapping, end, Flow.of(stays, extract.dropped), conflicts)


def _timeline(stays: pd.DataFrame, facts: pd.DataFrame, faults: dict[str, pd.Series]) -> pd.DataFrame:
    """The stays that can be placed in time. One whose end is in doubt still counts as a return."""
    impossible = (
        faults["discharge before admission"] | faults["date far in the future"] | faults["stay after death"]
    )
    ended = np.any(list(faults.values()), axis=0) | (
        stays["readmitted"].notna() if "readmitted" in stays else False
    )
    end = facts["end"].fillna(facts["start"].where(ended, OPEN))
    timeline = facts[["patient", "rank", "start", "left"]].assign(
        end=np.maximum(end, facts["start"]),
        transfer=disposition_is(stays, "transfer"),
        elective=stays["admission_type"] == "elective" if "admission_type" in stays else False,
    )
    return timeline[facts["identified"] & facts["start"].notna() & ~impossible].astype(
        {"start": "int64", "end": "int64"}
    )


def _history_by_number(stays: pd.DataFrame, facts: pd.DataFrame) -> dict[str, pd.Series]:
    """With no dates. An earlier stay's readmission is known by now: it is this stay at the latest."""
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
        sent_early = np.floor(seconds(stays, "known_until") / DAY) - facts["end_day"] < WINDOW_DAYS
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
