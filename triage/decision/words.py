"""Risks, recommendations and decisions in the words that every page and printout uses."""

from triage.decision.allocation import Recommendation
from triage.decision.assessment import Assessment
from triage.decision.choices import Choice, Progress
from triage.phrases import counted

RECOMMENDATION_WORDS = {
    Recommendation.OFFER: "Offer recommended",
    Recommendation.JUDGEMENT: "Needs your judgement",
    Recommendation.OVERFLOW: "Others come first",
    Recommendation.NO_OFFER: "Below the threshold",
    Recommendation.NONE: "Decide by hand",
}
_DECISION_WORDS: dict[str, str] = {
    Choice.OFFER: "Offered",
    Choice.NO_OFFER: "Not offered",
    Choice.DEFER: "Deferred",
    Progress.ACCEPTED: "Accepted",
    Progress.DECLINED: "Patient declined",
    Progress.COMPLETED: "Completed",
}


def decision_words(choice: str, progress: str | None = None) -> str:
    return _DECISION_WORDS[progress or choice]


def in_100(risk: float) -> int:
    """Never 0 or 100, which would promise certainty."""
    return min(max(round(100 * risk), 1), 99)


def chance_words(chance: float) -> str:
    return "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"


def risk_sentence(risk: float, low: float, high: float) -> str:
    likely = f" (likely {in_100(low)} to {in_100(high)})" if in_100(low) < in_100(high) else ""
    return f"About {in_100(risk)} in 100 patients like this return within 30 days{likely}."


def grounds(assessment: Assessment) -> str:
    """Why the recommendation is what it is."""
    score, threshold = assessment.score, assessment.policy.threshold
    if score is None:
        return assessment.by_hand
    if score.unusual:
        return f"This patient is unlike those the model learned from. {score.unusual}"
    if threshold == 1:
        return "Under the live policy an offer costs more than it can save, at any risk."
    line = f"the {threshold:.1%} at which support pays for itself"
    if score.high <= threshold:
        return f"The risk is below {line}. You can still offer it."
    place = "Today's places are taken, or are needed by patients at higher risk."
    risk = f"is above {line}" if score.low > threshold else f"could be on either side of {line}"
    return f"The risk {risk}. {place if assessment.recommendation == Recommendation.OVERFLOW else ''}".strip()


def money(amount: float) -> str:
    """To three figures, since none of these sums is known more closely."""
    rounded = round(float(f"{amount:.3g}"))
    return f"{'−' if rounded < 0 else ''}${abs(rounded):,}"


def offers_change(before: float, after: float) -> str:
    """The difference of the rounded figures, which are the ones on screen."""
    change = round(after) - round(before)
    if not change:
        return "as many offers a week as"
    return f"{counted(abs(change), 'fewer offer' if change < 0 else 'more offer')} a week than"
