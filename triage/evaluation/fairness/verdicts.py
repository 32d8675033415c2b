"""What the audit concludes about one subgroup, and the record that holds its figures."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import numpy as np

from triage.evaluation.bootstrap import Sample
from triage.evaluation.calibration import CalibrationCurve
from triage.evaluation.estimate import Estimate
from triage.evaluation.fairness.offer_figures import OfferFigures
from triage.evaluation.performance import Performance
from triage.evaluation.pooling import Pooled, evidence, own_ratio, pool

TOLERANCE = 1.2
CERTAIN = 0.995
LEAST_STAYS = 30
LEAST_READMISSIONS = 5


class Verdict(StrEnum):
    CALIBRATED = "calibrated"
    UNDERESTIMATED = "underestimated"
    OVERESTIMATED = "overestimated"
    INCONCLUSIVE = "inconclusive"
    TOO_FEW = "too few"


@dataclass(frozen=True)
class Counts:
    stays: int
    patients: int
    readmitted: int
    offered: int
    offered_and_readmitted: int

    @classmethod
    def of(cls, sample: Sample, offered: np.ndarray, rows: np.ndarray) -> Self:
        readmitted, offers = sample.readmitted[rows], offered[rows]
        patients = len(np.unique(sample.patient[rows]))
        return cls(len(rows), patients, int(readmitted.sum()), int(offers.sum()), int(readmitted @ offers))

    @property
    def offers_by_outcome(self) -> tuple[int, int, int, int]:
        reached = self.offered_and_readmitted
        missed = self.readmitted - reached
        return reached, self.offered - reached, missed, self.stays - self.offered - missed


@dataclass(frozen=True)
class Subgroup:
    """The figures are None where the verdict is "too few"."""

    attribute: str
    subgroup: str
    heading: str  # the attribute, in words
    name: str  # the subgroup, in words
    counts: Counts
    verdict: Verdict = Verdict.TOO_FEW
    pooled: Pooled | None = None
    performance: Performance | None = None
    offers: OfferFigures | None = None
    curve: CalibrationCurve | None = None
    # Offers that the subgroup would gain (below zero: lose) among these stays if its risks were put right.
    missed_offers: Estimate | None = None
    mostly_within: str | None = None  # the title of a graver finding that holds most of these stays

    @property
    def flagged(self) -> bool:
        return self.verdict in (Verdict.UNDERESTIMATED, Verdict.OVERESTIMATED)

    @property
    def title(self) -> str:
        return f"{self.heading}: {self.name}"


def enough(stays: int, observed: float, expected: float) -> bool:
    return stays >= LEAST_STAYS and max(observed, expected) >= LEAST_READMISSIONS


def verdict(pooled: Pooled, own: Estimate) -> Verdict:
    """Judge observed over expected. A flag rests on the pooled estimate, which guards against chance.

    A subgroup is cleared only on its own stays, because pooling makes any small subgroup look like the rest.
    """
    if min(pooled.ratio.value, own.value) > TOLERANCE and pooled.above_one >= CERTAIN:
        return Verdict.UNDERESTIMATED
    if max(pooled.ratio.value, own.value) < 1 / TOLERANCE and 1 - pooled.above_one >= CERTAIN:
        return Verdict.OVERESTIMATED
    if own.low >= 1 / TOLERANCE and own.high <= TOLERANCE:
        return Verdict.CALIBRATED
    return Verdict.INCONCLUSIVE


def verdicts[Key](sample: Sample, subgroups: dict[Key, np.ndarray]) -> dict[Key, tuple[Verdict, Pooled]]:
    """Judge together those subgroups, given as positions in the sample, that have enough stays."""
    seen = {
        key: evidence(sample.subset(rows))
        for key, rows in subgroups.items()
        if enough(len(rows), sample.outcome[rows].sum(), sample.risk[rows].sum())
    }
    posteriors = pool(list(seen.values()), evidence(sample))
    return {
        key: (verdict(pooled, own_ratio(group)), pooled)
        for (key, group), pooled in zip(seen.items(), posteriors, strict=True)
    }
