"""On a real cluster of worker processes, all on loopback."""

import os
import re
import socket
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import psutil
import pytest
from click.testing import CliRunner
from distributed import Client

from tests.simulated import END, cohort_of, local_cluster, quick_model, write_partition
from triage.cli.main import main
from triage.cohort.simulation import simulate
from triage.errors import TriageError
from triage.extract.levels import stack
from triage.extract.mapping import load_mapping
from triage.inference import cluster as cluster_module
from triage.inference.cluster import spread
from triage.inference.partitioned_cohort import partitioned_cohort
from triage.inference.partitioned_fit import fit_partitions, score_partitions
from triage.inference.request import FitRequest
from triage.model.spec import FitOptions
from triage.services.guard import operator_at
from triage.store import models

DEMO = load_mapping("demo")
GUIDE = Path(__file__).parents[2] / "docs" / "scale.md"


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(2) as running:
        yield running


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("partitions")
    for seed in range(4):
        write_partition(seed, folder, 1500)
    return folder


@pytest.fixture(scope="module")
def alone(folder):
    return fit_partitions(folder, DEMO, FitRequest(options=FitOptions(interactions=False)))


def run(command):
    return CliRunner().invoke(main, command, catch_exceptions=False)


def test_the_work_is_done_by_other_processes(cluster):
    with spread(range(20), cluster.scheduler_address) as parts:
        assert parts.map(pow, 2).total(lambda square: [square]) == [n**2 for n in range(20)]
        assert os.getpid() not in parts.total(lambda part: [os.getpid()])


def test_a_fit_that_loses_a_worker_equals_the_one_from_a_single_process(cluster, folder, alone):
    killed = []

    def kill_the_worker_that_holds_most(fraction, text):
        if text == "Summing the stays":
            with Client(cluster, set_as_default=False) as client:
                address, held = max(client.has_what().items(), key=lambda item: len(item[1]))
                worker = psutil.Process(client.run(os.getpid, workers=[address])[address])
            assert worker in psutil.Process().children(recursive=True)
            worker.kill()
            killed.extend(held)

    request = FitRequest(options=FitOptions(interactions=False))
    done = fit_partitions(
        folder, DEMO, request, scheduler=cluster.scheduler_address, progress=kill_the_worker_that_holds_most
    )
    assert killed
    assert np.array_equal(done.fit.model.coefficients, alone.fit.model.coefficients)
    pd.testing.assert_frame_equal(done.held_out, alone.held_out)


def test_partitions_fit_what_one_table_of_the_same_stays_does(folder, alone):
    whole = cohort_of(pd.read_parquet(folder))
    fitting = whole.eligible[whole.eligible["stay_id"].isin(alone.fitting["stay_id"])]
    assert len(alone.fitting) + len(alone.held_out) == whole.flow.eligible
    assert alone.fit.model.spec.readmitted == fitting["readmitted"].sum()
    risks = [
        model.predict(alone.held_out)["risk"] for model in (alone.fit.model, quick_model(fitting, whole))
    ]
    assert abs(risks[0] - risks[1]).mean() < 0.005


def test_scores_from_the_cluster_equal_those_from_this_process(cluster, folder, alone, tmp_path):
    model, out = alone.fit.model, tmp_path / "risks"
    count, _ = score_partitions(model, folder, DEMO, out=out, scheduler=cluster.scheduler_address)
    risks = pd.read_parquet(out).set_index("stay_id")
    assert count == len(risks) == 6000
    expected = model.predict(alone.held_out)
    assert np.array_equal(risks.loc[alone.held_out["stay_id"], "risk"], expected["risk"])
    with pytest.raises(TriageError, match="exists already"):
        score_partitions(model, folder, DEMO, out=out)


def test_the_commands_make_a_candidate_to_evaluate_and_score_with(cluster, folder, tmp_path):
    common = f"--workspace {tmp_path / 'workspace'} --scheduler {cluster.scheduler_address}"
    fitted = run(f"fit --partitions {folder} --mapping demo --no-interactions {common}")
    assert fitted.exit_code == 0, fitted.output
    assert run(f"evaluate --workspace {tmp_path / 'workspace'}").exit_code == 0
    assert "Scored 6,000 stays" in run(f"score {folder} --out {tmp_path / 'risks'} {common}").output
    with operator_at(tmp_path / "workspace").workspace.transaction() as db:
        [version] = models.versions(db)
    assert version.state == "candidate"
    assert version.fitting_count == pytest.approx(4 * version.held_out_count, rel=0.01)


def test_the_guides_recipe_keeps_patients_whole_and_the_cohort_the_same(tmp_path, monkeypatch):
    extract = simulate(stays=4000, seed=9, end=END)
    for year, stays in extract.groupby(extract["admitted_at"].dt.year):
        stays.to_csv(tmp_path / f"stays-{year}.csv", index=False)
    recipe = re.search(r"```python\n(import dask.*?)```", GUIDE.read_text(), re.DOTALL)[1]
    monkeypatch.chdir(tmp_path)
    exec(recipe.replace("npartitions=100", "npartitions=5"), {})
    with partitioned_cohort(tmp_path / "partitions", DEMO) as cohort:
        found = stack(cohort.pieces.total(lambda piece: [piece.cohort.stays]))
    columns = ["stay_id", "readmitted", "earlier_stays", "days_since_last", "length_of_stay"]
    pd.testing.assert_frame_equal(
        found[columns].sort_values("stay_id", ignore_index=True), cohort_of(extract).stays[columns]
    )


def split_by_time(stays):
    return stays[:200], stays[200:]


def without_a_column(stays):
    return stays, simulate(stays=50, seed=2, end=END).drop(columns="payer")


def without_stay_numbers(stays):
    return stays, stays.drop(columns="stay_id")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (split_by_time, "in more than one partition"),
        (without_a_column, "differ in these columns: payer"),
        (without_stay_numbers, "1.parquet: The extract cannot be used"),
        (lambda stays: (), "holds no .parquet files"),
    ],
)
def test_bad_partitions_are_refused_and_nothing_is_written(cluster, alone, tmp_path, spoil, message):
    for number, stays in enumerate(spoil(simulate(stays=400, seed=1, end=END))):
        stays.to_parquet(tmp_path / f"{number}.parquet")
    before = set(tmp_path.iterdir())
    with pytest.raises(TriageError, match=message):
        score_partitions(
            alone.fit.model, tmp_path, DEMO, out=tmp_path / "out", scheduler=cluster.scheduler_address
        )
    assert set(tmp_path.iterdir()) == before


def test_a_scheduler_that_does_not_answer_gets_a_plain_message():
    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(TriageError, match="No Dask scheduler answers"), spread([1], address):
            pass


def test_a_scheduler_with_no_workers_gets_a_plain_message(monkeypatch):
    monkeypatch.setattr(cluster_module, "WAIT_FOR_WORKERS", "0.2s")
    with (
        local_cluster(0) as empty,
        pytest.raises(TriageError, match="no workers"),
        spread([1], empty.scheduler_address),
    ):
        pass
