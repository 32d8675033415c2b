"""The wheel, in a clean environment outside the checkout."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.driving import Server, enter_as, enter_demo, sign_in_as, tour
from triage.roles import Role
from triage.store.workspace import open_workspace

ROOT = Path(__file__).parents[2]
UV = shutil.which("uv") or shutil.which(ROOT / ".tools" / "bin" / "uv")
PRIVATE = (".streamlit/secrets.toml", "workspace/triage.db", "data/our_patients.csv")
HOMES = {
    "clinician": "Worklist",
    "lead": "Policy",
    "analyst": "Data",
    "auditor": "Fairness",
    "admin": "Accounts",
}

pytestmark = pytest.mark.skipif(not UV, reason="Install uv, or run `make test`.")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from a checkout in which someone has left things that must not ship."""
    folder = tmp_path_factory.mktemp("wheel")
    leave_out = shutil.ignore_patterns(".venv", ".tools", ".git", "*_cache", "__pycache__", "workspace")
    checkout = shutil.copytree(ROOT, folder / "checkout", ignore=leave_out)
    for name in PRIVATE:
        (checkout / name).parent.mkdir(exist_ok=True)
        (checkout / name).write_text("private")
    subprocess.run(
        [UV, "build", "-q", "--wheel", "--python", sys.executable, "-o", folder], cwd=checkout, check=True
    )
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_no_workspace_or_secret(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    assert "triage/_app/.streamlit/config.toml" in names
    assert [name for name in names if name.endswith(PRIVATE) or not name.startswith("triage")] == []


def test_the_installed_demo_builds_itself_and_serves_every_page(wheel, tmp_path, page):
    subprocess.run([UV, "venv", "-q", "--python", sys.executable, "env"], cwd=tmp_path, check=True)
    install = [UV, "pip", "install", "-q", "--python", "env", "-c", ROOT / "requirements.txt", wheel]
    subprocess.run(install, cwd=tmp_path, check=True)
    command = [tmp_path / "env" / "bin" / "triage", "demo", "--workspace", "demo", "--port"]
    server = Server(command=command, cwd=tmp_path).start(patience=600)
    try:
        for role, home in HOMES.items():
            enter_demo(page, server, role)
            assert page.title() == f"{home} · Triage"
        enter_as(page, server, sign_in_as(open_workspace(tmp_path / "demo"), *Role))
        for place in tour(page):
            assert page.get_by_text("Demo: simulated patients").is_visible(), place
            assert page.get_by_text("Something went wrong").count() == 0, f"{place}\n{server.output}"
    finally:
        server.stop()
