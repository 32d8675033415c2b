from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

from benchmarks.monitoring import coding_change, fitted_before, stable_network, support
from tests.simulated import END, cohort_of, quick_model
from triage.cohort.derive import derive_cohort
from triage.cohort.holdout import split_holdout
from triage.cohort.simulation import simulate
from triage.decision.policy import Policy
from triage.errors import TriageError
from triage.evaluation.monitoring.findings import Finding, Kind, latest_spell
from triage.evaluation.monitoring.monitor import monitor, recalibrate
from triage.evaluation.monitoring.shares import share_z
from triage.extract.mapping import load_mapping
from triage.extract.reading import read_extract

JULY = date(2026, 7, 1)


@pytest.fixture(scope="module")
def stable():
    cohort = cohort_of(simulate(stays=40_000, seed=5, end=END, years=2, stable=True))
    return (*fitted_before(cohort, 300), cohort.stays)


@pytest.fixture
def stays(stable):
    return stable[2].copy()


@pytest.fixture
def watch(stable):
    return lambda stays: monitor(*stable[:2], stays, policy=Policy(), mapping=load_mapping("demo"))


def since_july(stays, share=1.0):
    chosen = np.random.default_rng(0).random(len(stays)) < share
    return (stays["discharged_at"] >= pd.Timestamp(JULY)) & chosen


def test_a_stable_network_raises_no_alert_and_notices_a_rise_in_readmissions():
    result = stable_network(0, stays=50_000)
    assert result["false alerts"] == 0
    assert result["months to notice"] <= 8


def test_the_coding_change_is_named_within_a_month():
    assert coding_change(0) <= 28


def test_support_neither_raises_an_alert_nor_teaches_a_refit_that_high_risk_is_safe():
    result = support(0, effect=0.35, stays=45_000)
    assert result["alerts, told"] == 0 < result["alerts, not told"]
    assert result["refit's high risks, told"] == pytest.approx(1, abs=0.08)
    assert result["refit's high risks, not told"] < 0.87
    assert result["its interval covers"]


def test_the_falling_rate_in_the_cms_claims_is_flagged(public_data):
    files = sorted((public_data / "cms-synpuf").glob("*.csv*"))
    cohort = derive_cohort(read_extract(files, load_mapping("cms-synpuf")))
    fitting = split_holdout(cohort)[0]
    model = quick_model(fitting, cohort, leave_out=("hospital",))  # thousands of them would be slow
    found = monitor(model, fitting, cohort.stays, policy=Policy())
    assert "risk overestimated" in [finding.subject for finding in found.findings]
    assert found.calibration.latest.high < 0.8


def test_shifts_are_named_by_input_and_hospital_and_ranked_by_effect_on_risk(stays, watch):
    stays.loc[since_july(stays) & (stays["hospital"] == "Heron Bay"), "sodium"] = np.nan
    stays.loc[since_july(stays, 0.5) & (stays["hospital"] == "Larkspur University"), "admission_type"] = (
        "elective"
    )
    stays.loc[since_july(stays, 0.7), "emergency_visits"] += 2
    shifts = watch(stays.assign(readmitted=np.nan)).inputs.shifts
    assert {(shift.finding.kind, shift.finding.subject, shift.finding.since) for shift in shifts} == {
        (Kind.PREDICTED_RISK, "risk", JULY),
        (Kind.CASE_MIX, "emergency_visits", JULY),
        (Kind.ADMISSION_TYPE, "admission_type at Larkspur University", JULY),
        (Kind.MISSING, "sodium at Heron Bay", JULY),
    }
    by_kind = {shift.finding.kind: shift for shift in shifts}
    assert [shift.finding.kind for shift in shifts[2:]] == [Kind.ADMISSION_TYPE, Kind.MISSING]
    assert by_kind[Kind.CASE_MIX].risk_change == pytest.approx(
        by_kind[Kind.PREDICTED_RISK].risk_change, rel=0.25
    )
    assert "Sodium (mmol/L) at Heron Bay: “Not recorded” rose from" in by_kind[Kind.MISSING].finding.sentence


def test_new_and_vanished_codes_are_both_named(stays, watch):
    stays["diagnosis_1"] = stays["diagnosis_1"].cat.add_categories("10:J44.0")
    stays.loc[since_july(stays) & (stays["diagnosis_1"] == "10:J44.1"), "diagnosis_1"] = "10:J44.0"
    [finding] = watch(stays).findings
    assert finding.kind is Kind.CODING
    assert "(J44.0) is newly in use" in finding.sentence
    assert "(J44.1) has gone out of use" in finding.sentence


