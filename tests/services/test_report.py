import html
import re
from datetime import UTC, datetime

import pandas as pd
import pytest
from click.testing import CliRunner

from tests.held_out import MARKUP, with_held_out, with_odd_payers
from triage.cli.main import main
from triage.cohort.flow import Flow
from triage.decision.policy import Policy
from triage.errors import TriageError
from triage.evaluation.monitoring.programme import practice
from triage.reports.pack_tables import appeal_counts, flow_counts, practice_tables
from triage.services.appeals import lodge_appeal
from triage.services.fairness import fairness_overview
from triage.services.models import suspend
from triage.services.policy import adopt_policy
from triage.services.report import review_pack
from triage.services.worklist import View, worklist
from triage.store import models
from triage.store.policies import live_policy
from triage.store.stays import current_cohort

sqlite_only = pytest.mark.parametrize("database", ["sqlite"])


def words(pack):
    """What a reader sees, with the cells of a row joined by bars."""
    body = re.sub(r"(?s)<(style|svg).*?</\1>", "", pack.decode())
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", re.sub(r"</t[dh]>\s*", " | ", body))).split())


def test_the_pack_is_complete_self_contained_and_holds_no_patient(demo, signed_in):
    nurse = signed_in(demo, "clinician")
    lodge_appeal(
        nurse, stay_id=worklist(nurse, view=View.ALL).rows["stay_id"].iloc[0], grounds="Her son left."
    )
    pack = review_pack(signed_in(demo, "auditor"))
    text, audit = words(pack), fairness_overview(signed_in(demo, "analyst")).audit
    with demo.transaction() as db:
        cohort, version = current_cohort(db, demo), models.approved(db)
    for said in [
        "The patients behind this pack are simulated",
        f"Eligible | {cohort.flow.eligible:,} |",
        f"Held out | {version.held_out_count:,} |",
        "Sex | Yes |",
        "Ethnicity | No |",
        "Baseline risk | Normal(-2, 1) |",
        f"Greatest R-hat | {version.diagnostics['rhat_max']:.3f}",
        "Beside LACE",
        "Threshold risk | 10.2% |",
        "There are too few appeals to show",
        f"Approver | {version.approver}",
        "Independent review of this model | Unfilled |",
        "Funding and conflicts of interest | Unfilled |",
    ]:
        assert said in text
    assert "self-approved" not in text
    assert "Not yet |" not in text
    own, pooled = (age := audit.of("age")[0]).performance.observed_over_expected, age.pooled.ratio
    assert f"{age.verdict} | {own.text()} | | {pooled.text()} |" in text
    assert not re.search(rb"<script|<link|<img|url\(|https?:|\bnan\b", pack)
    assert set(re.findall(rb'href="#(\w+)"', pack)) == set(re.findall(rb'id="(\w+)"', pack))
    assert "Her son" not in text
    for column in ("stay_id", "patient_id", "patient_name"):
        assert not any(value in text for value in cohort.stays[column].dropna().unique())


@sqlite_only
def test_markup_stays_text_and_a_rare_subgroup_is_not_even_named(demo, signed_in):
    model = with_held_out(
        demo, with_odd_payers, note=MARKUP, author="ann", approver="os:ann", approved_at=datetime.now(UTC)
    )
    pack = review_pack(signed_in(demo, "auditor"), model_id=model)
    assert b"<img" not in pack
    assert MARKUP in words(pack)
    assert "Rare Mutual" not in words(pack)
    assert "This model is not in use" in words(pack)
    assert "This model was self-approved" in words(pack)


@sqlite_only
@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda stays: stays.head(0), "No stays were held out"),
        (lambda stays: stays.head(7), "Fitting | hidden | hidden |"),
        (lambda stays: stays.assign(readmitted=0.0), "AUROC is not estimable"),
        (
            lambda stays: stays.assign(readmitted=1.0 * (stays.index < 4)),
            "too few held-out stays or readmissions",
        ),
    ],
)
def test_too_little_evidence_is_said_and_not_shown(demo, signed_in, change, said):
    assert said in words(review_pack(signed_in(demo, "auditor"), model_id=with_held_out(demo, change)))


def test_a_small_exclusion_cannot_be_worked_out_from_the_flow():
    alone = flow_counts(Flow(1003, 1000, 100, 0, {"died": 3}))
    assert (alone["Rows read"], alone["Excluded: died"], alone["Eligible"]) == ("hidden", "hidden", "1,000")
    covered = flow_counts(Flow(1053, 1000, 100, 50, {"died": 3}))
    assert (covered["Rows read"], covered["Outcome not yet known"]) == ("1,053", "hidden")


@pytest.mark.parametrize(("overridden", "rate"), [(4, "hidden"), (25, "20.0%")])
def test_a_rate_is_hidden_with_the_count_behind_it(overridden, rate):
    followed = {"decision": "offer", "override": False, "reason": None}
    rows = [followed] * 100 + [{"decision": "no_offer", "override": True, "reason": "other"}] * overridden
    decisions = pd.DataFrame(rows).assign(
        recommended="offer",
        rehearsal=False,
        progress=None,
        hospital="A",
        when=pd.Timestamp("2026-01-01", tz="UTC"),
    )
    _, rates, reasons = practice_tables(practice(decisions))
    assert rates["Override rate"].startswith(rate)
    assert reasons == ({} if rate == "hidden" else {"Another reason": "25"})


@sqlite_only
def test_the_command_writes_the_pack_for_its_owner_alone(demo, tmp_path):
    out = tmp_path / "pack.html"
    result = CliRunner().invoke(main, ["report", "--workspace", str(demo.root), "--out", str(out)])
    assert result.exit_code == 0, result.output
    assert "Review pack: 30-day readmission model 1" in words(out.read_bytes())
    assert out.stat().st_mode & 0o077 == 0


@sqlite_only
def test_there_is_no_pack_without_a_model(workspace, signed_in):
    with pytest.raises(TriageError, match="No model has been fitted"):
        review_pack(signed_in(workspace, "auditor"))


def test_a_few_appeals_look_the_same_whatever_their_states():
    hidden = dict.fromkeys(["Appeals lodged", "Open", "Upheld", "Not upheld"], "hidden")
    assert appeal_counts(pd.Series([None])) == appeal_counts(pd.Series(["upheld", "not upheld"])) == hidden
    assert list(appeal_counts(pd.Series(["upheld"] * 20 + [None] * 12)).values()) == ["32", "12", "20", "0"]


@sqlite_only
def test_approvals_and_policies_are_listed_in_the_order_they_happened(demo, signed_in):
    lead = signed_in(demo, "lead")
    with demo.transaction() as db:
        live = live_policy(db).id
    adopt_policy(lead, policy=Policy(offer_cost=400), reason="A new contract", replaces=live)
    suspend(lead, reason="The feed is wrong")
    text = words(review_pack(signed_in(demo, "auditor")))
    assert (
        text.rindex("Approved (model 1)") < text.rindex("A new contract") < text.rindex("The feed is wrong")
    )
