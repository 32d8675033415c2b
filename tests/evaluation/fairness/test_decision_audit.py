from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from triage.decision.policy import Policy
from triage.evaluation.fairness.decision_audit import acted_on, audit_decisions, decisions_json


@pytest.fixture(scope="module")
def found():
    """All are recommended. Offers are withheld from 30 of 100 Spanish speakers and 10 of 200 others."""
    ids = [f"s{number}" for number in range(310)]
    language = pd.Categorical(["English"] * 200 + ["Spanish"] * 100 + ["Welsh"] * 10)
    readmitted = np.where(np.arange(310) < 100, np.arange(310) % 5 == 0, np.nan)
    stays = pd.DataFrame({"stay_id": ids, "language": language, "readmitted": readmitted})
    choice = ["no_offer"] * 10 + ["offer"] * 190 + ["no_offer"] * 30 + ["offer"] * 75 + ["defer"] * 5
    decisions = pd.DataFrame({"stay_id": ids, "decision": choice, "recommended": "offer", "rehearsal": False})
    decisions.loc[300:301, "rehearsal"] = True
    appeals = pd.DataFrame(
        {"stay_id": [*ids[200:205], ids[309]], "outcome": ["upheld"] * 3 + ["not upheld", None, None]}
    )
    acted = acted_on(stays, decisions, appeals)
    return {group.name: group for group in audit_decisions(acted, acted["language"], Policy())}


def test_overrides_that_fall_on_one_subgroup_show_as_a_gap(found):
    spanish = found["Spanish"].actions
    assert spanish.figures["withheld"].value == pytest.approx(0.3)
    assert spanish.gaps["withheld"].value == pytest.approx(0.25)
    assert spanish.gaps["withheld"].low > 0.1
    assert (found["Spanish"].offered, found["Spanish"].overridden, found["Spanish"].appealed) == (70, 30, 5)
    assert "added" not in spanish.figures


def test_open_appeals_are_lodged_but_not_yet_heard(found):
    figures = found["Spanish"].actions.figures
    assert (figures["appealed"].value, figures["upheld"].value) == pytest.approx((0.05, 0.75))


def test_outcomes_not_yet_known_are_not_read_as_no(found):
    assert (found["Spanish"].known.stays, found["Spanish"].reach) == (0, None)
    reach = found["English"].reach.figures
    assert (reach["sensitivity"].value, reach["ppv"].value) == pytest.approx((18 / 20, 18 / 90))


def test_rehearsals_and_deferrals_count_only_if_appealed(found):
    assert (found["Welsh"].stays, found["Welsh"].actions) == (4, None)
    assert found["Everyone"].stays == 304


def test_an_export_hides_a_small_count_and_the_subgroup_that_would_reveal_it(found):
    ample = replace(found["Spanish"], appealed=20)
    groups = [replace(ample, name="Large", stays=900), replace(ample, name="Cover"), found["Spanish"]]
    large, cover, spanish = decisions_json("language", groups)
    assert (large["stays"], large["overridden"], large["hidden"]) == (900, 30, None)
    assert (cover["appealed"], spanish["appealed"], spanish["stays"]) == (None, None, None)
