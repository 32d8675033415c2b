"""Fitting and scoring partitions on a local Dask cluster.

python -m benchmarks.scale --stays 10000000 --workers 2 --step fit
python -m benchmarks.scale --stays 1000000 --workers 1 --workers 2
"""

import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import click
import dask
import pandas as pd
import psutil
from distributed import Client

from tests.simulated import cohort_of, local_cluster, quick_model, write_partition
from triage.extract.mapping import load_mapping
from triage.inference.partitioned_fit import fit_partitions, score_partitions
from triage.inference.request import FitRequest

STAYS_A_PARTITION = 100_000


@contextmanager
def measured(row, step):
    """Record a step's seconds, and the most memory that this process and the workers held together."""
    started, done = time.perf_counter(), threading.Event()

    def watch():
        me = psutil.Process()
        while not done.wait(0.5):
            with suppress(psutil.NoSuchProcess):
                held = sum(process.memory_info().rss for process in (me, *me.children(recursive=True)))
                row["peak GB"] = max(row.get("peak GB", 0), held / 1e9)

    threading.Thread(target=watch, daemon=True).start()
    yield
    done.set()
    row[f"{step} s"] = time.perf_counter() - started


def run(folder, cluster, steps):
    row, mapping, address = {}, load_mapping("demo"), cluster.scheduler_address
    started, seen = time.perf_counter(), set()

    def progress(fraction, text):
        if text not in seen:
            seen.add(text)
            click.echo(f"{time.perf_counter() - started:6.0f} s  {text}", err=True)

    if "fit" in steps:
        with measured(row, "fit"):
            model = fit_partitions(
                folder, mapping, FitRequest(), scheduler=address, progress=progress
            ).fit.model
        for attempt in model.diagnostics.earlier_attempts:
            click.echo(attempt, err=True)
        row |= {"R-hat": model.diagnostics.rhat_max, "Pareto k": model.diagnostics.pareto_k}
    else:
        cohort = cohort_of(pd.read_parquet(min(folder.iterdir())))
        model = quick_model(cohort.eligible, cohort, interactions=True)
    if "score" in steps:
        with tempfile.TemporaryDirectory() as out, measured(row, "score"):
            score_partitions(model, folder, mapping, out=Path(out, "risks"), scheduler=address)
    return row


@click.command()
@click.option("--stays", default=200_000, show_default=True)
@click.option("--workers", multiple=True, default=[1, 2], show_default=True, help="Repeat it to compare.")
@click.option("--memory", default="3GB", show_default=True, help="Each worker's limit.")
@click.option("--step", "steps", multiple=True, type=click.Choice(["fit", "score"]), default=["fit", "score"])
@click.option("--keep", type=click.Path(path_type=Path), help="Keep the partitions here for another run.")
def main(stays, workers, memory, steps, keep):
    # By default Dask hands every freed array back to the system, which costs a page fault to get again.
    dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None})
    partitions, rows = -(-stays // STAYS_A_PARTITION), {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(keep or scratch, str(stays))
        folder.mkdir(parents=True, exist_ok=True)
        if len(list(folder.iterdir())) < partitions:
            with local_cluster(max(workers)) as cluster, Client(cluster) as client:
                client.gather(
                    client.map(write_partition, range(partitions), folder=folder, stays=stays // partitions)
                )
        for count in workers:
            with local_cluster(count, memory_limit=memory) as cluster:
                rows[count] = run(folder, cluster, steps)
    table = pd.DataFrame(rows).T.rename_axis("workers")
    for step in table.filter(like=" s"):
        table[f"{step}peed-up"] = table[step].iloc[0] / table[step]
    print(f"{stays:,} stays in {partitions} partitions, {memory} a worker\n{table.round(2).to_string()}")


if __name__ == "__main__":
    main()
