import pytest

from tests.extracts import read, values
from triage.extract.problems import ExtractError

STAYS = "stay_id,patient_id,readmitted\n1,00123,0\n2,123,1\n3,,0\n"


def test_stays_join_patient_and_diagnosis_tables_given_in_any_order():
    patients = "patient_id,sex\n123,M\n00123,F\n,M\n"
    diagnoses = (
        "stay_id,diagnosis,diagnosis_order,icd_version\n1,E119,10,10\n1,I509,2,10\n2,V451,1,9\n9,I10,1,10\n"
    )
    extract = read(diagnoses, patients, STAYS)
    assert values(extract.stays["sex"]) == ["female", "male", None]
    assert values(extract.stays["diagnosis_1"]) == ["10:I50.9", "9:V45.1", None]
    assert values(extract.stays["diagnosis_2"]) == ["10:E11.9", None, None]
    assert [problem.rows for problem in extract.problems] == [(("1.csv", 5),)]


def test_a_flat_table_with_a_row_a_diagnosis():
    stays = read("stay_id,readmitted,diagnosis\n1,0,I509\n1,0,E119\n2,1,J441\n").stays
    assert values(stays["diagnosis_2"]) == ["10:E11.9", None]
    assert "set_aside" not in stays


def test_a_table_of_moves_gives_each_stay_its_last():
    moves = "stay_id,department,recorded_at\n1,Surgery,2025-01-09\n1,Medicine,2025-01-02\n"
    assert values(read(STAYS, moves).stays["department"]) == ["Surgery", None, None]


def test_monthly_files_are_one_table_with_one_spelling():
    stays = read("stay_id,readmitted,hospital\n1,0,North\n", "Hospital,Readmitted,Stay ID\nNORTH,1,2\n").stays
    assert values(stays["hospital"]) == ["North", "North"]


def test_a_patient_given_twice_never_doubles_a_stay():
    extract = read(STAYS, "patient_id,sex,language\n123,M,Urdu\n123,F,Urdu\n00123,F,\n")
    assert values(extract.stays["sex"]) == ["female", None, None]
    assert values(extract.stays["language"]) == [None, "Urdu", None]
    assert "disagree on 'sex'" in str(extract.problems[0])


def test_a_table_that_matches_nothing_is_refused():
    with pytest.raises(ExtractError, match="write the number the same way"):
        read(STAYS, "patient_id,sex\nP123,M\n")


def test_the_same_stay_twice_is_one_and_two_that_disagree_are_reported():
    extract = read("stay_id,age,sex\n1,50,F\n2,60,M\n1,50,female\n2,61,M\n,70,F\n")
    assert values(extract.stays["stay_id"]) == ["1", "2"]
    assert values(extract.stays["set_aside"]) == [None, "rows disagree"]
    assert extract.dropped == {"repeated row": 2, "no stay number": 1}
    assert "disagree on 'age' (1.csv rows 3, 5)" in str(extract.problems[-1])


def test_only_standard_and_named_columns_are_kept():
    extract = read(
        "stay_id,Home Address,Lives Alone\n1,1 High St,y\n", mapping='predictors.category = "lives_alone"'
    )
    assert list(extract.stays) == ["stay_id", "lives_alone"]
