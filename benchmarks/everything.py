"""Every command, Python call and page at each size: `python -m benchmarks.everything [--stays N]...`.

Commands are timed as whole processes, with their peak memory. Pages are timed in Chromium, from the click
in the menu until the script has ended and its charts are drawn: the first visit, then the median of the rest.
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
from triage.paths import DEMO_MARKER
from triage.roles import Role
from triage.store.workspace import open_workspace
from triage.web.navigation import PAGES

SEED = 2718  # used nowhere else, so nothing was tuned to these stays
VISITS = 3
COMMANDS = {
    "--help": "--help",
    "simulate": f"simulate --stays {{stays}} --seed {SEED} --out stays.csv",
    "check": "check stays.csv --mapping demo",
    "import": "import stays.csv --mapping demo",
    "fit": "fit",
    "evaluate": "evaluate --json",
    "model approve": "model approve 1 --reason benchmark --yes",
    "score": "score stays.csv --out risks.csv",
    "simulate, one night": f"simulate --stays 200 --seed {SEED + 1} --out night.csv",
    "import, one night": "import night.csv",
    "monitor": "monitor",
    "report": "report --out report.html",
    "audit verify": "audit verify",
    "backup": "backup --out backup.zip",
    "restore": "restore backup.zip --workspace restored",
}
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


def commands(folder, stays):
    environment = os.environ | {"TRIAGE_WORKSPACE": "workspace"}
    folder.mkdir(parents=True)
    for name, command in COMMANDS.items():
        words = command.format(stays=stays).split()
        with tempfile.TemporaryFile("w+") as log:
            began = time.perf_counter()
            process = subprocess.Popen(
                [sys.executable, "-m", "triage.cli", *words],
                cwd=folder,
                env=environment,
                stdout=log,
                stderr=log,
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
            log.seek(0)
            said = log.read()
        # `monitor` reports the simulated coding change through its exit status.
        if status and (words[0] != "monitor" or "Error" in said):
            raise click.ClickException(f"triage {command} failed:\n{said}")
        yield f"triage {name}", seconds, usage.ru_maxrss / 1024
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
        enter_as(page, server, everyone)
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
        go_to(page, "Policy")
        slider = page.get_by_role("slider", name="Cost of an offer")
        moves = [timed(page, server, CHART, slider, "ArrowRight")[0] for _ in range(9)]
        settle(page)
        yield "Policy slider", statistics.median(moves) / 1000, memory().rss / 2**20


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
