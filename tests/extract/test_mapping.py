import re

import pytest

from triage.errors import TriageError
from triage.extract.columns import STANDARD
from triage.extract.mapping import Mapping, load_mapping, parse_mapping, shipped_mappings
from triage.paths import APP_DIR


@pytest.mark.parametrize("name", shipped_mappings())
def test_a_mapping_survives_being_written_out(name):
    mapping = load_mapping(name)
    assert parse_mapping(mapping.to_toml()) == mapping != Mapping()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[colums]", "did you mean 'columns'"),
        ('columns.stayid = "CSN"', "did you mean 'stay_id'"),
        ("columns.stay_id = CSN", "not valid TOML.*line 1"),
        ('date_order = "european"', "day-first"),
        ('predictors.numeric = ["true_risk"]', "Triage makes"),
        ('predictors.category = ["ethnicity"]', "not an input"),
        ('columns.ethnicity = "Race"\npredictors.category = ["race"]', "not an input"),
        ('columns.readmitted = "Back"\npredictors.category = ["back"]', "is the outcome"),
        ('predictors = {numeric = ["a"], category = ["a"]}', "named twice"),
        ('columns = {patient_name = "Who", department = "Who"}', "names to analysts"),
        ('values.disposition = {died = ["1"], home = ["1"]}', "under both"),
        ('encoding = "klingon"', "not known"),
        ('encoding = "zip"', "not known"),
    ],
)
def test_a_wrong_mapping_says_what_to_change(text, message):
    with pytest.raises(TriageError, match=message):
        parse_mapping(text)


def test_an_unknown_name_lists_the_shipped_mappings():
    with pytest.raises(TriageError, match="uci-diabetes"):
        load_mapping("uci")


def test_the_reference_names_every_setting_and_column_and_its_examples_load():
    page = (APP_DIR / "docs" / "mappings.md").read_text(encoding="utf-8")
    assert [
        name for name in [*Mapping.model_fields, *STANDARD] if not re.search(rf"`\[?{name}\b", page)
    ] == []
    examples = re.findall(r"```toml\n(.*?)```", page, re.DOTALL)
    assert examples
    assert all(parse_mapping(example) != Mapping() for example in examples)
