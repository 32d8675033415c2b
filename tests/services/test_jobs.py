import os
import subprocess
import sys
import time

import psutil
import pytest

from triage.errors import TriageError
from triage.services.fits import run_fit, start_fit
from triage.services.jobs import cancel, recent_jobs
from triage.services.models import register
from triage.services.sensitivity import run_sensitivity


@pytest.fixture
def analyst(demo, signed_in):
    return signed_in(demo, "analyst", name="ann")


def process_at_work(analyst, job):
    """Waits until the job's process holds its lock."""
    deadline = time.monotonic() + 600
    while recent_jobs(analyst)[0].text == "Starting":
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return next(child for child in psutil.Process().children() if job.id in child.cmdline())


@pytest.mark.parametrize("database", ["sqlite"])
def test_a_killed_fit_is_recorded_as_interrupted_and_leaves_no_model(demo, analyst):
    job = start_fit(analyst)
    with pytest.raises(TriageError, match="ann has a fit running"):
        start_fit(analyst)
    process = process_at_work(analyst, job)
    assert process.nice() > os.nice(0) or os.nice(0) == 19
    process.kill()
    process.wait()
    assert recent_jobs(analyst)[0].job.state == "interrupted"
    assert len(register(analyst).versions) == 1
    assert [path.name for path in demo.folder("jobs").iterdir()] == ["errors.log"]


@pytest.mark.parametrize("database", ["sqlite"])
def test_a_cancelled_fit_ends_its_process_and_leaves_no_model(demo, analyst):
    job = start_fit(analyst)
    process = process_at_work(analyst, job)
    cancel(analyst, job_id=job.id)
    process.wait(600)
    ended = recent_jobs(analyst)[0].job
    assert (ended.state, ended.message) == ("cancelled", "Cancelled by ann.")
    assert len(register(analyst).versions) == 1
    assert (demo.folder("jobs") / "errors.log").read_text() == ""


@pytest.mark.parametrize(
    ("error", "state", "message"),
    [
        (KeyboardInterrupt(), "interrupted", "Nothing was saved"),
        (ValueError("Mrs Ada Byron"), "failed", "unexpected ValueError"),
    ],
)
def test_a_job_that_stops_says_why_without_quoting_a_library(analyst, error, state, message):
    def stop(fraction, text):
        raise error

    with pytest.raises(type(error)):
        run_sensitivity(analyst, progress=stop)
    job = recent_jobs(analyst)[0].job
    assert job.state == state
    assert message in job.message
    assert "Byron" not in job.message


@pytest.mark.parametrize("database", ["sqlite"])
def test_a_mistaken_request_is_explained_and_starts_nothing(analyst):
    before = len(recent_jobs(analyst))
    for asked, words in [
        ({"holdout": 1}, "holdout should be less than 1"),
        ({"holdout": float("nan")}, "holdout"),
        ({"seed": -1}, "seed should be"),
        ({"options": {"add": ["language"]}}, "Say why language"),
        ({"options": {"leave_out": ["shoe_size"]}}, "shoe_size cannot be left out"),
    ]:
        with pytest.raises(TriageError, match=words):
            run_fit(analyst, **asked)
    assert len(recent_jobs(analyst)) == before


def test_nothing_that_the_web_process_loads_imports_pymc():
    script = """
import importlib, pkgutil, sys
import triage.services, triage.web
for package in (triage.services, triage.web):
    for module in pkgutil.iter_modules(package.__path__, package.__name__ + "."):
        importlib.import_module(module.name)
print(sorted({"pymc", "pytensor", "nutpie", "numba", "triage.web.model_fitting"} & set(sys.modules)))
"""
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert loaded.stdout.strip() == "['triage.web.model_fitting']"
