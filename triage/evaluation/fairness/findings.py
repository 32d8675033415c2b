"""The audit's conclusions, in sentences."""

from collections import Counter

from triage.evaluation.attributes import CROSS, NOT_RECORDED, STANDARD, attribute_name
from triage.evaluation.estimate import Estimate
from triage.evaluation.fairness.verdicts import LEAST_READMISSIONS, LEAST_STAYS, TOLERANCE, Subgroup, Verdict
from triage.evaluation.small_cells import LEAST_SHOWN

MOST_NAMED = 8


def worst_first(overall: Subgroup, subgroups: list[Subgroup]) -> list[tuple[Subgroup, Estimate]]:
    """The flagged subgroups that get a sentence, with their ratios, by readmissions misjudged."""
    ranked = [
        (
            abs(group.pooled.ratio.value - 1) * group.performance.mean_risk * group.counts.stays,
            group,
            group.pooled.ratio,
        )
        for group in subgroups
        if group.flagged and group.pooled and group.performance and _stands_out(group.pooled.ratio, overall)
    ]
    ranked.sort(key=lambda entry: -entry[0])
    return [(group, ratio) for _, group, ratio in ranked[:MOST_NAMED]]


def _stands_out(ratio: Estimate, overall: Subgroup) -> bool:
    """When everyone's risk is wrong, a subgroup that is wrong by as much is no separate finding."""
    if not (overall.flagged and overall.pooled):
        return True
    return not ratio.low <= overall.pooled.ratio.value <= ratio.high


def findings(overall: Subgroup, subgroups: list[Subgroup], years: float | None) -> list[str]:
    """A flagged subgroup whose figures were taken out for export gets a sentence without them."""
    if overall.verdict == Verdict.TOO_FEW:
        return [
            f"There are too few stays to judge: it takes {LEAST_STAYS}, with {LEAST_READMISSIONS} "
            "readmissions seen or expected. Hold out more stays, or import a longer period."
        ]
    sentences = []
    if overall.counts.readmitted == 0:
        sentences.append(
            "Nobody was readmitted, so ranking is not estimable. Check how the outcome is mapped."
        )
    if overall.flagged:
        sentences.append(_flag(overall, "everyone", years))
    named = [group for group, _ in worst_first(overall, subgroups) if group.missed_offers]
    if not overall.flagged:
        named += [group for group in subgroups if group.flagged and not group.pooled][
            : MOST_NAMED - len(named)
        ]
    sentences += [_flag(group, f"“{group.title}”", years) for group in named]
    return [*sentences, _tally(subgroups) + _shared_error(overall, subgroups)]


def size_of_error(ratio: Estimate) -> str:
    likely = f"likely {ratio.low:.2f} to {ratio.high:.2f}"
    return f"readmissions are {ratio.value:.2f} times those predicted ({likely})"


def _flag(group: Subgroup, who: str, years: float | None) -> str:
    opening = f"Risk is {group.verdict} for {who}"
    if group.pooled is None:
        return f"{opening}. The figures are withheld because they would reveal a small count."
    sure = max(group.pooled.above_one, 1 - group.pooled.above_one)
    certainty = "over 99.9%" if sure > 0.999 else f"{sure:.1%}"
    sentences = [f"{opening} ({certainty} sure): {size_of_error(group.pooled.ratio)}."]
    if group.missed_offers:
        sentences.append(_cost(group, group.missed_offers, years))
    if group.mostly_within:
        sentences.append(f"Most of these stays are also in “{group.mostly_within}”.")
    return " ".join(sentences)


def _cost(group: Subgroup, missed: Estimate, years: float | None) -> str:
    under = group.verdict == Verdict.UNDERESTIMATED
    harm = "miss an offer" if under else "get an offer only because of this"
    if missed.value == 0:
        return "At the live policy this changes nobody's offer."
    if abs(missed.value) < LEAST_SHOWN:
        return f"Few patients (under {LEAST_SHOWN} among the stays audited) {harm}."
    scale, period = (1 / years, "a year") if years else (1, "among the stays audited")
    for digits in (2, 3, 4):  # the fewest that keep the value apart from its limits
        value, *ends = (
            float(f"{abs(n) * scale:.{digits}g}") for n in (missed.value, missed.low, missed.high)
        )
        if value not in ends:
            break
    return f"About {value:,.0f} patients {period} (likely {min(ends):,.0f} to {max(ends):,.0f}) {harm}."


def _tally(subgroups: list[Subgroup]) -> str:
    if not subgroups:
        return "The stays have no attribute to audit by. Add age, sex, ethnicity or another to the extract."
    count = Counter(group.verdict for group in subgroups)
    if count[Verdict.TOO_FEW] == len(subgroups):
        return "Every subgroup is too small to judge. Hold out more stays, or import a longer period."
    flagged = sum(group.flagged for group in subgroups)
    opening = "" if flagged else "No listed subgroup is shown to be miscalibrated. "
    tolerance = f"{1 / TOLERANCE:.2f} to {TOLERANCE:.2f}"
    parts = {
        "flagged": flagged,
        f"calibrated (within {tolerance} times the prediction)": count[Verdict.CALIBRATED],
        "inconclusive": count[Verdict.INCONCLUSIVE],
        "too small to judge": count[Verdict.TOO_FEW],
    }
    listed = ", ".join(f"{number:,} {words}" for words, number in parts.items() if number)
    return f"{opening}Subgroups audited: {listed}."


def _shared_error(overall: Subgroup, subgroups: list[Subgroup]) -> str:
    sharing = sum(
        not _stands_out(group.pooled.ratio, overall) for group in subgroups if group.flagged and group.pooled
    )
    if not sharing:
        return ""
    withheld = sum(group.flagged and not group.pooled for group in subgroups)
    unknown = f"; the figures of {withheld:,} more are withheld" if withheld else ""
    return (
        f" In {sharing:,} of those flagged, the error is no different from everyone's{unknown}. "
        "Recalibrate or fit again, then audit again."
    )


def gaps_in_the_data(subgroups: list[Subgroup]) -> list[str]:
    """The attributes that are absent, blank, the same for everyone, or split too finely."""
    by_attribute: dict[str, list[Subgroup]] = {}
    for group in subgroups:
        by_attribute.setdefault(group.attribute, []).append(group)
    sentences = []
    absent = [attribute_name(name).lower() for name in STANDARD if name not in by_attribute]
    if absent and not any(CROSS in name for name in by_attribute):
        sentences.append(f"Not in the extract, so not audited: {', '.join(absent)}.")
    for first, *others in by_attribute.values():
        if not others and first.subgroup == NOT_RECORDED:
            sentences.append(f"{first.heading} is blank for every stay, so there is nothing to compare.")
        elif not others:
            sentences.append(f"{first.heading} is the same for every stay, so there is nothing to compare.")
        elif all(group.verdict == Verdict.TOO_FEW for group in (first, *others)):
            sentences.append(f"{first.heading}: every subgroup is too small to judge.")
    return sentences
