import json

import pytest
from click.testing import CliRunner

from triage.cli.main import main

EXTRACT = """CSN,MRN,Admit Date,Discharge Date
1,007,2025-01-01,2025-01-25
2,007,2025-02-10,2025-02-12
2,007,2025-02-10,2025-02-12
3,8,2025-03-09,2025-03-01
4,9,2025-06-01,
"""


@pytest.fixture
def triage(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRIAGE_WORKSPACE", "ours")
    (tmp_path / "stays.csv").write_text(EXTRACT)

    def run(command):
        return CliRunner().invoke(main, command, catch_exceptions=False)

    (tmp_path / "ours.toml").write_text(run("propose stays.csv").stdout)
    return run


def test_check_accounts_for_every_row_and_stores_nothing(triage, tmp_path):
    report = json.loads(triage("check stays.csv --mapping ours.toml --json --out outcomes.csv").stdout)
    assert [report[key] for key in ("rows", "eligible", "readmitted", "outcome_unknown")] == [5, 2, 1, 1]
    assert report["excluded"] == {"repeated row": 1, "discharge before admission": 1}
    assert report["problems"][0]["rows"] == [{"file": "stays.csv", "row": 5}]
    assert (tmp_path / "outcomes.csv").read_text().splitlines() == [
        "stay_id,patient_id,readmitted,excluded",
        "1,007,1,",
        "2,007,0,",
        "3,8,,discharge before admission",
        "4,9,,",
    ]
    assert not (tmp_path / "ours").exists()


def test_import_again_list_and_withdraw(triage):
    assert "Stored as import 1. Stays: 4 new" in triage("import stays.csv --mapping ours.toml").stdout
    assert "Nothing new" in triage("import stays.csv").stdout
    assert triage("withdraw 1 --reason 'Wrong month'").exit_code == 0
    assert "Wrong month" in triage("imports").stdout


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("check stays.csv", "triage propose"),
        ("import absent.csv", "absent.csv cannot be opened"),
        ("import . ", "is a folder"),
        ("import stays.csv --mapping nope", "no mapping 'nope'"),
        ("check stays.csv --mapping stays.csv", "not valid TOML"),
        ("check stays.csv --out stays.csv", "would be overwritten"),
        ("withdraw 7 --reason x", "no import 7"),
    ],
)
def test_a_mistake_gets_a_plain_message(triage, command, message):
    result = triage(command)
    assert result.exit_code != 0
    assert message in result.stderr
