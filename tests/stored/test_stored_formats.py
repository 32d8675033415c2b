"""What a release stored opens, whole, in this one. Each zip is a backup of 700 simulated stays.

Never remake these files: add one for each new format.
"""

from pathlib import Path

import pytest

from triage.services.appeals import list_appeals
from triage.services.audit_log import verify_log
from triage.services.decisions import decision_record
from triage.services.guard import Caller
from triage.services.sign_in import sign_in
from triage.store import models, policies, stays
from triage.store.migrate import formats
from triage.store.workspace import restore_workspace

BACKUPS = sorted(Path(__file__).parent.glob("*.zip"))


def test_the_current_format_has_a_stored_workspace():
    assert BACKUPS[-1].stem == formats()[-1]


@pytest.mark.parametrize("backup", BACKUPS, ids=lambda path: path.stem)
def test_a_stored_workspace_opens_whole(backup, new_folder):
    workspace = restore_workspace(backup, new_folder)
    operator = Caller(workspace, os_user="test")
    assert verify_log(operator).intact
    assert sign_in(Caller(workspace), name="clinician", password="a stored password")
    with workspace.transaction() as db:
        held, version = stays.current_cohort(db, workspace).stays, models.approved(db)
        assert (len(held), policies.live_policy(db).policy.offer_cost) == (700, 250)

    record = decision_record(operator, decision_id=1)
    assert (record.decision.note, record.assessment.score.risk) == ("A stored note", pytest.approx(0.1836329))
    assert [listed.appeal.grounds for listed in list_appeals(operator)] == ["Stored grounds"]

    model, judged = models.read_model(workspace, version), models.held_out(workspace, version)
    risks = ["risk", "risk_low", "risk_high"]
    assert model.predict(judged)[risks].to_numpy() == pytest.approx(judged[risks].to_numpy(), abs=1e-6)
    decided = held[held["stay_id"] == record.decision.stay_id]
    assert model.predict(decided)["risk"].item() == pytest.approx(record.decision.risk, abs=1e-6)
