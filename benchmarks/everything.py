"""Every command, Python call and page at each size: `python -m benchmarks.everything [--stays N]...`.

Commands are timed as whole processes, with their peak memory. Pages are timed in Chromium, from the click
in the menu until the script has ended and its charts are drawn: the first visit, then the median of the rest.
Then each tab is opened once, and each page's slowest is given.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import pandas as pd
import psutil

from benchmarks.clinic import CHART, PATIENT, timed
from tests.driving import Server, chromium, enter_as, go_to, new_page, settle, sign_in_as
from triage.cli.monitor import ALERT_STATUS
from triage.paths import DEMO_MARKER
from triage.roles import Role
from triage.store.workspace import open_workspace
from triage.web.navigation import PAGES

SEED = 2718  # used nowhere else, so nothing was tuned to these stays
VISITS = 3
READING_MS = 3000  # for signing in, and for reading the first page
COMMANDS = {
    "--help": "--help",
    "simulate": f"simulate --stays {{stays}} --seed {SEED} --out stays.csv",
    "propose": "propose stays.csv",
    "check": "check stays.csv --mapping demo",
    "import": "import stays.csv --mapping demo",
    "fit": "fit",
    "evaluate": "evaluate --json",
    "model approve": "model approve 1 --reason benchmark --yes",
    "model list": "model list",
    "model export": "model export --out posterior.nc",
    "model sensitivity": "model sensitivity",
    "score": "score stays.csv --out risks.csv",
    "simulate, one night": f"simulate --stays 200 --seed {SEED + 1} --out night.csv",
    "import, one night": "import night.csv",
    "imports": "imports",
    "withdraw": "withdraw 2 --reason benchmark",
    "monitor": "monitor",
    "report": "report --out report.html",
    "account add": "account add someone --role clinician",
    "audit verify": "audit verify",
    "audit export": "audit export --out log.csv",
    "backup": "backup --out backup.zip",
    "restore": "restore backup.zip --workspace restored",
}
# A child's peak memory starts at its parent's, so a small process runs each command and reports on it.
LAUNCHER = """
import resource, subprocess, sys, time

