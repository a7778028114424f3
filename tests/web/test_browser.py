"""The pages in real Chromium."""

import re

import pytest
from playwright.sync_api import expect

from indexer import Document
from tests.support.commands import wait_until
from tests.support.in_memory import write_index
from tests.support.sites import Reply, links

PHONE = {"viewport": {"width": 340, "height": 700}, "is_mobile": True, "has_touch": True}


def titles(page):
    return page.locator(".hit h2")


def test_results_come_as_you_type_with_completion_and_marks(library, visit):
    page = visit(library.origin)
    page.keyboard.type("salm")
    expect(titles(page)).to_have_text(["Salmon"])
    expect(page.locator(".summary")).to_have_text(re.compile(r"1 result for salmon\s+in \d+\.\d ms"))
    expect(page.locator(".hit p mark").first).to_have_text(re.compile("salmon", re.IGNORECASE))
    expect(page.get_by_role("status")).to_have_text("1 result for salmon")
    box, option = page.get_by_role("combobox"), page.get_by_role("option", name="salmon")
    expect(box).to_have_attribute("aria-expanded", "true")
    page.keyboard.press("ArrowDown")
    expect(box).to_have_attribute("aria-activedescendant", option.get_attribute("id"))
    page.keyboard.press("Enter")
    expect(box).to_have_value("salmon")
    expect(box).to_have_attribute("aria-expanded", "false")
    expect(page).to_have_url(library.origin + "/?q=salmon")
    page.go_back()
    expect(box).to_have_value("")
    expect(titles(page)).to_have_count(0)


def test_the_keyboard_reaches_results_help_and_the_box(library, visit):
    page = visit(library.origin + "/?q=hemp+OR+bowline")
    for key in ("/", "ArrowDown", "ArrowDown", "ArrowUp"):
        page.keyboard.press(key)
    expect(page.locator(".target").first).to_be_focused()
    page.keyboard.press("?")
    expect(page.get_by_role("heading", name="Search syntax")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("heading", name="Search syntax")).to_be_hidden()
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("/documents/manual/"))


@pytest.mark.parametrize("scripts", [True, False])
def test_searching_filtering_and_paging_work_with_and_without_scripts(library, visit, scripts):
    page = visit(library.origin, java_script_enabled=scripts)
    page.get_by_role("combobox").fill("logbook OR trout")
    page.keyboard.press("Enter")
    expect(page.locator(".summary")).to_contain_text("26 results")
    page.get_by_label("Filter by site").get_by_role("link", name="boats.test").click()
    expect(page.locator(".summary")).to_contain_text("25 results")
    seen = titles(page).all_inner_texts()
    for number in ("2", "3"):
        page.get_by_role("link", name="Next").click()
        expect(page.locator(".paging [aria-current]")).to_have_text(number)
        seen += titles(page).all_inner_texts()
    assert sorted(seen) == sorted(f"Day {day}" for day in range(1, 26))


def test_slips_dead_ends_and_bad_queries_are_explained(library, visit):
    page = visit(library.origin + "/?q=slamon")
    expect(page.locator("#answer .notice")).to_contain_text("Did you mean salmon?")
    expect(titles(page)).to_have_text(["Salmon"])
    for query, words in [
        ("canoe gravel", "No page has all of these words"),
        ("zzzzqq", "No results for “zzzzqq”"),
        ("(" * 100 + "a", "cannot be run"),
        ("team SOCKET", "Prepare for traffic"),
    ]:
        page.get_by_role("combobox").fill(query)
        expect(page.locator("#answer")).to_contain_text(words)
    page.context.set_offline(True)
    page.get_by_role("combobox").fill("trout")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.context.set_offline(False)
    expect(titles(page)).to_have_text(["Trout"])
    expect(page.get_by_role("alert")).to_be_hidden()


def test_history_stays_in_the_browser_until_it_is_cleared(library, visit):
    page = visit(library.origin)
    for query in ("trout", "<b>canoe</b>"):
        page.get_by_role("combobox").fill(query)
        page.keyboard.press("Enter")
    page.goto(library.origin)
    expect(page.get_by_role("option")).to_have_text(["<b>canoe</b>", "trout"])
    page.get_by_role("option", name="trout").click()
    expect(titles(page)).to_have_text(["Trout"])
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Clear history").click()
    expect(page.get_by_role("option")).to_have_count(0)
    assert page.evaluate("localStorage.length") == 0


def test_markup_in_pages_and_queries_stays_text(library, visit):
    page = visit(library.origin)
    page.get_by_role("combobox").fill("hostile OR booby OR '\"><img src=y>")
    expect(titles(page)).to_have_count(2)
    page.reload()
    expect(titles(page).filter(has_text="Hostile")).to_contain_text("<script>document.title=1</script>")
    assert page.locator("main img, main script, a[href^='javascript' i]").count() == 0
    page.locator(".hit", has_text="Hostile").get_by_role("link", name="Stored copy").click()
    expect(page.locator("article p")).to_contain_text("<img src=x")
    assert page.locator("main img, script").count() == 0


