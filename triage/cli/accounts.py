"""`triage account`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage.cli.options import emit_json, json_option, operator, workspace_option
from triage.roles import Role

if TYPE_CHECKING:
    from triage.services.guard import Caller

role_option = click.option(
    "--role", "roles", multiple=True, type=click.Choice(Role, case_sensitive=False), help="May be repeated."
)
hospital_option = click.option(
    "--hospital", "hospitals", multiple=True, help="Show only this hospital's patients. May be repeated."
)


def _print_link(caller: "Caller", token: str) -> None:
    base = caller.workspace.settings.public_url or "http://127.0.0.1:8501/"
    click.echo("Give them this link to choose a password. It works once, within three days.", err=True)
    click.echo(f"{base}welcome/{token}")


@click.group()
def account() -> None:
    """Manage who may sign in."""


@account.command("list")
@workspace_option
@json_option
def list_(workspace: Path | None, as_json: bool) -> None:
    """List the accounts."""
    from triage.services.accounts import list_accounts

    found = list_accounts(operator(workspace))
    if as_json:
        emit_json({"accounts": [vars(each) for each in found]})
        return
    for each in found:
        hospitals = ", ".join(each.hospitals) or "all hospitals"
        click.echo(f"{each.name:24} {each.status:16} {', '.join(each.roles)}; {hospitals}")
    if not found:
        click.echo("No accounts yet. Add one with `triage account add`.")


@account.command()
@click.argument("name")
@role_option
@hospital_option
@workspace_option
def add(name: str, roles: tuple[Role, ...], hospitals: tuple[str, ...], workspace: Path | None) -> None:
    """Add an account, and print the link that sets its password."""
    from triage.services.accounts import add_account

    caller = operator(workspace)
    _print_link(caller, add_account(caller, name=name, roles=roles, hospitals=hospitals))


@account.command()
@click.argument("name")
@role_option
@hospital_option
@click.option("--all-hospitals", is_flag=True, help="Remove the limit to some hospitals.")
@click.option("--activate/--deactivate", "active", default=None, help="Deactivating ends sign-ins at once.")
@workspace_option
def change(
    name: str,
    roles: tuple[Role, ...],
    hospitals: tuple[str, ...],
    all_hospitals: bool,
    active: bool | None,
    workspace: Path | None,
) -> None:
    """Replace an account's roles or hospitals, or deactivate it."""
    from triage.services.accounts import change_account

    if all_hospitals and hospitals:
        raise click.UsageError("Give either --hospital or --all-hospitals.")
    if not (roles or hospitals or all_hospitals) and active is None:
        raise click.UsageError("Say what to change.")
    limit = () if all_hospitals else hospitals or None
    change_account(operator(workspace), name=name, roles=roles or None, hospitals=limit, active=active)
    click.echo(f"Changed {name}.")


@account.command()
@click.argument("name")
@workspace_option
def reset(name: str, workspace: Path | None) -> None:
    """End an account's password, and print a link that sets a new one."""
    from triage.services.accounts import reset_password

    caller = operator(workspace)
    _print_link(caller, reset_password(caller, name=name))
