import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from benchmarks.audit_errors import simulated_stays
from triage.decision.policy import Policy
from triage.evaluation.fairness.audit import audit
from triage.evaluation.fairness.outside_scores import compare, outside_scores
from triage.extract.mapping import Mapping

MAPPING = Mapping(
    audit={"attributes": ["planted"], "scores": ["vendor"]}, labels={"vendor": "Vendor’s score"}
)


@pytest.fixture(scope="module")
def stays():
    """The vendor's score is a noisy copy of the true risk that halves it in the planted subgroup."""
    rng = np.random.default_rng(0)
    table = simulated_stays(rng, stays=10_000, planted=1500, levels=())
    noisy = expit(logit(table["risk"]) + rng.normal(0, 0.4, len(table)))
    return table.assign(vendor=noisy / np.where(table["planted"] == "yes", 2, 1))


def compared(stays):
    return compare(stays, MAPPING, "vendor", ours=audit(stays, MAPPING), policy=Policy())


@pytest.mark.parametrize(
    "scale", [lambda risk: risk, lambda risk: np.round(100 * risk)], ids=["risk", "points"]
)
def test_a_biased_score_is_flagged_beside_a_fair_one(stays, scale):
    stays = stays.assign(vendor=scale(stays["vendor"]))
    found = compared(stays)
    assert [group.subgroup for group in found.theirs.flagged] == ["yes"]
    assert found.ours.flagged == []
    ours, theirs = (roc_auc_score(stays["readmitted"], stays[score]) for score in ("risk", "vendor"))
    assert found.auroc_gain.value == pytest.approx(ours - theirs)
    assert "better than Vendor’s score" in found.sentence
    assert bool(found.notes) == (stays["vendor"].max() > 1)


def test_both_are_judged_on_the_stays_that_have_the_score(stays):
    found = compared(stays.assign(vendor=stays["vendor"].where(stays.index < 4000)))
    assert found.ours.overall.counts.stays == found.theirs.overall.counts.stays == 4000
    assert "Some stays lack this score" in found.notes[0]
    assert "stays" not in found.to_json()["overall"]


def test_a_score_where_lower_is_riskier_is_turned_round_and_says_so(stays):
    found = compared(stays.assign(vendor=100 - np.round(100 * stays["vendor"])))
    assert found.theirs.overall.performance.auroc.value > 0.6
    assert "turned round" in found.notes[-1]


def test_a_blank_score_and_an_unworkable_lace_are_not_offered(stays):
    assert outside_scores(stays, MAPPING) == {"vendor": "Vendor’s score"}
    assert outside_scores(stays.assign(vendor=np.nan), MAPPING) == {}
