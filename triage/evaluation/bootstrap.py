"""A Bayesian bootstrap over patients (Rubin 1981), computed as a matrix product.

Every statistic is written as a function of sums over stays. A draw reweights the patients, so all draws
of a sum are one product with the matrix of weights. Patients are dealt at random into a fixed number
of bundles that share a weight. Bundles are as independent as patients are, so the intervals are the
same, and the matrix keeps its size however many stays there are.

Arrays of draws have the value in the data first, then the draws.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from triage.cohort.patients import patient_numbers
from triage.errors import TriageError
from triage.evaluation.estimate import Estimate, from_draws
from triage.evaluation.support import outcome_without_support

BUNDLES = 2048
DRAWS = 1000
LEAST_RISK = 1e-6


@dataclass(frozen=True)
class Sample:
    """Scored stays with their bootstrap weights. Subsets share the weights, so they can be compared."""

    readmitted: np.ndarray  # (stays,) as recorded
    outcome: np.ndarray  # (stays,) as it would have been without support
    risk: np.ndarray  # (stays,)
    patient: np.ndarray  # (stays,) integers from 0, in random order
    weights: np.ndarray  # (bundles, draws)
    half_stays: np.ndarray  # (2, 1 + draws): Jeffreys' prior as the weights of two imagined half stays

    def __len__(self) -> int:
        return len(self.risk)

    def subset(self, rows: np.ndarray) -> "Sample":
        return replace(
            self,
            readmitted=self.readmitted[rows],
            outcome=self.outcome[rows],
            risk=self.risk[rows],
            patient=self.patient[rows],
        )

    @cached_property
    def _bundles(self) -> tuple[np.ndarray, np.ndarray]:
        """Each stay's bundle among those in use, and their weights."""
        bundle, used = pd.factorize(self.patient % BUNDLES, sort=True)
        return bundle, self.weights if len(used) == len(self.weights) else self.weights[used]

    def totals(self, *columns: np.ndarray) -> np.ndarray:
        """Draws of each column's sum, shaped (columns, 1 + draws)."""
        bundle, weights = self._bundles
        sums = np.array([np.bincount(bundle, column) for column in columns])
        return np.column_stack([sums.sum(axis=1), sums.astype(np.float32) @ weights])

    def share(self, part: np.ndarray, whole: np.ndarray) -> np.ndarray:
        """Draws of a proportion from draws of two sums, of which the whole is more than nothing.

        The prior keeps "0 of 12" from having an interval of no width.
        """
        yes, no = self.half_stays
        return np.clip((part + yes) / (whole + yes + no), 0, 1)

    def estimate(self, draws: np.ndarray | None) -> Estimate | None:
        return None if draws is None else from_draws(draws, len(self))


def resample(stays: pd.DataFrame, risk: np.ndarray, *, effect: float, draws: int, seed: int) -> Sample:
    """Give weights to stays that have a known `readmitted`, and `patient_id` and `supported` if known."""
    if stays.empty:
        raise TriageError("There are no stays to judge. Hold some out when fitting, or give some.")
    if "readmitted" not in stays or not stays["readmitted"].isin([0, 1]).all():
        raise TriageError("Only stays whose outcome is known can be judged. Leave the others out.")
    if not np.isfinite(risk).all():
        raise TriageError("Some stays have no score. Score them, or leave them out.")
    rng = np.random.default_rng(seed)
    patient = patient_numbers(stays)
    count = patient.max() + 1
    return Sample(
        readmitted=stays["readmitted"].to_numpy(float),
        outcome=outcome_without_support(stays, effect),
        risk=np.clip(risk, LEAST_RISK, 1 - LEAST_RISK),
        patient=rng.permutation(count)[patient],
        weights=rng.standard_exponential((min(count, BUNDLES), draws), dtype=np.float32),
        half_stays=np.column_stack([np.zeros(2), rng.standard_gamma(0.5, (2, draws))]),
    )
