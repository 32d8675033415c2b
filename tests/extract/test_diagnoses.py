import pandas as pd
import pytest

from triage.extract.diagnoses import chapter, charlson, describe, stem


@pytest.mark.parametrize(
    ("nine", "ten", "name"),
    [
        ("428.0", "I50.9", "Heart and circulation"),
        ("250.83", "E11.9", "Diabetes"),
        ("276.1", "E87.1", "Hormones and metabolism"),
        ("038.9", "A41.9", "Infections"),
        ("285.9", "D64.9", "Blood and immune system"),
        ("239", "D49", "Cancers and other growths"),
        ("999.9", "T88", "Injury and poisoning"),
        ("E885.9", "W01.0", "External causes"),
        ("V58.61", "Z79.01", "Aftercare and other reasons for care"),
    ],
)
def test_one_illness_has_one_chapter_in_both_versions(nine, ten, name):
    assert chapter(f"9:{nine}") == chapter(f"10:{ten}") == chapter(stem(f"10:{ten}")) == name


def test_a_code_is_shown_with_the_nearest_description():
    assert describe("10:I50.9") == "Heart failure, unspecified (I50.9)"
    assert describe("9:428") == "Heart failure (428)"
    assert describe("10:I50.23") == "Systolic (congestive) heart failure (I50.23)"
    assert describe("10:I98") == "Heart and circulation (I98)"


def test_charlson_counts_each_condition_once_and_only_its_graver_form():
    stays = pd.DataFrame(
        [
            ["10:I50.9", "10:I11.0", None],  # heart failure, twice
            ["9:250.00", "9:250.40", "9:585.6"],  # diabetes with complications 2, kidney disease 2
            ["10:C34.90", "10:C78.7", "10:J44.1"],  # metastatic cancer 6, lung disease 1
            ["10:I10", None, None],
        ],
        columns=["diagnosis_1", "diagnosis_2", "diagnosis_3"],
    )
    assert charlson(stays).tolist() == [1, 4, 7, 0]
