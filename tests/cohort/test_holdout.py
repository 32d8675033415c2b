import pytest

from tests.extracts import cohort_of, read
from triage.cohort.derive import derive_cohort
from triage.cohort.holdout import split_holdout
from triage.errors import TriageError


def test_the_latest_discharges_are_held_out():
    cohort = cohort_of("\n".join(f"{day},{day},2025-01-01,2025-02-{20 - day}" for day in range(10)))
    assert list(split_holdout(cohort)[1]["stay_id"]) == ["1", "0"]


@pytest.mark.parametrize("prefix", ["", "S"])
def test_without_dates_stay_numbers_order_as_numbers(prefix):
    cohort = derive_cohort(
        read("stay_id,readmitted\n" + "".join(f"{prefix}{n},0\n" for n in [100, 9, 20, 3, 11]))
    )
    assert list(split_holdout(cohort, share=0.4)[1]["stay_id"]) == [f"{prefix}20", f"{prefix}100"]


def test_with_shifted_dates_whole_patients_are_held_out():
    rows = "\n".join(f"{n},{n % 40},{2100 + n}-01-01,{2100 + n}-01-05" for n in range(120))
    cohort = cohort_of(rows, mapping='time_order = "none"')
    fitting, held = split_holdout(cohort, seed=1)
    assert (len(fitting), len(held)) == (96, 24)
    assert not set(fitting["patient_id"]) & set(held["patient_id"])
    assert set(held["stay_id"]) != set(split_holdout(cohort, seed=2)[1]["stay_id"])


def test_stays_with_no_record_number_are_not_held_out_as_one_patient():
    text = "stay_id,patient_id,readmitted\n" + "".join(f"{n},{'A' * (n == 0)},0\n" for n in range(50))
    fitting, held = split_holdout(derive_cohort(read(text, mapping='time_order = "none"')))
    assert (len(fitting), len(held)) == (40, 10)


@pytest.mark.parametrize("share", [-0.1, 1, float("nan")])
def test_an_impossible_share_is_refused(share):
    with pytest.raises(TriageError, match="share to hold out"):
        split_holdout(cohort_of("1,1,2025-01-01,2025-01-02"), share=share)
