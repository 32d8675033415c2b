import numpy as np
import pandas as pd
import pytest

from triage.errors import TriageError
from triage.evaluation.attributes import NOT_RECORDED, attributes, crossed
from triage.extract.mapping import Mapping


def test_ages_are_banded_and_blanks_are_a_subgroup():
    stays = pd.DataFrame(
        {"age": [0, 49.9, 50, 80, np.nan], "sex": pd.Categorical(["male", None] * 2 + [None])}
    )
    table = attributes(stays)
    assert table["age"].tolist() == ["Under 50", "Under 50", "50 to 59", "80 and over", NOT_RECORDED]
    assert table["sex"].value_counts()[NOT_RECORDED] == 3


def test_a_mapped_number_is_cut_into_fifths_unless_it_has_few_values():
    stays = pd.DataFrame({"miles": np.arange(100.0), "floor": np.arange(100.0) % 2, "unnamed": 1})
    table = attributes(stays, Mapping(audit={"attributes": ["miles", "floor"]}))
    assert list(table) == ["miles", "floor"]
    assert table["miles"].value_counts().tolist() == [20] * 5
    assert table["miles"][50] == "Over 39, up to 59"
    assert set(table["floor"]) == {"0", "1"}


def test_crossing_names_both_subgroups():
    table = attributes(pd.DataFrame({"age": [40, 85, 85], "sex": ["male", "male", None]}))
    both = crossed(table, "age", "sex")["age × sex"]
    assert both.tolist() == ["Under 50 × Male", "80 and over × Male", "80 and over × Not recorded"]
    for pair in [("age", "age"), ("age", "payer")]:
        with pytest.raises(TriageError, match="two different attributes"):
            crossed(table, *pair)
