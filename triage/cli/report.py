"""`triage report`."""

from pathlib import Path

import click

from triage.cli.options import OUT_FILE, model_option, operator, workspace_option, write_out


@click.command()
@model_option
@click.option("--out", type=OUT_FILE, default="review-pack.html", show_default=True, metavar="HTML")
@workspace_option
def report(model_id: int | None, out: Path, workspace: Path | None) -> None:
    """Write the review pack: one printable file for a governance committee."""
    from triage.services.report import review_pack

    write_out(out, review_pack(operator(workspace), model_id=model_id))
    click.echo(f"Wrote {out}. Open it in a browser to read or print it.", err=True)
