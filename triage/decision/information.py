"""What it is worth to find out a missing input before deciding."""

from dataclasses import dataclass

import numpy as np

from triage.decision.policy import Policy


@dataclass(frozen=True)
class Information:
    worth: float  # expected gain in net benefit
    chance_of_change: float  # that the risk ends on the other side of the threshold
    risk_low: float
    risk_high: float


def value_of_information(
    *, risk: float, possible_risks: np.ndarray, probabilities: np.ndarray, policy: Policy
) -> Information:
    """The expected value of perfect information about one input.

    `risk` is the patient's risk now, and `possible_risks` (values,) what it would be at each value that the
    input might take. Learning a value gains something only if it reverses the choice, and then it gains the
    benefit that would have been missed, or the loss that would have been made.
    """
    reverses = (possible_risks > policy.threshold) != (risk > policy.threshold)
    low, high = np.quantile(possible_risks, [0.025, 0.975], weights=probabilities, method="inverted_cdf")
    return Information(
        worth=float(probabilities[reverses] @ np.abs(policy.benefit(possible_risks[reverses]))),
        chance_of_change=float(probabilities[reverses].sum()),
        risk_low=float(low),
        risk_high=float(high),
    )
