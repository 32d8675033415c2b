import json
import os
import sqlite3
import subprocess
import sys
import threading
import zipfile

import pytest
from click.testing import CliRunner

from triage.cli.main import COMMANDS, main
from triage.roles import Role
from triage.services.accounts import add_account
from triage.services.guard import Caller, operator_at, who_is
from triage.services.worklist import worklist


def triage(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def test_help_lists_every_command_without_importing_the_libraries():
    shown = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "triage.cli", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in shown.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "pandas", "pydantic", "sqlalchemy", "streamlit"}
    assert all(f"\n  {name} " in shown.stdout for name in COMMANDS)


def test_a_command_without_a_workspace_says_how_to_name_one():
    result = triage("audit", "verify")
    assert result.exit_code == 1
    assert "--workspace DIR or TRIAGE_WORKSPACE" in result.stderr


def test_accounts_from_the_command_line(tmp_path):
    here = "--workspace", tmp_path
    assert (
        "/welcome/"
        in triage("account", "add", "Nurse", "--role", "clinician", "--hospital", "N", *here).stdout
    )
    assert "already" in triage("account", "add", "nurse", "--role", "lead", *here).stderr
    assert "at least one role" in triage("account", "add", "other", *here).stderr
    assert "/welcome/" in triage("account", "reset", "nurse", *here).stdout
    triage("account", "change", "nurse", "--role", "lead", "--deactivate", *here)
    (account,) = json.loads(triage(*here, "account", "list", "--json").stdout)["accounts"]
    assert (account["roles"], account["hospitals"], account["active"]) == (["lead"], ["N"], False)


@pytest.mark.parametrize("database", ["sqlite"])
def test_an_account_is_limited_only_to_hospitals_that_have_stays(demo):
    add = "account", "add", "nurse", "--role", "clinician", "--workspace", demo.root
    assert "'Heron Bay'" in triage(*add, "--hospital", "Herring Bay").stderr
    assert triage(*add, "--hospital", "heron bay ").exit_code == 0
    assert "clinician; Heron Bay\n" in triage("account", "list", *add[-2:]).stdout


@pytest.mark.parametrize("command", ["audit verify", "audit export --out log.csv", "backup --out all.zip"])
def test_a_check_or_copy_of_a_mistyped_workspace_fails_and_makes_nothing(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = triage(*command.split(), "--workspace", "typo")
    assert (result.exit_code, list(tmp_path.iterdir())) == (1, [])
    assert "There is no workspace at typo" in result.stderr


def test_an_export_with_its_days_the_wrong_way_round_is_refused(tmp_path):
    operator_at(tmp_path)
    days = "--from", "2026-02-01", "--to", "2026-01-01"
    result = triage("audit", "export", "--out", tmp_path / "log.csv", *days, "--workspace", tmp_path)
    assert "is after the last" in result.stderr


def test_verify_and_backup_exit_zero_only_while_the_log_is_intact(tmp_path):
    operator_at(tmp_path)
    for _ in range(3):
        assert triage("audit", "verify", "--workspace", tmp_path).exit_code == 0
    with sqlite3.connect(tmp_path / "triage.db") as db:
        db.executescript(
            "DROP TRIGGER audit_log_no_update; UPDATE audit_log SET actor = 'x' WHERE number = 2"
        )
    for command in (["audit", "verify"], ["backup", "--out", tmp_path / "all.zip"]):
        result = triage(*command, "--workspace", tmp_path)
        assert result.exit_code == 1
        assert "Entry 2 was edited" in result.stdout


def test_a_backup_taken_during_writes_restores_whole(demo, signed_in, tmp_path):
    nurse, busy, done = signed_in(demo, "clinician"), Caller(demo, os_user="busy"), threading.Event()

    def keep_writing():
        for number in range(10_000):
            if done.wait(0.01):
                return
            add_account(busy, name=f"n{number}", roles=[Role.AUDITOR])

    writer = threading.Thread(target=keep_writing)
    writer.start()
    backed_up = triage("backup", "--out", tmp_path / "copy.zip", "--workspace", demo.root)
    done.set()
    writer.join()
    restored = triage("restore", tmp_path / "copy.zip", "--workspace", tmp_path / "new")

    assert (backed_up.exit_code, restored.exit_code) == (0, 0)
    assert "intact" in restored.stdout
    copy = operator_at(tmp_path / "new").workspace
    assert worklist(signed_in(copy, "clinician")).rows.equals(worklist(nurse).rows)
    assert who_is(Caller(copy, nurse.token)) is None
    assert "already holds" in triage("restore", tmp_path / "copy.zip", "--workspace", demo.root).stderr


@pytest.mark.parametrize("damage", ["cut short", "changed file"])
def test_a_damaged_backup_restores_nothing(demo_backup, tmp_path, damage):
    damaged = tmp_path / "damaged.zip"
    if damage == "cut short":
        damaged.write_bytes(demo_backup.read_bytes()[:-1000])
    else:
        with zipfile.ZipFile(demo_backup) as sound, zipfile.ZipFile(damaged, "w") as archive:
            for name in sound.namelist():
                archive.writestr(name, b"other" if name.startswith("files/") else sound.read(name))
    result = triage("restore", damaged, "--workspace", tmp_path / "new")
    assert result.exit_code == 1
    assert "backup" in result.stderr
    assert list((tmp_path / "new").iterdir()) == []


@pytest.mark.parametrize("database", ["sqlite"])
def test_only_the_owner_can_read_a_workspace_whatever_the_umask(demo, signed_in, tmp_path):
    before = os.umask(0)
    try:
        worklist(signed_in(demo, "clinician"))
        triage("backup", "--out", demo.root / "copy.zip", "--workspace", demo.root)
        triage("audit", "export", "--out", tmp_path / "fresh.csv", "--workspace", tmp_path / "fresh")
    finally:
        os.umask(before)
    paths = list(tmp_path.rglob("*"))
    assert len(paths) > 20
    assert [path for path in paths if path.stat().st_mode & 0o077] == []


def test_the_demo_never_takes_over_another_folder(tmp_path):
    operator_at(tmp_path)
    result = triage("demo", "--workspace", tmp_path)
    assert result.exit_code == 1
    assert "triage serve" in result.stderr
