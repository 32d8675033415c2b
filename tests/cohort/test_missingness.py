import numpy as np
import pandas as pd

from triage.cohort.missingness import missing_by_subgroup


def flagged(seed, *, extra):
    """400 patients of 5 stays each, for whom the result is either always or never missing."""
    random = np.random.default_rng(seed)
    group = random.choice(list("abcd"), 400)
    absent = random.random(400) < 0.3 + extra * (group == "b")
    stays = pd.DataFrame({"patient_id": np.arange(400), "lab": np.where(absent, np.nan, 1), "group": group})
    stays = stays.loc[stays.index.repeat(5)]
    table = missing_by_subgroup(stays, ["lab"], stays[["group"]].astype("category"))
    return list(table.loc[table["flagged"], "subgroup"])


def test_a_subgroup_that_lacks_an_input_more_often_is_flagged():
    assert flagged(0, extra=0.3) == ["b"]


def test_chance_is_seldom_flagged_even_when_patients_repeat():
    assert sum(bool(flagged(seed, extra=0)) for seed in range(100)) <= 10
