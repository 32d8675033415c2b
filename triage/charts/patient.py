"""One patient's risk: as chance (100 figures) and as doubt (its posterior distribution).

Neither uses Plotly, whose script takes a browser longer to load than a clinician should wait for a patient.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from triage.charts.theme import MUTED, WARNING
from triage.decision.assessment import Score
from triage.decision.words import chance_words, in_100

_PERSON = "M9 1.5a3 3 0 1 0 0 6a3 3 0 0 0 0-6zM3.5 16.5v-2.5a5.5 5 0 0 1 11 0v2.5z"
_TICK_STEPS = (0.01, 0.02, 0.03, 0.04, 0.05, 0.08, 0.1, 0.15, 0.2)
_CHANCES = (0.025, 0.25, 0.5, 0.75, 0.975)
_POINTS = 200
_SMOOTHING = 0.35  # of the draws' standard deviation
_LEAST, _LEAST_WIDTH = 1e-4, 0.02


@dataclass(frozen=True)
class RiskPlot:
    """Positions are percentages of the plot's width and height."""

    title: str
    outline: list[tuple[float, float]]
    threshold_at: float
    ticks: list[tuple[int, str]]
    quantiles: list[tuple[float, float]]  # (chance, the risk that it is below with that chance)


def hundred_figures(risk: float) -> str:
    """An SVG of 100 people, those who return filled in. Fill, not colour, carries the meaning."""
    returning = in_100(risk)
    people = "".join(
        f'<path d="{_PERSON}" transform="translate({place % 10 * 20} {place // 10 * 20})" '
        + (
            f'fill="{WARNING}" stroke="{WARNING}"/>'
            if place < returning
            else f'fill="none" stroke="{MUTED}"/>'
        )
        for place in range(100)
    )
    size = 'viewBox="0 0 198 198" width="198" height="198"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{people}</svg>'


def risk_plot(score: Score, threshold: float) -> RiskPlot:
    """The density is a Gaussian kernel estimate in the log odds, so none of it spills below 0 or above 1."""
    draws = np.array(score.draws)
    step = next(step for step in _TICK_STEPS if 5 * step >= min(max(1.2 * score.high, 1.2 * threshold), 1))
    risks = np.linspace(0, 5 * step, _POINTS + 2)[1:-1]
    log_odds = logit(draws.clip(_LEAST, 1 - _LEAST))
    width = max(log_odds.std() * _SMOOTHING, _LEAST_WIDTH)
    kernels = np.exp(-0.5 * np.square((logit(risks)[:, None] - log_odds) / width))
    density = kernels.mean(axis=1) / (risks * (1 - risks))
    across, up = 100 * risks / (5 * step), 100 * density / max(density.max(), _LEAST)
    above = float(np.mean(draws > threshold))
    return RiskPlot(
        title=f"The chance that this risk is above the threshold is {chance_words(above)}",
        outline=[(0, 0), *zip(across.round(2).tolist(), up.round(1).tolist(), strict=True), (100, 0)],
        threshold_at=round(100 * threshold / (5 * step), 2),
        ticks=[(20 * tick, f"{tick * step:.0%}") for tick in range(6)],
        quantiles=list(zip(_CHANCES, np.quantile(draws, _CHANCES).tolist(), strict=True)),
    )
