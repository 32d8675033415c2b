import pandas as pd
import pytest

from tests.extracts import column, read, values
from triage.extract.problems import ExtractError

LAB = '[predictors]\nnumeric = ["lab"]'


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        *((text, "2025-01-31") for text in ["2025-01-31", "2025/1/31", "20250131", "31/01/2025", "1/31/25"]),
        *((text, "2025-01-31") for text in ["31.01.2025", "31-Jan-25", "31JAN2025", "Jan 31, 2025", "45688"]),
        ("Friday, 31st January 2025", "2025-01-31"),
        ("2025-01-31T23:30:00-05:00", "2025-01-31 23:30"),
        ("2025-01-31 14:05:09.123", "2025-01-31 14:05:09"),
        ("1/31/2025 2:05 PM", "2025-01-31 14:05"),
        ("1/31/2025 12:05 am", "2025-01-31 00:05"),
        ("31JAN2025:14:05:00", "2025-01-31 14:05"),
    ],
)
def test_dates_as_exports_spell_them(text, moment):
    assert values(column("admitted_at", text, "").stays["admitted_at"]) == [pd.Timestamp(moment), None]


@pytest.mark.parametrize(("proof", "month"), [("25/03/2025", 2), ("03/25/2025", 1)])
def test_one_date_anywhere_in_the_column_settles_its_order(proof, month):
    extract = column("admitted_at", *["01/02/2025"] * 500, proof)
    assert extract.stays["admitted_at"][0].month == month
    assert extract.mapping.date_order == ("day-first" if month == 2 else "month-first")


def test_dates_that_could_be_either_are_refused_with_the_setting_to_add():
    with pytest.raises(ExtractError, match='date_order = "day-first"'):
        column("admitted_at", "01/02/2025", "03/04/2025")
    assert (
        column("admitted_at", "01/02/2025", mapping='date_order = "day-first"').stays["admitted_at"][0].month
        == 2
    )


def test_dates_that_contradict_each_other_or_the_mapping_are_refused():
    with pytest.raises(ExtractError, match="partly day-first"):
        column("admitted_at", "25/03/2025", "03/25/2025")
    with pytest.raises(ExtractError, match="the mapping says month-first"):
        column("admitted_at", "25/03/2025", mapping='date_order = "month-first"')


def test_a_placeholder_date_is_no_date_and_an_impossible_one_sets_its_stay_aside():
    extract = column("discharged_at", "2025-01-31", "9999-12-31 00:00:00", "2025-02-30")
    assert values(extract.stays["discharged_at"])[1:] == [None, None]
    assert values(extract.stays["set_aside"]) == [None, None, "unreadable date"]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.5", "1,234.5", "-2", "1e3", "12%"], [1.5, 1234.5, -2, 1000, 12]),
        (["1,5", "1.234,5", "1,234", "1 200"], [1.5, 1234.5, 1.234, 1200]),
        (["1.234", "NA", "NULL", "-"], [1.234, None, None, None]),
    ],
)
def test_numbers_with_either_decimal_mark(cells, numbers):
    extract = column("lab", *cells, mapping=LAB)
    assert values(extract.stays["lab"]) == numbers
    assert extract.problems == ()


def test_a_comma_that_could_be_either_is_refused_with_the_setting_to_add():
    with pytest.raises(ExtractError, match='decimal = ","'):
        column("lab", "1,234", "950", mapping=LAB)
    assert values(column("lab", "1,234", mapping='decimal = "."\n' + LAB).stays["lab"]) == [1234]


def test_words_and_limits_in_a_laboratory_column_are_reported_and_never_zero():
    extract = column("lab", "140", "<5", "haemolysed", "inf", "138", mapping=LAB)
    assert extract.stays["lab"].dtype == "float64"
    assert values(extract.stays["lab"]) == [140, 5, None, None, 138]
    limit, word = extract.problems
    assert ("'<5'" in limit.finding, limit.rows) == (True, (("1.csv", 3),))
    assert ("'haemolysed'" in word.finding, word.rows) == (True, (("1.csv", 4), ("1.csv", 5)))


def test_a_column_that_is_mostly_words_is_not_taken_as_numbers():
    with pytest.raises(ExtractError, match="Most of the column"):
        column("lab", "high", "low", "high", "4", mapping=LAB)


