"""The verdict on a model: a few checks, each with a grade and a sentence."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from triage.evaluation.fairness.audit import Audit
from triage.evaluation.fairness.verdicts import Verdict
from triage.evaluation.review.contest import Contest
from triage.model.diagnostics import Diagnostics
from triage.model.spec import ModelSpec

SUSPICIOUS_AUROC = 0.9
SLOPE_TOLERANCE = 1.25


class Grade(StrEnum):
    """From best to worst."""

    PASS = "pass"
    UNKNOWN = "not known"
    CAUTION = "caution"
    FAIL = "fail"


@dataclass(frozen=True)
class Check:
    name: str
    grade: Grade
    finding: str


def overall(checks: Iterable[Check]) -> tuple[Grade, str]:
    """The worst grade, and words that finish "Model 3 ..."."""
    checks = list(checks)
    worst = max((check.grade for check in checks), key=list(Grade).index)
    names = ", ".join(check.name.lower() for check in checks if check.grade is worst)
    return worst, {
        Grade.PASS: "passes every check.",
        Grade.UNKNOWN: f"shows no fault so far. Not yet known: {names}.",
        Grade.CAUTION: f"needs care before it is relied on: {names}.",
        Grade.FAIL: f"is not fit to use: {names}.",
    }[worst]


def sampling_check(recorded: Mapping[str, Any]) -> Check:
    d = Diagnostics(**recorded)
    if d.failures:
        return Check("Sampling", Grade.FAIL, f"The draws cannot be trusted: {'; '.join(d.failures)}.")
    route = "exact NUTS" if d.pareto_k is None else f"the fast route (Pareto k {d.pareto_k:.2f})"
    figures = f"R-hat {d.rhat_max:.3f}, {d.ess_min:,.0f} effective draws, no divergences"
    return Check("Sampling", Grade.PASS, f"Converged by {route}: {figures}.")


def ranking_check(held_out: Contest | None) -> Check:
    if held_out is None:
        return Check("Ranking", Grade.FAIL, "No stays were held out, so nothing shows that it works.")
    auroc, lace = held_out.first.performance.auroc, held_out.lace
    if auroc is None:
        return Check("Ranking", Grade.UNKNOWN, "The held-out stays all had the same outcome.")
    grade, finding = Grade.PASS, f"AUROC {auroc.text('.3f')} on {auroc.count:,} held-out stays"
    if auroc.low <= 0.5:
        grade = Grade.FAIL if auroc.high < 0.6 else Grade.CAUTION
        finding += ", which could be chance"
    elif auroc.low > SUSPICIOUS_AUROC:
        grade = Grade.CAUTION
        finding += ", so high that an input may be recorded after discharge"
    elif lace and lace.performance.auroc and (lead := lace.auroc_behind):
        grade = Grade.PASS if lead.low > 0 else Grade.CAUTION
        words = (
            "better than" if lead.low > 0 else "worse than" if lead.high < 0 else "not clearly better than"
        )
        finding += f": it ranks them {words} LACE at {lace.performance.auroc.value:.3f}"
        finding += ". This compares ranking only, not net benefit"
    if lace is None:
        finding += f". There is no LACE to compare with, as the stays lack: {', '.join(held_out.lace_lacks)}"
    return Check("Ranking", grade, f"{finding}.")


def benefit_check(held_out: Contest) -> Check:
    """A model can rank well and still give offers that do not pay."""
    point = held_out.near_threshold.iloc[0]
    name, opening = "Net benefit", f"At a threshold of {point['threshold']:.0%}"
    if not point["offer_rate"]:
        return Check(name, Grade.CAUTION, f"{opening} it would recommend none of the held-out stays.")
    value, low, high = 100 * point[["net_benefit", "low", "high"]]
    grade, words = (
        (Grade.PASS, "better")
        if low > 0
        else (Grade.UNKNOWN, "not clearly better")
        if value > 0
        else (Grade.CAUTION, "no better")
    )
    figures = f"{value:.2f} ({low:.2f} to {high:.2f}) in 100 stays"
    return Check(name, grade, f"{opening} it is {words} than offering to nobody: {figures}.")


def calibration_check(audit: Audit) -> Check:
    everyone = audit.overall
    if everyone.performance is None:
        return Check("Calibration", Grade.UNKNOWN, "Too few stays were held out to judge it.")
    ratio, slope = everyone.performance.observed_over_expected, everyone.performance.slope
    unclear = "It is unclear whether risks are right on average"
    if not ratio.low <= 1 <= ratio.high:
        unclear = (
            f"Risks seem too {'low' if ratio.value > 1 else 'high'}, but perhaps not by enough to matter"
        )
    grade, words = {
        Verdict.CALIBRATED: (Grade.PASS, "Risks are about right on average"),
        Verdict.UNDERESTIMATED: (Grade.CAUTION, "Risks are too low"),
        Verdict.OVERESTIMATED: (Grade.CAUTION, "Risks are too high"),
    }.get(everyone.verdict, (Grade.UNKNOWN, unclear))
    finding = f"{words}: observed over expected is {ratio.text()}."
    if slope and slope.high < 1 and slope.value < 1 / SLOPE_TOLERANCE:
        grade, finding = Grade.CAUTION, f"{finding} They are too extreme: the slope is {slope.text()}."
    elif slope and slope.low > 1 and slope.value > SLOPE_TOLERANCE:
        grade, finding = Grade.CAUTION, f"{finding} They are too alike: the slope is {slope.text()}."
    return Check("Calibration", grade, finding)


def fairness_check(audit: Audit) -> Check:
    cleared = sum(group.verdict is Verdict.CALIBRATED for group in audit.subgroups)
    if audit.flagged:
        parts = []
        for verdict in (Verdict.UNDERESTIMATED, Verdict.OVERESTIMATED):
            titles = [f"“{group.title}”" for group in audit.flagged if group.verdict is verdict]
            if titles:
                whom = ", ".join(titles) if len(titles) <= 3 else f"{len(titles)} subgroups"
                parts.append(f"{verdict} for {whom}")
        return Check("Fairness", Grade.CAUTION, f"Risk is {'; and '.join(parts)}.")
    if not cleared:
        return Check("Fairness", Grade.UNKNOWN, "No subgroup has enough held-out stays to be cleared.")
    finding = f"No subgroup is flagged. {cleared} of {len(audit.subgroups)} have enough stays to be cleared."
    return Check("Fairness", Grade.PASS, finding)


def rivalry_check(pair: Contest) -> Check:
    """The first entrant against the second, which is the live model."""
    live, name = pair.entrants[1], "Against the live model"
    lead, change = live.brier_behind, live.offer_change
    words = "Better than" if lead.low > 0 else "Worse than" if lead.high < 0 else "No clear difference from"
    finding = (
        f"{words} {live.name.lower()} by Brier score, on {lead.count:,} stays that neither was fitted to. "
        f"It would make {change.offers:,} offers: {change.lost:,} new, with {change.gained:,} of the live "
        "model's dropped."
    )
    return Check(name, Grade.CAUTION if lead.high < 0 else Grade.PASS, finding)


def inputs_check(spec: ModelSpec) -> Check | None:
    """Only where an analyst turned on something that is not an input by default."""
    if not spec.options.add:
        return None
    added = ", ".join(spec.options.add)
    return Check("Added inputs", Grade.CAUTION, f"It reads {added}. The reason given: {spec.options.reason}")
