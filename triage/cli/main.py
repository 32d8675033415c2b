"""The `triage` command. Each module imports its libraries only when it runs, so that help is instant."""

import os
from importlib import import_module
from pathlib import Path

import click

from triage.errors import FileError, TriageError

# In the order that help lists them: command name, and where it is under triage.cli.
COMMANDS = {
    "demo": "serve.demo",
    "serve": "serve.serve",
    "simulate": "simulate.simulate",
    "propose": "data.propose",
    "check": "data.check",
    "import": "data.import_",
    "imports": "data.imports",
    "withdraw": "data.withdraw",
    "monitor": "monitor.monitor",
    "fit": "models.fit",
    "evaluate": "models.evaluate",
    "score": "models.score",
    "model": "lifecycle.model",
    "report": "report.report",
    "account": "accounts.account",
    "audit": "operations.audit",
    "backup": "operations.backup",
    "restore": "operations.restore",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, name = COMMANDS[cmd_name].split(".")
        return getattr(import_module(f"triage.cli.{module}"), name)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except TriageError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough
        except OSError as error:
            raise click.ClickException(str(FileError.of(error))) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="triage")
@click.option(
    "--workspace", type=click.Path(path_type=Path), metavar="DIR", help="Also taken after a command."
)
def main(workspace: Path | None) -> None:
    """Choose whom to offer discharge support, from a Bayesian model of 30-day readmission.

    The score advises; a person decides; it never denies care.
    """
    if workspace:
        os.environ["TRIAGE_WORKSPACE"] = str(workspace)
