"""Workspaces, accounts and data for every test."""

import os
import sys
import uuid
from pathlib import Path

import pytest
from filelock import FileLock
from sqlalchemy import make_url

from tests.driving import sign_in_as
from triage.services.backups import back_up
from triage.services.guard import operator_at
from triage.store.database import postgres_engine
from triage.store.workspace import open_workspace, restore_workspace

DEMO_STAYS = 8000


def pytest_sessionfinish(session):
    """In CI everything a test needs is provided, so a skip means that something went untested."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True)
def _no_real_workspace(monkeypatch):
    monkeypatch.setenv("TRIAGE_WORKSPACE", "")


@pytest.fixture(autouse=True)
def _own_main_module(monkeypatch):
    """Streamlit leaves its last script as `__main__`, which a later test's child process would run again."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("TRIAGE_PUBLIC_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("Set TRIAGE_PUBLIC_DATA to the folder of public data sets (docs/architecture.md).")
    return Path(folder)


@pytest.fixture
def postgres_url():
    """A new, empty database on the test server."""
    server = os.environ.get("TRIAGE_TEST_POSTGRES")
    if not server:
        pytest.skip("Set TRIAGE_TEST_POSTGRES to the URL of a PostgreSQL server that tests may use.")
    name = f"triage_test_{uuid.uuid4().hex}"
    engine = postgres_engine(server).execution_options(isolation_level="AUTOCOMMIT")
    with engine.connect() as db:
        db.exec_driver_sql(f"CREATE DATABASE {name}")
    yield make_url(server).set(database=name).render_as_string(hide_password=False)
    with engine.connect() as db:
        db.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    """Runs a test on both. Parametrize `database` with ["sqlite"] where storage is beside the point."""
    return request.param


@pytest.fixture
def new_folder(database, request, tmp_path):
    """A folder that becomes a workspace on `database`."""
    root = tmp_path / "workspace"
    root.mkdir()
    if database == "postgresql":
        (root / "settings.toml").write_text(f'database = "{request.getfixturevalue("postgres_url")}"\n')
    return root


@pytest.fixture
def workspace(new_folder):
    opened = open_workspace(new_folder)
    yield opened
    opened.engine.dispose()


@pytest.fixture(scope="session")
def demo_backup(tmp_path_factory):
    """A small demo with an approved model, built once however many processes run the tests."""
    from triage.services.demo import build_demo

    base = tmp_path_factory.getbasetemp()
    shared = base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base
    backup = Path(os.environ.get("TRIAGE_TEST_DEMO") or shared / "demo.zip")
    with FileLock(f"{backup}.lock"):
        if not backup.exists():
            build_demo(base / "demo", stays=DEMO_STAYS, with_activity=False)
            back_up(operator_at(base / "demo"), out=backup)
    return backup


@pytest.fixture
def demo(demo_backup, new_folder):
    """This test's own copy of the small demo."""
    opened = restore_workspace(demo_backup, new_folder)
    yield opened
    opened.engine.dispose()


@pytest.fixture(scope="session")
def signed_in():
    """`signed_in(workspace, "clinician", name=..., hospitals=...)` gives a caller with that account."""
    return sign_in_as
