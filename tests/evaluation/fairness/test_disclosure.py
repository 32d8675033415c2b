import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from triage.evaluation.fairness.audit import audit
from triage.evaluation.small_cells import HIDDEN, rows_to_hide, shown, shown_parts, shown_with_total

COUNT = st.integers(0, 14) | st.integers(0, 300)


def small(counts):
    return ((counts > 0) & (counts < 11)).any()


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(COUNT, COUNT), min_size=1, max_size=8))
def test_no_small_count_is_shown_or_left_over_from_the_totals(rows):
    counts = np.array(rows)
    hidden = rows_to_hide(rows)
    assert not small(counts[~hidden])
    assert hidden.any() == small(counts)
    if hidden.any() and not hidden.all():
        assert hidden.sum() >= 2
        assert not small(counts.sum(axis=0) - counts[~hidden].sum(axis=0))


def test_zero_is_shown_and_a_small_remainder_is_not():
    assert [shown(count) for count in (0, 1, 10, 11, 1200)] == ["0", HIDDEN, HIDDEN, "11", "1,200"]
    assert shown(95, of=100) == HIDDEN
    assert shown_parts({"a": 500, "b": 3, "c": 40, "d": 0}) == {
        "a": "500",
        "b": HIDDEN,
        "c": HIDDEN,
        "d": "0",
    }


def test_a_total_is_hidden_when_nothing_else_can_cover_a_small_part():
    assert shown_with_total({"a": 3, "b": 0}, "all")["all"] == HIDDEN
    assert shown_with_total({"a": 3, "b": 4}, "all")["all"] == HIDDEN
    assert shown_with_total({"a": 3, "b": 40, "c": 50}, "all") == {
        "all": "93",
        "a": HIDDEN,
        "b": HIDDEN,
        "c": "50",
    }


def stays_with(**subgroups):
    """Each subgroup as (stays, readmitted), half of each at a risk that gets an offer."""
    return pd.concat(
        pd.DataFrame(
            {
                "payer": name,
                "readmitted": 1.0 * (np.arange(size) < events),
                "risk": np.resize([0.08, 0.2], size),
            }
        )
        for name, (size, events) in subgroups.items()
    )


def test_every_figure_that_gives_a_count_back_goes_with_it():
    stays = stays_with(large=(4000, 560), middle=(900, 126), other=(600, 84), rare=(100, 7), tiny=(4, 1))
    records = {record["subgroup"]: record for record in audit(stays).to_json()}
    assert {name: record["hidden"] for name, record in records.items()} == {
        "large": None,
        "middle": None,
        "other": "outcomes and offers",
        "rare": "everything",
        "tiny": "everything",
    }
    given = {key for key, value in records["other"].items() if value is not None}
    assert given == {"attribute", "subgroup", "verdict", "hidden", "stays"}
    assert records["large"]["readmitted"] == 560


def test_a_small_cell_among_the_offers_hides_the_offers_alone():
    stays = stays_with(large=(4000, 560), middle=(900, 126), few=(120, 16))
    _, middle, few = sorted(audit(stays).to_json(), key=lambda record: -record["stays"])
    assert (few["hidden"], few["readmitted"], few["sensitivity"]) == ("offers", 16, None)
    assert middle["hidden"] == "offers"


def test_a_finding_keeps_its_verdict_and_loses_its_figures():
    found = audit(stays_with(large=(4000, 560), middle=(900, 126), spared=(600, 4)))
    assert found.findings[0] == (
        "Risk is overestimated for “Payer: Spared”. "
        "The figures are withheld because they would reveal a small count."
    )
    assert "times those predicted" in found.findings_in_full[0]


def test_a_flagged_subgroup_is_the_last_to_be_hidden_as_cover():
    found = audit(stays_with(large=(4000, 560), middle=(900, 126), missed=(400, 120), tiny=(4, 1)))
    assert [record["subgroup"] for record in found.to_json() if record["hidden"]] == ["middle", "tiny"]
