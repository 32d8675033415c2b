from datetime import date

import pandas as pd

from triage.charts.monitoring import effect_chart, effects_chart, ratio_chart, shift_chart
from triage.evaluation.estimate import Estimate
from triage.evaluation.monitoring.findings import Finding, Kind
from triage.evaluation.monitoring.inputs import Shift
from triage.evaluation.monitoring.programme import SupportEffect

TAG = "<b>Ward</b>"
MONTHS = pd.period_range("2026-01", periods=2, freq="M")


def test_names_from_the_extract_stay_text():
    finding = Finding(Kind.CASE_MIX, "ward", date(2026, 2, 1), "")
    shift = Shift(finding, TAG, TAG, True, 0.01, {TAG: 0.1}, pd.DataFrame({TAG: [0.1, 0.4]}, MONTHS))
    subgroup = pd.DataFrame(
        {"month": MONTHS, "ratio": 1.2, "ratio_low": 1, "ratio_high": 1.4, "subgroup": TAG}
    )
    effects = pd.DataFrame({"heading": [TAG], "risk_change": 0.01, "shifted": True})
    for chart in (shift_chart(shift), ratio_chart(subgroup), effects_chart(effects)):
        drawn = str(chart.to_dict())
        assert "&lt;b&gt;Ward" in drawn
        assert TAG not in drawn


def test_the_effect_is_shown_beside_both_its_sources():
    trials, updated, local = (Estimate(value, value - 0.05, value + 0.05, 500) for value in (0.18, 0.24, 0.3))
    chart = effect_chart(SupportEffect(trials, updated, local))
    assert chart.layout.title.text == "Support prevents about 24% (19% to 29%) of readmissions"
    assert dict(zip(chart.layout.yaxis.ticktext, chart.data[0].x, strict=True)) == {
        "Published trials": 0.18,
        "Your stays alone": 0.3,
        "Both together": 0.24,
    }
