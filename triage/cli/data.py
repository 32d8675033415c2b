"""Commands that check, import and withdraw extracts."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage.cli.options import (
    OUT_FILE,
    emit_json,
    json_option,
    operator,
    refresh_pages,
    required,
    unused_workspace_option,
    workspace_option,
    write_out,
)

if TYPE_CHECKING:
    import pandas as pd

    from triage.cohort.flow import Flow
    from triage.extract.problems import Problem

_files_argument = click.argument(
    "files", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="FILE..."
)
_out_option = click.option("--out", type=OUT_FILE, help="Write each stay's outcome or exclusion to this CSV.")
_MAPPING = "A TOML file, or uci-diabetes, mimic-iv or cms-synpuf."


@click.command()
@_files_argument
@unused_workspace_option
def propose(files: Sequence[Path]) -> None:
    """Print a mapping proposed from an extract's headers and values."""
    from triage.extract.files import read_tables
    from triage.extract.mapping import Mapping
    from triage.extract.proposal import profiles, propose_mapping

    mapping = propose_mapping(profiles(read_tables(files, Mapping()), Mapping()))
    click.echo("# A proposal. Check each line, and keep as predictors only what is known at discharge.\n")
    click.echo(mapping.to_toml(), nl=False)


@click.command()
@_files_argument
@click.option("--mapping", metavar="M", help=f"{_MAPPING} Not needed for the standard columns.")
@_out_option
@json_option
@unused_workspace_option
def check(files: Sequence[Path], mapping: str | None, out: Path | None, as_json: bool) -> None:
    """Read an extract and derive its cohort, storing nothing."""
    from triage.cohort.derive import derive_cohort
    from triage.cohort.findings import absent_columns, findings
    from triage.extract.mapping import load_mapping
    from triage.extract.reading import read_extract

    _protect(files, out)
    extract = read_extract(files, load_mapping(mapping))
    cohort = derive_cohort(extract)
    _write_outcomes(cohort.stays, out)
    _report(
        cohort.flow,
        findings(extract, cohort),
        absent_columns(extract.stays),
        as_json,
        extract_end=cohort.extract_end,
    )


@click.command("import")
@_files_argument
@click.option("--mapping", metavar="M", help=f"{_MAPPING} Default: the last import's.")
@_out_option
@json_option
@workspace_option
def import_(
    files: Sequence[Path], mapping: str | None, out: Path | None, as_json: bool, workspace: Path | None
) -> None:
    """Check an extract and store it. Safe to repeat every night."""
    required(workspace)
    from triage.extract.mapping import load_mapping
    from triage.services.imports import import_files

    _protect(files, out)
    chosen = None if mapping is None else load_mapping(mapping)
    caller = operator(workspace)
    result = import_files(caller, files, chosen)
    _write_outcomes(result.stays, out)
    figures = {"import": result.number, "added": result.added, "corrected": result.corrected}
    if not as_json:
        click.echo("These counts are of this extract's rows alone, not of all the stays imported.\n")
    _report(result.flow, result.problems, result.absent, as_json, extract_end=result.extract_end, **figures)
    if not as_json:
        click.echo("\n" + (f"Stored as import {result.number}. " if result.number else "") + result.summary)
    refresh_pages(caller)


@click.command()
@click.option("--corrections", "number", type=int, metavar="N", help="Print what import N corrected, as CSV.")
@json_option
@workspace_option
def imports(number: int | None, as_json: bool, workspace: Path | None) -> None:
    """List the imports: files, checksums, who and when."""
    from triage.reports.spreadsheet import to_csv
    from triage.services.imports import corrections, list_imports

    if number is not None:
        click.echo(to_csv(corrections(operator(workspace), number=number)), nl=False)
        return
    entries = list_imports(operator(workspace))
    if as_json:
        emit_json({"imports": [vars(entry) for entry in entries]})
        return
    for entry in entries:
        effect = f"{entry.added:,} new, {entry.corrected:,} corrected"
        click.echo(f"{entry.id}  {entry.at:%Y-%m-%d %H:%M} UTC  {entry.who}  {effect}")
        for source in entry.sources:
            click.echo(f"   {source['sha256']}  {source['name']}")
        if entry.withdrawn_by:
            click.echo(f"   Withdrawn by {entry.withdrawn_by}: {entry.withdrawn_because}")
    if not entries:
        click.echo("Nothing has been imported. Start with: triage import FILE")


@click.command()
@click.argument("number", type=int)
@click.option("--reason", required=True, help="Why, for the audit log.")
@workspace_option
def withdraw(number: int, reason: str, workspace: Path | None) -> None:
    """Take back a mistaken import, by its number in `triage imports`."""
    from triage.services import imports

    caller = operator(workspace)
    imports.withdraw(caller, number=number, reason=reason)
    click.echo(f"Import {number} is withdrawn. If a model was fitted on its stays, fit again.")
    refresh_pages(caller)


def _protect(files: Sequence[Path], out: Path | None) -> None:
    if out and out.resolve() in [path.resolve() for path in files]:
        raise click.UsageError(
            "--out names the extract itself, which would be overwritten. Choose another file."
        )


def _write_outcomes(stays: "pd.DataFrame", out: Path | None) -> None:
    from triage.reports.spreadsheet import to_csv

    if out:
        outcomes = stays.reindex(columns=["stay_id", "patient_id", "readmitted", "excluded"])
        write_out(out, to_csv(outcomes.astype({"readmitted": "Int64"})))


def _report(
    flow: "Flow", problems: list["Problem"], absent: dict[str, str], as_json: bool, **more: object
) -> None:
    if as_json:
        listed = [
            {
                "column": problem.column,
                "finding": problem.finding,
                "remedy": problem.remedy,
                "count": problem.count,
                "rows": [{"file": file, "row": row} for file, row in problem.rows],
            }
            for problem in problems
        ]
        emit_json(vars(flow) | more | {"problems": listed, "absent": absent})
        return
    width = max(len(step) for step, _ in flow.steps())
    for step, count in flow.steps():
        click.echo(f"{step:<{width}} {count:>10,}")
    if problems:
        click.echo("\nTo look at:\n" + "\n".join(f"- {problem}" for problem in problems))
    if absent:
        click.echo("\nAbsent columns:\n" + "\n".join(f"- {name}: {cost}." for name, cost in absent.items()))
