"""The database's format: which one it has, and bringing it to another."""

import functools
import threading
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from triage.errors import TriageError

_MIGRATIONS = Path(__file__).parent / "migrations"
_alembic_globals = threading.Lock()


@functools.cache
def formats() -> list[str]:
    """Every format that this release knows, oldest first."""
    return [script.revision for script in ScriptDirectory(_MIGRATIONS).walk_revisions()][::-1]


def stored_format(db: Connection) -> str | None:
    found = MigrationContext.configure(db).get_current_revision()
    if found is not None and found not in formats():
        raise TriageError(
            f"This database was written by a newer Triage (format {found}; this release reads up to "
            f"{formats()[-1]}). Upgrade Triage. Nothing was changed."
        )
    return found


def migrate(db: Connection, to: str = "head") -> None:
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    with _alembic_globals:
        command.upgrade(config, to)