def test_a_column_that_stops_coming_and_a_new_hospital_are_noticed(stays, watch):
    stays["hospital"] = stays["hospital"].cat.add_categories("Newtown")
    stays.loc[since_july(stays, 0.1), "hospital"] = "Newtown"
    found = {finding.subject: finding for finding in watch(stays.drop(columns="housing")).findings}
    assert found["housing"].kind is Kind.MISSING
    assert "“Newtown” rose from 0.0%" in found["hospital"].sentence


def test_a_change_that_has_ended_is_still_reported(stays, watch):
    stays.loc[stays["discharged_at"].between("2026-07-01", "2026-07-31"), "haemoglobin"] = np.nan
    [shift] = watch(stays).inputs.shifts
    assert (shift.finding.since, shift.ongoing) == (JULY, False)


def test_one_subgroup_that_drifts_is_named(stays, watch):
    stays.loc[
        since_july(stays, 0.2) & (stays["payer"] == "Medicaid") & (stays["readmitted"] == 0), "readmitted"
    ] = 1
    drift = watch(stays).calibration
    assert "payer=Medicaid risen" in [finding.subject for finding in drift.findings]
    assert drift.of("Payer", "Medicaid")["ratio_low"].iloc[-1] > 1.5


def test_a_fall_that_everyone_shares_is_one_alert_and_recalibration_mends_it(stable, stays, watch):
    stays.loc[since_july(stays, 0.5) & (stays["readmitted"] == 1), "readmitted"] = 0
    found = watch(stays)
    assert [finding.subject for finding in found.findings if finding.kind is not Kind.SLOPE] == [
        "risk overestimated"
    ]
    assert found.calibration.latest.low < 0.55 < found.calibration.latest.high + 0.05

    model, fitting, _ = stable
    _, held_out = recalibrate(model, stays, after=fitting["discharged_at"].max(), policy=Policy())
    assert held_out["risk"].sum() == pytest.approx(0.5 * held_out["true_risk"].sum(), rel=0.2)


def test_a_recalibration_does_not_see_the_stays_that_judge_it(stable, stays):
    model, fitting, _ = stable
    asked = {"after": fitting["discharged_at"].max(), "policy": Policy()}
    first, held_out = recalibrate(model, stays, **asked)
    stays.loc[stays["patient_id"].isin(held_out["patient_id"]) & (stays["readmitted"] == 0), "readmitted"] = 1
    assert np.array_equal(recalibrate(model, stays, **asked)[0].calibration, first.calibration)
    with pytest.raises(TriageError, match="Import a newer extract"):
        recalibrate(model, stays, after=pd.Timestamp(END), policy=Policy())


@pytest.mark.parametrize("count", [0, 1, 30])
def test_few_later_stays_or_none_raise_nothing(stable, stays, watch, count):
    later = stays[(stays["discharged_at"] > stable[1]["discharged_at"].max()) & stays["readmitted"].notna()]
    found = watch(later.sample(count, random_state=0))
    assert found.findings == []
    assert (found.inputs is None, found.calibration is None) == (not count, not count)


def test_a_model_fitted_without_dates_cannot_be_followed(stable):
    model, fitting, stays = stable
    with pytest.raises(TriageError, match="no discharge dates"):
        monitor(model, fitting.drop(columns="discharged_at"), stays, policy=Policy())


def test_the_test_of_shares_is_the_g_test():
    statistic = chi2_contingency(
        [[30, 170], [100, 1900]], correction=False, lambda_="log-likelihood"
    ).statistic
    assert share_z(*np.array([30, 200, 100, 2000])) == pytest.approx(statistic**0.5)


def test_a_change_after_quiet_months_is_a_new_one():
    assert latest_spell(np.array([1, 0, 0, 1, 1, 0])) == (0, 4)
    assert latest_spell(np.array([1, 0, 0, 0, 1, 1])) == (4, 5)
    first, revised, later = (Finding(Kind.CODING, "x", date(2026, month, 1), "") for month in (1, 2, 5))
    assert revised.repeats(first)
    assert not later.repeats(first)


def test_risk_moved_by_history_is_put_down_to_history(stays, watch):
    stays.loc[since_july(stays), "earlier_stays"] += 3
    drift = watch(stays).inputs
    first = drift.effects.iloc[0]
    assert first["heading"] == "Earlier stays"
    assert first["risk_change"] == pytest.approx(drift.latest_risk - drift.reference_risk, rel=0.4)


@pytest.mark.parametrize(("day", "last_drawn"), [(3, "2026-08"), (20, "2026-09")])
def test_a_month_only_days_old_is_not_drawn(stays, watch, day, last_drawn):
    stays.loc[since_july(stays), "sodium"] = np.nan
    shifts = watch(stays[stays["discharged_at"] < pd.Timestamp(2026, 9, day)]).inputs.shifts
    assert {str(shift.shares.index[-1]) for shift in shifts} == {last_drawn}