def test_a_stored_copy_has_headings_and_marks(library, visit):
    page = visit(library.origin + "/?q=gravel")
    page.get_by_role("link", name="Stored copy").click()
    expect(page.locator("article h2").last).to_have_text("Spawning")
    expect(page.locator("article mark")).to_have_text(["gravel"])
    expect(page.get_by_role("link", name="Open the page")).to_have_attribute(
        "href", "https://fish.test/salmon"
    )


def test_a_local_document_runs_no_script_and_loads_nothing(library, visit):
    page, loaded = visit(library.origin + "/?q=bowline"), []
    page.on("response", lambda response: loaded.append(response.url))
    page.get_by_role("link", name="Knots").click()
    page.wait_for_url(re.compile("/documents/"))
    assert page.title() == "Knots"
    assert not [url for url in loaded if "healthz" in url]


def test_dark_mode_follows_the_system_and_then_the_switch(library, visit):
    def is_dark():
        return (
            int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]) < 64
        )

    page = visit(library.origin, color_scheme="dark")
    assert is_dark()
    page.get_by_role("button", name="light and dark").click()
    assert not is_dark()
    page.goto(library.origin + "/stored?url=https://fish.test/trout")
    assert not is_dark()


def test_every_view_fits_a_phone_and_keeps_to_the_content_policy(library, visit):
    page, complaints = visit("about:blank", **PHONE), []
    page.on("console", lambda message: "Content Security" in message.text and complaints.append(message.text))
    for path in ("/", "/?q=logbook&page=2", "/?q=hostile", "/?q=Team+Socket", "/dashboard", "/no/such/page"):
        page.goto(library.origin + path)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"], path
        assert page.evaluate("getComputedStyle(document.body).display") == "flex", "the style did not load"
    assert not complaints


def test_an_empty_page_fills_by_itself(serve, visit, tmp_path):
    page = visit(serve("--chunks", tmp_path).origin + "/?q=tide")
    expect(page.locator("#answer")).to_contain_text("Nothing is indexed yet")
    write_index(tmp_path, [[Document("https://sea.test/", "Tides", "The tide is in.")]])
    expect(titles(page)).to_have_text(["Tides"])


def test_another_page_in_the_same_browser_cannot_steer(library, visit, new_site):
    page = visit(new_site({"/": "another page"}).url())
    order = "address => fetch(address, {method: 'POST', mode: 'no-cors', body: '{\"Host\": \"fish.test\"}'})"
    with page.expect_response(library.origin + "/crawl") as sent:
        page.evaluate(order, library.origin + "/crawl")
    assert (sent.value.status, library.status["seeds"]) == (401, 0)


def test_a_seed_that_is_typed_before_the_script_has_loaded_is_not_lost(serve, visit, crawl):
    server, page, held = serve("--dir", crawl.root), visit("about:blank"), []
    page.route("**/dashboard.js*", lambda route: held.append(route))
    page.goto(server.origin + "/dashboard", wait_until="commit")
    page.get_by_label("A site to crawl").fill("no address")
    page.keyboard.press("Enter")
    wait_until(lambda: page.wait_for_timeout(10) or held)
    held[0].continue_()
    page.get_by_role("button", name="Add seed").click()
    expect(page.locator("#told")).to_contain_text("is not an http or https URL")


def test_the_dashboard_signs_in_adds_a_seed_pauses_and_explains(serve, visit, crawl, new_site):
    home = links("/bad", *(f"/{number}" for number in range(5000)))
    site = new_site({"/": home, "/bad": Reply(status=403), "*": lambda request: f"page {request.target}"})
    arguments = ("--dir", crawl.root, "--allow-private", "127.0.0.1", "--delay", "0.1")
    server = serve(*arguments, children=True, env={"SEINE_TRUST_LOCAL": "false"})
    page = visit(server.origin + "/dashboard")
    for token in ("wrong", server.token):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_count(int(token == "wrong"))
    expect(page).to_have_url(server.origin + "/dashboard")

    page.get_by_label("A site to crawl").fill("no address")
    page.get_by_role("button", name="Add seed").click()
    expect(page.locator("#told")).to_contain_text("is not an http or https URL")
    page.get_by_label("A site to crawl").fill(site.url())
    page.get_by_role("button", name="Add seed").click()
    expect(page.locator("#sites")).to_contain_text(site.host)
    expect(page.locator("#instances")).to_contain_text("running")
    expect(page.locator("#outcomes")).to_contain_text("stored")
    expect(page.locator("#speed h2 b")).to_have_text(re.compile("[1-9]"))

    page.get_by_role("link", name="1 errors").click()
    page.get_by_role("link", name=site.url("/bad")).click()
    expect(page.locator("#explanation")).to_contain_text("HTTP 403")
    page.get_by_role("button", name="Pause").click()
    expect(page.locator("#speed")).to_contain_text("Paused")
    assert crawl.status["state"] == "paused"
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#state")).to_contain_text("running")

    def answer_after_a_poll(route):
        with page.expect_response(lambda response: response.status == 401):
            answer = route.fetch(max_redirects=0)
        page.wait_for_timeout(200)
        route.fulfill(response=answer)

    page.route("**/sign-out", answer_after_a_poll)
    page.get_by_role("button", name="Sign out").click()
    expect(page).to_have_url(server.origin + "/")
    assert page.goto(server.origin + "/dashboard").status == 401
