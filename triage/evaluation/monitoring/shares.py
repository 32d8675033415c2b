"""Which shares have moved from the reference, in which months, and at which hospitals."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import batched

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import xlogy

from triage.evaluation.monitoring.features import Features
from triage.evaluation.monitoring.findings import latest_spell
from triage.evaluation.small_cells import LEAST_SHOWN

# A change must be large as well as certain, or a large network would raise an alert over nothing.
LEAST_ODDS_RATIO = 1.5
LEAST_CHANGE = 0.02
LEAST_SHARE_OF_A_CODE = 0.005
# A code is new, or has vanished, when its share has changed by this factor.
CODING_FACTOR = 10
LEAST_REFERENCE_STAYS = 100
WINDOW_MONTHS = 3
_ELSEWHERE_TOO = 3.0
_CELLS_AT_ONCE = 500_000


@dataclass(frozen=True)
class Cells:
    """Stays by place and period. Period 0 is the reference, and the months follow."""

    cell: np.ndarray  # (stays,): place * periods + period
    totals: np.ndarray  # (places, periods)
    design_effect: float  # how much repeat patients inflate the variance of a share

    @property
    def tested(self) -> np.ndarray:
        """The places to test on their own: none if there is only one, since it is then the network."""
        enough = np.flatnonzero(self.totals[:, 0] >= LEAST_REFERENCE_STAYS)
        return enough if len(self.totals) > 1 else enough[:0]


@dataclass(frozen=True)
class Move:
    """One feature's share, away from the reference from period `first` to `last`."""

    feature: int
    place: int | None  # None is the whole network
    first: int
    last: int
    before: float
    after: float
    z: float
    shares: np.ndarray  # (periods,)

    @property
    def is_new(self) -> bool:
        return self.after > CODING_FACTOR * self.before

    @property
    def has_vanished(self) -> bool:
        """A share takes its first month to fall, so the latest month counts too."""
        return self.before > CODING_FACTOR * np.fmin(self.after, self.shares[self.last])


