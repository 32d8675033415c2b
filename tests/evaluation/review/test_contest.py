import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.metrics import brier_score_loss, roc_auc_score

from triage.decision.policy import Policy
from triage.evaluation.fairness.audit import audit
from triage.evaluation.review import model_checks
from triage.evaluation.review.contest import contest, offer_change
from triage.evaluation.review.model_checks import Check, Grade


@pytest.fixture(scope="module")
def stays():
    rng, size = np.random.default_rng(0), 12_000
    signal = rng.normal(size=size)
    return pd.DataFrame(
        {
            "stay_id": [str(number) for number in range(size)],
            "sex": rng.choice(["female", "male"], size),
            "readmitted": (rng.random(size) < expit(signal - 2)).astype(float),
            "risk": expit(signal - 2),
            "noisy": expit(signal - 2 + rng.normal(0, 0.6, size)),
            "chance": rng.uniform(0.1, 0.2, size),
        }
    )


def between(stays, *columns):
    return contest(stays, {name: stays[name].to_numpy() for name in columns}, Policy())


def test_differences_match_scikit_learn_and_are_paired(stays):
    first, second = between(stays, "risk", "noisy").entrants
    auroc, brier = (
        [score(stays["readmitted"], stays[name]) for name in ("risk", "noisy")]
        for score in (roc_auc_score, brier_score_loss)
    )
    assert second.auroc_behind.value == pytest.approx(auroc[0] - auroc[1])
    assert second.brier_behind.value == pytest.approx(brier[1] - brier[0])
    alone = first.performance.auroc
    assert second.auroc_behind.high - second.auroc_behind.low < 0.7 * (alone.high - alone.low)


def test_changed_offers_allow_for_capacity():
    stays = pd.DataFrame({"stay_id": list("abcd"), "discharged_at": pd.Timestamp("2026-03-02")})
    first, other = np.array([0.5, 0.4, 0.2, 0.05]), np.array([0.3, 0.4, 0.2, 0.15])
    assert vars(offer_change(stays, first, other, Policy())) == {"offers": 3, "gained": 1, "lost": 0}
    one_a_day = Policy(default_places=7)
    assert vars(offer_change(stays, first, other, one_a_day)) == {"offers": 1, "gained": 1, "lost": 1}


def test_ranking_passes_a_real_signal_fails_chance_and_suspects_a_leak(stays):
    leaky = stays.assign(leak=0.1 + 0.7 * stays["readmitted"])
    grades = [model_checks.ranking_check(between(leaky, name)).grade for name in ("risk", "chance", "leak")]
    assert grades == [Grade.PASS, Grade.FAIL, Grade.CAUTION]
    assert model_checks.ranking_check(between(stays.assign(readmitted=0.0), "risk")).grade is Grade.UNKNOWN


def test_a_model_must_clearly_outrank_lace(stays):
    days = np.floor(14 * stays["risk"])  # so that LACE follows the true risk, coarsely
    recorded = stays.assign(length_of_stay=days, admission_type="emergency", emergency_visits=0.0)
    sharp, blurred = (model_checks.ranking_check(between(recorded, name)) for name in ("risk", "noisy"))
    assert (sharp.grade, blurred.grade) == (Grade.PASS, Grade.CAUTION)
    assert "better than LACE" in sharp.finding
    assert "worse than LACE" in blurred.finding
    assert "ranking only" in sharp.finding
    assert "the stays lack: length of stay" in model_checks.ranking_check(between(stays, "risk")).finding


def test_only_a_candidate_worse_than_the_live_model_is_cautioned(stays):
    better, worse = (
        model_checks.rivalry_check(between(stays, *pair)) for pair in (("risk", "noisy"), ("noisy", "risk"))
    )
    assert (better.grade, worse.grade) == (Grade.PASS, Grade.CAUTION)
    only_candidate = ((stays["risk"] > Policy().threshold) & (stays["noisy"] <= Policy().threshold)).sum()
    assert f"offers: {only_candidate:,} new" in better.finding


@pytest.mark.parametrize(
    ("distort", "calibration", "fairness"),
    [
        (lambda s: s["risk"], "right on average", "No subgroup is flagged"),
        (lambda s: s["risk"] / 2, "too low", "underestimated"),
        (lambda s: s["risk"] ** 2 / (s["risk"] ** 2 + 0.3 * (1 - s["risk"]) ** 2), "too extreme", ""),
        (lambda s: s["risk"].where(s["sex"] == "male", s["risk"] / 2), "", "underestimated for “Sex: Female"),
    ],
)
def test_the_checks_name_a_planted_fault(stays, distort, calibration, fairness):
    audited = audit(stays.assign(risk=distort(stays)))
    assert calibration in model_checks.calibration_check(audited).finding
    assert fairness in model_checks.fairness_check(audited).finding


def test_the_verdict_is_the_worst_check():
    checks = [
        Check("Sampling", Grade.PASS, ""),
        Check("Fairness", Grade.CAUTION, ""),
        Check("Sensitivity", Grade.UNKNOWN, ""),
    ]
    assert model_checks.overall(checks) == (Grade.CAUTION, "needs care before it is relied on: fairness.")
    assert model_checks.overall(checks[:1]) == (Grade.PASS, "passes every check.")


def test_net_benefit_cautions_when_offers_do_harm_or_none_is_made(stays):
    scores = stays.assign(backwards=expit(-logit(stays["risk"]) - 5), timid=stays["risk"] / 100)
    sound, backwards, timid = (
        model_checks.benefit_check(between(scores, name)) for name in ("risk", "backwards", "timid")
    )
    offered = stays["risk"] >= 0.1
    expected = 100 * (offered * (stays["readmitted"] - 0.1) / 0.9).mean()
    assert (sound.grade, f": {expected:.2f} (" in sound.finding) == (Grade.PASS, True)
    assert (backwards.grade, "no better" in backwards.finding) == (Grade.CAUTION, True)
    assert (timid.grade, "recommend none" in timid.finding) == (Grade.CAUTION, True)
