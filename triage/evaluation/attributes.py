"""The attributes by which stays are put into subgroups."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from triage.errors import TriageError
from triage.extract.columns import label, level_label
from triage.extract.mapping import Mapping

STANDARD = ("age", "sex", "ethnicity", "language", "deprivation", "payer", "hospital")
NOT_RECORDED = "Not recorded"
AGE_BANDS = {"Under 50": 50, "50 to 59": 60, "60 to 69": 70, "70 to 79": 80, "80 and over": np.inf}
MOST_UNBANDED = 10
CROSS = " × "


def attributes(stays: pd.DataFrame, mapping: Mapping | None = None) -> pd.DataFrame:
    """A categorical column for each standard or mapped attribute that the stays have, with no gaps."""
    named = dict.fromkeys((*STANDARD, *(mapping.audit.attributes if mapping else ())))
    return pd.DataFrame({name: _banded(stays[name]) for name in named if name in stays}, index=stays.index)


def crossed(table: pd.DataFrame, first: str, second: str) -> pd.DataFrame:
    """One attribute whose subgroups are the pairs that occur."""
    if first == second or not {first, second} <= set(table):
        raise TriageError(f"Choose two different attributes to cross, from: {', '.join(table)}.")
    rows, columns = table[first].cat, table[second].cat
    width = len(columns.categories)
    codes, pairs = pd.factorize(rows.codes.astype(np.int64) * width + columns.codes, sort=True)
    names = pd.Series(
        subgroup_name(first, rows.categories[row]) + CROSS + subgroup_name(second, columns.categories[column])
        for row, column in zip(*np.divmod(pairs, width), strict=True)
    )
    both = pd.Categorical(names, categories=names.unique())[codes]
    return pd.DataFrame({f"{first}{CROSS}{second}": both}, index=table.index)


def members(attribute: pd.Series) -> Iterator[tuple[str, np.ndarray]]:
    """Each subgroup that has stays, in order, with their positions."""
    codes = attribute.cat.codes.to_numpy()
    ends = np.cumsum(np.bincount(codes))[:-1]
    for level, rows in zip(
        attribute.cat.categories, np.split(np.argsort(codes, kind="stable"), ends), strict=False
    ):
        if len(rows):
            yield level, rows


def attribute_name(attribute: str, mapping: Mapping | None = None) -> str:
    return CROSS.join(label(part, mapping) for part in attribute.split(CROSS))


def subgroup_name(attribute: str, subgroup: str) -> str:
    already_words = attribute == "age" or CROSS in attribute or subgroup == NOT_RECORDED
    return subgroup if already_words else level_label(attribute, subgroup)


def _banded(values: pd.Series) -> pd.Series:
    if not pd.api.types.is_numeric_dtype(values) or pd.api.types.is_bool_dtype(values):
        bands = values.astype("category").cat.rename_categories(str)
    elif values.name == "age":
        bands = pd.cut(values, [-np.inf, *AGE_BANDS.values()], right=False, labels=list(AGE_BANDS))
    elif values.nunique() <= MOST_UNBANDED:
        bands = values.astype("category").cat.rename_categories(lambda value: f"{value:.12g}")
    else:
        cuts = np.unique(np.nanquantile(values, [0.2, 0.4, 0.6, 0.8], method="lower"))
        between = [f"Over {low:.12g}, up to {high:.12g}" for low, high in pairwise(cuts)]
        names = [f"Up to {cuts[0]:.12g}", *between, f"Over {cuts[-1]:.12g}"]
        bands = pd.cut(values, [-np.inf, *cuts, np.inf], labels=names)
    if NOT_RECORDED not in bands.cat.categories:
        bands = bands.cat.add_categories(NOT_RECORDED)
    return bands.fillna(NOT_RECORDED).cat.remove_unused_categories()
