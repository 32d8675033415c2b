"""Building the demo, through the same import, fit, approval and scoring as a hospital's own data."""

import shutil
from datetime import date
from pathlib import Path

from filelock import FileLock

from triage.cohort.simulation import simulate
from triage.extract.mapping import load_mapping
from triage.paths import DEMO_MARKER
from triage.progress import ProgressCallback, unwatched
from triage.roles import Role
from triage.services.demo_activity import seed_activity
from triage.services.fits import run_fit
from triage.services.guard import Caller, operator_at
from triage.services.imports import import_files
from triage.services.models import approve
from triage.services.refresh import refresh
from triage.services.sensitivity import start_sensitivity
from triage.services.sign_in import sign_in_to_demo, sign_out

STAYS, SEED = 60_000, 0


def build_demo(
    root: Path, *, stays: int = STAYS, with_activity: bool = True, progress: ProgressCallback = unwatched
) -> None:
    """Built beside `root` and then renamed, so that an interrupted build is simply begun again."""
    root.parent.mkdir(parents=True, exist_ok=True)
    building = root.with_name(f".{root.name}.building")
    with FileLock(root.with_name(f".{root.name}.lock")):
        if (root / DEMO_MARKER).exists():
            return
        shutil.rmtree(building, ignore_errors=True)
        building.mkdir(mode=0o700)
        (building / DEMO_MARKER).touch(mode=0o600)
        builder = operator_at(building)
        workspace = builder.workspace
        team = {role: Caller(workspace, sign_in_to_demo(Caller(workspace), role=role)) for role in Role}
        _fill(team, stays, with_activity, progress)
        progress(0.9, "Preparing the pages")
        refresh(builder)
        for member in team.values():
            sign_out(member)
        workspace.engine.dispose()
        if root.exists():
            root.rmdir()
        building.rename(root)
    if with_activity:
        start_sensitivity(operator_at(root))  # in the background: only one tab waits for it
    progress(1, "The demo is ready")


def _fill(team: dict[Role, Caller], stays: int, with_activity: bool, progress: ProgressCallback) -> None:
    analyst = team[Role.ANALYST]
    progress(0.03, f"Simulating {stays:,} stays")
    extract = analyst.workspace.root / "simulated-stays.parquet"
    simulate(stays=stays, seed=SEED, end=date.today()).to_parquet(extract, index=False)
    progress(0.08, "Importing them")
    import_files(analyst, [extract], load_mapping("demo"))
    extract.unlink()
    version = run_fit(analyst, seed=SEED, progress=lambda done, text: progress(0.15 + 0.65 * done, text))
    progress(0.8, "Approving the model")
    approve(team[Role.LEAD], model_id=version.id, reason="Approved for the demo, on simulated patients.")
    if with_activity:
        progress(0.85, "Adding a morning's decisions")
        seed_activity(clinician=team[Role.CLINICIAN], lead=team[Role.LEAD])
