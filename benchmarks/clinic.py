"""How long a clinician and a programme lead wait, in Chromium: `python -m benchmarks.clinic [--stays N]`.

Each time runs from the key press to the frame that shows the result, charts included. The stays
are packed into few enough months that about `--open` of them are on the worklist.
"""

import tempfile
from datetime import date
from pathlib import Path

import click
import numpy as np
import psutil
from playwright.sync_api import Locator, Page

from tests.driving import Server, chromium, enter_demo, go_to, new_page, settle
from triage.cohort.simulation import simulate
from triage.decision.policy import Policy
from triage.extract.mapping import load_mapping
from triage.paths import DEMO_MARKER
from triage.roles import Role
from triage.services.fits import run_fit
from triage.services.guard import Caller, operator_at
from triage.services.imports import import_files
from triage.services.models import approve
from triage.services.policy import adopt_policy
from triage.services.sign_in import sign_in_to_demo
from triage.services.worklist import View, worklist

DAYS_ON_THE_LIST = 8
LEAST_YEARS = 0.4

type Times = tuple[float, float, float]  # waited, then the server's and the browser's processor time

# Resolves with the milliseconds from the next `start` event until `shown` is truthy and has changed.
STOPWATCH = """([shown, start]) => {
    const read = new Function(`return ${shown}`), before = read();
    window.waited = new Promise(done => {
        addEventListener(start, event => {
            const look = () => {
                const now = read();
                if (now && now !== before) setTimeout(() => done(performance.now() - event.timeStamp));
                else requestAnimationFrame(look);
            };
            requestAnimationFrame(look);
        }, {capture: true, once: true});
    });
}"""
CHART = "document.querySelector('.js-plotly-plot .annotation-text')?.textContent"
PATIENT = "document.querySelector('.drivers') && document.querySelector('.risk')?.textContent"
ROWS = """[...document.querySelectorAll('.st-key-worklist-table *')].some(
    element => element.shadowRoot?.querySelector('tbody tr'))"""


def build(root: Path, stays: int, listed: int) -> None:
    root.mkdir(parents=True, exist_ok=True)
    (root / DEMO_MARKER).touch()
    workspace = operator_at(root).workspace
    analyst, lead = (
        Caller(workspace, sign_in_to_demo(Caller(workspace), role=role)) for role in (Role.ANALYST, Role.LEAD)
    )
    years = max(stays * DAYS_ON_THE_LIST / listed / 365, LEAST_YEARS)
    extract = root / "stays.parquet"
    simulate(stays=stays, seed=7, end=date.today(), years=years).to_parquet(extract, index=False)
    import_files(analyst, [extract], load_mapping("demo"))
    approve(lead, model_id=run_fit(analyst).id, reason="For a benchmark")
    a_week = stays / years / 52 / 8
    adopt_policy(
        lead, policy=Policy(default_places=round(0.3 * a_week)), reason="For a benchmark", replaces=0
    )


def processor_time(server: Server) -> np.ndarray:
    """Milliseconds used so far by the server, and by the browser's pages."""
    tabs = [
        child
        for child in psutil.Process().children(recursive=True)
        if "--type=renderer" in " ".join(child.cmdline())
    ]
    groups = [psutil.Process(server.process.pid)], tabs
    return 1000 * np.array([sum(sum(process.cpu_times()[:2]) for process in group) for group in groups])


def timed(page: Page, server: Server, shown: str, target: Locator, key: str | None = "Enter") -> Times:
    """With no key, the target is clicked."""
    if key:
        target.focus()
    page.evaluate(STOPWATCH, [shown, "keydown" if key else "pointerdown"])
    before = processor_time(server)
    page.keyboard.press(key) if key else target.click()
    waited = page.evaluate("window.waited")
    used = processor_time(server) - before
    settle(page)
    return waited, *used


def measure(root: Path, repeats: int) -> dict[tuple[str, int], list[Times]]:
    """By action and its target in milliseconds."""
    with Server(root) as server, chromium() as browser:
        page = new_page(browser)
        enter_demo(page, server, "clinician")
        patients, lists = [], []
        for turn in range(repeats // 2 + 1):
            patients.append(timed(page, server, PATIENT, page.locator("tbody button").nth(turn % 20)))
            lists.append(timed(page, server, ROWS, page.get_by_role("link", name="Back to the list")))
        page.context.close()

        page = new_page(browser)
        enter_demo(page, server, "lead")
        go_to(page, "Policy")
        slider = page.get_by_role("slider", name="Cost of an offer")
        moves = [timed(page, server, CHART, slider, "ArrowRight") for _ in range(repeats)]
    return {
        ("first patient in a new tab", 1000): patients[:1],
        ("open a patient", 1000): patients[1:],
        ("open the worklist", 1000): lists,
        ("move a slider", 300): moves,
    }


@click.command(help=__doc__)
@click.option("--stays", default=100_000)
@click.option("--open", "listed", default=5_000)
@click.option("--repeats", default=20)
@click.option("--keep", type=click.Path(path_type=Path), help="Build the workspace here, or reuse it.")
def main(stays: int, listed: int, repeats: int, keep: Path | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = keep or Path(folder)
        if not (root / DEMO_MARKER).exists():
            build(root, stays, listed)
        print(f"{worklist(operator_at(root)).counts[View.ALL]:,} patients on the list")
        print(f"{'ms':28}{'median':>8}{'p95':>8}{'server':>8}{'browser':>8}{'p95 / target':>14}")
        for (action, target), times in measure(root, repeats).items():
            waited, serving, drawing = np.median(times, axis=0)
            p95 = np.quantile(times, 0.95, axis=0)[0]
            print(f"{action:28}{waited:8.0f}{p95:8.0f}{serving:8.0f}{drawing:8.0f}{p95 / target:14.2f}")


if __name__ == "__main__":
    main()
