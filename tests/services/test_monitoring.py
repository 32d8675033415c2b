import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from triage.cli.main import main
from triage.cohort.simulation import NEW_CODE, RECODING_HOSPITAL
from triage.errors import Refused, TriageError
from triage.services.guard import operator_at
from triage.services.models import approve
from triage.services.monitoring import acknowledge, check, propose_recalibration

sqlite_only = pytest.mark.parametrize("database", ["sqlite"])


@pytest.fixture
def analyst(demo, signed_in):
    return signed_in(demo, "analyst", name="ana")


def run(workspace, *arguments):
    return CliRunner().invoke(
        main, ["monitor", "--workspace", str(workspace.root), *arguments], catch_exceptions=False
    )


def test_an_alert_is_raised_once_and_stays_open_until_acknowledged_with_a_note(demo, analyst, signed_in):
    with ThreadPoolExecutor(3) as people:
        list(people.map(check, [analyst] * 3))
    [alert] = check(analyst).alerts
    assert alert.is_open
    assert NEW_CODE in alert.finding.sentence
    assert RECODING_HOSPITAL in alert.finding.sentence

    with pytest.raises(TriageError, match="Write the note"):
        acknowledge(analyst, alert_id=alert.id, note="  ")
    with pytest.raises(Refused):
        acknowledge(signed_in(demo, "auditor"), alert_id=alert.id, note="Seen.")
    assert check(analyst).open_alerts == [alert]

    acknowledge(analyst, alert_id=alert.id, note="The coders confirm a new guideline.")
    [closed] = check(analyst).alerts
    assert (closed.is_open, closed.acknowledged_by) == (False, "ana")
    assert closed.note == "The coders confirm a new guideline."
    with pytest.raises(TriageError, match="ana has acknowledged"):
        acknowledge(analyst, alert_id=alert.id, note="Again.")


def test_a_recalibration_is_a_candidate_that_someone_else_must_approve(demo, analyst, signed_in):
    before = check(analyst)
    candidate = propose_recalibration(analyst)
    assert (candidate.state, candidate.parent) == ("candidate", before.version.id)
    assert check(analyst).version == before.version
    assert check(analyst).proposal.id == candidate.id
    with pytest.raises(TriageError, match="waiting for approval"):
        propose_recalibration(analyst)
    lead = signed_in(demo, "lead", name="lee")
    with pytest.raises(Refused, match="someone else"):
        approve(analyst, model_id=candidate.id, reason="Mine.")

    approve(lead, model_id=candidate.id, reason="Calibration restored.")
    after = check(analyst)
    assert after.version.id == candidate.id
    assert after.monitoring.calibration is None, "it must not be tracked on the outcomes that it learnt from"
    assert after.alerts == before.alerts
    with pytest.raises(TriageError, match="Import a newer extract"):
        propose_recalibration(analyst)


@sqlite_only
def test_a_clinician_may_not_look(demo, signed_in):
    with pytest.raises(Refused):
        check(signed_in(demo, "clinician"))


@sqlite_only
def test_the_exit_status_says_whether_an_alert_is_open(demo):
    result = run(demo, "--json")
    assert result.exit_code == 3
    found = json.loads(result.stdout)
    assert found["shifts"][0]["hospital"] == RECODING_HOSPITAL
    assert found["calibration"][-1]["ratio_low"] < 1.1
    alert = str(found["alerts"][0]["id"])
    assert f"Alert {alert}, coding since" in run(demo).output

    assert run(demo, "--acknowledge", alert).exit_code == 2
    assert "There is no alert 99" in run(demo, "--acknowledge", "99", "--note", "Seen.").output
    assert run(demo, "--acknowledge", alert, "--note", "Known.").exit_code == 0
    result = run(demo)
    assert (result.exit_code, result.output.splitlines()[-1]) == (0, "No open alerts.")
    assert json.loads(run(demo, "--recalibrate", "--json").stdout) == {"model": found["model"] + 1}


@sqlite_only
def test_with_no_model_it_says_what_to_do_and_does_not_claim_all_is_well(workspace):
    assert "triage fit" in check(operator_at(workspace.root)).why_not
    result = run(workspace)
    assert result.exit_code == 1
    assert "triage fit" in result.output
