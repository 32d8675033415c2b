"""Is the imported data sound? Its flow, its gaps and what it lacks."""

from dataclasses import dataclass
from datetime import date

import pandas as pd

from triage.cohort.derive import Cohort
from triage.cohort.findings import absent_columns
from triage.cohort.flow import Flow
from triage.cohort.inputs import HISTORY
from triage.cohort.missingness import missing_by_subgroup
from triage.decision.listing import still_current
from triage.evaluation.attributes import attribute_name, attributes, subgroup_name
from triage.extract.columns import label
from triage.services.guard import Call, service
from triage.services.permissions import Permission
from triage.store.stays import current_cohort, data_version


@dataclass(frozen=True)
class Quality:
    """Counts only, already in clinical words. `missing` is each input's share of stays without it."""

    flow: Flow
    extract_end: date | None
    current: int
    monthly: pd.DataFrame | None  # `discharges`, the eligible ones' `rate`, and whether the month is `whole`
    conflicts: dict[str, int]
    absent: dict[str, str]
    missing: pd.Series
    by_subgroup: pd.DataFrame


@service(Permission.VIEW_DATA, "data.view")
def view_quality(call: Call) -> Quality | None:
    return quality(call)


def quality(call: Call) -> Quality | None:
    def compute() -> Quality | None:
        cohort = current_cohort(call.db, call.workspace)
        return _quality(cohort) if cohort else None

    version = data_version(call.db)
    return call.workspace.cache.get("quality", version, compute) if version else None


def _quality(cohort: Cohort) -> Quality:
    mapping, inputs = cohort.mapping, cohort.inputs
    named = [
        *inputs.numeric,
        *inputs.category,
        *inputs.diagnoses[:1],
        "ethnicity",
        "language",
        *mapping.own_columns,
    ]
    columns = [name for name in dict.fromkeys(named) if name in cohort.stays and name not in HISTORY]
    # Patients still in hospital are left out: what they lack is not missing, only not yet known.
    stays = cohort.eligible if len(cohort.eligible) else cohort.stays
    table = missing_by_subgroup(stays, columns, attributes(stays, mapping))
    by_subgroup = table.assign(
        column=[label(name, mapping) for name in table["column"]],
        attribute=[attribute_name(name, mapping) for name in table["attribute"]],
        subgroup=list(map(subgroup_name, table["attribute"], table["subgroup"])),
    )
    return Quality(
        cohort.flow,
        cohort.extract_end,
        len(still_current(cohort)),
        _monthly(cohort),
        {label(name, mapping): patients for name, patients in cohort.conflicts.items()},
        {label(name, mapping): cost for name, cost in absent_columns(cohort.stays).items()},
        stays[columns].isna().mean().rename(lambda name: label(name, mapping)).sort_values(ascending=False),
        by_subgroup,
    )


def _monthly(cohort: Cohort) -> pd.DataFrame | None:
    if not cohort.extract_end or "discharged_at" not in cohort.stays:
        return None
    end = pd.Timestamp(cohort.extract_end)
    days = cohort.stays["discharged_at"].dt.normalize()
    if (days := days[days <= end]).empty:
        return None
    monthly = days.value_counts().sort_index().resample("MS").sum().to_frame("discharges")
    month = cohort.eligible["discharged_at"].dt.to_period("M").dt.to_timestamp()
    return monthly.assign(
        rate=cohort.eligible["readmitted"].groupby(month).mean(),
        whole=(monthly.index >= days.min()) & (monthly.index + pd.offsets.MonthEnd() <= end),
    )
