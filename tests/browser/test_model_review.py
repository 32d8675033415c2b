"""The Model review page, from a first look to a second model's approval and rollback."""

import re

import psutil
import pytest
from playwright.sync_api import expect

from tests.driving import enter_demo, go_to, settle
from triage.services.guard import Caller
from triage.services.jobs import recent_jobs

FIT_MILLISECONDS = 900_000
TYPED = "![x](http://127.0.0.1:9/x.png) **bold**"


@pytest.fixture
def review_as(open_page, server):
    def open_review(role, **options):
        page = open_page(**options)
        enter_demo(page, server, role)
        go_to(page, "Model review")
        return page

    return open_review


def open_tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()
    settle(page)


def decide(page, action, reason):
    page.get_by_role("button", name=action).click()
    page.get_by_role("dialog").get_by_role("textbox").fill(reason)
    page.get_by_role("dialog").get_by_role("button", name="Confirm").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    settle(page)


def test_the_verdict_comes_first_and_each_tab_has_its_evidence(review_as):
    page = review_as("analyst")
    expect(page.get_by_text(re.compile("^Model 1 (passes|shows|needs)"))).to_be_in_viewport()
    expect(page.get_by_text(re.compile(r"AUROC 0\.[67].* LACE at 0\."))).to_be_in_viewport()
    for tab, words in {
        "Held-out results": "Net benefit at 10%: Model 1",
        "Effects": "Highest odds",
        "Hospitals": "Raw rates run from",
        "Fit to the data": "groups are within the simulated range",
        "Model and priors": "The priors allow an overall rate",
        "Compare": "There is only one version",
        "Record": "pymc",
    }.items():
        open_tab(page, tab)
        expect(page.get_by_text(words).first).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Posterior as netCDF").click()
    assert download.value.path().read_bytes().startswith(b"\x89HDF")


def test_a_fit_from_the_page_is_approved_by_another_and_rolled_back(review_as, server, served_demo, shot):
    analyst = review_as("analyst")
    open_tab(analyst, "New fit")
    analyst.get_by_role("button", name="Start the fit").click()
    analyst.get_by_role("button", name="Cancel").click()
    expect(analyst.get_by_text("The fit is cancelled")).to_be_visible()

    settle(analyst)
    analyst.get_by_text("Look for inputs that act together").click()
    analyst.get_by_role("combobox", name="Leave out these inputs").fill("Sodium")
    analyst.get_by_role("option", name="Sodium").click()
    analyst.keyboard.press("Escape")
    analyst.get_by_role("button", name="Start the fit").click()
    expect(analyst.get_by_text(re.compile("^Fit by"))).to_be_visible()
    expect(analyst.get_by_text(re.compile("^Model 2 (passes|shows|needs)"))).to_be_visible(
        timeout=FIT_MILLISECONDS
    )
    psutil.wait_procs(psutil.Process(server.process.pid).children(), FIT_MILLISECONDS / 1000)
    states = [status.job.state for status in recent_jobs(Caller(served_demo, os_user="test"))]
    assert states[:3] == ["finished", "finished", "cancelled"]

    open_tab(analyst, "Sensitivity")
    expect(analyst.get_by_text("Only complete stays fitted").first).to_be_visible()
    open_tab(analyst, "Compare")
    expect(analyst.get_by_role("row", name=re.compile("Leave out.*sodium.*none"))).to_be_visible()
    open_tab(analyst, "Checks")
    expect(analyst.get_by_text("someone else must approve it")).to_be_visible()
    assert not any(
        "pytensor" in part.path or "nutpie" in part.path
        for part in psutil.Process(server.process.pid).memory_maps()
    )

    lead = review_as("lead")
    expect(lead.get_by_text("Against the live model")).to_be_visible()
    shot(lead, "model-review")
    decide(lead, "Approve model 2", TYPED)
    expect(lead.get_by_text("Model 2 (live)").last).to_be_visible()
    lead.get_by_role("combobox", name="Version").click()
    lead.get_by_role("option", name="Model 1 (retired)").click()
    decide(lead, "Roll back to model 1", "Sodium matters")
    expect(lead.get_by_role("button", name="Retire model 1")).to_be_visible()


def test_an_auditor_signs_off_and_suspends_and_everyone_is_told(review_as, open_page, server):
    auditor = review_as("auditor")
    expect(auditor.get_by_role("tab", name="New fit")).to_have_count(0)
    auditor.get_by_role("combobox", name="Version").click()
    auditor.get_by_role("option", name="(live)").click()
    auditor.get_by_role("button", name="Record an independent review").click()
    auditor.get_by_text("Changes needed").click()
    auditor.get_by_role("textbox", name="What the review found").fill("Understates one language group")
    auditor.get_by_role("button", name="Sign off").click()
    expect(auditor.get_by_text("the live model needs changes")).to_be_visible()
    decide(auditor, "Suspend recommendations", TYPED)

    nurse = open_page()
    enter_demo(nurse, server, "clinician")
    expect(nurse.get_by_text("**bold**").first).to_be_visible()
    expect(nurse.locator("img[src*='x.png']")).to_have_count(0)
