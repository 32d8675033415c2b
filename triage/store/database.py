"""Connections and transactions, alike on SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event, func, make_url, select
from sqlalchemy.exc import OperationalError

from triage.errors import TriageError

WAIT_SECONDS = 120
_WRITER_LOCK = 0x747269616765  # "triage": any number that all writers agree on


def sqlite_engine(path: Path) -> Engine:
    path.touch(mode=0o600)
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        hide_parameters=True,
        max_overflow=-1,
        # The driver's own BEGIN comes too late for a consistent read; `transaction` issues it instead.
        connect_args={"timeout": WAIT_SECONDS, "isolation_level": None},
    )

    @event.listens_for(engine, "connect")
    def _configure(connection: sqlite3.Connection, _: object) -> None:
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON")

    return engine


def postgres_engine(url: str) -> Engine:
    if find_spec("psycopg") is None:
        raise TriageError('PostgreSQL needs its driver. Install it with: pip install "psycopg[binary]"')
    return create_engine(
        make_url(url).set(drivername="postgresql+psycopg"),
        hide_parameters=True,
        pool_pre_ping=True,
        max_overflow=35,
        connect_args={"options": "-c timezone=UTC", "connect_timeout": 10},
    )


@contextmanager
def transaction(engine: Engine, *, changes: bool) -> Iterator[Connection]:
    """Readers see one snapshot, never wait and cannot write. Writers run one at a time, across processes."""
    try:
        with engine.connect() as db:
            if engine.name == "sqlite":
                db.exec_driver_sql(f"PRAGMA query_only={int(not changes)}")
                db.exec_driver_sql("BEGIN IMMEDIATE" if changes else "BEGIN")
            elif changes:
                db.execute(select(func.pg_advisory_xact_lock(_WRITER_LOCK)))
            else:
                db.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield db
            db.commit()
    except OperationalError as error:
        cause = str(error.orig).splitlines()[0]
        raise TriageError(
            f"The database could not finish this ({cause}). Check that it is running and that its disk "
            "has room, then try again."
        ) from error
