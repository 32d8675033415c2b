"""`triage fit`, `evaluate` and `score`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage.cli.options import (
    OUT_FILE,
    emit_json,
    json_option,
    model_option,
    operator,
    progress_bar,
    workspace_option,
    write_out,
)

if TYPE_CHECKING:
    import pandas as pd

_FIT_KEYS = ("method", "seconds", "rhat_max", "ess_min", "divergences", "pareto_k", "earlier_attempts")
_scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler, for partitions.")


@click.command()
@click.option(
    "--method",
    type=click.Choice(["auto", "nuts"]),
    default="auto",
    help="auto takes the fast route, and exact NUTS if that fails its checks.  [default: auto]",
)
@click.option(
    "--holdout", default=0.2, show_default=True, help="The share of stays kept back to judge it on."
)
@click.option("--seed", default=0, show_default=True, help="The same seed and stays give the same model.")
@click.option("--leave-out", multiple=True, metavar="COLUMN", help="An input to do without. Repeatable.")
@click.option(
    "--add", multiple=True, metavar="COLUMN", help="Make an input of, say, language. Needs --reason."
)
@click.option("--reason", help="Why a column was added. The model keeps it.")
@click.option("--pooling-prior", type=float, help="How much hospitals and other groups may differ.")
@click.option("--slope-prior", type=float, help="How steep a number's effect may be.")
@click.option(
    "--missing", type=click.Choice(["own_effect", "average"]), help="What a missing value counts as."
)
@click.option("--interactions/--no-interactions", default=True, help="Look for inputs that act together.")
@click.option(
    "--partitions",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Fit a folder of Parquet files that is too large to import.",
)
@click.option("--mapping", metavar="M", help="The partitions' mapping.")
@_scheduler_option
@json_option
@workspace_option
def fit(
    method: str,
    holdout: float,
    seed: int,
    partitions: Path | None,
    mapping: str | None,
    scheduler: str | None,
    as_json: bool,
    workspace: Path | None,
    **options: object,
) -> None:
    """Fit a candidate model to the imported stays."""
    from triage.evaluation.review.model_checks import sampling_check
    from triage.extract.mapping import load_mapping
    from triage.services.fits import run_fit
    from triage.services.partitions import fit_folder

    if (mapping or scheduler) and not partitions:
        raise click.UsageError("--mapping and --scheduler go with --partitions. Imported stays need neither.")
    caller = operator(workspace)
    given = {name: value for name, value in options.items() if value is not None}
    asked = {"method": method, "holdout": holdout, "seed": seed, "options": given}
    with progress_bar() as progress:
        if partitions:
            version = fit_folder(
                caller,
                folder=partitions,
                mapping=load_mapping(mapping),
                scheduler=scheduler,
                progress=progress,
                **asked,
            )
        else:
            version = run_fit(caller, progress=progress, **asked)
        progress(1, "Saved")
    for note in version.note.splitlines():
        click.echo(note, err=True)
    if as_json:
        emit_json({"model": version.id} | {key: version.diagnostics[key] for key in _FIT_KEYS})
        return
    click.echo(
        f"Model {version.id} is a candidate, fitted to {version.fitting_count:,} stays in "
        f"{version.diagnostics['seconds']:.0f} s.\n{sampling_check(version.diagnostics).finding}"
    )
    if version.held_out_count:
        click.echo(f"Next, judge it on the {version.held_out_count:,} stays held out: triage evaluate")


@click.command()
@click.option("--model", "model_id", type=int, metavar="ID", help="[default: the newest]")
@click.option("--out", type=OUT_FILE, metavar="CSV", help="Write each held-out stay's outcome and risk.")
@click.option("--search", is_flag=True, help="Also search for miscalibrated groups that nobody listed.")
@json_option
@workspace_option
def evaluate(
    model_id: int | None, out: Path | None, search: bool, as_json: bool, workspace: Path | None
) -> None:
    """Judge a model on its held-out stays."""
    from triage.cli.lifecycle import echo_review
    from triage.services.model_review import evaluation, review
    from triage.services.scores import held_out_risks

    caller = operator(workspace)
    figures = evaluation(caller, model_id=model_id, search=search)
    if out:
        _write_risks(out, held_out_risks(caller, model_id=figures["model"]))
    if as_json:
        emit_json(figures)
    else:
        outside = [score["findings"][0] for score in figures["outside_scores"]]
        findings = [*figures["findings"], *figures["limits"], *outside]
        echo_review(replace(review(caller, model_id=figures["model"]), fairness_findings=findings))


@click.command()
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path), metavar="FILE..."
)
@model_option
@click.option("--mapping", metavar="M", help="[default: the one that the model was fitted with]")
@click.option("--out", type=OUT_FILE, required=True, metavar="CSV", help="Where to write the risks.")
@_scheduler_option
@workspace_option
def score(
    files: tuple[Path, ...],
    model_id: int | None,
    mapping: str | None,
    out: Path,
    scheduler: str | None,
    workspace: Path | None,
) -> None:
    """Give every stay in a file its risk and 95% interval. Nothing is stored.

    Given a folder of partitions, --out names a new folder.
    """
    from triage.extract.mapping import load_mapping
    from triage.services.scores import score_files

    if out.exists() and any(out.samefile(file) for file in files):
        raise click.UsageError("--out is the file being scored, which would be lost. Choose another name.")
    chosen = load_mapping(mapping) if mapping else None
    if len(files) == 1 and files[0].is_dir():
        from triage.services.partitions import score_folder

        version, count, cautions = score_folder(
            operator(workspace),
            folder=files[0],
            out=out,
            model_id=model_id,
            mapping=chosen,
            scheduler=scheduler,
        )
    elif scheduler:
        raise click.UsageError("--scheduler goes with one folder of partitions. A file is scored here.")
    else:
        scored = score_files(operator(workspace), files=files, model_id=model_id, mapping=chosen)
        _write_risks(out, scored.risks)
        version, count, cautions = scored.version, len(scored.risks), scored.cautions
    for caution in cautions:
        click.echo(caution, err=True)
    which = "the approved model" if version.state == "approved" else f"{version.state}, not approved for use"
    if model_id is None and version.state != "approved":
        which = f"the newest: {which}"
    click.echo(f"Scored {count:,} stays with model {version.id} ({which}). Wrote {out}.")


def _write_risks(out: Path, risks: "pd.DataFrame") -> None:
    from triage.reports.spreadsheet import to_csv

    write_out(out, to_csv(risks.round(8)))
