"""Running a real server and driving it in Chromium, for tests and benchmarks."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.request import urlopen

from playwright.sync_api import expect, sync_playwright

from triage.roles import Role
from triage.services.guard import Caller
from triage.services.permissions import ROLE_NAMES
from triage.store import accounts
from triage.web.navigation import PAGES

PATIENCE_SECONDS = 60
CHROMIUM = os.environ.get("TRIAGE_CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
SCREEN = {"width": 1280, "height": 720}

expect.set_options(timeout=PATIENCE_SECONDS * 500)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """`triage serve` on a workspace folder, or any `command` that takes the port as its last argument."""

    def __init__(self, root=None, *, command=None, patience=PATIENCE_SECONDS, **popen):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._command = command or [
            sys.executable,
            "-m",
            "triage.cli",
            "serve",
            "--workspace",
            root,
            "--port",
        ]
        self._patience, self._popen = patience, popen
        self._log = Path(tempfile.mkdtemp(), "server.log")

    @property
    def output(self):
        return self._log.read_text()

    def start(self):
        with self._log.open("a") as log:
            command = [*map(str, self._command), str(self.port)]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **self._popen)
        deadline = time.monotonic() + self._patience
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), urlopen(f"{self.url}/_stcore/health", timeout=5):
                return self
            time.sleep(0.1)
        self.stop()
        raise AssertionError(f"The server did not start:\n{self.output}")

    def stop(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        stay_here = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic", stay_here])
        yield browser
        browser.close()


def new_page(browser, **options):
    context = browser.new_context(viewport=SCREEN, **options)
    context.set_default_timeout(PATIENCE_SECONDS * 1000)
    return context.new_page()


def settle(page):
    """Wait until the script has run and all that it drew is on screen."""
    page.wait_for_function(
        """() => {
            const busy = !document.querySelector('[data-test-script-state=notRunning] h1')
                || document.querySelector('[data-testid=stSkeleton], [data-stale=true]');
            if (busy || !window.calmSince) window.calmSince = performance.now();
            const calm = performance.now() - window.calmSince > 400;
            if (calm) window.calmSince = 0;
            return calm;
        }""",
        polling=50,
    )


def enter_demo(page, server, role):
    """One-click sign-in, landing on the role's first page."""
    page.goto(f"{server.url}/sign-in")
    page.get_by_role("button", name=re.compile(f"^{ROLE_NAMES[Role(role)]}")).click()
    settle(page)


def sign_in_as(workspace, *roles, name=None, hospitals=()):
    """A caller with a new sign-in to an account with these roles."""
    now = datetime.now(UTC)
    account = accounts.Account(name or "-".join(roles), tuple(map(Role, roles)), now, tuple(hospitals))
    with workspace.transaction(changes=True) as db:
        accounts.save(db, account)
        return Caller(workspace, accounts.start_sign_in(db, account.name, now))


def enter_as(page, server, caller):
    """Use a sign-in that was made outside the browser."""
    page.context.add_cookies([{"name": "triage_sign_in", "value": caller.token, "url": server.url}])
    page.goto(server.url)
    settle(page)


def go_to(page, title):
    page.get_by_test_id("stHeader").get_by_role("link", name=title, exact=True).first.click()
    expect(page).to_have_title(f"{title} · Triage")
    settle(page)


def tour(page, *, with_tabs=True):
    """Open every page in the menu, the first patient and every tab, yielding a name at each."""
    for entry in PAGES:
        if entry.title == "Patient":
            page.locator("tbody button").first.click()
            expect(page).to_have_title("Patient · Triage")
            settle(page)
        else:
            go_to(page, entry.title)
        yield entry.title
        if not with_tabs:
            continue
        seen = set(page.get_by_role("tab", selected=True).all_inner_texts())
        while unseen := [name for name in page.get_by_role("tab").all_inner_texts() if name not in seen]:
            page.get_by_role("tab", name=unseen[0], exact=True).first.click()
            settle(page)
            seen.add(unseen[0])
            yield f"{entry.title}, {unseen[0]}"
