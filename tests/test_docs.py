"""The manual's commands run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from tests.crashing import real_copy
from tests.simulated import END
from triage.cli.main import main
from triage.cohort.simulation import simulate

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
START_EMPTY = ("README.md", "your-data.md")
# These need a server, a cluster or an open alert. The browser, cluster and monitoring tests run them.
RUN_ELSEWHERE = re.compile(r"^triage (serve|demo)|--scheduler|--acknowledge|--recalibrate")


def commands(page):
    blocks = re.findall(r"```(?:sh|powershell)\n(.*?)```", page.read_text(), re.DOTALL)
    return [
        line.strip() for block in blocks for line in block.splitlines() if line.strip().startswith("triage ")
    ]


def parses(words):
    context = click.Context(main)
    command = main.get_command(context, words[0])
    return command.make_parser(context).parse_args(words[1:])


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_a_pages_commands_run_in_order(page, demo_backup, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRIAGE_WORKSPACE", str(tmp_path / "triage-workspace"))
    stays = simulate(stays=500, seed=3, end=END).drop(columns="true_risk")
    stays[:400].to_excel("discharges.xlsx", index=False)
    stays.to_csv("stays.csv", index=False)
    if page.name not in START_EMPTY:
        real_copy(demo_backup, tmp_path / "triage-workspace")
    for line in commands(page):
        command, _, into = line.replace("~", str(tmp_path)).partition(" > ")
        words = shlex.split(command, comments=True)[1:]
        if RUN_ELSEWHERE.search(line):
            assert parses(words)
            continue
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        assert result.exit_code == 0 or (words == ["monitor"] and "Error" not in result.stderr), result.output
        if into:
            Path(into.split()[0]).write_text(result.stdout)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_resolves_and_every_screenshot_is_shown():
    linked, broken = set(), []
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
            name, _, anchor = link.partition("#")
            target = (page.parent / name).resolve() if name else page
            linked.add(target)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []
    assert {*PAGES[1:], *(ROOT / "docs" / "screenshots").iterdir()} - linked == set()
