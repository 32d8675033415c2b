import pkgutil
import zipfile
from importlib import import_module

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

import triage.store
from triage.errors import TriageError
from triage.store.cache import Cache
from triage.store.chain import start_chain
from triage.store.database import postgres_engine, sqlite_engine, transaction
from triage.store.files import DamagedFile
from triage.store.migrate import formats, migrate, stored_format
from triage.store.schema import metadata
from triage.store.settings import read_settings
from triage.store.workspace import open_workspace, restore_workspace
from triage.whole_file import whole_file


def test_the_migrations_make_the_tables_that_the_code_declares(workspace):
    for module in pkgutil.iter_modules(triage.store.__path__):
        import_module(f"triage.store.{module.name}")
    with workspace.transaction() as db:
        assert compare_metadata(MigrationContext.configure(db), metadata) == []


def test_an_older_database_is_backed_up_and_then_migrated(new_folder, tmp_path):
    url = read_settings(new_folder).database
    engine = postgres_engine(url) if url else sqlite_engine(new_folder / "triage.db")
    start_chain(new_folder)
    with transaction(engine, changes=True) as db:
        migrate(db, formats()[0])
        db.exec_driver_sql(
            "INSERT INTO accounts VALUES ('kept', '[]', '[]', true, NULL, NULL, '2026-01-01 00:00:00')"
        )

    workspace = open_workspace(new_folder)

    (backup,) = (new_folder / "backups").iterdir()
    zipfile.ZipFile(backup).extract("triage.db", tmp_path)
    with transaction(sqlite_engine(tmp_path / "triage.db"), changes=False) as db:
        assert stored_format(db) == formats()[0]
    for opened in (workspace, restore_workspace(backup, tmp_path / "restored")):
        with opened.transaction() as db:
            assert stored_format(db) == formats()[-1]
            assert db.exec_driver_sql("SELECT name FROM accounts").scalar_one() == "kept"


def test_a_newer_database_is_refused(workspace):
    with workspace.transaction(changes=True) as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(TriageError, match=r"newer Triage.*Upgrade"):
        open_workspace(workspace.root)


def test_a_reader_cannot_write(workspace):
    with pytest.raises(Exception, match=r"read.?only"), workspace.transaction() as db:
        db.exec_driver_sql("DELETE FROM accounts")


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("idle_minutes = ", "not valid TOML"),
        ("idle = 3", "idle: Extra inputs"),
        ('database = "mysql://user:hunter2@host/db"', "database:"),
        ('public_url = "https://example.org/triage"', "host name of its own"),
    ],
)
def test_wrong_settings_are_named_without_repeating_secrets(tmp_path, text, says):
    (tmp_path / "settings.toml").write_text(text)
    with pytest.raises(TriageError, match=says) as caught:
        open_workspace(tmp_path)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("database", ["sqlite"])
def test_a_changed_or_missing_file_is_never_returned(workspace):
    checksum = workspace.files.put(b"model")
    assert workspace.files.get(checksum) == b"model"
    (workspace.files.folder / checksum).write_bytes(b"modem")
    for name in (checksum, "0" * 64):
        with pytest.raises(DamagedFile):
            workspace.files.get(name)


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    def fail_halfway():
        with whole_file(tmp_path / "out") as file:
            file.write(b"ne")
            raise OSError

    (tmp_path / "out").write_bytes(b"old")
    with pytest.raises(OSError):  # noqa: PT011
        fail_halfway()
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"out": b"old"}


def test_the_cache_is_shared_through_disk_but_only_under_its_own_key(tmp_path):
    assert Cache(tmp_path, b"key").get("sum", (1, "a"), lambda: "first") == "first"
    assert Cache(tmp_path, b"key").get("sum", (1, "a"), lambda: "second") == "first"
    assert Cache(tmp_path, b"other").get("sum", (1, "a"), lambda: "third") == "third"
    for key in range(5):
        assert Cache(tmp_path, b"key").get("sum", key, lambda key=key: key, keep=2) == key
    assert len(list(tmp_path.iterdir())) == 2
