"""Laying a new extract over the stays already held: what it adds, and what it corrects."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from triage.cohort.derive import Cohort, derive_cohort
from triage.cohort.flow import Flow
from triage.cohort.inputs import HISTORY
from triage.errors import TriageError
from triage.extract.columns import diagnosis_number
from triage.extract.joining import positions_in
from triage.extract.levels import spelled_like, stack
from triage.extract.reading import Extract
from triage.phrases import quoted

_TIMELINE = ["patient_id", "admitted_at", "discharged_at"]
_READ_BY_RULES = [
    "stay_id",
    *_TIMELINE,
    "admission_type",
    "disposition",
    "readmitted",
    "died_at",
    "set_aside",
]


@dataclass(frozen=True)
class Revision:
    """The extract's stays as they will be held, with for each its position among those held (or -1).

    `before` is the same stays as they were held, and None when nothing was.
    """

    stays: pd.DataFrame
    positions: np.ndarray
    before: pd.DataFrame | None = None

    @property
    def added(self) -> np.ndarray:
        return self.positions < 0

    @cached_property
    def differences(self) -> pd.DataFrame:
        """Whether each value of each stay corrects the one held."""
        before, after = self.before, self.stays
        if before is None:
            return after[[]]
        return pd.DataFrame(
            {
                name: (before[name] != after[name])
                & (before[name].notna() | after[name].notna())
                & ~self.added
                for name in after
            }
        )

    @property
    def corrected(self) -> np.ndarray:
        return self.differences.any(axis=1).to_numpy()

    @property
    def changes(self) -> pd.DataFrame:
        """A row a corrected value: stay_id, column, before, after."""
        changes = [pd.DataFrame(columns=["stay_id", "column", "before", "after"], dtype="str")]
        for name, differs in self.differences.items():
            if self.before is None or not differs.any():
                continue
            changed = self.stays.loc[differs, ["stay_id"]].assign(column=name)
            # Analysts read this record, so it says that a name changed and never what it is.
            if name != "patient_name":
                changed["before"] = self.before.loc[differs, name].astype("str")
                changed["after"] = self.stays.loc[differs, name].astype("str")
            changes.append(changed)
        return pd.concat(changes, ignore_index=True)

    def over(self, held: pd.DataFrame) -> pd.DataFrame:
        """The extract's stays, then the held stays that it does not mention."""
        others = held[~np.isin(np.arange(len(held)), self.positions)]
        return stack(
            [self.stays, same_kinds(others, self.stays)] if len(others) else [self.stays]
        ).reset_index(drop=True)


def check_same_source(held: pd.DataFrame, stays: pd.DataFrame) -> None:
    if differing := [name for name in _TIMELINE if (name in held) != (name in stays)]:
        raise TriageError(
            f"This extract and the stays already imported do not both have {quoted(differing)}, so they "
            "cannot share a timeline. Add the columns, withdraw the earlier imports, or use a new workspace."
        )


def same_kinds(older: pd.DataFrame, newer: pd.DataFrame) -> pd.DataFrame:
    """Without the columns that a later mapping turned from numbers into categories, or back."""
    return older[
        [name for name in older if name not in newer or older[name].dtype.kind == newer[name].dtype.kind]
    ]


def revise(held: pd.DataFrame, stays: pd.DataFrame, *, is_older: bool = False) -> Revision:
    """A column that the extract lacks keeps its held values; a blank in one that it has is a correction.

    An extract that `is_older` than what is held cannot put a discharged patient back in hospital.
    """
    positions = positions_in(held["stay_id"], stays["stay_id"])
    if held.empty:
        return Revision(stays, positions)
    held = same_kinds(held, stays)
    before = pd.DataFrame({name: held[name].array.take(positions, allow_fill=True) for name in held})
    restated = ["set_aside", *(filter(diagnosis_number, held) if "diagnosis_1" in stays else [])]
    kept = before.drop(columns=[*stays, *restated], errors="ignore")
    both = stack([before, pd.concat([spelled_like(stays, held), kept], axis=1)])
    before, after = both.iloc[: len(stays)], both.iloc[len(stays) :]
    if is_older and "discharged_at" in stays:
        stale = after["discharged_at"].isna() & before["discharged_at"].notna()
        after = both.iloc[np.arange(len(stays)) + len(stays) * ~stale.to_numpy()]

    return Revision(after, positions, before)


def cohort_beside(held: pd.DataFrame, extract: Extract) -> Cohort:
    """The cohort of the extract's own stays, with history that counts the held ones too."""
    stays = spelled_like(extract.stays, held)
    if "patient_id" not in stays or any(name in held and name not in stays for name in _TIMELINE):
        return derive_cohort(replace(extract, stays=stays))
    held = held[held.columns.intersection(_READ_BY_RULES)]
    whole = derive_cohort(Extract(revise(held, stays).over(held), extract.mapping))
    derived = [*HISTORY, "length_of_stay", "readmitted", "excluded"]
    own = whole.stays.iloc[: len(stays)].filter([*stays, *(name for name in derived if name not in stays)])
    return replace(whole, stays=own, flow=Flow.of(own, extract.dropped))
