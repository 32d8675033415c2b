"""From several parsed tables to a row a stay. Each frame is indexed by file and row."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from triage.extract import limits
from triage.extract.levels import relabel
from triage.extract.problems import Problem, problem_at
from triage.phrases import counted, quoted

DIAGNOSIS_ROW = ["diagnosis", "icd_version", "diagnosis_order"]


def positions_in(ids: pd.Series, wanted: pd.Series) -> np.ndarray:
    """Where each wanted id is, or -1. Arrow does this without making a Python object of every id."""
    return pc.index_in(pa.array(wanted), pa.array(ids), skip_nulls=True).fill_null(-1).to_numpy()


def one_row_each(rows: pd.DataFrame, key: str) -> tuple[pd.DataFrame, np.ndarray, list[Problem]]:
    """Rows that share a key become one, which keeps only the values they agree on.

    Returns those rows, which of them had disagreed, and the problems.
    """
    repeated = rows[key].duplicated(keep=False).to_numpy()
    if not repeated.any():
        return rows, np.zeros(len(rows), bool), []
    copies = rows[repeated]
    differs = copies.groupby(key, sort=False).nunique(dropna=False) > 1
    single = rows[~rows[key].duplicated().to_numpy()]
    columns = differs.columns[differs.any()]
    single = single.assign(
        **{name: single[name].mask(single[key].isin(differs.index[differs[name]])) for name in columns}
    )
    disputed = differs.index[differs.any(axis=1)]
    if disputed.empty:
        return single, np.zeros(len(single), bool), []
    noun, treatment = (
        ("stay", "These stays are set aside.")
        if key == "stay_id"
        else ("patient", "Those values are left blank.")
    )
    problem = problem_at(
        copies.index[copies[key].isin(disputed)],
        key,
        f"{counted(len(disputed), noun)} given more than once, in rows that disagree on {quoted(columns)}",
        f"{treatment} Keep the right row of each.",
    )
    return single, single[key].isin(disputed).to_numpy(), [problem]


def mark_set_aside(stays: pd.DataFrame, rows: np.ndarray, reason: str) -> pd.DataFrame:
    if not rows.any():
        return stays
    earlier = stays["set_aside"].array if "set_aside" in stays else relabel(np.full(len(stays), -1), [])
    codes = np.where(rows, len(earlier.categories), earlier.codes)
    return stays.assign(set_aside=relabel(codes, [*earlier.categories, reason]))


def join(stays: pd.DataFrame, other: pd.DataFrame, key: str) -> tuple[pd.DataFrame, list[Problem]]:
    """Adds the columns of a table with a row a key. Where both have a column, the stay's own value wins."""
    other = other[other[key].notna()]
    problems: list[Problem] = []
    if "recorded_at" in other:
        other = other.sort_values("recorded_at", kind="stable", na_position="first")
        other = other.drop_duplicates(key, keep="last").drop(columns="recorded_at")
    else:
        other, _, problems = one_row_each(other, key)
    positions = positions_in(other[key], stays[key])
    added = {name: other[name].array.take(positions, allow_fill=True) for name in other if name not in stays}
    unmatched = (positions < 0) & stays[key].notna().to_numpy()
    if added and unmatched.any() and len(other):
        finding = f"{counted(int(unmatched.sum()), 'stay')} with no row in {other.index[0][0]}"
        remedy = (
            f"Their {quoted(added)} are not recorded. Check that both tables write the number the same way."
        )
        problems.append(
            problem_at(stays.index[unmatched], key, finding, remedy, fatal=bool((positions < 0).all()))
        )
    return stays.assign(**added), problems


def join_diagnoses(stays: pd.DataFrame, rows: pd.DataFrame) -> tuple[pd.DataFrame, list[Problem]]:
    """Spreads a table with a row a diagnosis into diagnosis_1, diagnosis_2 and so on."""
    rows = rows[rows["diagnosis"].notna()]
    rows = rows.sort_values("diagnosis_order", kind="stable") if "diagnosis_order" in rows else rows
    found = pd.DataFrame(
        {
            "stay": positions_in(stays["stay_id"], rows["stay_id"]),
            "code": rows["diagnosis"].array.codes,
        }
    )
    problems = []
    orphans = (found["stay"] < 0).to_numpy()
    if orphans.any():
        finding = f"{counted(int(orphans.sum()), 'diagnosis row')} for a stay that is not in the extract"
        remedy = "They are ignored. Check that both tables write the number the same way."
        problems.append(
            problem_at(rows.index[orphans], "stay_id", finding, remedy, fatal=bool(orphans.all()))
        )
    found = found[~orphans].drop_duplicates()
    rank = found.groupby("stay").cumcount().to_numpy()
    if (beyond := rank >= limits.DIAGNOSES).any():
        finding = f"{counted(int(beyond.sum()), 'diagnosis row')} beyond a stay's first {limits.DIAGNOSES}"
        problems.append(
            problem_at(rows.index[found.index[beyond]], "diagnosis", finding, "They are ignored.")
        )
    found, rank = found[~beyond], rank[~beyond]
    codes = np.full((rank.max(initial=0) + 1, len(stays)), -1, np.int32)
    codes[rank, found["stay"]] = found["code"]
    # A main diagnosis given with the stay keeps its place, and the table's follow it.
    start = 1 + sum(name.startswith("diagnosis_") for name in stays)
    columns = {
        f"diagnosis_{number}": pd.Categorical.from_codes(
            row, dtype=rows["diagnosis"].dtype
        ).remove_unused_categories()
        for number, row in enumerate(codes, start)
    }
    return stays.assign(**columns), problems
