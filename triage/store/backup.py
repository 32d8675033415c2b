"""A whole workspace as one zip file, whichever database it uses."""

import json
import shutil
import tempfile
import zipfile
from pathlib import Path

from sqlalchemy import Engine, MetaData, func, select

from triage.errors import TriageError
from triage.paths import DEMO_MARKER
from triage.store.chain import HEAD_FILE, KEY_FILE, Chain
from triage.store.database import sqlite_engine, transaction
from triage.store.files import Files
from triage.store.migrate import migrate, stored_format
from triage.whole_file import whole_file

DATABASE_FILE = "triage.db"
FILES_FOLDER = "files"
_SIGN_IN_STATE = ("sign_ins", "invitations")  # a restored copy must not revive them


def holds_workspace(root: Path) -> bool:
    return any((root / name).exists() for name in (KEY_FILE, DATABASE_FILE, FILES_FOLDER))


def _copy_database(source: Engine, target: Engine) -> None:
    """Copy one snapshot, in the format it has, to an empty database."""
    with transaction(source, changes=False) as old, transaction(target, changes=True) as new:
        if stored_format(new) is not None:
            raise TriageError("That database already holds a workspace. Restore into an empty one.")
        migrate(new, stored_format(old) or "base")
        old_tables, new_tables = MetaData(), MetaData()
        old_tables.reflect(old)
        new_tables.reflect(new)
        for table in new_tables.sorted_tables:
            if table.name in ("alembic_version", *_SIGN_IN_STATE):
                continue
            origin = old_tables.tables[table.name]
            rows = old.execute(
                select(origin).order_by(*origin.primary_key).execution_options(yield_per=10_000)
            )
            for batch in rows.mappings().partitions():
                new.execute(table.insert(), [dict(row) for row in batch])
            if target.name == "postgresql" and (counter := table.autoincrement_column) is not None:
                sequence = func.pg_get_serial_sequence(table.name, counter.name)
                new.execute(select(func.setval(sequence, func.max(counter))))


def write_backup(root: Path, engine: Engine, out: Path) -> None:
    """Safe while others write: the head is read before the snapshot, and the files it names after."""
    head = Chain(root).head()
    with tempfile.TemporaryDirectory(dir=root, prefix=".") as scratch:
        copy = sqlite_engine(Path(scratch, DATABASE_FILE))
        try:
            _copy_database(engine, copy)
        finally:
            copy.dispose()
        with whole_file(out) as file, zipfile.ZipFile(file, "w") as archive:
            archive.write(Path(scratch, DATABASE_FILE), DATABASE_FILE, zipfile.ZIP_DEFLATED, 1)
            archive.writestr(HEAD_FILE, json.dumps(head))
            for path in (root / KEY_FILE, *root.glob(DEMO_MARKER), *Files(root / FILES_FOLDER).paths()):
                archive.write(path, path.relative_to(root))


def restore_backup(backup: Path, root: Path, postgres: Engine | None) -> None:
    """Unpack and check a backup, and only then move it into `root`, and into PostgreSQL if given."""
    if holds_workspace(root):
        raise TriageError(f"{root} already holds a workspace. Restore into a new folder.")
    with tempfile.TemporaryDirectory(dir=root, prefix=".") as scratch:
        staged = Path(scratch)
        _unpack(backup, staged)
        files = Files(staged / FILES_FOLDER)
        for path in files.paths():
            files.get(path.name)
        copy = sqlite_engine(staged / DATABASE_FILE)
        try:
            with transaction(copy, changes=False) as db:
                stored_format(db)
            if postgres:
                _copy_database(copy, postgres)
        finally:
            copy.dispose()
        if postgres:
            (staged / DATABASE_FILE).unlink()
        for path in staged.iterdir():
            path.rename(root / path.name)


def _unpack(backup: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(backup) as archive:
            if not {DATABASE_FILE, KEY_FILE, HEAD_FILE} <= set(archive.namelist()):
                raise zipfile.BadZipFile("its database or audit key is missing")
            if sum(member.file_size for member in archive.infolist()) > shutil.disk_usage(folder).free:
                raise TriageError("The backup is larger than the free space here. Choose another disk.")
            archive.extractall(folder)
    except zipfile.BadZipFile as error:
        raise TriageError(f"{backup} is not a whole Triage backup ({error}). Use another copy.") from None
    for path in folder.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
