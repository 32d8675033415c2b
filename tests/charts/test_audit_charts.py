import numpy as np
import pandas as pd
import pytest

from benchmarks.audit_errors import simulated_stays
from triage.charts.fairness import MOST_PANELS, figure_forest, subgroup_forest, subgroup_panels
from triage.charts.forest import forest
from triage.evaluation.fairness.audit import audit


def test_a_forest_keeps_repeated_labels_apart_and_markup_as_text():
    rows = pd.DataFrame(
        {
            "heading": ["Sex", "<i>Payer"],
            "label": "Not recorded",
            "value": [1, 2],
            "low": [0.5, 1.9],
            "high": [3, 2.2],
        }
    )
    chart = forest(rows, title="Two", x="Ratio")
    (points,) = chart.data
    assert chart.layout.yaxis.ticktext == (
        "<b>Sex</b>",
        "Not recorded",
        "<b>&lt;i&gt;Payer</b>",
        "Not recorded",
    )
    assert points.y == (1, 3)
    assert points.error_x.arrayminus == pytest.approx((0.5, 0.1))
    assert points.error_x.array == pytest.approx((2, 0.2))


def test_among_many_subgroups_the_flagged_one_is_drawn_however_small():
    stays = simulated_stays(np.random.default_rng(0), stays=12_000, ratio=3, planted=200, levels=())
    stays["hospital"] = np.where(stays["planted"] == "yes", "Small", (stays.index % 15).astype(str))
    groups = audit(stays).of("hospital")
    names = [note.text for note in subgroup_panels(groups).layout.annotations]
    assert len(names) == MOST_PANELS
    assert "<b>Small</b><br>Underestimated · 200 stays" in names
    assert subgroup_forest(groups, pooled=True).layout.title.text == "1 of 16 subgroups flagged"


def test_one_subgroup_is_not_called_a_range():
    offers = audit(simulated_stays(np.random.default_rng(0), stays=1000, levels=())).overall.offers
    title = figure_forest({"A": offers, "B": None}, "offer_rate", "Rate", ".0%").layout.title.text
    assert title == f"Rate: {offers.figures['offer_rate'].value:.0%} in the only subgroup with enough stays"
