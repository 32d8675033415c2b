"""Backing a workspace up, and restoring it."""

from pathlib import Path

from triage.errors import TriageError
from triage.services.guard import Call, operator_in, service
from triage.services.permissions import Permission
from triage.store.backup import holds_workspace, write_backup
from triage.store.chain import Verification
from triage.store.workspace import restore_workspace


def require_workspace(root: Path) -> None:
    if not holds_workspace(root.expanduser()):
        raise TriageError(f"There is no workspace at {root}. Check the path, and that its disk is mounted.")


@service(Permission.OPERATE, "workspace.backup", every_time=True)
def back_up(call: Call, *, out: Path) -> Verification:
    """A broken audit log is copied as it is, being evidence, and reported."""
    call.note(file=out.name)
    write_backup(call.workspace.root, call.workspace.engine, out)
    return call.workspace.chain.verify(call.workspace.engine)


@service(Permission.OPERATE, "workspace.restore", every_time=True)
def _record_restore(call: Call, *, backup: Path) -> Verification:
    call.note(file=backup.name)
    return call.workspace.chain.verify(call.workspace.engine)


def restore(backup: Path, root: Path) -> Verification:
    """Make a new workspace from a backup, and verify its audit log."""
    return _record_restore(operator_in(restore_workspace(backup, root)), backup=backup)
