"""A real server and a real browser."""

import os
from pathlib import Path

import pytest

from tests.driving import CHROMIUM, Server, chromium, new_page, settle
from triage.store.workspace import restore_workspace

SCREENSHOTS = Path(__file__).parents[2] / "docs" / "screenshots"


@pytest.fixture
def database():
    return "sqlite"


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Install Chromium, or set TRIAGE_CHROMIUM to its path.")
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def served_demo(browser, demo_backup, tmp_path_factory):
    """The workspace behind `server`: a copy of the small demo that one module's tests share."""
    return restore_workspace(demo_backup, tmp_path_factory.mktemp("served"))


@pytest.fixture(scope="module")
def server(served_demo):
    with Server(served_demo.root) as running:
        yield running
        assert "  File " not in running.output, f"A page crashed:\n{running.output}"


@pytest.fixture
def open_page(browser):
    """`open_page(color_scheme="dark")` gives a tab in a new browser profile. None may ask another host."""
    pages, asked = [], []

    def open_(**options):
        pages.append(new_page(browser, **options))
        pages[-1].context.on("request", lambda request: asked.append(request.url))
        return pages[-1]

    yield open_
    for page in pages:
        page.context.close()
    assert [url for url in asked if not url.startswith(("http://127.0.0.1:", "blob:", "data:"))] == []


@pytest.fixture
def page(open_page):
    return open_page()


@pytest.fixture
def shot(tmp_path):
    """Take a screenshot. With TRIAGE_SCREENSHOTS=1 it replaces the manual's of that name."""

    def take(page, name):
        settle(page)
        shown = SCREENSHOTS / f"{name}.png"
        retake = os.environ.get("TRIAGE_SCREENSHOTS") and shown.exists()
        page.screenshot(path=shown if retake else tmp_path / shown.name)

    return take
