import re
from datetime import date

import psutil
from playwright.sync_api import expect

from tests.driving import Server, enter_as, enter_demo, go_to, settle
from tests.extracts import messy_spreadsheet
from triage.cohort.simulation import simulate

FIT_MILLISECONDS = 900_000


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()
    settle(page)


def scroll_to(page, heading):
    settle(page)
    page.get_by_role("heading", name=heading).evaluate(
        "e => { e.style.scrollMargin = '60px'; e.scrollIntoView() }"
    )


def choose(page, box, option):
    page.get_by_role("combobox", name=box).click()
    press(page, option, "option")


def test_the_demo_shows_its_flow_its_gaps_and_its_source(page, server, shot):
    enter_demo(page, server, "analyst")
    expect(page.get_by_text("Excluded: died")).to_be_visible()
    shot(page, "data-cohort")
    press(page, "Missing values", "tab")
    expect(page.get_by_role("alert").filter(has_text="language is Spanish")).to_be_visible()
    shot(page, "data-missing")
    press(page, "Imports", "tab")
    expect(page.get_by_text("has SHA-256")).to_be_visible()
    press(page, "Upload", "tab")
    expect(page.get_by_text("The demo holds simulated patients only")).to_be_visible()


def test_from_an_unfamiliar_spreadsheet_to_a_worklist(page, workspace, signed_in, shot, tmp_path):
    stays = simulate(stays=2_000, seed=5, end=date.today(), years=1)
    spreadsheet = messy_spreadsheet(tmp_path / "discharges.xlsx", stays)
    with Server(workspace.root) as server:
        enter_as(page, server, signed_in(workspace, "analyst", "clinician", name="demo-user"))
        go_to(page, "Data")
        page.locator("input[type=file]").set_input_files(spreadsheet)
        expect(page.get_by_text("proposed from the headers and values")).to_be_visible()
        scroll_to(page, "Check the mapping")
        shot(page, "data-mapping")
        press(page, "Codes", "tab")
        choose(page, "OH", "Another hospital")
        press(page, "Preview")
        expect(page.get_by_text("'haemolysed' (discharges.xlsx row 7)")).to_be_visible()
        expect(page.get_by_text("own words")).to_have_count(0)
        scroll_to(page, "Preview")
        shot(page, "data-preview")
        assert not any(name in page.content() for name in stays["patient_name"][:20])

        press(page, "Import")
        press(page, "Cohort", "tab")
        page.get_by_role("link", name="Next: fit and review a model").click()
        press(page, "Start the fit")
        approve = page.get_by_role("button", name="Approve")
        approve.click(timeout=FIT_MILLISECONDS)
        page.get_by_role("dialog").get_by_role("textbox").fill("First model")
        press(page, "Confirm")
        expect(page.get_by_role("dialog")).to_have_count(0)
        go_to(page, "Worklist")
        in_hospital = stays.loc[stays["discharged_at"].isna(), "patient_name"]
        expect(page.get_by_text(re.compile("|".join(in_hospital))).first).to_be_visible()

        go_to(page, "Data")
        press(page, "Imports", "tab")
        press(page, "Withdraw")
        page.get_by_role("dialog").get_by_role("textbox").fill("A trial")
        press(page, "Withdraw import 1")
        expect(page.get_by_text("There are no stays yet")).to_be_visible()
        psutil.wait_procs(psutil.Process(server.process.pid).children(), FIT_MILLISECONDS / 1000)
        assert "  File " not in server.output
