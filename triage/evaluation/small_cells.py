"""Which rows of a table to hide so that no count of 1 to 10 can be read or worked out from it."""

from collections.abc import Sequence

import numpy as np

LEAST_SHOWN = 11
HIDDEN = "hidden"


def is_small(count: float) -> bool:
    return 0 < count < LEAST_SHOWN


def rows_to_hide(
    cells: Sequence[Sequence[int]] | np.ndarray,
    already: np.ndarray | None = None,
    *,
    spare: Sequence[bool] | bool = False,
) -> np.ndarray:
    """For counts shaped (rows, cells) whose column totals are public, which rows must go.

    A row goes if any of its cells is small, or if it is `already` hidden. Subtracting the shown rows from
    the totals gives the hidden rows' sum, so the smallest other rows go too until that sum covers
    several rows and has no small cell. Rows to `spare` are the last resort for that.
    """
    counts = np.array(cells, ndmin=2)
    hidden = ((counts > 0) & (counts < LEAST_SHOWN)).any(axis=1)
    if already is not None:
        hidden |= already
    cost = counts.sum(axis=1) + np.multiply(spare, counts.sum())
    while hidden.any() and not hidden.all():
        left = counts[hidden].sum(axis=0)
        small = (left > 0) & (left < LEAST_SHOWN)
        if not small.any() and hidden.sum() > 1:
            break
        helps = ~hidden & ((counts[:, small] if small.any() else counts) > 0).any(axis=1)
        candidates = np.flatnonzero(helps if helps.any() else ~hidden)
        hidden[candidates[cost[candidates].argmin()]] = True
    return hidden


def shown(count: int, *, of: int | None = None) -> str:
    """A lone count for a report. With `of`, a public total, the remainder must not be small either."""
    return HIDDEN if is_small(count) or (of is not None and is_small(of - count)) else f"{count:,}"


def shown_parts(counts: dict[str, int]) -> dict[str, str]:
    """Counts that add up to a public total, for a report."""
    hidden = rows_to_hide(np.reshape(list(counts.values()), (-1, 1)))
    return {
        name: HIDDEN if hide else f"{count:,}"
        for (name, count), hide in zip(counts.items(), hidden, strict=True)
    }


def shown_with_total(counts: dict[str, int], total: str) -> dict[str, str]:
    """Counts under their total, which is hidden too where the parts alone cannot cover a small one."""
    parts = shown_parts(counts)
    covered = [counts[name] for name, text in parts.items() if text == HIDDEN and counts[name]]
    exposed = len(covered) == 1 or is_small(sum(covered))
    return {total: HIDDEN if exposed else f"{sum(counts.values()):,}", **parts}
