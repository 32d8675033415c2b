import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests import crashing
from tests.crashing import assert_whole, deciding, fitting, importing
from triage.services.guard import Caller


def test_killed_decisions_and_imports_lose_nothing_confirmed(demo_backup, new_folder):
    workspace, decided = crashing.real_copy(demo_backup, new_folder), []
    for seed, (work, after) in enumerate(
        [(deciding, 0.4), (deciding, 2), (importing, 0.5), (importing, 1.5)]
    ):
        confirmed = crashing.killed_during(new_folder, work, after=after, seed=seed)
        assert_whole(workspace, work, confirmed)
        decided += confirmed if work is deciding else []
    assert decided


def test_a_fit_killed_while_saving_leaves_no_half_written_model(demo_backup, tmp_path):
    workspace = crashing.real_copy(demo_backup, tmp_path)
    assert_whole(workspace, fitting, crashing.killed_during(tmp_path, fitting, after=0.3, seed=1))


@pytest.mark.skipif(os.geteuid() != 0, reason="Mounting a small disk needs root.")
def test_a_full_disk_gives_a_plain_error_and_work_goes_on_once_there_is_room(demo_backup, tmp_path):
    with crashing.small_disk(tmp_path, 100) as disk:
        workspace = crashing.real_copy(demo_backup, disk / "workspace")
        for seed, work in enumerate([deciding, importing, fitting]):
            with crashing.filled(disk, leaving=400_000):
                confirmed = crashing.until_it_fails(workspace, work, seed=seed)
            assert_whole(workspace, work, confirmed)
        assert_whole(
            workspace, deciding, [next(deciding(Caller(workspace, os_user="test"), lambda: None, 0))]
        )


@pytest.mark.skipif(not crashing.postgres_programs(), reason="Install the PostgreSQL server.")
def test_a_database_crash_loses_no_confirmed_decision(demo_backup, tmp_path):
    with crashing.own_postgres() as (url, restart), ThreadPoolExecutor() as pool:
        (tmp_path / "settings.toml").write_text(f'database = "{url}"')
        workspace = crashing.real_copy(demo_backup, tmp_path)
        assert_whole(
            workspace, deciding, crashing.decide_through_a_restart(workspace, restart, pool, after=3)
        )
