"""The search for miscalibrated groups that nobody listed.

On one half of the patients, mixture models (EM) find kinds of stay, and the traits that mark each kind out
are combined into short descriptions. The few most miscalibrated descriptions are then tested on the other
half. So what is confirmed is exactly what is said in words, on stays that had no part in choosing it.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from triage.cohort.inputs import Inputs
from triage.evaluation.bootstrap import Sample
from triage.evaluation.estimate import Estimate
from triage.evaluation.fairness.findings import size_of_error
from triage.evaluation.fairness.traits import Trait, traits
from triage.evaluation.fairness.verdicts import TOLERANCE, Verdict
from triage.evaluation.performance import sample_of
from triage.evaluation.pooling import alone, chance_above, evidence
from triage.evaluation.small_cells import LEAST_SHOWN
from triage.extract.mapping import Mapping

COMPONENTS = (5, 12, 24)
MOST_FITTED = 4000
MARKS_A_COMPONENT = 6
LONGEST_DESCRIPTION = 3
LEAST_EXPECTED = 15
CANDIDATES = 3
FALSE_FINDS = 0.02


@dataclass(frozen=True)
class Candidate:
    description: str
    found: Estimate  # observed over expected where it was found, so exaggerated by the search
    tested: Estimate  # the same, on the other half
    verdict: Verdict  # underestimated or overestimated if confirmed, else inconclusive
    small: bool  # whether `tested` would give away a small count

    @property
    def confirmed(self) -> bool:
        return self.verdict != Verdict.INCONCLUSIVE


@dataclass(frozen=True)
class Search:
    descriptions: int  # how many were tried; none when there are too few stays or inputs
    candidates: list[Candidate]

    @property
    def findings(self) -> list[str]:
        """These may be exported."""
        if not self.descriptions:
            return ["There are too few stays or inputs to search for groups that nobody listed."]
        return [
            f"Risk is {group.verdict} where {group.description}"
            + ("." if group.small else f": {size_of_error(group.tested)}, on stays that did not suggest it.")
            for group in self.candidates
            if group.confirmed
        ] or [
            f"No unlisted group was confirmed as miscalibrated, of {self.descriptions:,} descriptions tried."
        ]


def search(
    stays: pd.DataFrame, inputs: Inputs, mapping: Mapping | None = None, *, effect: float, seed: int = 0
) -> Search:
    sample = sample_of(stays, score="risk", effect=effect, seed=seed)
    finding = sample.patient % 2 == 0
    first, second = sample.subset(finding), sample.subset(~finding)
    every_trait = traits(stays, inputs, mapping)
    if len(every_trait) < 2 or first.risk.sum() < 2 * LEAST_EXPECTED or not second.outcome.any():
        return Search(0, [])
    holds = np.array([trait.holds for trait in every_trait])
    in_first = holds[:, finding]
    descriptions = sorted(set(_descriptions(in_first, every_trait, seed)))

    candidates = []
    for description, sign in _most_miscalibrated(descriptions, in_first, first):
        member = holds[list(description)].all(axis=0)
        if member[~finding].any():
            words = " and ".join(f"“{every_trait[index].words}”" for index in description)
            candidates.append(_tested(words, sign, first.subset(member[finding]), second, member[~finding]))
    return Search(len(descriptions), candidates)


def _descriptions(holds: np.ndarray, every_trait: list[Trait], seed: int) -> Iterator[tuple[int, ...]]:
    """Sets of traits that mark out a component of some mixture. `holds` is shaped (traits, stays)."""
    # Importing scikit-learn takes longer than a whole audit, and only this needs it.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    rows = np.random.default_rng(seed).permutation(holds.shape[1])[:MOST_FITTED]
    points = holds[:, rows].T.astype(np.float32)
    share = points.mean(axis=0)
    for components in COMPONENTS:
        # The floor on variance stops a component from collapsing onto one value of a yes-or-no trait.
        mixture = GaussianMixture(
            components,
            covariance_type="diag",
            reg_covar=0.05,
            tol=0.02,
            init_params="k-means++",
            random_state=seed,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mixture.fit(points)
        for centre in mixture.means_:
            marks: dict[str, int] = {}
            for index in np.argsort((share - centre) / np.sqrt(share * (1 - share) + 0.01)).tolist():
                marks.setdefault(every_trait[index].column, index)
            chosen = sorted(list(marks.values())[:MARKS_A_COMPONENT])
            for length in range(1, LONGEST_DESCRIPTION + 1):
                yield from combinations(chosen, length)


def _most_miscalibrated(
    descriptions: list[tuple[int, ...]], holds: np.ndarray, sample: Sample
) -> list[tuple[tuple[int, ...], int]]:
    """The best descriptions, each with 1 if underestimated or -1 if over.

    Each is judged on the stays that earlier ones leave, so that one fault is not found three times.
    """
    # Measured against the rest, so that an error shared by everyone is not found again in every group.
    expected = np.minimum(sample.risk * sample.outcome.sum() / sample.risk.sum(), 0.99)
    columns = np.array([sample.outcome - expected, expected, expected * (1 - expected)], dtype=np.float32)

    def strength(description: tuple[int, ...], among: np.ndarray) -> tuple[float, int]:
        member = holds[list(description)].all(axis=0) & among
        excess, total, variance = columns @ member.astype(np.float32)
        if total < LEAST_EXPECTED or 1 / TOLERANCE <= 1 + excess / total <= TOLERANCE:
            return -np.inf, 0
        # A further trait must earn its place, or chance alone would lengthen every description.
        return excess**2 / variance - 2 * len(description), 1 if excess > 0 else -1

    best = []
    left = np.ones(len(sample), dtype=bool)
    for _ in range(CANDIDATES):
        scored = [(*strength(description, left), description) for description in descriptions]
        scored = [entry for entry in scored if entry[0] > 0]
        if not scored:
            break
        _, sign, chosen = max(scored)
        best.append((chosen, sign))
        left &= ~holds[list(chosen)].all(axis=0)
        descriptions = [description for _, _, description in scored]
    return best


def _tested(words: str, sign: int, found: Sample, second: Sample, member: np.ndarray) -> Candidate:
    """Confirmed if it is beyond the tolerance, and surely beyond both 1 and everyone's own ratio."""
    group = second.subset(member)
    seen = evidence(group)
    ratio, overall = alone(seen).ratio, second.outcome.sum() / second.risk.sum()
    doubt = FALSE_FINDS / CANDIDATES
    if sign > 0 and ratio.value > TOLERANCE and chance_above(seen, max(overall, 1)) > 1 - doubt:
        verdict = Verdict.UNDERESTIMATED
    elif sign < 0 and ratio.value < 1 / TOLERANCE and chance_above(seen, min(overall, 1)) < doubt:
        verdict = Verdict.OVERESTIMATED
    else:
        verdict = Verdict.INCONCLUSIVE
    readmitted = group.readmitted.sum()
    small = bool(min(readmitted, len(group) - readmitted) < LEAST_SHOWN)
    return Candidate(words, alone(evidence(found)).ratio, ratio, verdict, small)
