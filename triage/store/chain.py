"""The keyed hash chain that makes any change to the audit log show.

Each entry's seal is an HMAC of the seal before it and its own fields. The key and the latest seal (the
head) are files in the workspace, so someone who can write to the database alone can neither forge an
entry nor drop the last ones unseen.
"""

import hmac
import json
import secrets
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from pydantic_core import to_json
from sqlalchemy import Connection, Engine, select

from triage.errors import TriageError
from triage.store.audit import Event, audit_table, stamp
from triage.store.database import transaction
from triage.whole_file import write_whole

KEY_FILE, HEAD_FILE = "audit.key", "audit.head"


class Head(NamedTuple):
    number: int = 0
    seal: str = ""


@dataclass(frozen=True)
class Verification:
    entries: int  # how many were found sound
    first_fault: int | None = None
    fault: str = ""

    @property
    def intact(self) -> bool:
        return self.first_fault is None

    @property
    def sentence(self) -> str:
        if self.intact:
            return f"The audit log is intact: all {self.entries:,} entries are as they were written."
        return f"The audit log has been altered. Entry {self.first_fault} {self.fault}."


def start_chain(root: Path) -> None:
    for name, content in {KEY_FILE: secrets.token_hex(32), HEAD_FILE: json.dumps(Head())}.items():
        if not (root / name).exists():
            write_whole(root / name, content.encode())


class Chain:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.key = self._read(KEY_FILE)
        self._keyed = hmac.new(self.key, digestmod="sha256")

    def _read(self, name: str) -> bytes:
        try:
            return (self._root / name).read_bytes()
        except FileNotFoundError:
            raise TriageError(
                f"{self._root / name} is missing, so the audit log cannot be kept or checked. Use the "
                "workspace folder that belongs to this database, or restore it from a backup."
            ) from None

    def head(self) -> Head:
        try:
            return Head(*json.loads(self._read(HEAD_FILE)))
        except (ValueError, TypeError):
            raise TriageError(f"{self._root / HEAD_FILE} is damaged. Restore it from a backup.") from None

    def _seal(self, before: str, fields: Sequence[object]) -> str:
        seal = self._keyed.copy()
        # Hex lets a field that was altered to raw bytes fail its seal, instead of stopping the check.
        seal.update(to_json([before, *fields], bytes_mode="hex"))
        return seal.hexdigest()

    def append(self, db: Connection, events: Iterable[Event], now: datetime) -> Head:
        """Add entries in a changing transaction. Once it commits, pass the result to `advance`."""
        c = audit_table.c
        last = Head(*db.execute(select(c.number, c.seal).order_by(c.number.desc()).limit(1)).first() or ())
        # Going on from the head, where it is ahead, keeps the gap left by entries that were cut off.
        head = max(self.head(), last, key=lambda candidate: candidate.number)
        rows = []
        for event in events:
            row = {"number": head.number + 1, "at": stamp(now), **vars(event)}
            head = Head(head.number + 1, self._seal(head.seal, list(row.values())))
            rows.append(row | {"seal": head.seal})
        if rows:
            db.execute(audit_table.insert(), rows)
        return head

    def advance(self, head: Head) -> None:
        # The entries are already committed. If the disk is full, the next write catches up.
        with suppress(OSError), FileLock(self._root / "audit.lock", mode=0o600):
            if head.number > self.head().number:
                write_whole(self._root / HEAD_FILE, json.dumps(head).encode())

    def verify(self, engine: Engine) -> Verification:
        head = self.head()  # before the snapshot, so that entries written meanwhile do not seem cut off
        sound, before = 0, ""
        query = select(audit_table).order_by(audit_table.c.number).execution_options(yield_per=10_000)
        with transaction(engine, changes=False) as db, db.execute(query) as rows:
            for *fields, seal in rows:
                number = fields[0]
                if number > sound + 1:
                    return Verification(sound, sound + 1, "was removed")
                if seal != self._seal(before, fields) or (number == head.number and seal != head.seal):
                    return Verification(sound, number, "was edited, moved or forged")
                sound, before = number, seal
        if sound < head.number:
            return Verification(sound, sound + 1, f"was cut off, with all after it up to {head.number}")
        return Verification(sound)
