"""The search page in Chromium: focus, failures, small screens, and what a person is told."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.accessibility import serious_findings

PHONE = {"viewport": {"width": 300, "height": 600}, "is_mobile": True, "has_touch": True}
AS_A_BROWSER = {"Accept": "text/html,*/*"}


def test_a_notice_names_the_chosen_site_which_stays_in_view_on_a_phone(library, visit):
    page = visit(library.origin + "/?q=gravel+canoe+logbook+hemp&site=fish.test", **PHONE)
    expect(page.locator("#answer .notice")).to_contain_text("No page on fish.test has all of these words")
    expect(page.locator(".by-site [aria-current]")).to_be_in_viewport(ratio=1)
    assert page.locator(".by-site").evaluate("row => row.scrollWidth > row.clientWidth")
    page.get_by_role("link", name="Search all sites").click()
    expect(page.locator("#answer .notice")).to_contain_text("No page has all of these words")


def test_all_of_the_history_is_within_reach_of_the_mouse(library, visit):
    page, past = visit(library.origin), [f"a rather long search for trout, number {n}" for n in range(12)]
    page.evaluate("past => localStorage.setItem('seine-history-1', past)", json.dumps(past))
    page.reload()
    expect(page.get_by_role("option")).to_have_count(12)
    for option in page.get_by_role("option").all():
        expect(option).to_be_in_viewport(ratio=1)


def test_focus_survives_new_results_and_back(library, visit):
    page = visit(library.origin + "/?q=hemp+OR+logbook")
    (site := page.locator(".by-site a[title=manual]")).press("Enter")
    expect(site).to_have_attribute("aria-current", "true")
    expect(site).to_be_focused()
    page.locator(".target").last.press("Enter")
    page.wait_for_url(re.compile("/documents/"))
    page.go_back()
    expect(page.locator(".target").last).to_be_focused()
    page.go_back()
    expect(site).not_to_have_attribute("aria-current", "true")
    expect(site).to_be_focused()
    page.get_by_role("link", name="Next").press("Enter")
    expect(page.locator(".target").first).to_be_focused()
    page.go_back()
    expect(page.get_by_role("link", name="Next")).to_be_focused()

    page.goto(library.origin + "/?q=slamon")
    page.locator(".notice").get_by_role("link", name="salmon").press("Enter")  # a link that then goes
    expect(page.locator(".target")).to_be_focused()


def test_a_failed_request_is_reported_in_view_with_its_cause(library, visit):
    page = visit(library.origin + "/?q=logbook", **PHONE)
    page.context.set_offline(True)
    page.get_by_role("link", name="Next").click()
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    assert page.evaluate("scrollY") > 0
    page.context.set_offline(False)
    expect(page.locator(".paging [aria-current]")).to_have_text("2")
    page.evaluate("document.getElementById('site').value = 'x'.repeat(400)")
    page.get_by_role("combobox").fill("trout")
    expect(page.get_by_role("alert")).to_contain_text("its value for “site”")


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/?q=trout&page=abc", 200, "1 result"),
        ("/?q=trout&page=-3", 200, "1 result"),
        ("/?q=trout&match=most", 400, "This link is broken: its value for “match” is not one"),
        ("/stored", 400, "This link is broken: its value for “url” is missing"),
        ("/sign-in", 200, 'type="password"'),
        ("/sign-out", 405, "not a page to open"),
    ],
)
def test_a_person_gets_a_page_in_plain_words(library, path, status, words):
    answer = library.get(path, AS_A_BROWSER)
    assert (answer.status, answer.headers.get_content_type()) == (status, "text/html")
    assert words in answer.text


def test_a_slash_too_many_leads_to_the_page(library):
    answer = library.get("/dashboard/?why=a%2Fb", AS_A_BROWSER)
    assert (answer.status, answer.headers["Location"]) == (308, "../dashboard?why=a%2Fb")


@pytest.mark.parametrize(("scheme", "device"), [("light", {}), ("dark", PHONE)])
def test_axe_finds_nothing_serious(library, visit, scheme, device):
    page = visit(library.origin, color_scheme=scheme, **device)
    assert serious_findings(page) == {}
    page.get_by_role("combobox").fill("logbook OR gravel OR po")
    expect(page.get_by_role("option").first).to_be_visible()
    assert serious_findings(page) == {}
