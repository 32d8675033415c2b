import io
import json
from datetime import date

import pandas as pd
import pytest
from click.testing import CliRunner

from tests.held_out import MARKUP, with_held_out, with_odd_payers
from triage.cli.main import main
from triage.cohort.derive import derive_cohort
from triage.cohort.simulation import UNDERSTATED_LANGUAGE, simulate
from triage.decision.choices import Choice, Outcome
from triage.decision.policy import Policy
from triage.errors import TriageError
from triage.extract.mapping import load_mapping
from triage.extract.reading import read_extract
from triage.services import fairness
from triage.services.appeals import appeal_evidence, decide_appeal, lodge_appeal
from triage.services.audit_log import Search, search_log
from triage.services.decisions import decide
from triage.services.patients import view_patient
from triage.services.policy import adopt_policy
from triage.services.worklist import View, worklist
from triage.store import models

sqlite_only = pytest.mark.parametrize("database", ["sqlite"])


@pytest.fixture
def auditor(demo, signed_in):
    return signed_in(demo, "auditor")


def test_there_is_nothing_to_audit_before_a_model(workspace, signed_in):
    auditor = signed_in(workspace, "auditor")
    assert fairness.fairness_overview(auditor) is None
    assert fairness.decisions_by_subgroup(auditor, split=("sex",)) == []


def test_the_audit_follows_the_live_policy(demo, auditor, signed_in):
    before = fairness.fairness_overview(auditor).audit.overall.counts
    adopt_policy(signed_in(demo, "lead"), policy=Policy(offer_cost=900), reason="Dearer staff.", replaces=0)
    after = fairness.fairness_overview(auditor).audit.overall.counts
    assert after.stays == before.stays
    assert 0 < after.offered < before.offered / 2


@sqlite_only
def test_the_approved_model_is_audited_unless_another_is_asked_for(demo, auditor):
    halved = with_held_out(demo, lambda stays: stays.assign(risk=stays["risk"] / 2))
    assert fairness.fairness_overview(auditor).version.state == "approved"
    findings = fairness.fairness_overview(auditor, model_id=halved).audit.findings
    assert findings[0].startswith("Risk is underestimated for everyone")


@sqlite_only
def test_what_cannot_be_audited_is_refused_plainly(demo, auditor):
    empty = with_held_out(demo, lambda stays: stays.head(0))
    for ask, message in [
        (lambda: fairness.crossed_audit(auditor, model_id=empty, cross=("age", "sex")), "no held-out stays"),
        (lambda: fairness.fairness_overview(auditor, model_id=99), "no model 99"),
        (lambda: fairness.crossed_audit(auditor, model_id=1, cross=("age", "age")), "two different"),
        (lambda: fairness.criteria_conflicts(auditor, model_id=1, split=("stay_id",)), "no attribute"),
        (lambda: fairness.compare_score(auditor, model_id=1, score="age"), "no score"),
    ]:
        with pytest.raises(TriageError, match=message):
            ask()


@sqlite_only
def test_the_export_hides_small_cells_keeps_text_as_text_and_is_logged(demo, auditor):
    model = with_held_out(demo, with_odd_payers)
    table = pd.read_csv(io.BytesIO(fairness.export_subgroups(auditor, model_id=model))).set_index("subgroup")
    assert not table[["stays", "readmitted"]].isin(range(1, 11)).to_numpy().any()
    assert table.loc["Rare Mutual", "hidden"] == "everything"
    assert f"'{MARKUP}" in table.index
    (entry,) = search_log(auditor, search=Search(actions=("fairness.export",))).entries.itertuples()
    assert (entry.actor, entry.model) == ("auditor", model)


def test_real_decisions_and_appeals_are_audited_as_soon_as_they_are_made(demo, auditor, signed_in):
    nurse, lead = signed_in(demo, "clinician"), signed_in(demo, "lead")
    stay_id = worklist(nurse, view=View.ALL).rows["stay_id"].iloc[0]

    def counted():
        return [group.stays for group in fairness.decisions_by_subgroup(auditor, split=("age", "sex"))]

    assert counted() == []
    appeal = lodge_appeal(
        lead, stay_id=worklist(nurse, view=View.ALL).rows["stay_id"].iloc[1], grounds="Lives alone."
    )
    assert counted() == [1, 1]
    seen = view_patient(nurse, stay_id=stay_id).seen
    decide(nurse, stay_id=stay_id, choice=Choice.NO_OFFER, seen=seen, reason="out_of_area")
    seen = appeal_evidence(lead, appeal_id=appeal.id).seen
    decide_appeal(lead, appeal_id=appeal.id, outcome=Outcome.UPHELD, explanation="Agreed.", seen=seen)
    everyone, *groups = counted()
    assert everyone == sum(groups) == 2


@sqlite_only
def test_evaluate_reports_the_whole_audit(demo, signed_in):
    nurse = signed_in(demo, "clinician")
    lodge_appeal(nurse, stay_id=worklist(nurse, view=View.ALL).rows["stay_id"].iloc[0], grounds="Frail.")
    result = CliRunner().invoke(main, ["evaluate", "--workspace", str(demo.root), "--json", "--search"])
    report = json.loads(result.stdout)
    female = next(
        row for row in report["subgroups"] if (row["attribute"], row["subgroup"]) == ("sex", "female")
    )
    assert female["auroc_low"] < female["auroc"] < female["auroc_high"]
    assert "descriptions tried" in report["findings"][-1] or " where " in report["findings"][-1]
    assert [score["score"] for score in report["outside_scores"]] == ["LACE"]
    rates = {row["rule"]: row["offer_rate_span"] for row in report["trade_offs"] if row["attribute"] == "sex"}
    assert rates["Equal offer rates"][0] == pytest.approx(rates["Equal offer rates"][1], abs=0.011)
    assert {(row["hidden"], row["appealed"]) for row in report["decisions"]} == {("everything", None)}


@sqlite_only
def test_the_demo_networks_planted_language_is_found(demo, auditor, tmp_path):
    """The small demo's model, judged on as many new stays as the full demo holds out."""
    simulate(stays=13_000, seed=5, end=date.today(), stable=True).to_parquet(tmp_path / "new.parquet")
    new = derive_cohort(read_extract([tmp_path / "new.parquet"], load_mapping("demo"))).eligible
    model = models.load_model(demo, fairness.fairness_overview(auditor).version)
    judged = with_held_out(demo, lambda _: new.join(model.predict(new)))
    audit = fairness.fairness_overview(auditor, model_id=judged).audit
    flagged = [(group.subgroup, group.verdict) for group in audit.of("language") if group.flagged]
    assert flagged == [(UNDERSTATED_LANGUAGE, "underestimated")]