def cells(place: np.ndarray, period: np.ndarray, patients: pd.Series | None) -> Cells:
    periods = period.max() + 1
    cell = place * periods + period
    totals = np.bincount(cell, minlength=(place.max() + 1) * periods).reshape(-1, periods)
    if patients is None:
        return Cells(cell, totals, 1.0)
    # Kish's design effect, as though a patient's stays within one window were all alike.
    patient, later = pd.factorize(patients)[0], period > 0
    later &= patient >= 0
    _, sizes = np.unique(patient[later] * periods + period[later] // WINDOW_MONTHS, return_counts=True)
    return Cells(cell, totals, float(sizes @ sizes / sizes.sum()) if len(sizes) else 1.0)


def moves(features: Features, cells: Cells, critical: float) -> list[Move]:
    """Each move once: for the network if it is widespread, and otherwise for the hospitals it is at."""
    places, periods = cells.totals.shape
    cell, code = np.tile(cells.cell, len(features.codes)), np.concatenate(features.codes)
    counts = sparse.csr_array(
        (np.ones((code >= 0).sum()), (cell[code >= 0], code[code >= 0])),
        shape=(places * periods, len(features.names)),
    )

    limit = critical * cells.design_effect**0.5

    def moves_at(where: list[int] | list[None], own: sparse.csr_array, totals: np.ndarray) -> Iterator[Move]:
        common = np.flatnonzero(own.sum(axis=0) >= LEAST_SHOWN)
        table = np.minimum(own[:, common].toarray().reshape(*totals.shape, len(common)), totals[..., None])
        for place, feature, flagged in _flags(table, totals[..., None], limit, features.are_diagnoses):
            yield _move(int(common[feature]), where[place], table[place, :, feature], totals[place], flagged)

    local: list[Move] = []
    for some in map(
        list, batched(cells.tested.tolist(), max(_CELLS_AT_ONCE // (periods * len(features.names)), 1))
    ):
        rows = np.add.outer(np.multiply(some, periods), np.arange(periods)).ravel()
        local += moves_at(some, counts[rows], cells.totals[some])
    network = sparse.csr_array(np.tile(np.eye(periods), places)) @ counts
    found = []
    for move in moves_at([None], network, cells.totals.sum(axis=0, keepdims=True)):
        alike = [other for other in local if _alike(move, other)]
        rest = np.delete(np.arange(places), [other.place for other in alike if other.place is not None])
        by_place = counts[:, [move.feature]].toarray().reshape(places, periods)
        elsewhere = _spell_z(
            by_place[rest].sum(axis=0), cells.totals[rest].sum(axis=0), move.first, move.last
        )
        if not alike or len(alike) > len(cells.tested) / 2 or elsewhere * np.sign(move.z) > _ELSEWHERE_TOO:
            found.append(move)
            local = [other for other in local if not _alike(move, other)]
    return found + local


def share_z(count: np.ndarray, total: np.ndarray, base: np.ndarray, base_total: np.ndarray) -> np.ndarray:
    """The signed root of the likelihood-ratio statistic for two shares being equal; 0 with no stays."""

    def log_likelihood(yes: np.ndarray, of: np.ndarray) -> np.ndarray:
        return xlogy(yes, yes) + xlogy(of - yes, of - yes) - xlogy(of, of)

    apart = log_likelihood(count, total) + log_likelihood(base, base_total)
    gain = apart - log_likelihood(count + base, total + base_total)
    return np.sign(count * base_total - base * total) * np.sqrt(2 * np.maximum(gain, 0))


def _flags(
    counts: np.ndarray, totals: np.ndarray, limit: float, codes: bool
) -> Iterator[tuple[int, int, np.ndarray]]:
    """Each place and feature that moved one way, with the periods in which it did.

    `counts` is (places, periods, features). Windows of several months find what is too slight for one.
    """
    period = np.arange(counts.shape[1])
    gap = period[:, None] - period
    windows = (gap >= 0) & (gap < WINDOW_MONTHS) & (period > 0)  # (window's last period, period)
    monthly, windowed = (
        _directions(count, total, counts[:, :1], totals[:, :1], limit, codes)
        for count, total in ((counts, totals), (windows @ counts, windows @ totals))
    )
    for place, feature in np.argwhere(monthly.any(axis=1) | windowed.any(axis=1)):
        for direction in (1, -1):
            sharp = monthly[place, :, feature] == direction
            # A window that holds a flagged month says nothing more about when the change began or ended.
            slight = (windowed[place, :, feature] == direction) & ~(windows @ sharp)
            if (flagged := sharp | (slight @ windows)).any():
                yield place, feature, flagged


def _move(
    feature: int, place: int | None, count: np.ndarray, totals: np.ndarray, flagged: np.ndarray
) -> Move:
    first, last = latest_spell(flagged)
    shares = count / np.where(totals > 0, totals, np.nan)
    after = count[first : last + 1].sum() / totals[first : last + 1].sum()
    return Move(feature, place, first, last, shares[0], after, _spell_z(count, totals, first, last), shares)


def _directions(
    count: np.ndarray, total: np.ndarray, base: np.ndarray, base_total: np.ndarray, limit: float, codes: bool
) -> np.ndarray:
    """1 where a share has risen, -1 where it has fallen, and 0 where the change is slight or doubtful."""
    share, base_share = count / np.maximum(total, 1), base / base_total
    high, low = np.maximum(share, base_share), np.minimum(share, base_share)
    large = (high - low >= LEAST_CHANGE) & (high * (1 - low) >= LEAST_ODDS_RATIO * low * (1 - high))
    if codes:
        large |= (high >= LEAST_SHARE_OF_A_CODE) & (high > CODING_FACTOR * low)
    large &= high * total >= LEAST_SHOWN
    z = np.zeros(count.shape)
    z[large] = share_z(*(each[large] for each in np.broadcast_arrays(count, total, base, base_total)))
    return np.sign(z) * (np.abs(z) > limit)


def _spell_z(count: np.ndarray, totals: np.ndarray, first: int, last: int) -> float:
    count, spell = np.minimum(count, totals), slice(first, last + 1)
    return float(share_z(count[spell].sum(), totals[spell].sum(), count[0], totals[0]))


def _alike(one: Move, other: Move) -> bool:
    overlap = one.first <= other.last and other.first <= one.last
    return one.feature == other.feature and one.z * other.z > 0 and overlap
