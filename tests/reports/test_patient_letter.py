from datetime import date

import pytest

from triage.decision.assessment import Assessment, Driver, Score
from triage.decision.choices import Choice, Outcome, Progress
from triage.decision.policy import Policy
from triage.reports.patient_letter import patient_letter


def letter(*drivers, name="", risk=0.28, choice="no_offer", appeal=None):
    score = Score(
        risk=risk,
        low=0.85 * risk,
        high=1.18 * risk,
        unusual="",
        draws=(risk,),
        chance_worthwhile=0.9,
        typical=0.1,
        drivers=[
            Driver(column=column, words=words, change=change, low=-1, high=1)
            for column, words, change in drivers
        ],
    )
    shown = Assessment(
        stay_id="1",
        facts=(),
        model_id=1,
        policy_id=0,
        policy=Policy(),
        score=score,
        by_hand="",
        recommendation="offer",
    )
    return patient_letter(
        shown, name=name, record="7", choice=choice, appeal=appeal, written=date(2025, 3, 3), simulated=False
    )


def test_it_gives_reasons_that_are_about_the_patient():
    text = letter(
        ("age", "Age: 84", 0.1),
        ("hospital", "Hospital: North", 0.05),
        (None, "Everything else", 0.04),
        ("sodium", "Sodium: 140", 0.001),
        ("lives_alone", "Lives alone: No", -0.02),
    )
    assert text.index("higher") < text.index("Age: 84") < text.index("lower") < text.index("Lives alone: No")
    assert not any(words in text for words in ("North", "Everything else", "Sodium", "simulated"))
    assert "appeal" in text


def test_it_never_promises_that_nobody_returns():
    assert "About 99 do not" in letter(risk=0.001)


def test_imported_text_stays_text():
    text = letter(("housing", "<script>alert(1)</script>", 0.1), name="<img src=x>")
    assert "&lt;script&gt;" in text
    assert "&lt;img src=x&gt;" in text
    assert "<script" not in text


@pytest.mark.parametrize(
    ("column", "words", "printed"),
    [
        ("creatinine", "Creatinine (mg/dL): 3.27", "What was recorded for “Creatinine”"),
        ("creatinine", "Creatinine (mg/dL): Not recorded", "Creatinine: Not recorded"),
        ("diagnosis_1", "Main diagnosis: Type 2 diabetes (E11.9)", "The main reason for this stay"),
        ("diagnosis_3", "Other diagnosis: Alcohol dependence (F10.2)", "Your other health conditions"),
        ("deprivation", "Socioeconomic group: 3", "Your social and financial circumstances"),
        ("length_of_stay", "Days in hospital: 9", "Days in hospital: 9"),
    ],
)
def test_it_leaves_out_diagnoses_measurements_and_group_numbers(column, words, printed):
    assert f"<li>{printed}</li>" in letter((column, words, 0.1))


@pytest.mark.parametrize(
    ("choice", "appeal", "said", "unsaid"),
    [
        (Progress.DECLINED, None, "you said no", "We would like to offer"),
        (Progress.ACCEPTED, None, "you said yes", "not yet decided"),
        (Progress.COMPLETED, None, "it has now ended", "not yet decided"),
        (Choice.NO_OFFER, "open", "we will tell you the answer", "Ask anyone"),
        (Choice.NO_OFFER, Outcome.NOT_UPHELD, "did not agree with the appeal", "for an appeal"),
        (Choice.OFFER, Outcome.UPHELD, "and agreed with the appeal", "did not agree"),
    ],
)
def test_it_says_where_the_offer_and_any_appeal_stand(choice, appeal, said, unsaid):
    text = letter(choice=choice, appeal=appeal)
    assert said in text
    assert unsaid not in text
