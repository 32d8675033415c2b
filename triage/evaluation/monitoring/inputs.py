"""Shifts in what the model is given, which show a month or more before any outcome can."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from triage.cohort.inputs import HISTORY
from triage.evaluation.attributes import NOT_RECORDED
from triage.evaluation.monitoring.features import Features, features
from triage.evaluation.monitoring.findings import (
    LEAST_DAYS_OF_A_MONTH,
    SAME_START_MONTHS,
    Finding,
    Kind,
    periods_of,
)
from triage.evaluation.monitoring.shares import WINDOW_MONTHS, Move, cells, moves
from triage.extract.columns import level_label
from triage.extract.mapping import Mapping

FALSE_ALERTS_A_YEAR = 0.05
MOST_NAMED = 3


@dataclass(frozen=True)
class Shift:
    finding: Finding
    heading: str
    hospital: str | None  # None is the whole network
    ongoing: bool
    risk_change: float  # what the shift adds to the mean predicted risk there
    before: dict[str, float]  # each named feature's share of the reference
    shares: pd.DataFrame  # a row a month, a column a named feature


@dataclass(frozen=True)
class InputDrift:
    shifts: list[Shift]  # the largest effect on risk first
    effects: pd.DataFrame  # a row an input: `heading`, `risk_change` over the latest months, `shifted`
    risk: pd.DataFrame  # a row a month: `month`, `stays`, and the mean `risk` with its interval
    reference_risk: float
    latest_risk: float


def input_drift(
    stays: pd.DataFrame,
    in_reference: np.ndarray,
    *,
    columns: Sequence[str],
    parts: pd.DataFrame,
    mapping: Mapping | None = None,
) -> InputDrift:
    """Compare the `columns` and `risk` of each later month with those of the stays `in_reference`.

    `parts` has each input's part in each stay's log odds.
    """
    period, months = periods_of(stays, in_reference)
    place, hospitals = pd.factorize(stays.get("hospital", np.zeros(len(stays))), use_na_sentinel=False)
    grid = cells(place, period, stays.get("patient_id"))
    inputs = list(features(stays, in_reference, [*columns, "risk"], mapping))

    # Bonferroni over a year of months and windows, both ways, for each feature at each place.
    tests = 12 * 2 * 2 * sum(len(each.names) for each in inputs) * (len(grid.tested) + 1)
    critical = -float(ndtri(FALSE_ALERTS_A_YEAR / tests))

    risk = stays["risk"].to_numpy()
    months_drawn = len(months) - (stays["discharged_at"].max().day < LEAST_DAYS_OF_A_MONTH)
    recent = max(len(months) + 1 - WINDOW_MONTHS, 1)

    def by_cell(values: np.ndarray) -> np.ndarray:
        return np.bincount(grid.cell, values, grid.totals.size).reshape(grid.totals.shape)

    def in_risk(read: Sequence[str]) -> np.ndarray:
        # To first order, a change in log odds moves risk by p(1 - p) times as much.
        return parts.filter(read).sum(axis=1).to_numpy() * np.mean(risk * (1 - risk))

    shifts, effects = [], []
    if not parts.filter(HISTORY).empty:  # it raises no alert, but may be what moved the risk
        latest = _change(by_cell(in_risk(HISTORY)), grid.totals, recent, len(months))
        effects.append(("Earlier stays", latest, False))
    for each in inputs:
        sums = by_cell(risk if each.kind is Kind.PREDICTED_RISK else in_risk(each.columns))
        groups = list(_together(moves(each, grid, critical)))
        for group in groups:
            where, first, last = group[0].place, group[0].first, max(move.last for move in group)
            rows = slice(None) if where is None else slice(where, where + 1)
            hospital = None if where is None else level_label("hospital", hospitals[where])
            change = _change(sums[rows], grid.totals[rows], first, last)
            shift = _shift(each, group, hospital, months, change)
            shifts.append(replace(shift, shares=shift.shares.head(max(months_drawn, first))))
        if each.kind is not Kind.PREDICTED_RISK:
            latest = _change(sums, grid.totals, recent, len(months))
            effects.append((each.heading, latest, bool(groups)))
    return InputDrift(
        shifts=sorted(shifts, key=lambda shift: -abs(shift.risk_change)),
        effects=pd.DataFrame(
            sorted(effects, key=lambda row: -abs(row[1])),
            columns=["heading", "risk_change", "shifted"],
        ),
        risk=_monthly_risk(
            stays.loc[~in_reference, "risk"], months[period[~in_reference] - 1], grid.design_effect
        ),
        reference_risk=float(risk[in_reference].mean()),
        latest_risk=float(risk[period >= recent].mean()),
    )


def _together(found: list[Move]) -> Iterator[list[Move]]:
    """Moves of one input that began at one place at about one time, the earliest first."""
    by_place = defaultdict(list)
    for move in sorted(found, key=lambda move: move.first):
        by_place[move.place].append(move)
    for left in by_place.values():
        while left:
            count = sum(move.first <= left[0].first + SAME_START_MONTHS for move in left)
            yield left[:count]
            left = left[count:]


def _change(sums: np.ndarray, totals: np.ndarray, first: int, last: int) -> float:
    spell = slice(first, last + 1)
    return float(sums[:, spell].sum() / totals[:, spell].sum() - sums[:, 0].sum() / totals[:, 0].sum())


def _shift(
    each: Features, group: list[Move], hospital: str | None, months: pd.PeriodIndex, risk_change: float
) -> Shift:
    named, kind = sorted(group, key=lambda move: -abs(move.z)), each.kind
    if each.names[named[0].feature] == NOT_RECORDED:
        # The other shares only make room for the blanks.
        named, kind = named[:1], Kind.MISSING
    elif each.are_diagnoses and any(move.is_new or move.has_vanished for move in named):
        kind = Kind.CODING
    clauses = [_clause(each, move) for move in named[:MOST_NAMED]]
    if len(named) > MOST_NAMED:
        clauses.append(f"{len(named) - MOST_NAMED} more changed too")
    sentence = f"{each.heading}{f' at {hospital}' if hospital else ', all stays'}: {'; '.join(clauses)}."
    subject = f"{each.columns[0]} at {hospital}" if hospital else each.columns[0]
    shown = {each.names[move.feature]: move for move in named[:MOST_NAMED]}
    return Shift(
        finding=Finding(kind, subject, months[group[0].first - 1].start_time.date(), sentence),
        heading=each.heading,
        hospital=hospital,
        # The last month may be only days old, too few to show anything.
        ongoing=max(move.last for move in group) >= len(months) - 1,
        risk_change=risk_change,
        before={name: float(move.before) for name, move in shown.items()},
        shares=pd.DataFrame({name: move.shares[1:] for name, move in shown.items()}, index=months),
    )


def _clause(each: Features, move: Move) -> str:
    name = each.names[move.feature]
    if each.are_diagnoses and name != NOT_RECORDED:
        if move.is_new:
            return f"{name} is newly in use, in {move.after:.1%} of stays"
        if move.has_vanished:
            return f"{name} has gone out of use, from {move.before:.1%} of stays"
    else:
        name = f"“{name}”"
    way = "rose" if move.after > move.before else "fell"
    return f"{name} {way} from {move.before:.1%} to {move.after:.1%} of stays"


def _monthly_risk(risk: pd.Series, month: pd.PeriodIndex, design_effect: float) -> pd.DataFrame:
    table = risk.groupby(month).agg(stays="size", risk="mean").rename_axis("month").reset_index()
    margin = ndtri(0.975) * risk.std(ddof=0) * np.sqrt(design_effect / table["stays"])
    return table.assign(risk_low=(table["risk"] - margin).clip(0), risk_high=table["risk"] + margin)
