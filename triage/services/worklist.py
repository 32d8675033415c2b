"""Whom to offer support today."""

import math
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

import pandas as pd

from triage.decision.allocation import Recommendation
from triage.decision.capacity import Places
from triage.decision.choices import Choice, Outcome
from triage.services.caseload import caseload, within_reach
from triage.services.guard import Call, service
from triage.services.permissions import Permission

PAGE_SIZE = 20


class View(StrEnum):
    TO_REVIEW = "To review"
    JUDGEMENT = "Needs judgement"
    OFFERED = "Offered"
    OVERFLOW = "Overflow"
    MINE = "Mine"
    ALL = "All"


@dataclass(frozen=True)
class Worklist:
    """One page of one view. `counts` and `places` follow the filters."""

    rows: pd.DataFrame
    pages: int
    counts: dict[View, int]
    places: dict[str, Places]
    hospitals: list[str]
    departments: list[str]
    threshold: float | None  # None when deciding by hand
    by_hand: str
    suspended: bool
    is_past: bool
    extract_end: date | None


@service(Permission.VIEW_PATIENTS, "worklist.view")
def worklist(
    call: Call,
    *,
    view: View = View.TO_REVIEW,
    hospital: str | None = None,
    department: str | None = None,
    search: str = "",
    page: int = 1,
) -> Worklist:
    """Filters only hide rows: places are given out over each hospital's whole list."""
    load = caseload(call)
    rows = within_reach(call, load.rows)
    hospitals = sorted(rows["hospital"].unique())
    if hospital:
        rows = rows[rows["hospital"] == hospital]
    departments = sorted(set(rows["department"].unique()) - {""})
    if department:
        rows = rows[rows["department"] == department]
    for word in search.replace(",", " ").casefold().split():
        rows = rows[rows["searched"].str.contains(word, regex=False)]

    views = _views(rows, call.actor.name)
    rows = rows[views[view]]
    pages = max(math.ceil(len(rows) / PAGE_SIZE), 1)
    page = page if 1 <= page <= pages else 1
    shown = rows.iloc[(page - 1) * PAGE_SIZE : page * PAGE_SIZE].drop(columns="searched")
    call.note(patients=shown["patient_id"], model=load.adviser.model_id, policy=load.live.id)
    return Worklist(
        rows=shown if call.actor.sees_names else shown.assign(patient_name=""),
        pages=pages,
        counts={name: int(chosen.sum()) for name, chosen in views.items()},
        places={name: load.places[name] for name in hospitals if not hospital or name == hospital},
        hospitals=hospitals,
        departments=departments,
        threshold=load.live.policy.threshold if load.adviser.model else None,
        by_hand=load.adviser.by_hand,
        suspended=load.adviser.suspended,
        is_past=load.is_past,
        extract_end=load.extract_end,
    )


def _views(rows: pd.DataFrame, me: str) -> dict[View, pd.Series]:
    recommendation = rows["recommendation"]
    can_wait = recommendation.isin([Recommendation.NO_OFFER, Recommendation.OVERFLOW])
    offered = rows["choice"] == Choice.OFFER
    # Whoever upheld the appeal may not work on the ward, so someone must still put the offer to the patient.
    to_tell = offered & (rows["appeal_outcome"] == Outcome.UPHELD) & (rows["progress"] == "")
    unfinished = (rows["choice"] == Choice.DEFER) | rows["appealed"] | to_tell
    return {
        View.TO_REVIEW: (rows["waiting"] & ~can_wait) | unfinished,
        View.JUDGEMENT: recommendation == Recommendation.JUDGEMENT,
        View.OFFERED: offered,
        View.OVERFLOW: recommendation == Recommendation.OVERFLOW,
        View.MINE: rows["who"] == me,
        View.ALL: pd.Series(True, rows.index),
    }
