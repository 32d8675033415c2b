"""What it is worth to find out a missing input before deciding."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from triage.decision.policy import Policy
from triage.model.explain import possible_values
from triage.model.fitted import FittedModel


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


def worth_finding_out(
    model: FittedModel, stay: pd.DataFrame, columns: list[str], policy: Policy
) -> dict[str, Information]:
    """For these missing columns of a one-row `stay`: most valuable first, then widest range of risk."""
    possible = {column: possible_values(model, column) for column in columns}
    now = stay.iloc[0].to_dict()
    versions = [now | {column: value} for column, (values, _) in possible.items() for value in values]
    risk, *risks = model.predict(pd.DataFrame([now, *versions]))["risk"]
    ends = np.cumsum([len(values) for values, _ in possible.values()], dtype=int)
    found = {
        column: value_of_information(risk=risk, possible_risks=own, probabilities=chances, policy=policy)
        for (column, (_, chances)), own in zip(
            possible.items(), np.split(np.array(risks), ends), strict=False
        )
    }
    return dict(
        sorted(found.items(), key=lambda item: (-item[1].worth, item[1].risk_low - item[1].risk_high))
    )
