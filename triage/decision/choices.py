"""What a clinician can decide, and when that needs a reason."""

from enum import StrEnum

from triage.decision.allocation import Recommendation


class Choice(StrEnum):
    OFFER = "offer"
    NO_OFFER = "no_offer"
    DEFER = "defer"


class Progress(StrEnum):
    """What became of an offer."""

    ACCEPTED = "accepted"
    DECLINED = "declined"
    COMPLETED = "completed"


class Outcome(StrEnum):
    """How an appeal ended."""

    UPHELD = "upheld"
    NOT_UPHELD = "not upheld"


NEXT_PROGRESS: dict[str | None, tuple[Progress, ...]] = {
    None: (Progress.ACCEPTED, Progress.DECLINED),
    Progress.ACCEPTED: (Progress.COMPLETED, Progress.DECLINED),
    Progress.DECLINED: (),
    Progress.COMPLETED: (),
}

OTHER = "other"
APPEAL_UPHELD = "appeal_upheld"

REASONS: dict[Choice, dict[str, str]] = {
    Choice.OFFER: {
        "clinical_concern": "Clinical concern that the score misses",
        "social_need": "Little help at home, or other social need",
        "medication": "Medicines are hard to manage",
        "requested": "The patient or family asked",
        "record_understates": "The record understates the risk",
        OTHER: "Another reason",
    },
    Choice.NO_OFFER: {
        "already_supported": "Already has similar support",
        "planned_return": "A return is planned",
        "not_suitable": "The programme would not suit them",
        "out_of_area": "Lives outside the area served",
        "record_overstates": "The record overstates the risk",
        OTHER: "Another reason",
    },
    Choice.DEFER: {},
}

REASON_WORDS = {code: words for reasons in REASONS.values() for code, words in reasons.items()}
REASON_WORDS[APPEAL_UPHELD] = "An appeal was upheld"


def is_override(recommended: Recommendation, choice: Choice) -> bool:
    """Whether the choice goes against the recommendation. Deferring never does, nor can one overrule silence.

    Offering to a patient in the overflow takes a place from someone at higher risk, so it counts.
    """
    if choice == Choice.OFFER:
        return recommended in (Recommendation.NO_OFFER, Recommendation.OVERFLOW)
    return choice == Choice.NO_OFFER and recommended == Recommendation.OFFER
