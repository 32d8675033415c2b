"""The folder that holds all of one installation's state."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock
from sqlalchemy import Connection, Engine

from triage.errors import TriageError
from triage.paths import DEMO_MARKER
from triage.store.backup import DATABASE_FILE, FILES_FOLDER, restore_backup, write_backup
from triage.store.cache import Cache
from triage.store.chain import Chain, start_chain
from triage.store.database import postgres_engine, sqlite_engine, transaction
from triage.store.files import Files
from triage.store.migrate import formats, migrate, stored_format
from triage.store.settings import SETTINGS_FILE, Settings, read_settings


@dataclass(frozen=True, eq=False)
class Workspace:
    root: Path
    settings: Settings
    engine: Engine
    chain: Chain
    files: Files
    cache: Cache
    is_demo: bool

    def transaction(self, *, changes: bool = False) -> AbstractContextManager[Connection]:
        return transaction(self.engine, changes=changes)

    def folder(self, name: str) -> Path:
        """A private folder inside the workspace."""
        return _private_folder(self.root / name)


def _private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def _prepare(root: Path) -> tuple[Path, Settings]:
    root = root.expanduser().resolve()
    try:
        _private_folder(root)
        # A folder that holds other things keeps its mode; the files made in it are private all the same.
        if {path.name for path in root.iterdir()} <= {SETTINGS_FILE, DEMO_MARKER}:
            root.chmod(0o700)
        for path in root.glob(SETTINGS_FILE):
            if path.stat().st_mode & 0o077:
                path.chmod(0o600)
    except OSError as error:
        raise TriageError(
            f"{root} cannot be a workspace ({error.strerror}). Name a folder that you can write to."
        ) from None
    return root, read_settings(root)


def open_workspace(root: Path) -> Workspace:
    """Open a workspace: created on first use, and backed up and migrated if its format is older."""
    root, settings = _prepare(root)
    engine = postgres_engine(settings.database) if settings.database else sqlite_engine(root / DATABASE_FILE)
    with FileLock(root / "open.lock", mode=0o600):
        with transaction(engine, changes=False) as db:
            found = stored_format(db)
        if found is None:
            start_chain(root)
            if Chain(root).head().number:
                raise TriageError(
                    f"The workspace {root} has been used, but its database is empty. Correct `database` in "
                    f"{SETTINGS_FILE}, or restore a backup into a new folder."
                )
        if found != formats()[-1]:
            if found is not None:
                name = f"format-{found}-{datetime.now(UTC):%Y%m%dT%H%M%S}.zip"
                write_backup(root, engine, _private_folder(root / "backups") / name)
            with transaction(engine, changes=True) as db:
                migrate(db)
    chain = Chain(root)
    files = Files(_private_folder(root / FILES_FOLDER))
    cache = Cache(_private_folder(root / "cache"), chain.key)
    return Workspace(root, settings, engine, chain, files, cache, (root / DEMO_MARKER).exists())


def restore_workspace(backup: Path, root: Path) -> Workspace:
    """Make a workspace from a backup, in PostgreSQL if the folder's settings name a database."""
    root, settings = _prepare(root)
    postgres = postgres_engine(settings.database) if settings.database else None
    restore_backup(backup, root, postgres)
    if postgres:
        postgres.dispose()
    return open_workspace(root)
