"""Models, and LACE, judged on the same stays, so that their differences are paired by patient."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from triage.decision.policy import Policy
from triage.decision.replay import offers
from triage.evaluation.calibration import CalibrationCurve, curve_of
from triage.evaluation.decision_curve import EVERYONE, decision_curve
from triage.evaluation.estimate import Estimate, from_draws
from triage.evaluation.fairness.audit import queue_columns
from triage.evaluation.fairness.outside_scores import LACE
from triage.evaluation.lace import lace, missing_parts
from triage.evaluation.performance import Performance, auroc_draws, measure, sample_of


@dataclass(frozen=True)
class OfferChange:
    """Who is offered support under one policy, by other risks than the first."""

    offers: int  # by the first risks
    gained: int
    lost: int

    @property
    def changed(self) -> int:
        return self.gained + self.lost


@dataclass(frozen=True)
class Entrant:
    name: str
    performance: Performance
    calibration: CalibrationCurve | None
    auroc_behind: Estimate | None  # the first entrant's AUROC less this one's
    brier_behind: Estimate  # this one's Brier score less the first's, since lower is better
    offer_change: OfferChange


@dataclass(frozen=True)
class Contest:
    entrants: list[Entrant]
    decision_curves: pd.DataFrame
    threshold: float
    lace_lacks: list[str]

    @property
    def first(self) -> Entrant:
        return self.entrants[0]

    @property
    def lace(self) -> Entrant | None:
        return next((entrant for entrant in self.entrants if entrant.name == LACE), None)

    @property
    def near_threshold(self) -> pd.DataFrame:
        """Each entrant's point on its decision curve that is nearest the live threshold."""
        curves = self.decision_curves[self.decision_curves["strategy"] != EVERYONE]
        distance = (curves["threshold"] - self.threshold).abs()
        return curves[curves["threshold"] == curves["threshold"][distance.idxmin()]]


def offer_change(stays: pd.DataFrame, first: np.ndarray, other: np.ndarray, policy: Policy) -> OfferChange:
    """Replay the policy, with its capacity, on two sets of risks for these stays."""
    before, after = (offers(queue_columns(stays).assign(risk=risk), policy) for risk in (first, other))
    return OfferChange(int(before.sum()), int((after & ~before).sum()), int((before & ~after).sum()))


def contest(stays: pd.DataFrame, risks: Mapping[str, np.ndarray], policy: Policy) -> Contest:
    """`risks` has each model's name and its risks for `stays`. LACE joins them where it can be worked out."""
    points = lace(stays)
    scores = {**risks, **({} if points is None else {LACE: points})}
    table = stays.filter(["readmitted", "patient_id", "supported"]).assign(**scores)
    # One seed gives every entrant the same bootstrap weights.
    samples = [sample_of(table, score=name, effect=policy.effect, seed=0) for name in scores]
    aurocs = [auroc_draws(sample) for sample in samples]
    entrants = []
    for name, sample, auroc in zip(scores, samples, aurocs, strict=True):
        lead, risk = samples[0].risk, sample.risk
        count, excess = sample.totals(np.ones(len(risk)), (risk - lead) * (risk + lead - 2 * sample.outcome))
        entrants.append(
            Entrant(
                name=name,
                performance=measure(sample),
                calibration=curve_of(sample),
                auroc_behind=None if auroc is None else sample.estimate(aurocs[0] - auroc),
                brier_behind=from_draws(excess / count, len(risk)),
                offer_change=offer_change(stays, lead, risk, policy),
            )
        )
    curves = decision_curve(table, scores={name: name for name in scores}, effect=policy.effect)
    return Contest(entrants, curves, policy.threshold, missing_parts(stays))
