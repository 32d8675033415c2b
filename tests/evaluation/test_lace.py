import numpy as np
import pandas as pd
import pytest

from triage.evaluation.lace import lace, missing_parts

HEART_FAILURE, METASTASES, APPENDICITIS = "10:I50.9", "10:C78.0", "10:K35.80"


def stay(days=0, admission="elective", diagnosis=APPENDICITIS, visits=0):
    row = {
        "length_of_stay": days,
        "admission_type": admission,
        "diagnosis_1": diagnosis,
        "emergency_visits": visits,
    }
    return pd.DataFrame([row]).astype({"admission_type": "category", "diagnosis_1": "category"})


@pytest.mark.parametrize(
    ("days", "points"), [(0, 0), (0.5, 0), (1, 1), (3, 3), (4, 4), (6, 4), (7, 5), (13, 5), (14, 7), (90, 7)]
)
def test_length_of_stay(days, points):
    assert lace(stay(days)) == [points]


def test_the_other_parts():
    assert lace(stay(admission="emergency")) == lace(stay(admission="urgent")) == [3]
    assert lace(stay(diagnosis=HEART_FAILURE)) == [1]
    assert lace(stay(diagnosis=METASTASES)) == [5]
    assert lace(stay(visits=9)) == [4]
    assert lace(stay(20, "emergency", METASTASES, 4)) == [19]


def test_one_absent_part_scores_nothing_and_two_leave_no_score():
    without_visits = stay(2, "emergency", visits=np.nan)
    assert lace(without_visits) == [5]
    assert missing_parts(without_visits) == ["emergency visits"]
    assert lace(without_visits.drop(columns="admission_type")) is None
