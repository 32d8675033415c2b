"""Auditing LACE, and any score that the extract brings, in the same way as the model and beside it."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from triage.decision.policy import Policy
from triage.evaluation.estimate import Estimate, from_draws
from triage.evaluation.fairness.audit import Audit, audit
from triage.evaluation.lace import can_score, lace, missing_parts
from triage.evaluation.performance import auroc_draws, sample_of
from triage.evaluation.scores import as_risk, is_probability
from triage.extract.columns import label
from triage.extract.mapping import Mapping

LACE = "LACE"
WITHOUT_COUNTS = ("attribute", "subgroup", "verdict", "pooled_ratio", "auroc")


@dataclass(frozen=True)
class Comparison:
    """Both audits are of the same stays: those that have the outside score."""

    name: str
    theirs: Audit
    ours: Audit
    auroc_gain: Estimate | None  # ours less theirs, paired by patient
    notes: list[str]
    partial: bool  # whether some stays lack the score

    @property
    def sentence(self) -> str:
        gain = self.auroc_gain
        if gain is None:
            return f"The ranking of {self.name} cannot be compared: too few were, or were not, readmitted."
        verb = "better than" if gain.low > 0 else "worse than" if gain.high < 0 else "about as well as"
        return (
            f"Triage ranks patients {verb} {self.name}: the difference in AUROC is {gain.text('+.3f')}. "
            f"Subgroups flagged: {len(self.ours.flagged)} for Triage, "
            f"{len(self.theirs.flagged)} for {self.name}."
        )

    def to_json(self) -> dict[str, Any]:
        overall, *subgroups = (row.to_json() for row in self.theirs.disclosed)
        if self.partial:
            # Set beside the audit of all the stays, counts would give away the few that lack the score.
            overall, *subgroups = (
                {key: value for key, value in record.items() if key.startswith(WITHOUT_COUNTS)}
                for record in (overall, *subgroups)
            )
        return {
            "score": self.name,
            "findings": [self.sentence, *self.theirs.findings],
            "notes": self.notes,
            "overall": overall,
            "subgroups": subgroups,
        }


def outside_scores(stays: pd.DataFrame, mapping: Mapping) -> dict[str, str]:
    """The scores that these stays have, as column and name. LACE is worked out unless they bring it."""
    brought = {
        column: label(column, mapping)
        for column in mapping.audit.scores
        if column in stays and stays[column].notna().any()
    }
    if any(column.upper() == LACE for column in brought) or not can_score(stays):
        return brought
    return brought | {LACE: LACE}


def compare(stays: pd.DataFrame, mapping: Mapping, score: str, *, ours: Audit, policy: Policy) -> Comparison:
    """Audit one of `outside_scores`. `ours` is the model's audit of all these stays."""
    name, notes = outside_scores(stays, mapping)[score], []
    if score not in stays:
        notes += [f"The extract lacks {part}, which scores nothing in LACE." for part in missing_parts(stays)]
        stays = stays.assign(**{score: lace(stays)})
    if partial := bool(stays[score].isna().any()):
        stays = stays[stays[score].notna()]
        ours = audit(stays, mapping, policy=policy)
        notes.append("Some stays lack this score. Both scores are judged on the stays that have it.")
    if not is_probability(stays[score].to_numpy(float)):
        notes.append(
            f"The points of {name} are turned into risks by a curve fitted to these stays, so it is right on "
            "average by construction. Differences between subgroups are its own."
        )
        risk, points = as_risk(stays, score, policy.effect), stays[score].to_numpy()
        if risk[points.argmax()] < risk[points.argmin()]:
            notes.append("Higher points went with fewer readmissions here, so its ranking is turned round.")
    mine, other = (
        auroc_draws(sample_of(stays, score=s, effect=policy.effect, seed=0)) for s in ("risk", score)
    )
    theirs = audit(stays, mapping, policy=policy, score=score)
    gain = None
    if mine is not None and other is not None and theirs.disclosed[0].group.performance:
        gain = from_draws(mine - other, len(stays))
    return Comparison(name, theirs, ours, gain, notes, partial)
