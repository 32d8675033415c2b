"""`triage audit`, `triage backup` and `triage restore`."""

from datetime import datetime
from pathlib import Path

import click

from triage.cli.options import (
    OUT_FILE,
    emit_json,
    json_option,
    operator_of_existing,
    required,
    workspace_option,
    write_out,
)

_DAY = click.DateTime(["%Y-%m-%d"])


@click.group()
def audit() -> None:
    """Verify or export the audit log."""


@audit.command()
@workspace_option
@json_option
def verify(workspace: Path | None, as_json: bool) -> None:
    """Exit 0 only if the audit log is intact; otherwise name the first altered entry."""
    from triage.services.audit_log import verify_log

    verification = verify_log(operator_of_existing(workspace))
    if as_json:
        emit_json({"intact": verification.intact, **vars(verification)})
    else:
        click.echo(verification.sentence)
    raise SystemExit(0 if verification.intact else 1)


@audit.command()
@click.option("--out", type=OUT_FILE, required=True, metavar="CSV")
@click.option("--patient", help="Only entries about this record number.")
@click.option("--actor", help="Only what this account did.")
@click.option("--from", "first", type=_DAY, help="The first day, in UTC.")
@click.option("--to", "last", type=_DAY, help="The last day, in UTC.")
@workspace_option
def export(
    out: Path,
    patient: str | None,
    actor: str | None,
    first: datetime | None,
    last: datetime | None,
    workspace: Path | None,
) -> None:
    """Write entries to a CSV file. The export is itself recorded."""
    from triage.services.audit_log import Search, export_log

    search = Search(
        patient, actor, first_day=first.date() if first else None, last_day=last.date() if last else None
    )
    write_out(out, export_log(operator_of_existing(workspace), search=search))
    click.echo(f"Wrote {out}.")


@click.command()
@click.option("--out", type=OUT_FILE, required=True, metavar="ZIP")
@workspace_option
def backup(out: Path, workspace: Path | None) -> None:
    """Copy the whole workspace to one file, even while serving, and verify its audit log."""
    from triage.services.backups import back_up

    verification = back_up(operator_of_existing(workspace), out=out.resolve())
    click.echo(f"Wrote {out}. It holds patient data and the audit key, unencrypted: keep it safe.")
    click.echo(verification.sentence)
    raise SystemExit(0 if verification.intact else 1)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@workspace_option
def restore(file: Path, workspace: Path | None) -> None:
    """Make a new workspace from a backup, and verify its audit log."""
    from triage.services import backups

    verification = backups.restore(file, required(workspace))
    click.echo(f"Restored {file} to {workspace}. {verification.sentence}")
    raise SystemExit(0 if verification.intact else 1)
