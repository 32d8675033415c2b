"""The command that writes a simulated extract."""

from datetime import date, datetime
from pathlib import Path

import click

from triage.cli.options import OUT_FILE, unused_workspace_option, write_out


@click.command()
@click.option("--stays", type=int, default=60_000, show_default=True, help="How many rows to write.")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@click.option("--end", type=click.DateTime(["%Y-%m-%d"]), help="The extract's last day.  [default: today]")
@click.option("--hospitals", type=click.IntRange(1, 5000), default=8, show_default=True)
@click.option("--stable", is_flag=True, help="Leave out the coding change.")
@click.option("--out", type=OUT_FILE, required=True, help="The CSV file to write.")
@unused_workspace_option
def simulate(stays: int, seed: int, end: datetime | None, hospitals: int, stable: bool, out: Path) -> None:
    """Write three years of simulated stays, with their true risks."""
    from triage.cohort import simulation

    extract = simulation.simulate(
        stays=stays, seed=seed, end=end.date() if end else date.today(), hospitals=hospitals, stable=stable
    )
    write_out(out, extract.to_csv(index=False).encode())
    click.echo(
        f"Wrote {stays:,} simulated stays to {out}. "
        "Import them with --mapping demo to use their laboratory and social inputs.",
        err=True,
    )
