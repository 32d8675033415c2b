import pytest

from triage.charts.data import monthly_chart
from triage.extract.mapping import Mapping
from triage.services.data_quality import view_quality
from triage.services.guard import operator_in
from triage.services.imports import import_files


@pytest.mark.parametrize("database", ["sqlite"])
@pytest.mark.parametrize(("last_day", "flagged"), [(30, True), (20, False)])
def test_a_thin_last_month_is_flagged_only_if_the_extract_covers_all_of_it(
    workspace, tmp_path, last_day, flagged
):
    days = [f"2025-{month:02}-{day:02}" for month in (1, 2, 3) for day in range(1, 21)] + [
        f"2025-04-{last_day}"
    ]
    rows = [f"{number},{day},{day},{int(number < 5)}" for number, day in enumerate(days)]
    (tmp_path / "stays.csv").write_text("\n".join(["stay_id,admitted_at,discharged_at,readmitted", *rows]))
    caller = operator_in(workspace)
    import_files(caller, [tmp_path / "stays.csv"], Mapping())
    monthly = view_quality(caller).monthly
    assert monthly["discharges"].tolist() == [20, 20, 20, 1]
    assert monthly["rate"].tolist()[:3] == [0.25, 0, 0]
    assert ("under half of that in 1 month" in monthly_chart(monthly).layout.title.text) == flagged
