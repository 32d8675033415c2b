"""On a real cluster of worker processes, all on loopback."""

import os
import re
import socket
from pathlib import Path
from types import SimpleNamespace

import dask
import numpy as np
import pandas as pd
import psutil
import pytest
from click.testing import CliRunner
from distributed import Client

import triage
from tests.simulated import END, cohort_of, local_cluster, quick_model, write_partition
from triage.cli.main import main
from triage.cohort.simulation import simulate
from triage.errors import TriageError
from triage.extract.levels import stack
from triage.extract.mapping import load_mapping
from triage.inference import cluster as cluster_module
from triage.inference import fitting
from triage.inference.cluster import spread
from triage.inference.partitioned_cohort import partitioned_cohort
from triage.inference.partitioned_fit import score_partitions
from triage.services.guard import operator_at
from triage.services.report import review_pack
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
def alone(folder, tmp_path_factory):
    """The partitions fitted by the command, in this process."""
    root = tmp_path_factory.mktemp("workspace")
    fitted = run(f"fit --partitions {folder} --mapping demo --no-interactions --workspace {root}")
    assert fitted.exit_code == 0, fitted.output
    workspace = operator_at(root).workspace
    with workspace.transaction() as db:
        [version] = models.versions(db)
    return SimpleNamespace(
        root=root,
        version=version,
        model=models.load_model(workspace, version),
        fitting=models.fitting_stays(workspace, version),
        held_out=models.held_out(workspace, version),
    )


def run(command):
    return CliRunner().invoke(main, command, catch_exceptions=False)


def test_the_work_is_done_by_other_processes(cluster):
    with spread(range(20), cluster.scheduler_address) as parts:
        assert parts.map(pow, 2).total(lambda square: [square]) == [n**2 for n in range(20)]
        assert os.getpid() not in parts.total(lambda part: [os.getpid()])


def test_workers_know_how_much_they_hold_so_that_they_can_spill(cluster):
    with spread([1], cluster.scheduler_address) as parts, Client(cluster, set_as_default=False) as client:
        held = parts.map(lambda part: SimpleNamespace(stays=np.ones(1_000_000)))
        assert held.total(lambda part: len(part.stays)) == 1_000_000
        assert max(client.nbytes(summary=False).values()) == pytest.approx(8e6, rel=0.01)


def test_a_fit_that_loses_a_worker_equals_the_one_from_a_single_process(
    cluster, folder, alone, monkeypatch, tmp_path
):
    lost, approximate = [], fitting.approximate

    def lose_a_worker_midway(*arguments, **options):
        approximation = approximate(*arguments, **options)
        with Client(cluster, set_as_default=False) as client:
            address, held = max(client.has_what().items(), key=lambda item: len(item[1]))
            worker = psutil.Process(client.run(os.getpid, workers=[address])[address])
        assert worker in psutil.Process().children(recursive=True)
        worker.kill()
        lost.extend(held)
        return approximation

    monkeypatch.setattr(fitting, "approximate", lose_a_worker_midway)
    address, out = cluster.scheduler_address, tmp_path / "risks"
    model = triage.fit_partitions(folder, "demo", scheduler=address, options={"interactions": False})
    assert lost
    assert np.array_equal(model.data["resampled_posterior"]["coefficient"][0], alone.model.coefficients)
    assert triage.predict_partitions(model, folder, out=out, scheduler=address) == 6000


def test_partitions_fit_what_one_table_of_the_same_stays_does(folder, alone):
    whole = cohort_of(pd.read_parquet(folder))
    same = whole.eligible[whole.eligible["stay_id"].isin(alone.fitting["stay_id"])]
    assert len(alone.fitting) + len(alone.held_out) == whole.flow.eligible
    assert alone.model.spec.readmitted == same["readmitted"].sum()
    risks = [model.predict(alone.held_out)["risk"] for model in (alone.model, quick_model(same, whole))]
    assert abs(risks[0] - risks[1]).mean() < 0.005


def test_the_candidate_can_be_evaluated_and_scores_alike_on_the_cluster(cluster, folder, alone, tmp_path):
    assert alone.version.state == "candidate"
    assert alone.version.fitting_count == pytest.approx(4 * alone.version.held_out_count, rel=0.01)
    assert run(f"evaluate --workspace {alone.root}").exit_code == 0
    address = cluster.scheduler_address
    score = f"score {folder} --out {tmp_path / 'risks'} --workspace {alone.root} --scheduler {address}"
    assert "Scored 6,000 stays" in run(score).output
    risks = pd.read_parquet(tmp_path / "risks").set_index("stay_id")
    assert np.array_equal(risks.loc[alone.held_out["stay_id"], "risk"], alone.held_out["risk"])
    assert "exists already" in run(score).output


def test_the_review_pack_does_not_take_the_workspaces_imports_for_the_partitions(alone):
    pack = review_pack(operator_at(alone.root)).decode()
    assert "fitted to a folder of partitions" in pack
    assert "within each partition" in pack
    assert "The data have changed" not in pack


def test_the_guides_recipe_keeps_patients_whole_and_the_cohort_the_same(tmp_path, monkeypatch):
    extract = simulate(stays=4000, seed=9, end=END)
    for year, stays in extract.groupby(extract["admitted_at"].dt.year):
        stays.to_csv(tmp_path / f"stays-{year}.csv", index=False)
    recipe = re.search(r"```python\n(import os.*?)```", GUIDE.read_text(), re.DOTALL)[1]
    monkeypatch.chdir(tmp_path)
    exec(recipe.replace("npartitions=100", "npartitions=5"), {})
    assert (tmp_path / "partitions").stat().st_mode & 0o077 == 0
    assert "patient_name" not in pd.read_parquet("partitions")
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
            alone.model, tmp_path, DEMO, out=tmp_path / "out", scheduler=cluster.scheduler_address
        )
    assert set(tmp_path.iterdir()) == before


def test_a_scheduler_that_does_not_answer_gets_a_plain_message(folder, tmp_path):
    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        result = run(f"fit --partitions {folder} --scheduler {address} --workspace {tmp_path}")
    assert result.exit_code == 1
    assert "No Dask scheduler answers" in result.output


def test_workers_with_other_code_are_refused(cluster, monkeypatch):
    monkeypatch.setattr(cluster_module, "_code_checksum", lambda: str(os.getpid()))
    with pytest.raises(TriageError, match="this version of Triage"), spread([1], cluster.scheduler_address):
        pass


def test_a_scheduler_with_no_workers_gets_a_plain_message(monkeypatch):
    monkeypatch.setattr(cluster_module, "SECONDS_FOR_WORKERS", 0.2)
    with (
        local_cluster(0) as empty,
        pytest.raises(TriageError, match="no workers"),
        spread([1], empty.scheduler_address),
    ):
        pass