began = time.perf_counter()
status = subprocess.call([sys.executable, "-m", "triage.cli", *sys.argv[1:]], stdout=sys.stderr)
print(status, time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""
PYTHON = """
import resource, time, triage

def timed(name, call, *arguments):
    began = time.perf_counter()
    result = call(*arguments)
    print(name, time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    return result

cohort = timed("read_extract", triage.read_extract, "stays.csv", "demo")
model = timed("fit", triage.fit, cohort)
timed("predict", triage.predict, model, cohort)
timed("evaluate", triage.evaluate, model)
"""
DRAWN = """document.title.startsWith('{title}')
    && document.querySelector('[data-test-script-state=notRunning] h1')
    && !document.querySelector('[data-testid=stSkeleton], [data-stale=true]')
    && !document.querySelector('[data-testid=stPlotlyChart]:not(:has(.main-svg))')"""
TAB_DRAWN = """[...document.querySelectorAll('[role=tab][aria-selected=true]')]
        .some(tab => tab.innerText == "{name}")
    && [...document.querySelectorAll('[role=tabpanel]')].at(-1).querySelector('.stElementContainer')
    && """ + DRAWN.format(title="")


def commands(folder, stays):
    environment = os.environ | {"TRIAGE_WORKSPACE": "workspace"}
    folder.mkdir(parents=True)
    for name, command in COMMANDS.items():
        words = command.format(stays=stays).split()
        launch = [sys.executable, "-c", LAUNCHER, *words]
        done = subprocess.run(launch, cwd=folder, env=environment, capture_output=True, text=True)
        status, seconds, megabytes = map(float, done.stdout.split())
        if status not in (0, ALERT_STATUS):
            raise click.ClickException(f"triage {command} failed:\n{done.stderr}")
        yield f"triage {name}", seconds, megabytes
    (folder / "workspace" / DEMO_MARKER).touch()  # only now, since a demo takes no second import


def python_calls(folder, _):
    lines = subprocess.check_output([sys.executable, "-c", PYTHON], cwd=folder, text=True).splitlines()
    for name, seconds, megabytes in map(str.split, lines):
        yield f"triage.{name}()", float(seconds), float(megabytes)


def pages(folder, _):
    everyone = sign_in_as(open_workspace(folder / "workspace"), *Role, name="benchmark")
    began = time.perf_counter()
    with Server(folder / "workspace") as server, chromium() as browser:
        memory = psutil.Process(server.process.pid).memory_info
        yield "server start", time.perf_counter() - began, memory().rss / 2**20
        page = new_page(browser)
        page.wait_for_timeout(READING_MS)
        enter_as(page, server, everyone)
        loaded = page.evaluate("performance.now() - 400")  # less the time that `settle` waits to be sure
        yield "Streamlit and the first page", loaded / 1000, memory().rss / 2**20
        page.wait_for_timeout(READING_MS)
        waits = {}
        for _ in range(1 + VISITS):
            for title in [entry.title for entry in PAGES[2:]] + ["Worklist"]:
                link = page.get_by_test_id("stHeader").get_by_role("link", name=title, exact=True).first
                waits.setdefault(title, []).append(timed(page, server, DRAWN.format(title=title), link)[0])
            row = page.locator("tbody button").nth(len(waits["Worklist"]))
            waits.setdefault("Patient", []).append(timed(page, server, PATIENT, row)[0])
        for title, (first, *later) in waits.items():
            yield f"{title}, first visit", first / 1000, memory().rss / 2**20
            yield f"{title} page", statistics.median(later) / 1000, memory().rss / 2**20
        for title in waits:
            if title != "Patient":
                go_to(page, title)
            else:
                page.locator("tbody button").first.click()
                settle(page)
            if tabs := tab_waits(page, server):
                slowest = max(tabs, key=tabs.get)
                click.echo(
                    f"{title}: {', '.join(f'{tab} {ms:.0f}' for tab, ms in tabs.items())} ms", err=True
                )
                yield f"{title}, slowest tab", tabs[slowest] / 1000, memory().rss / 2**20
        go_to(page, "Policy")
        page.get_by_role("tab", name="Costs and effect").click()
        slider = page.get_by_role("slider", name="Cost of an offer")
        moves = [timed(page, server, CHART, slider, "ArrowRight")[0] for _ in range(9)]
        settle(page)
        yield "Policy slider", statistics.median(moves) / 1000, memory().rss / 2**20


def tab_waits(page, server):
    """Milliseconds for each tab but the first, in the page's last row of them."""
    row = page.get_by_role("tablist").last
    names = row.get_by_role("tab").all_inner_texts()[1:] if row.count() else []
    return {
        name: timed(page, server, TAB_DRAWN.format(name=name), row.get_by_role("tab", name=name), None)[0]
        for name in names
    }


PARTS = {"commands": commands, "pages": pages, "python": python_calls}


@click.command(help=__doc__)
@click.option("--stays", "sizes", multiple=True, type=int, default=(2_000, 100_000, 1_000_000))
@click.option(
    "--keep", type=click.Path(path_type=Path), help="Leave the files and workspaces in this folder."
)
@click.option("--only", multiple=True, type=click.Choice(PARTS), help="Later parts need a kept `commands`.")
def main(sizes: tuple[int, ...], keep: Path | None, only: tuple[str, ...]) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for stays in sizes:
            for part in only or PARTS:
                for name, seconds, megabytes in PARTS[part](Path(keep or scratch, str(stays)), stays):
                    click.echo(f"{stays:>9,} {name:28}{seconds:8.2f} s{megabytes:7.0f} MB", err=True)
                    rows.append({"": name, "stays": stays, "seconds": seconds, "MB": megabytes})
    table = pd.DataFrame(rows).pivot_table(index="", columns="stays", sort=False)
    if len(sizes) > 1:
        growth = table["seconds", sizes[-1]] / table["seconds", sizes[-2]]
        table["time", f"for {sizes[-1] / sizes[-2]:g} times the stays"] = growth
    print(table.round(2).to_string())


if __name__ == "__main__":
    main()
