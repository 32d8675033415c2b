import re
from datetime import UTC, datetime

from playwright.sync_api import expect

from tests.driving import enter_demo, settle
from tests.held_out import with_held_out, with_odd_payers
from triage.store.decisions import Decision, add_decision
from triage.store.models import approved, held_out


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    settle(page)
    return page.get_by_role("tabpanel", name=name)


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()
    settle(page)


def test_an_auditor_reads_every_view_and_takes_the_review_pack(page, server, shot, tmp_path):
    enter_demo(page, server, "auditor")
    expect(page.get_by_text("Subgroups audited")).to_be_visible()
    expect(page.get_by_text("Above the dotted line")).to_be_visible()
    shot(page, "fairness")
    for tab, said in {
        "Every subgroup": "subgroups flagged",
        "Offers": "Offer rate: from",
        "Clinicians’ decisions": re.compile("No decisions to audit yet|Offers, overrides and appeals"),
        "Trade-offs": "Equal sensitivity would move",
        "Unlisted groups": "Mixture models find kinds of stay",
        "Other scores": "Findings for LACE",
    }.items():
        expect(open_tab(page, tab)).to_contain_text(said)

    open_tab(page, "Every subgroup").evaluate("panel => panel.scrollIntoView()")
    shot(page, "fairness-subgroups")
    page.get_by_role("heading", name="Fairness").scroll_into_view_if_needed()  # a menu closes on scrolling
    settle(page)
    choose(page, "Attribute", "Age")
    choose(page, "Crossed with", "Sex")
    expect(page.get_by_text("80 and over × Female")).to_be_attached()

    with page.expect_download() as started:
        page.get_by_role("link", name="Review pack").click()
    started.value.save_as(tmp_path / "pack.html")
    page.goto("about:blank")
    page.set_content((tmp_path / "pack.html").read_text())
    expect(page.get_by_role("img", name="Calibration curve: Everyone")).to_be_visible()
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 673, "height": 900})  # A4 less its margins
    assert page.evaluate("document.documentElement.scrollWidth") <= 673


def test_markup_in_a_subgroups_name_stays_text(page, server, served_demo):
    """The `page` fixture also fails on any request to another host."""

    def understated(stays):
        odd = with_odd_payers(stays)
        return odd.assign(risk=odd["risk"].mask(odd.index % 3 == 0, odd["risk"] / 3))

    model = with_held_out(served_demo, understated)
    enter_demo(page, server, "auditor")
    choose(page, "Model", f"Model {model} (candidate)")
    choose(page, "Attribute", "Payer")
    expect(page.get_by_test_id("stAlert").first).to_contain_text("=1+1 <img src=")
    for tab in ("Calibration", "Every subgroup", "Trade-offs"):
        expect(open_tab(page, tab)).to_contain_text("=1+1 <img src=")
    expect(page.get_by_test_id("stMain").locator("img")).to_have_count(0)


def test_overrides_that_fall_on_one_subgroup_are_shown(page, server, served_demo, shot):
    with served_demo.transaction(changes=True) as db:
        for stay in held_out(served_demo, approved(db)).head(400).itertuples():
            withheld = stay.sex == "male" and stay.Index % 2 == 0
            made = Decision(
                stay.stay_id, stay.patient_id, stay.hospital, "no_offer" if withheld else "offer", "offer",
                withheld, None, "", stay.risk, 1, 0, False, "demo-clinician", datetime.now(UTC),
            )  # fmt: skip
            add_decision(db, made, {})
    enter_demo(page, server, "auditor")
    choose(page, "Attribute", "Sex")
    panel = open_tab(page, "Clinicians’ decisions")
    panel.get_by_text("Not offered, of those recommended").click()
    expect(panel).to_contain_text(re.compile(r"recommended: from 0\.\d% to [45]\d\.\d% across subgroups"))
    expect(panel).to_contain_text("Offer rate: from")
    page.get_by_role("combobox", name="Model").evaluate("control => control.scrollIntoView()")
    page.mouse.move(0, 0)
    shot(page, "fairness-decisions")
