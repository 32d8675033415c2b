"""`triage model`: versions, their checks, and what is decided about them."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage.cli.options import (
    OUT_FILE,
    emit_json,
    json_option,
    operator,
    progress_bar,
    refresh_pages,
    workspace_option,
    write_out,
)

if TYPE_CHECKING:
    from triage.services.model_review import Review

_LISTED = ("id", "state", "author", "created_at", "approver", "approved_at", "self_approved", "parent")
_RECORDED = ("data_version", "request", "libraries", "diagnostics", "fitting_count", "held_out_count")

_model_argument = click.argument("model_id", type=int, metavar="ID")
_newest_by_default = click.argument("model_id", type=int, required=False, metavar="[ID]")
_reason_option = click.option("--reason", required=True, help="Why. It is kept in the record.")


@click.group()
def model() -> None:
    """List, approve, retire, review and export models."""


@model.command("list")
@json_option
@workspace_option
def list_models(as_json: bool, workspace: Path | None) -> None:
    """Every version, newest first, and any fit that did not finish."""
    from triage.services.jobs import recent_jobs
    from triage.services.models import notices, register

    caller = operator(workspace)
    versions = register(caller).versions
    unfinished = [status.job for status in recent_jobs(caller) if status.job.state != "finished"]
    if as_json:
        records = [{name: getattr(v, name) for name in (*_LISTED, *_RECORDED)} for v in versions]
        emit_json({"models": records, "unfinished": [vars(job) for job in unfinished]})
        return
    for v in versions:
        approval = ""
        if v.approver:
            approval = ", self-approved" if v.self_approved else f", approved by {v.approver}"
        click.echo(f"{v.id:>3}  {v.state:<9}  made {v.created_at:%Y-%m-%d %H:%M} UTC by {v.author}{approval}")
    if not versions:
        click.echo("No model has been fitted yet. Import an extract, then run: triage fit")
    for job in unfinished:
        click.echo(
            f"A {job.kind} started {job.started_at:%Y-%m-%d %H:%M} UTC: {job.state}. {job.message}".strip()
        )
    for notice in notices(caller):
        click.echo(notice)


@model.command()
@_model_argument
@_reason_option
@click.option("--yes", is_flag=True, help="Do not ask after showing the checks.")
@workspace_option
def approve(model_id: int, reason: str, yes: bool, workspace: Path | None) -> None:
    """Show a candidate's checks, then make it the live model."""
    from triage.services import models
    from triage.services.model_review import review

    caller = operator(workspace)
    echo_review(review(caller, model_id=model_id))
    if not yes:
        click.confirm(f"\nApprove model {model_id}?", abort=True)
    version = models.approve(caller, model_id=model_id, reason=reason)
    click.echo(
        f"Model {model_id} is live.{' Its record says that its author approved it.' * version.self_approved}"
    )
    refresh_pages(caller)


@model.command()
@_model_argument
@_reason_option
@workspace_option
def retire(model_id: int, reason: str, workspace: Path | None) -> None:
    """Turn down a candidate, or take the live model out of use."""
    from triage.services import models

    models.retire(operator(workspace), model_id=model_id, reason=reason)
    click.echo(f"Model {model_id} is retired.")


@model.command()
@_model_argument
@_reason_option
@workspace_option
def rollback(model_id: int, reason: str, workspace: Path | None) -> None:
    """Make a model that was approved before live again."""
    from triage.services import models

    caller = operator(workspace)
    models.roll_back(caller, model_id=model_id, reason=reason)
    click.echo(f"Model {model_id} is live again.")
    refresh_pages(caller)


@model.command()
@_reason_option
@workspace_option
def suspend(reason: str, workspace: Path | None) -> None:
    """Stop recommendations. The worklist stays usable by hand."""
    from triage.services import models

    models.suspend(operator(workspace), reason=reason)
    click.echo("Recommendations are suspended.")


@model.command()
@_reason_option
@workspace_option
def resume(reason: str, workspace: Path | None) -> None:
    """Bring recommendations back."""
    from triage.services import models

    models.resume(operator(workspace), reason=reason)
    click.echo("Recommendations have resumed.")


@model.command("sign-off")
@_model_argument
@click.option("--findings", required=True, help="What the review found.")
@click.option("--changes-needed", is_flag=True, help="The model is not fit to continue as it is.")
@click.option(
    "--next-review",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="DATE",
    help="[default: in a year, or 90 days if changes are needed]",
)
@workspace_option
def sign_off(
    model_id: int, findings: str, changes_needed: bool, next_review: datetime | None, workspace: Path | None
) -> None:
    """Record an independent review of the live model."""
    from triage.services import models

    due = models.sign_off(
        operator(workspace),
        model_id=model_id,
        passed=not changes_needed,
        findings=findings,
        next_review=next_review.date() if next_review else None,
    )
    click.echo(f"The review is recorded. The next is due on {due}.")


@model.command()
@_newest_by_default
@json_option
@workspace_option
def sensitivity(model_id: int | None, as_json: bool, workspace: Path | None) -> None:
    """Refit under other choices, and count the offers that change."""
    from triage.services.model_review import review
    from triage.services.sensitivity import run_sensitivity

    caller = operator(workspace)
    with progress_bar() as progress:
        model_id = run_sensitivity(caller, model_id=model_id, progress=progress)
    found = review(caller, model_id=model_id).sensitivity
    assert found
    if as_json:
        emit_json({"model": model_id, **vars(found), "changes": found.changes.to_dict("records")})
        return
    click.echo(
        f"A quick refit of model {model_id} offers support to {found.offers:,} of {found.stays:,} stays."
    )
    for topic, changes in found.changes.groupby("topic", sort=False):
        click.echo(f"\n{topic}")
        for row in changes.itertuples():
            click.echo(f"  {row.gained:>6,} gain an offer, {row.lost:>6,} lose one  {row.change}")


@model.command()
@_newest_by_default
@click.option("--out", type=OUT_FILE, required=True, metavar="FILE.nc", help="Where to write it.")
@workspace_option
def export(model_id: int | None, out: Path, workspace: Path | None) -> None:
    """Write a model's posterior as netCDF, for ArviZ."""
    from triage.services.scores import posterior_netcdf

    write_out(out, posterior_netcdf(operator(workspace), model_id=model_id))
    click.echo(f"Wrote {out}.")


def echo_review(review: "Review") -> None:
    click.echo(f"{review.verdict}\n")
    for check in review.checks:
        click.echo(f"  {check.grade:<9}  {check.name}. {check.finding}")
    if review.held_out:
        entrants = review.held_out.entrants
        columns = [entrant.performance.in_words() for entrant in entrants]
        click.echo(
            f"\n  {'Held out (95% interval)':<36}" + "".join(f"{e.name:<28}" for e in entrants).rstrip()
        )
        for figure in columns[0]:
            click.echo(f"  {figure:<36}" + "".join(f"{column[figure]:<28}" for column in columns).rstrip())
    if review.fairness_findings:
        click.echo("\nFairness findings")
        for finding in review.fairness_findings:
            click.echo(f"  - {finding}")
