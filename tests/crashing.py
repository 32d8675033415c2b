"""Killing processes, filling a disk and restarting a database under real work, then checking what is left.

The tests do a few of each, and `benchmarks.durability` the full run.
"""

import itertools
import multiprocessing
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.clinic import look_and_decide
from tests.driving import free_port
from tests.simulated import END
from triage.cohort.simulation import simulate
from triage.errors import TriageError
from triage.paths import DEMO_MARKER
from triage.services.fits import run_fit
from triage.services.guard import Caller, operator_at
from triage.services.imports import import_files
from triage.services.worklist import View, worklist
from triage.store import audit, decisions, models, stays
from triage.store.workspace import restore_workspace

STAYS_AN_IMPORT = 300


def real_copy(demo_backup, root):
    """The demo's data and model in a workspace that accepts imports."""
    restore_workspace(demo_backup, root).engine.dispose()
    (root / DEMO_MARKER).unlink()
    return operator_at(root).workspace


def deciding(caller, started, seed):
    rows = worklist(caller, view=View.ALL).rows
    standing = dict(zip(rows["stay_id"], rows["choice"], strict=True))
    started()
    for stay in itertools.cycle(standing):
        standing[stay] = "no_offer" if standing[stay] == "defer" else "defer"
        reason = {"reason": "other", "note": "For a test"} if standing[stay] == "no_offer" else {}
        yield look_and_decide(caller, stay, standing[stay], **reason).id


def importing(caller, started, seed):
    started()
    for turn in itertools.count():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "stays.parquet")
            simulate(stays=STAYS_AN_IMPORT, seed=1 + 1000 * seed + turn, end=END).to_parquet(path)
            yield import_files(caller, [path]).number


def fitting(caller, started, seed):
    """With an odd seed the clock starts as sampling ends, so that the kill lands while the model is saved."""
    from_fraction = 0.95 if seed % 2 else 0.0
    while True:
        yield run_fit(caller, seed=seed, progress=lambda done, _: done >= from_fraction and started()).id


def _work(root, work, seed, pipe):
    for confirmed in work(operator_at(root), lambda: pipe.send(None), seed):
        pipe.send(confirmed)


def killed_during(root, work, *, after, seed):
    """Send `kill -9` this many seconds into the work. Gives the ids that the worker had confirmed."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    heard, told = context.Pipe(duplex=False)
    worker = context.Process(target=_work, args=(root, work, seed, told))
    worker.start()
    told.close()
    messages = [heard.recv()]
    time.sleep(after)
    assert worker.is_alive(), "the work failed by itself"
    worker.kill()
    worker.join()
    with suppress(EOFError):
        while True:
            messages.append(heard.recv())
    return [message for message in messages if message is not None]


def until_it_fails(workspace, work, *, seed=0, most=500):
    """The ids confirmed before the work met a plain error."""
    confirmed = []
    try:
        for each in itertools.islice(work(Caller(workspace, os_user="test"), lambda: None, seed), most):
            confirmed.append(each)
    except TriageError:
        return confirmed
    raise AssertionError("The work never failed.")


def assert_whole(workspace, work, confirmed):
    """The chain is unbroken, each change has its entry and each entry its change, and all of it opens."""
    assert workspace.chain.verify(workspace.engine).intact
    with workspace.transaction() as db:
        versions, imports = models.versions(db), stays.imports(db)
        kept = {
            deciding: ("decision.record", db.scalars(decisions.decision_table.select()).all()),
            importing: ("data.import", [entry.id for entry in imports]),
            fitting: ("model.fit", [version.id for version in versions]),
        }
        assert set(confirmed) <= set(kept[work][1])
        for action, ids in kept.values():
            search = audit.Search(actions=(action,), outcome=audit.DONE)
            assert len(audit.entries(db, search, limit=10**6)) == len(ids), action
        if work is importing:
            assert len(stays.held_stays(db, workspace).stays) == sum(entry.added for entry in imports)
    if work is fitting:
        for version in versions:
            assert models.read_model(workspace, version).diagnostics
            assert len(models.held_out(workspace, version)) == version.held_out_count


@contextmanager
def small_disk(folder, megabytes):
    """A real file system that can fill up. Needs root."""
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk, *, leaving):
    ballast = disk / "ballast"
    ballast.write_bytes(bytes(shutil.disk_usage(disk).free - leaving))
    yield
    ballast.unlink()


def postgres_programs():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin")) or [Path(shutil.which("initdb") or "").parent]
    return found[-1] if (found[-1] / "initdb").exists() else None


@contextmanager
def own_postgres():
    """A server that may be crashed. Gives its URL, and a function that stops it uncleanly and starts it."""
    user, port = "postgres" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [postgres_programs() / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--auth=trust", "--username=triage", "--encoding=UTF8", "--no-sync")
        run("pg_ctl", "-l", "log", "-o", f"-p {port} -k {folder}", "-w", "start")
        try:
            url = f"postgresql://triage@127.0.0.1:{port}/postgres"
            yield url, lambda: run("pg_ctl", "-l", "log", "-m", "immediate", "-w", "restart")
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def decide_through_a_restart(workspace, restart, pool, *, after):
    """Gives the decisions confirmed before the crash, and one made after it by the same process."""
    working = pool.submit(until_it_fails, workspace, deciding)
    time.sleep(after)
    restart()
    return [*working.result(), next(deciding(Caller(workspace, os_user="test"), lambda: None, 0))]
