"""Signs that a file is written differently from the stays already held: lost zeros, and other units."""

import numpy as np
import pandas as pd

from triage.extract.columns import label
from triage.extract.joining import positions_in
from triage.extract.problems import Problem
from triage.extract.reading import Extract
from triage.phrases import counted

# With this many padded numbers held, a short one is suspect even if it matches none of them.
_ENOUGH_PADDED = 20
_FEWEST_HELD, _MOST_HELD = 30, 20_000


def lost_zeros(held: pd.DataFrame, extract: Extract) -> list[Problem]:
    """00123 and 123 are two numbers, unless one side pads its numbers and the other evidently did too."""
    problems = []
    for name in ("stay_id", "patient_id"):
        if name not in held or name not in extract.stays:
            continue
        old, new = held[name].dropna(), extract.stays[name].dropna()
        if count := _stripped(new, padded_in=old, enough=_ENOUGH_PADDED):
            finding = "without the leading zeros that those already imported have"
            remedy = (
                "A spreadsheet drops them when it saves a file. "
                "Use the file as it was exported, or export it again with this column as text."
            )
        elif count := _stripped(old, padded_in=new, enough=np.inf):
            finding = "already imported without the leading zeros that this file has"
            remedy = "Withdraw the imports that lost them, then import those stays again with their zeros."
        else:
            continue
        finding = f"{counted(count, label(name).lower())} {finding}, so one would be taken for two"
        problems.append(Problem(extract.mapping.header(name), finding, remedy, fatal=True, count=count))
    return problems


def _stripped(ids: pd.Series, *, padded_in: pd.Series, enough: float) -> int:
    """How many of `ids` are too short for the way that `padded_in` writes its numbers, if that is evident."""
    padded = _padded(padded_in)
    if padded.empty:
        return 0
    width = padded.str.len().median()
    short = _short(ids, width)
    # A source that has always had both styles, or a file that mostly keeps its zeros, proves nothing.
    if len(short) <= len(_padded(ids)) or 10 * len(_short(padded_in, width)) > len(padded):
        return 0
    short = short[positions_in(padded_in, short) < 0]
    evident = len(padded) >= enough or (positions_in(padded.str.lstrip("0"), short) >= 0).any()
    return short.nunique() if evident else 0


def _padded(ids: pd.Series) -> pd.Series:
    ids = ids[ids.str.startswith("0")]
    return ids[ids.str.isdigit() & (ids != "0")]


def _short(ids: pd.Series, width: float) -> pd.Series:
    ids = ids[ids.str.len() < width]
    return ids[ids.str.fullmatch(r"0|[1-9]\d*")]


def shifted_numbers(held: pd.DataFrame, extract: Extract) -> list[Problem]:
    """Inputs whose median in the file lies in the tails of the values held."""
    problems = []
    for name in dict.fromkeys(["age", "emergency_visits", *extract.mapping.predictors.numeric]):
        if not all(name in stays and stays[name].dtype.kind == "f" for stays in (held, extract.stays)):
            continue
        old, new = held[name].iloc[:: len(held) // _MOST_HELD + 1].dropna(), extract.stays[name].dropna()
        if len(old) < _FEWEST_HELD or len(new) < 3:
            continue
        # The median of a few values strays further by chance.
        tail = 0.05 if len(new) >= 10 else 0.01
        low, usual, high = old.quantile([tail, 0.5, 1 - tail])
        if not low <= (median := new.median()) <= high:
            finding = f"Far from the values already imported: the median is {median:g}, against {usual:g}"
            remedy = (
                "If the units changed, risks will be wrong: convert the column and import the file again."
            )
            problems.append(Problem(extract.mapping.header(name), finding, remedy, count=len(new)))
    return problems
