import json
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from sqlalchemy.exc import DBAPIError

from triage.errors import TriageError
from triage.store import audit
from triage.store.audit import Event, Search
from triage.store.workspace import open_workspace


def write(workspace, count, now=datetime(2026, 3, 1, 12, tzinfo=UTC), **fields):
    events = [Event(**{"actor": "é", "action": "look", "patient": str(n)} | fields) for n in range(count)]
    with workspace.transaction(changes=True) as db:
        head = workspace.chain.append(db, events, now)
    workspace.chain.advance(head)


def tamper(workspace, *statements):
    """What the database's owner could do: drop the triggers first."""
    with workspace.transaction(changes=True) as db:
        if workspace.engine.name == "sqlite":
            for name in ("update", "delete", "replace"):
                db.exec_driver_sql(f"DROP TRIGGER audit_log_no_{name}")
        else:
            db.exec_driver_sql("DROP TRIGGER audit_log_no_change ON audit_log")
        for statement in statements:
            db.exec_driver_sql(statement)


def verify(workspace):
    return workspace.chain.verify(workspace.engine)


def test_the_database_refuses_to_change_the_log(workspace):
    write(workspace, 3)
    wipe = {
        "sqlite": "INSERT OR REPLACE INTO audit_log SELECT * FROM audit_log",
        "postgresql": "TRUNCATE audit_log",
    }[workspace.engine.name]
    for statement in ("UPDATE audit_log SET actor = 'x'", "DELETE FROM audit_log", wipe):
        with pytest.raises(DBAPIError, match="cannot be changed"), workspace.transaction(changes=True) as db:
            db.exec_driver_sql(statement)
    assert (verify(workspace).intact, verify(workspace).entries) == (True, 3)


SWAP = [
    f"UPDATE audit_log SET number = {new} WHERE number = {old}" for old, new in [(3, 99), (6, 3), (99, 6)]
]
FORGE = "INSERT INTO audit_log SELECT 11, at, actor, action, outcome, patient, model, policy, detail, seal "


@pytest.mark.parametrize(
    ("statements", "first", "fault"),
    [
        (["UPDATE audit_log SET patient = NULL WHERE number IN (4, 8)"], 4, "edited"),
        (["UPDATE audit_log SET at = '2020' WHERE number = 10"], 10, "edited"),
        (["DELETE FROM audit_log WHERE number = 1"], 1, "removed"),
        (["DELETE FROM audit_log WHERE number = 5"], 5, "removed"),
        (SWAP, 3, "moved"),
        (["DELETE FROM audit_log WHERE number > 7"], 8, "cut off"),
        (["DELETE FROM audit_log"], 1, "cut off"),
        ([FORGE + "FROM audit_log WHERE number = 10"], 11, "forged"),
    ],
)
def test_verification_names_the_first_altered_entry_and_later_entries_do_not_hide_it(
    workspace, statements, first, fault
):
    write(workspace, 10)
    tamper(workspace, *statements)
    assert verify(workspace).first_fault == first
    assert fault in verify(workspace).sentence
    write(workspace, 20)
    assert verify(workspace).first_fault == first


def test_a_crash_between_commit_and_head_leaves_the_log_intact(workspace):
    with workspace.transaction(changes=True) as db:
        workspace.chain.append(db, [Event("a", "b")], datetime.now(UTC))
    write(workspace, 1)
    assert (verify(workspace).intact, verify(workspace).entries) == (True, 2)


@pytest.mark.parametrize("name", ["audit.key", "audit.head"])
def test_a_lost_key_or_head_is_not_quietly_made_again(workspace, name):
    write(workspace, 1)
    (workspace.root / name).unlink()
    with pytest.raises(TriageError, match=f"{name} is missing"):
        verify(open_workspace(workspace.root))


def test_search_by_day_includes_both_ends_and_pages_without_gaps(workspace):
    for day, hour in [(1, 23), (2, 0), (3, 23), (4, 0)]:
        write(workspace, 2, datetime(2026, 3, day, hour, tzinfo=UTC), actor=f"day {day}")
    search = Search(first_day=datetime(2026, 3, 2).date(), last_day=datetime(2026, 3, 3).date())
    with workspace.transaction() as db:
        assert [e["number"] for e in audit.entries(db, search, limit=3)] == [6, 5, 4]
        assert [e["number"] for e in audit.entries(db, search, limit=3, before=4)] == [3]
        assert [e["number"] for e in audit.entries(db, Search("1", "day 4"), limit=9)] == [8]
        assert audit.distinct(db, "actor") == ["day 1", "day 2", "day 3", "day 4"]


def test_a_record_number_is_found_in_the_case_it_is_typed(workspace):
    write(workspace, 1, patient="RN-7")
    with workspace.transaction() as db:
        assert [e["patient"] for e in audit.entries(db, Search("rn-7"), limit=9)] == ["RN-7"]


WRITERS = """
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from triage.services.accounts import add_account
from triage.services.guard import operator_at

caller = operator_at(Path(sys.argv[1]))
def write(thread):
    for n in range(5):
        add_account(caller, name=f"{sys.argv[2]}-{thread}-{n}", roles=["auditor"])
list(ThreadPoolExecutor(10).map(write, range(10)))
"""


def test_twenty_writers_in_two_processes_leave_one_unbroken_chain(new_folder):
    processes = [subprocess.Popen([sys.executable, "-c", WRITERS, new_folder, name]) for name in "ab"]
    assert [process.wait() for process in processes] == [0, 0]
    workspace = open_workspace(new_folder)
    assert (verify(workspace).intact, verify(workspace).entries) == (True, 100)
    assert workspace.chain.head().number == 100
    with workspace.transaction() as db:
        assert (
            len({json.loads(e["detail"])["account"] for e in audit.entries(db, Search(), limit=200)}) == 100
        )