def test_none_is_a_value_unless_the_mapping_says_missing():
    named = '[predictors]\ncategory = ["result"]'
    assert values(column("result", "None", "NA", "", mapping=named).stays["result"]) == ["None", "NA", None]
    assert values(column("result", "None", mapping='missing = ["None"]\n' + named).stays["result"]) == [None]


@pytest.mark.parametrize("cells", ["Yes No", "Y n", "TRUE false", "1 0", "1.0 0.0"])
def test_every_spelling_of_the_outcome_gives_the_same_column(cells):
    assert values(column("readmitted", *cells.split(), "").stays["readmitted"]) == [1, 0, None]


def test_an_outcome_that_is_neither_yes_nor_no_is_refused():
    with pytest.raises(ExtractError, match=r"'<30'.*\[values.readmitted\]"):
        column("readmitted", "<30", "NO")


def test_spellings_of_one_level_are_one_level():
    assert values(column("sex", "F", "f", "Female ", "M").stays["sex"]) == ["female"] * 3 + ["male"]
    assert set(column("department", "ICU", "icu", "ICU ").stays["department"]) == {"ICU"}
    assert set(column("disposition", "Home Care", "home-care", "HOME_CARE").stays["disposition"]) == {
        "home_care"
    }


def test_the_mappings_codes_win_and_other_words_are_kept_and_reported():
    extract = column("disposition", "20", "Expired", "Prison", mapping="[values.disposition]\ndied = [20]")
    assert values(extract.stays["disposition"]) == ["died", "died", "Prison"]
    assert "'Prison'" in str(extract.problems[0])


def test_age_as_a_number_or_a_band():
    extract = column("age", "71", "[70-80)", "65 to 69", "90+", ">89", "45 years", "999")
    assert values(extract.stays["age"]) == [71, 75, 67, 92, 91, 45, None]
    assert "outside 0 to 120" in str(extract.problems[0])


def test_age_from_a_birth_date_is_the_age_on_admission():
    extract = read("""
        stay_id,admitted_at,birth_date
        1,14/03/2025,15/03/1950
        2,15/03/2025,15/03/1950
        3,15/03/2025,15/03/45
    """)
    assert values(extract.stays["age"]) == [74, 75, 80]
    assert "birth_date" not in extract.stays


def test_codes_with_or_without_dots_in_either_version():
    cells = ["I50.9", "i509", "I50.9 - Heart failure", "428.0", "4280", "38.9", "V5861", "S72001A", "n/k"]
    assert values(column("diagnosis_1", *cells).stays["diagnosis_1"]) == [
        *["10:I50.9"] * 3,
        *["9:428.0"] * 2,
        *["9:038.9", "10:V58.61", "10:S72.001A", None],
    ]


def test_a_code_that_is_in_both_versions_follows_its_stays_other_codes():
    stays = read("stay_id,diagnosis_1,diagnosis_2\n1,4280,E8710\n2,I509,E871\n3,4280,V5861\n").stays
    assert values(stays["diagnosis_2"]) == ["9:E871.0", "10:E87.1", "9:V58.61"]


def test_all_problems_are_reported_together():
    with pytest.raises(ExtractError) as refusal:
        read(
            "stay_id,admitted_at,readmitted,age\n1,01/02/2025,maybe,50\n2,03/02/2025,0,500\n",
            mapping='[columns]\nsex = "Gender"',
            purpose="fitting",
        )
    found = {problem.column: problem.fatal for problem in refusal.value.problems}
    assert found == {"sex": True, "admitted_at": True, "readmitted": True, "age": False}


def test_dates_that_a_spreadsheet_half_converted_are_refused():
    with pytest.raises(ExtractError, match="may have swapped"):
        column("admitted_at", "2025-01-03", "2025-02-03", "2025-12-03", "13/03/2025")


def test_deprivation_is_groups_unless_it_is_plainly_a_score():
    def read_with(levels):
        rows = "".join(f"{number},0,{number % levels}\n" for number in range(60))
        return read("stay_id,readmitted,deprivation\n" + rows, purpose="fitting")

    assert read_with(10).stays["deprivation"].dtype == "category"
    score = read_with(60)
    assert (score.stays["deprivation"].dtype, score.mapping.predictors.numeric) == (
        "float64",
        ["deprivation"],
    )
