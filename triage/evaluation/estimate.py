"""A figure with its 95% interval and the number of stays behind it."""

import re
from dataclasses import dataclass

import numpy as np

INTERVAL = (0.025, 0.975)


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    count: int

    def text(self, style: str = ".2f") -> str:
        """For example "1.42 (1.21 to 1.66)", in any format style, such as ".1%"."""
        style = re.sub(r"^\+?", r"\g<0>z", style)  # never "-0.00"
        return f"{self.value:{style}} ({self.low:{style}} to {self.high:{style}})"


def from_draws(draws: np.ndarray, count: int) -> Estimate:
    """Summarise a statistic whose first element is its value in the data and whose others are draws."""
    value = float(draws[0])
    # The same as np.quantile, whose overhead would be most of the time in an audit of many subgroups.
    ordered = np.sort(draws[1:])
    low, high = np.interp(np.multiply(INTERVAL, len(ordered) - 1), np.arange(len(ordered)), ordered)
    return Estimate(value, min(float(low), value), max(float(high), value), count)


def describe(estimate: Estimate | None, style: str = ".2f") -> str:
    return "not estimable" if estimate is None else estimate.text(style)
