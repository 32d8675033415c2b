"""What commands share: the workspace, JSON output, output files and progress."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from triage.errors import TriageError
from triage.progress import ProgressCallback

if TYPE_CHECKING:
    from triage.services.guard import Caller

workspace_option = click.option(
    "--workspace",
    envvar="TRIAGE_WORKSPACE",
    show_envvar=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The folder that holds your data and models, created on first use.",
)
# Every command accepts a workspace, even one that stores nothing.
unused_workspace_option = click.option("--workspace", hidden=True, expose_value=False)
model_option = click.option(
    "--model", "model_id", type=int, metavar="ID", help="[default: the approved one, else the newest]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


class _OutFile(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        path = Path(str(super().convert(value, param, ctx)))
        if path.is_dir():
            self.fail(f"{path} exists already, as a folder. Choose another name.", param, ctx)
        if not path.parent.is_dir():
            self.fail(f"The folder {path.parent} does not exist. Create it, or choose another.", param, ctx)
        return path


# Checked before the work begins, so that a mistyped folder does not cost a long run.
OUT_FILE = _OutFile(writable=True)


def required(workspace: Path | None) -> Path:
    if workspace is None:
        raise TriageError("Say which workspace to use, with --workspace DIR or TRIAGE_WORKSPACE.")
    return workspace


def operator(workspace: Path | None) -> "Caller":
    from triage.services.guard import operator_at

    return operator_at(required(workspace))


def operator_of_existing(workspace: Path | None) -> "Caller":
    """For checks and copies, which must not report success on a new, empty workspace at a mistyped path."""
    from triage.services.backups import require_workspace

    require_workspace(required(workspace))
    return operator(workspace)


def refresh_pages(caller: "Caller") -> None:
    """After a change. It is already committed, and whatever is left undone here a server does later."""
    from triage.services.refresh import refresh

    with suppress(TriageError, OSError):
        refresh(caller)


def write_out(path: Path, content: bytes) -> None:
    """Write an output file whole or not at all, readable by its owner alone."""
    if path.exists() and not path.is_file():  # a pipe or a device, such as /dev/stdout
        path.write_bytes(content)
        return
    from triage.whole_file import write_whole

    write_whole(path.resolve(), content)


def emit_json(result: Mapping[str, Any]) -> None:
    """Print strict JSON, where a figure that could not be estimated is null."""
    from pydantic_core import to_json

    def plain(value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else str(value)  # NumPy's values, and months

    click.echo(to_json(result, indent=2, ensure_ascii=True, inf_nan_mode="null", fallback=plain))


@contextmanager
def progress_bar() -> Iterator[ProgressCallback]:
    """Gives `progress(fraction, text)`, drawn on standard error: a bar in a terminal, else a line a step."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=console, disable=not console.is_terminal, redirect_stdout=False) as bar:
        task = bar.add_task("", total=1)

        def progress(fraction: float, text: str) -> None:
            if bar.disable and text != bar.tasks[0].description:
                click.echo(f"{fraction:4.0%} {text}", err=True)
            bar.update(task, completed=fraction, description=text)

        yield progress
