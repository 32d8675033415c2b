"""Each way of installing, in a clean environment outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx
import pytest

from tests.driving import Server, enter_as, enter_demo, sign_in_as, tour
from triage.roles import Role
from triage.store.workspace import open_workspace, restore_workspace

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
def checkout(tmp_path_factory):
    """The working tree as a repository, in which someone has left things that must not ship."""
    leave_out = shutil.ignore_patterns(".venv", ".tools", ".git", "*_cache", "__pycache__", "workspace")
    folder = shutil.copytree(ROOT, tmp_path_factory.mktemp("source") / "checkout", ignore=leave_out)
    for name in PRIVATE:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("private")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in ("init -q", "add -A", "commit -q -m test"):
        subprocess.run([*git, *words.split()], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def wheel(checkout):
    build = [UV, "build", "-q", "--wheel", "--python", sys.executable, "-o", checkout.parent]
    subprocess.run(build, cwd=checkout, check=True)
    return next(checkout.parent.glob("*.whl"))


def installed(folder, *wanted):
    """The programs of a new environment."""
    subprocess.run([UV, "venv", "-q", "--python", sys.executable, "env"], cwd=folder, check=True)
    install = [UV, "pip", "install", "-q", "--python", "env", "-c", ROOT / "requirements.txt", *wanted]
    subprocess.run(install, cwd=folder, check=True)
    return folder / "env" / "bin"


def assert_serves_every_page(page, server, root, *, with_tabs):
    enter_as(page, server, sign_in_as(open_workspace(root), *Role))
    for place in tour(page, with_tabs=with_tabs):
        assert page.get_by_text("Demo: simulated patients").is_visible(), place
        assert page.get_by_text("Something went wrong").count() == 0, f"{place}\n{server.output}"
    assert httpx.get(f"{server.url}/_stcore/metrics", trust_env=False).status_code == 401


def test_the_wheel_holds_no_workspace_or_secret(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    assert "triage/_app/.streamlit/config.toml" in names
    assert [name for name in names if name.endswith(PRIVATE) or not name.startswith("triage")] == []


def test_from_the_wheel_the_demo_builds_itself_and_serves_every_page(wheel, tmp_path, page):
    command = [installed(tmp_path, wheel) / "triage", "demo", "--workspace", "demo", "--port"]
    with Server(command=command, patience=600, cwd=tmp_path) as server:
        for role, home in HOMES.items():
            enter_demo(page, server, role)
            assert page.title() == f"{home} · Triage"
        assert_serves_every_page(page, server, tmp_path / "demo", with_tabs=True)


@pytest.mark.parametrize("source", ["a git URL", "a clone"])
def test_from_git_the_demo_serves_every_page(source, checkout, demo_backup, tmp_path, page):
    """The demo is where its first start would have built it."""
    root = restore_workspace(demo_backup, tmp_path / "triage" / "demo").root
    if source == "a git URL":
        folder, programs = tmp_path, installed(tmp_path, f"git+{checkout.as_uri()}")
        command = [programs / "triage", "demo", "--port"]
    else:
        subprocess.run(["git", "clone", "-q", checkout, folder := tmp_path / "clone"], check=True)
        programs = installed(tmp_path, "-r", folder / "requirements.txt")
        command = [programs / "streamlit", "run", "app.py", "--server.port"]
    environment = os.environ | {"XDG_DATA_HOME": str(tmp_path)}
    with Server(command=command, patience=180, cwd=folder, env=environment) as server:
        assert_serves_every_page(page, server, root, with_tabs=False)
