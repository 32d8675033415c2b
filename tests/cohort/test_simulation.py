from datetime import date

import pandas as pd
import pytest
import statsmodels.api as sm
from click.testing import CliRunner
from scipy.special import logit

from tests.simulated import END, cohort_of, quick_model
from triage.cli.main import main
from triage.cohort.holdout import split_holdout
from triage.cohort.simulation import (
    NEW_CODE,
    OFTEN_MISSING_LANGUAGE,
    OLD_CODE,
    RECODING_DAYS,
    RECODING_HOSPITAL,
    UNDERSTATED_LANGUAGE,
    simulate,
)
from triage.evaluation.fairness.audit import audit
from triage.paths import DATA_DIR


@pytest.fixture(scope="module")
def extract():
    return simulate(stays=60_000, seed=0, end=END)


@pytest.fixture(scope="module")
def cohort(extract):
    return cohort_of(extract)


def test_true_risk_is_the_probability_of_the_outcome_that_the_dates_give(cohort):
    stays = cohort.eligible
    fit = sm.Logit(stays["readmitted"], sm.add_constant(logit(stays["true_risk"]))).fit(disp=False)
    assert (abs(fit.params - [0, 1]) < 3 * fit.bse).all()
    assert stays["readmitted"].mean() == pytest.approx(stays["true_risk"].mean(), rel=0.03)


def test_the_cohort_rules_find_no_fault_and_a_few_hundred_current_patients(cohort):
    assert set(cohort.flow.excluded) == {"part of an episode", "died", "hospice"}
    assert cohort.extract_end == END
    assert 200 < cohort.current["discharged_at"].isna().sum() < len(cohort.current) < 1000


def test_a_fit_discriminates_realistically_and_understates_the_planted_subgroup(cohort):
    fitting, held_out = split_holdout(cohort)
    scored = held_out.assign(**quick_model(fitting, cohort).predict(held_out))
    found = audit(scored, cohort.mapping)
    assert 0.70 < found.overall.performance.auroc.value < 0.76
    assert {group.subgroup: group.verdict for group in found.of("language")}[
        UNDERSTATED_LANGUAGE
    ] == "underestimated"


def test_values_are_missing_more_often_in_one_language_group(extract):
    missing = extract["sodium"].isna().groupby(extract["language"]).mean()
    assert missing[OFTEN_MISSING_LANGUAGE] > 2 * missing.drop(OFTEN_MISSING_LANGUAGE).max()


def test_one_hospital_changes_its_coding_unless_the_network_is_stable(extract):
    changed = (extract["hospital"] == RECODING_HOSPITAL) & ~(
        extract["discharged_at"] <= pd.Timestamp(END) - pd.Timedelta(days=RECODING_DAYS)
    )
    assert OLD_CODE not in set(extract["diagnosis_1"][changed])
    assert NEW_CODE in set(extract["diagnosis_1"][changed]) - set(extract["diagnosis_1"][~changed])
    assert NEW_CODE not in set(simulate(stays=5000, seed=0, end=END, stable=True)["diagnosis_1"])


@pytest.mark.parametrize(("stays", "years"), [(1, 3), (7, 0.1), (999, 1), (2500, 20)])
def test_it_gives_exactly_the_stays_asked_for(stays, years):
    assert simulate(stays=stays, seed=3, end=END, years=years)["stay_id"].nunique() == stays


def test_a_seed_repeats_and_another_shares_no_ids():
    first, again, other = (simulate(stays=300, seed=seed, end=date(2020, 2, 29)) for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(first, again)
    assert not set(first["stay_id"]) & set(other["stay_id"])
    assert not first["age"].equals(other["age"])


def test_the_example_extract_is_what_the_command_writes(tmp_path):
    out = tmp_path / "stays.csv"
    result = CliRunner().invoke(main, f"simulate --stays 1500 --seed 1 --end 2026-12-31 --out {out}")
    assert result.exit_code == 0
    assert out.read_text() == (DATA_DIR / "example.csv").read_text()


@pytest.mark.parametrize("stays", [0, -5, 10**9])
def test_the_command_refuses_an_impossible_size(stays, tmp_path):
    result = CliRunner().invoke(main, f"simulate --stays {stays} --out {tmp_path / 'stays.csv'}")
    assert result.exit_code == 1
    assert "Ask for 1 to" in result.output
    assert not list(tmp_path.iterdir())
