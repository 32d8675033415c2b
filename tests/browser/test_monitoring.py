from playwright.sync_api import expect

from tests.driving import enter_as, go_to, settle


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    settle(page)


def test_an_analyst_reads_an_alert_acknowledges_it_and_proposes_a_recalibration(
    page, server, served_demo, signed_in, shot
):
    enter_as(page, server, signed_in(served_demo, "analyst"))
    go_to(page, "Monitoring")
    expect(page.get_by_text("One open alert.")).to_be_visible()
    expect(page.get_by_text("(I11.0) is newly in use")).to_be_visible()
    shot(page, "monitoring-alert")

    open_tab(page, "Inputs")
    expect(page.get_by_text("Shifts, by their effect on risk")).to_be_visible()
    open_tab(page, "Programme")
    expect(page.get_by_text("No supported patient has a known outcome yet.")).to_be_visible()
    open_tab(page, "Calibration")
    expect(page.get_by_text("No subgroup has drifted from the overall trend")).to_be_attached()
    expect(page.get_by_text("That month alone")).to_be_visible()
    shot(page, "monitoring-calibration")
    page.get_by_role("button", name="Propose a recalibration").click()
    expect(page.get_by_text("is a recalibration that awaits approval")).to_be_visible()

    open_tab(page, "Alerts")
    page.get_by_role("button", name="Acknowledge").click()
    page.get_by_role("button", name="Save and close the alert").click()
    expect(page.get_by_text("Write the note first.")).to_be_visible()
    page.get_by_role("dialog").get_by_role("textbox").fill("A new guideline. ![x](missing.png)")
    page.get_by_role("button", name="Save and close the alert").click()
    expect(page.get_by_text("No open alert.")).to_be_visible()
    expect(page.get_by_text("A new guideline. ![x](missing.png)")).to_be_visible()
