"""Why a stay is unlike those that a model was fitted to."""

import numpy as np

from triage.model.design import Encoded
from triage.model.spec import Category, ModelSpec, Number

# These grow as an extract lengthens, so later stays pass the fitted range as a matter of course.
_GROW_WITH_TIME = ("days_observed", "days_since_last", "earlier_stays", "earlier_readmissions")
_RANGE_MARGIN = 0.1
_USUALLY_RECORDED = 0.95


def unusual_reasons(spec: ModelSpec, encoded: Encoded, size: int) -> np.ndarray:
    """For each stay, sentences that say why, or an empty string."""
    flags: dict[str, np.ndarray] = {}
    gaps: list[tuple[Number | Category, np.ndarray]] = []
    for number in spec.numbers:
        values = encoded[number.name, number.column][:, 0]
        if number.column not in _GROW_WITH_TIME:
            margin = _RANGE_MARGIN * (number.greatest - number.least)
            outside = (values < number.least - margin) | (values > number.greatest + margin)
            flags[f"{number.label} is outside the range that the model has seen."] = outside
        gaps.append((number, np.isnan(values)))
    for category in spec.categories:
        if category.view == "value":
            codes = encoded[category.name, category.name]
            flags[f"{category.label} is one that the model has not seen."] = codes == category.other_code
            gaps.append((category, codes == category.missing_code))
    expected = [gap for variable, gap in gaps if variable.missing <= (1 - _USUALLY_RECORDED) * spec.stays]
    if expected:
        flags["Most of what is usually recorded is missing."] = np.mean(expected, axis=0) > 0.5

    reasons = np.full(size, "", dtype=object)
    for sentence, flagged in flags.items():
        if flagged.any():
            reasons[flagged] = [f"{earlier} {sentence}".strip() for earlier in reasons[flagged]]
    return reasons
