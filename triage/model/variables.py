"""From tallies to variables: the knots and shapes of a number, the levels of a category."""

from functools import lru_cache

import numpy as np
import pandas as pd

from triage.extract import diagnoses
from triage.model.spec import Category, Number, View

KNOT_QUANTILES = (0.001, 0.02, 0.1, 0.25, 0.4, 0.6, 0.75, 0.9, 0.96, 0.99, 0.999)
MOST_HOSPITALS = 5000
MOST_LEVELS = 250
# Rarer diagnoses would be pooled almost wholly into their chapter, yet cost the sampler as much as any other.
LEAST_STAYS = {"value": 1, "chapter": 1, "stem": 40, "code": 60}
LEAST_STAYS_IN_A_LIST = {"chapter": 1, "stem": 150, "code": 200}


@lru_cache(maxsize=2**17, typed=True)
def viewed(value: object, view: View) -> str:
    """The level that a recorded value counts as."""
    if view in ("value", "code"):
        return str(value)
    return diagnoses.chapter(str(value)) if view == "chapter" else diagnoses.stem(str(value))


def describe_number(column: str, label: str, counts: pd.Series, stays: int) -> Number:
    """`counts` is the stays by recorded value, of which there are at least two."""
    counts = counts.sort_index()
    values, weights = counts.index.to_numpy(float), counts.to_numpy(float) / counts.sum()
    cumulative = np.cumsum(weights)
    knots = np.unique(values[np.searchsorted(cumulative, KNOT_QUANTILES)])
    if len(knots) < 2:
        knots = values[[0, -1]]
    shares = np.array([weights @ np.interp(values, knots, peak) for peak in np.eye(len(knots))])
    trend = _trend(knots, shares)
    return Number(
        column=column,
        label=label,
        knots=knots.tolist(),
        shares=shares.tolist(),
        shapes=np.vstack([trend, _departures(trend, shares)]).tolist(),
        median=values[np.searchsorted(cumulative, 0.5)],
        least=values[0],
        greatest=values[-1],
        missing=stays - int(counts.sum()),
    )


def describe_category(
    name: str,
    label: str,
    counts: dict[str, pd.Series],
    stays: int,
    *,
    view: View = "value",
    is_list: bool = False,
) -> Category:
    """`counts` is, for each column, the stays by recorded value. Levels too rare to keep count as unseen."""
    recorded = pd.concat(counts.values())
    by_level = recorded.groupby([viewed(value, view) for value in recorded.index.tolist()]).sum()
    kept = by_level[by_level >= (LEAST_STAYS_IN_A_LIST if is_list else LEAST_STAYS)[view]]
    if view == "code":
        # A code that is nearly all of its stem would only repeat the stem's effect.
        whole_stem = by_level.groupby(diagnoses.stem).transform("sum")
        kept = kept[kept < 0.9 * whole_stem[kept.index]]
    kept = kept.sort_values(ascending=False, kind="stable")
    kept = kept.head(MOST_HOSPITALS if name == "hospital" else MOST_LEVELS)
    return Category(
        name=name,
        label=label,
        columns=tuple(counts),
        view=view,
        levels=tuple(kept.index),
        counts=kept.astype(int).tolist(),
        missing=0 if is_list else stays - int(recorded.sum()),
        is_list=is_list,
    )


def _trend(knots: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Linear in the value, or in its logarithm where a long right tail would otherwise set the slope."""
    linear = _standardised(knots, shares)
    skewed = knots[0] >= 0 and shares @ linear**3 > 1
    return _standardised(np.log1p(knots), shares) if skewed else linear


def _standardised(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    centred = values - shares @ values
    return centred / np.sqrt(shares @ centred**2)


def _departures(trend: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(knots - 2, knots): a random walk over the knots, less its mean and trend, as independent shapes.

    The shapes are uncorrelated over the stays, and together have a variance of 1 at the average knot.
    """
    size = len(trend)
    if size == 2:
        return np.empty((0, size))
    walk = np.tri(size, size - 1, -1)
    walk = walk - shares @ walk - np.outer(trend, (shares * trend) @ walk)
    directions = np.linalg.svd(np.sqrt(shares)[:, None] * walk)[2][: size - 2]
    shapes = directions @ walk.T
    return shapes / np.sqrt((shapes**2).sum() / size)
