"""The clinician's day and the programme lead's policy, in a real browser."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.clinic import everyone, first, logged, look_and_decide, set_policy
from tests.driving import enter_as, enter_demo, go_to, settle
from triage.decision.words import in_100
from triage.services.demo_activity import seed_activity
from triage.services.patients import view_patient
from triage.services.worklist import View, worklist
from triage.store.appeals import appeal_table
from triage.store.decisions import decision_table
from triage.store.policies import live_policy

# What is wider than its box, unless that box scrolls or hides it on purpose.
CLIPPED = """() => {
    const within = root =>
        [...root.querySelectorAll('*')].flatMap(e => e.shadowRoot ? within(e.shadowRoot) : e);
    return within(document.querySelector('[data-testid=stMain]'))
        .filter(e => e instanceof HTMLElement && e.clientWidth > 2 && e.innerText.trim())
        .filter(e => e.scrollWidth > e.clientWidth + 1 && getComputedStyle(e).overflowX !== 'visible')
        .map(e => e.innerText.slice(0, 60));
}"""


@pytest.fixture(scope="module")
def nurse(served_demo, signed_in):
    """A colleague at work in the same workspace, outside the browser."""
    colleague = signed_in(served_demo, "clinician", name="colleague")
    seed_activity(clinician=colleague, lead=signed_in(served_demo, "lead"))
    return colleague


@pytest.fixture
def fresh(served_demo, nurse):
    """Nobody is decided, and places are not limited."""
    with served_demo.transaction(changes=True) as db:
        db.execute(decision_table.update().values(standing=False))
        db.execute(appeal_table.delete())
    set_policy(served_demo)


def row_of(page, patient):
    return page.locator(f'tr[data-stay="{patient["stay_id"]}"]')


def open_patient(page, patient):
    row_of(page, patient).get_by_role("button").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(patient["patient_name"])
    settle(page)


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    settle(page)


def tab_to(page, target):
    for _ in range(40):
        page.keyboard.press("Tab")
        if target.evaluate("element => element.matches(':focus')"):
            return
    raise AssertionError("The Tab key does not reach it.")


def faults(page):
    found = Axe().run(page, context="[data-testid=stMain]", options={"resultTypes": ["violations"]})
    return [
        (rule["id"], node["html"][:120])
        for rule in found.response["violations"]
        if rule["impact"] in ("serious", "critical")
        for node in rule["nodes"]
    ]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_nothing_is_clipped_or_inaccessible(open_page, server, served_demo, nurse, signed_in, shot, scheme):
    page, suffix = open_page(color_scheme=scheme), "-dark" if scheme == "dark" else ""
    enter_as(page, server, signed_in(served_demo, "clinician", "lead", name="demo-nurse"))

    def check(name):
        shot(page, name + suffix)
        assert (name, page.evaluate(CLIPPED), faults(page)) == (name, [], [])

    check("worklist")
    open_patient(page, worklist(nurse).rows.iloc[0])
    check("patient")
    go_to(page, "Policy")
    check("policy")


def test_a_view_and_a_decision_reach_the_audit_log(open_page, server, served_demo, nurse, signed_in, fresh):
    page, patient = open_page(), first(nurse)
    enter_demo(page, server, "clinician")
    expect(row_of(page, patient)).to_contain_text(f"{in_100(patient['risk'])}%")
    open_patient(page, patient)
    assert page.url == f"{server.url}/patient"
    expect(page.get_by_role("heading", name=f"About {in_100(patient['risk'])} in 100")).to_be_visible()
    page.get_by_role("button", name="Offer support").click()
    page.get_by_role("button", name="Record what happened").click()
    page.get_by_role("menuitem", name="Accepted").click()
    expect(page.get_by_role("heading", name="Accepted")).to_be_visible()

    enter_as(page, server, signed_in(served_demo, "lead", "auditor"))
    expect(page.get_by_role("definition").first).to_contain_text("10.2%")
    page.get_by_role("slider", name="Cost of an offer").press("ArrowRight")
    expect(page.get_by_role("definition").first).to_contain_text("10.6%")
    expect(page.locator(".js-plotly-plot")).to_contain_text("Threshold 10.6%")
    with served_demo.transaction() as db:
        assert live_policy(db).policy.offer_cost == 300
    page.get_by_role("button", name="Reset").click()
    expect(page.get_by_role("definition").first).to_contain_text("10.2%")

    go_to(page, "Governance")
    page.get_by_label("Who saw this patient?").fill(patient["patient_id"])
    page.keyboard.press("Enter")
    settle(page)
    for action in ("Patient: view", "Decision: record"):
        entry = page.locator("[role=grid] tr").filter(has_text=action).filter(has_text="demo-clinician")
        expect(entry.first).to_contain_text(patient["patient_id"])
    open_tab(page, "Decisions")
    expect(page.get_by_text(f"About {in_100(patient['risk'])} in 100")).to_be_visible()
    expect(page.get_by_text("Offered by demo-clinician").last).to_be_visible()
    assert patient["patient_name"] not in page.content()


def test_an_override_takes_three_clicks(page, server, nurse, fresh):
    patient = first(nurse)
    enter_demo(page, server, "clinician")
    open_patient(page, patient)
    page.get_by_role("button", name="Do not offer").click()
    page.get_by_role("menuitem", name="A return is planned").click()
    expect(page.get_by_role("heading", name="Not offered")).to_be_visible()
    made = view_patient(nurse, stay_id=patient["stay_id"]).decision
    assert (made.choice, made.override, made.reason) == ("no_offer", True, "planned_return")


def test_decisions_by_keyboard_alone(page, server, nurse, fresh):
    top, second, third = (row for _, row in worklist(nurse).rows.head(3).iterrows())
    enter_demo(page, server, "clinician")
    tab_to(page, row_of(page, top).get_by_role("button"))
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(second["patient_name"])
    settle(page)
    for name in ("Offer support", "Next patient", "Do not offer"):
        tab_to(page, page.get_by_role("button", name=name))
        page.keyboard.press("Enter")
        settle(page)
    expect(page.get_by_role("menu")).to_be_visible()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Not offered")).to_be_visible()
    made = [view_patient(nurse, stay_id=row["stay_id"]).decision for row in (top, second, third)]
    assert [decision and decision.choice for decision in made] == [None, "offer", "no_offer"]


def test_a_click_opens_the_patient_on_screen_after_the_list_reorders(page, server, nurse, fresh):
    top, second, third = (row for _, row in worklist(nurse).rows.head(3).iterrows())
    enter_demo(page, server, "clinician")
    look_and_decide(nurse, top["stay_id"], "offer")
    assert worklist(nurse).rows["stay_id"].iloc[1] == third["stay_id"]

    page.locator("tbody tr").nth(1).click()

    expect(page.get_by_role("heading", level=1)).to_have_text(second["patient_name"])
    settle(page)
    look_and_decide(nurse, second["stay_id"], "no_offer", reason="not_suitable")
    page.get_by_role("button", name="Offer support").click()
    expect(page.get_by_role("alert")).to_contain_text("colleague has decided about this patient: not offered")
    assert [view_patient(nurse, stay_id=row["stay_id"]).decision is None for row in (second, third)] == [
        False,
        True,
    ]


def test_two_people_cannot_both_take_the_last_place(open_page, server, served_demo, nurse, signed_in, fresh):
    hospital = everyone(nurse, View.TO_REVIEW)["hospital"].mode()[0]
    set_policy(served_demo, places={hospital: 1})
    pages = {name: open_page() for name in ("early", "late")}
    rows = everyone(nurse, hospital=hospital)
    for (name, page), (_, patient) in zip(pages.items(), rows.iterrows(), strict=False):
        enter_as(page, server, signed_in(served_demo, "clinician", name=name, hospitals=[hospital]))
        expect(page.get_by_text("1 place left today")).to_be_visible()
        page.get_by_role("radio", name=re.compile("^All")).click()
        open_patient(page, patient)

    pages["late"].get_by_role("button", name="Offer support").click()
    pages["early"].get_by_role("button", name="Offer support").click()
    expect(pages["early"].get_by_role("heading", name="Offered")).to_be_visible()
    pages["late"].get_by_role("menuitem").first.click()

    expect(pages["late"].get_by_role("alert")).to_contain_text("No place is left today")
    expect(pages["late"].get_by_role("button", name="Offer support")).to_be_disabled()
    assert "late" not in {entry["actor"] for entry in logged(served_demo, "decision.record")}


def test_filters_what_ifs_a_letter_and_an_appeal(page, server, served_demo, nurse, fresh):
    patient, grounds = everyone(nurse).iloc[-1], "![x](http://127.0.0.1:1/x) <b>lives</b> **alone**"
    enter_demo(page, server, "clinician")
    page.get_by_role("radio", name=re.compile("^All")).click()
    page.get_by_label("Search by name or record number").fill(patient["patient_id"])
    expect(page.locator("tbody tr")).to_have_count(1)
    open_patient(page, patient)

    open_tab(page, "What if")
    page.get_by_role("combobox", name="What might be different?").fill("Age:")
    page.get_by_role("option", name="Age:").first.click()
    page.keyboard.press("Escape")
    page.get_by_role("spinbutton", name="Age").fill("300")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Age must be from 0 to 120")).to_be_visible()
    page.get_by_role("spinbutton", name="Age").fill("90")
    page.keyboard.press("Enter")
    expect(page.get_by_text("With these changes")).to_be_visible()
    for name in ("Missing or unusual", "History", "Appeals"):
        open_tab(page, name)
    page.get_by_label("Why should this be looked at again?").fill(grounds)
    page.get_by_role("button", name="Lodge an appeal").click()
    expect(page.get_by_text("Open: due")).to_be_visible()
    assert grounds in page.get_by_test_id("stMain").inner_text().replace("\u2060", "")
    with page.expect_download() as letter:
        page.get_by_role("link", name="Explanation to print").click()
    assert patient["patient_name"] in letter.value.path().read_text()

    page.get_by_role("link", name="Back to the list").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(row_of(page, patient)).to_contain_text("Appeal open")


def test_adopting_a_policy(page, server, served_demo, fresh):
    enter_demo(page, server, "lead")
    expect(page.get_by_role("button", name="Adopt this policy")).to_be_disabled()
    open_tab(page, "Places a week")
    page.get_by_role("slider").first.press("Home")
    for name in ("Decision curve", "Who gains or loses", "By hospital", "Week by week"):
        open_tab(page, name)
    expect(page.locator(".js-plotly-plot")).to_contain_text("Places ran out in")
    page.get_by_role("button", name="Adopt this policy").click()
    page.get_by_label("Why?").fill("One team is closed")
    page.get_by_role("button", name="Adopt as version").click()
    expect(page.get_by_text("This is the live policy")).to_be_visible()
    open_tab(page, "Versions")
    expect(page.get_by_text("from no limit to 0")).to_be_visible()
    with served_demo.transaction() as db:
        assert list(live_policy(db).policy.places.values()) == [0]
