import numpy as np
import pytest
from scipy import stats

from triage.charts.patient import hundred_figures, risk_plot
from triage.decision.assessment import Score


def score_of(draws):
    low, high = np.quantile(draws, [0.025, 0.975])
    rest = {"unusual": "", "chance_worthwhile": 0.5, "typical": 0.1, "drivers": ()}
    return Score(risk=np.mean(draws), low=low, high=high, draws=draws.tolist(), **rest)


@pytest.mark.parametrize(("risk", "filled"), [(0.284, 28), (0.001, 1), (0.999, 99)])
def test_the_figures_filled_in_are_the_risk(risk, filled):
    svg = hundred_figures(risk)
    assert (svg.count("<path"), svg.count('fill="none"')) == (100, 100 - filled)


def test_the_area_beyond_the_threshold_is_the_chance_of_being_above_it():
    posterior = stats.beta(24, 176)
    plot = risk_plot(score_of(posterior.ppf((np.arange(600) + 0.5) / 600)), threshold=0.1)
    across, up = np.transpose(plot.outline)
    assert up[across > plot.threshold_at].sum() / up.sum() == pytest.approx(posterior.sf(0.1), abs=0.03)
    assert int(plot.title.split()[-1].rstrip("%")) == pytest.approx(100 * posterior.sf(0.1), abs=1)
    assert (plot.threshold_at, plot.ticks[-1]) == (40, (100, "25%"))


@pytest.mark.parametrize("threshold", [0, 0.1, 1])
@pytest.mark.parametrize("draws", [np.zeros(600), np.full(600, 0.3), np.linspace(0.9, 1, 600)])
def test_extreme_risks_and_thresholds_stay_inside_the_plot(draws, threshold):
    plot = risk_plot(score_of(draws), threshold)
    positions = np.append(plot.outline, plot.threshold_at)
    assert ((positions >= 0) & (positions <= 100)).all()
