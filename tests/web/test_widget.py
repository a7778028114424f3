"""The widget in real Chromium, on a generated manual of another origin."""

import gzip
import re
from itertools import count
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from seine.folder import Folder
from seine.web.search_log.store import top_searches
from tests.support.accessibility import serious_findings
from tests.support.commands import wait_until
from tests.support.manuals import MARKUP, generate_manual
from tests.support.servers import Server
from tests.support.sites import Reply

PHONE = {"viewport": {"width": 340, "height": 700}, "is_mobile": True, "has_touch": True}
_NUMBERS = count()


@pytest.fixture(scope="module")
def manual(new_site, new_crawl, tmp_path_factory):
    """Crawled, indexed and served beside another site, with no setting but the record of searches."""
    site, other, crawl = new_site(), new_site({"/": "<title>Zebra</title>A zebra by the river."}), new_crawl()
    server = Server("--dir", crawl.root, env={"SEINE_RECORD_SEARCHES": "true"})
    site.routes |= generate_manual(tmp_path_factory.mktemp("manual"), f"{server.origin}/widget.js")
    crawl.run(site.url(), other.url(), "--workers", 1)
    crawl.seine("index", "--workers", 1)
    wait_until(lambda: server.urls("zebra"), 240)
    yield SimpleNamespace(site=site, server=server, folder=Folder(crawl.root))
    server.stop()


@pytest.fixture
def host_page(manual, visit):
    """Opens a page of the manual's origin that has this markup, and the tag with these attributes."""

    def open_page(
        markup="", attributes="", headers=None, script=f"{manual.server.origin}/widget.js", **options
    ):
        path, tag = f"/host/{next(_NUMBERS)}", f'<script src="{script}" defer {attributes}></script>'
        html = f"<!doctype html><html lang=en><title>Host</title>{tag}<body>{markup}"
        manual.site.routes[path] = Reply(html, headers=headers or {})
        return visit(manual.site.url(path), **options)

    return open_page


def box(page):
    return page.get_by_role("dialog").get_by_role("combobox")


def status(page):
    return page.get_by_role("dialog").get_by_role("status")


def titles(page):
    return page.locator("seine-dialog .title")


def search(page, text):
    if not page.get_by_role("dialog").count():
        page.keyboard.press("Control+k")
    box(page).fill(text)
    return page


def is_dark(part):
    return part.evaluate("node => getComputedStyle(node).colorScheme") == "dark"


def test_the_script_is_under_15_kb_and_is_not_sent_twice(manual):
    answer = manual.server.get("/widget.js", {"Accept-Encoding": "gzip"})
    assert len(answer.body) < 15_000
    assert gzip.decompress(answer.body) == manual.server.get("/widget.js").body
    assert manual.server.get("/widget.js", {"If-None-Match": answer.headers["ETag"]}).status == 304


def test_one_tag_gives_results_as_you_type_by_page_and_section(manual, visit):
    page = visit(manual.site.url())
    page.locator("seine-search").get_by_role("button", name="Search").click()
    page.keyboard.type("grav")
    expect(status(page)).to_have_text("1 page for “gravel”")
    options = page.get_by_role("group", name="Salmon").get_by_role("option")
    assert sorted(options.locator("b").all_inner_texts()) == ["Smolts", "Spawning"]
    expect(options.first.locator("small")).to_have_text(re.compile("^(Salmon spawn|Young fish)"))
    expect(options.first.locator("mark")).to_have_text("gravel")
    options.filter(has_text="Spawning").click()
    expect(page).to_have_url(manual.site.url("/fish/salmon.html#spawning"))
    page.wait_for_load_state()
    page.keyboard.press("Control+k")
    page.get_by_role("option", name="gravel").click()
    options.filter(has_text="Smolts").click()  # on the page that is open
    expect(page).to_have_url(re.compile("#smolts"))
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(status(search(page, "zebra"))).to_have_text("No results for “zebra”")


def test_the_keyboard_does_everything_and_the_page_hears_none_of_it(manual, visit):
    page = visit(manual.site.url())
    (link := page.get_by_role("link", name="Canoe").first).focus()
    page.keyboard.press("Control+k")
    page.keyboard.type("logbook /")  # Sphinx takes a slash for its own search box
    expect(box(page)).to_have_value("logbook /")
    expect(titles(page)).to_have_count(8)
    page.keyboard.press("ArrowUp")
    more = page.get_by_role("option", name="More results", selected=True)
    expect(box(page)).to_have_attribute("aria-activedescendant", more.get_attribute("id"))
    page.keyboard.press("Enter")
    expect(titles(page)).to_have_count(11)
    assert sorted(titles(page).all_inner_texts()) == sorted(f"Day {day}" for day in range(1, 12))
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Close")).to_be_focused()
    page.keyboard.press("Escape")
    expect(link).to_be_focused()
    page.keyboard.press("Control+k")
    page.keyboard.type("two people\n")  # Enter comes before the results
    expect(page).to_have_url(re.compile("/boats/canoe.html"))


def test_it_can_be_limited_to_a_path_or_a_language(host_page):
    page = host_page(attributes='data-path="/boats/"')
    expect(titles(search(page, "river"))).to_have_text([re.compile("Canoe")])
    page.evaluate("document.scripts[0].dataset.path = ''; document.scripts[0].dataset.lang = 'auto'")
    expect(titles(search(page, "river"))).to_have_count(3)
    page.evaluate("document.documentElement.lang = 'de-CH'")
    expect(titles(search(page, "river "))).to_have_text([re.compile("Lachs")])


def test_it_follows_the_dark_mode_of_the_site_and_not_of_the_system(host_page):
    style = (
        "<style>.night body { background: oklch(0.2 0.02 250) } .auto { color-scheme: light dark }</style>"
    )
    page = search(host_page(style, color_scheme="dark"), "")
    parts = page.get_by_role("dialog"), page.locator("seine-search button")
    for change, dark in [
        (lambda: None, False),
        (lambda: page.evaluate("document.documentElement.className = 'night'"), True),
        (lambda: page.emulate_media(color_scheme="light"), True),
        (lambda: page.evaluate("document.documentElement.className = 'auto'"), False),
        (lambda: page.emulate_media(color_scheme="dark"), True),
        (lambda: page.evaluate("document.scripts[0].dataset.theme = 'light'"), False),
    ]:
        change()
        wait_until(lambda dark=dark: list(map(is_dark, parts)) == [dark, dark])


@pytest.mark.parametrize(("theme", "device"), [("light", {}), ("dark", PHONE)])
def test_it_fits_the_screen_and_axe_finds_nothing_serious(host_page, theme, device):
    markup = "<meta name=viewport content='width=device-width'><seine-search></seine-search>"
    page = host_page(markup, f"data-theme={theme}", **device)
    assert serious_findings(page) == {}
    page.get_by_role("button", name="Search").click()
    for text, said in [("zzzz", "No results"), ("logbook OR gravel", "12 pages")]:
        expect(status(search(page, text))).to_contain_text(said)
        assert serious_findings(page) == {}
    panel, screen = page.locator(".panel").bounding_box(), page.viewport_size
    assert (panel["width"], panel["y"] + panel["height"] <= screen["height"]) == (
        min(640, screen["width"]),
        True,
    )
    page.get_by_role("button", name="Close").click()
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_it_neither_takes_nor_leaks_styles(host_page):
    look = "all => all.map(node => getComputedStyle(node)).map(css => [...css].map(key => css[key]).join())"
    page = search(host_page("<p class='title icon'><mark>Text</mark><input><kbd>K</kbd>"), "gravel")
    expect(titles(page)).to_have_count(1)
    ours, theirs = (
        page.locator("seine-dialog :is(dialog, .panel, input, a, mark), .opener"),
        page.locator("body > p > *"),
    )
    before = ours.evaluate_all(look), theirs.evaluate_all(look)
    loud = "font: italic 40px/3 serif; color: red; letter-spacing: 5px; visibility: hidden"
    sheet = page.add_style_tag(content=f"* {{ {loud.replace(';', ' !important;')}; margin: 9px !important }}")
    assert ours.evaluate_all(look) == before[0]
    sheet.evaluate("node => node.remove()")
    assert page.evaluate("document.styleSheets.length + document.adoptedStyleSheets.length") == 0
    page.evaluate("document.querySelectorAll('seine-dialog, seine-search').forEach(node => node.remove())")
    assert theirs.evaluate_all(look) == before[1]


def test_page_text_stays_text_under_a_strict_policy_with_trusted_types(manual, host_page):
    ours = manual.server.origin
    policy = f"default-src 'none'; script-src {ours}; connect-src {ours}; require-trusted-types-for 'script'"
    page, complaints = host_page(headers={"Content-Security-Policy": f"{policy}; trusted-types 'none'"}), []
    page.on("console", lambda message: "favicon" not in message.text and complaints.append(message.text))
    page.reload()
    option = search(page, "flies").get_by_role("option")
    expect(option.locator("small")).to_contain_text(MARKUP)
    expect(option.locator("mark")).to_have_text("flies")
    expect(titles(page)).to_contain_text(MARKUP)
    expect(option).to_have_css("border-radius", "8px")
    assert (page.locator("img").count(), complaints) == (0, [])


def test_it_lives_in_a_single_page_application_that_includes_it_twice(manual, host_page):
    page = host_page(f'<script src="{manual.server.origin}/widget.js"></script>')
    expect(page.locator("seine-search[floating]")).to_have_count(1)
    page.evaluate("""() => document.addEventListener("seine:navigate", event => {
        event.preventDefault();
        history.pushState(null, "", event.detail.url);
        document.body = document.createElement("body");
        document.body.innerHTML = "<button data-seine-open>Find</button>";
    })""")
    search(page, "carries").get_by_role("option").click()
    expect(page).to_have_url(re.compile("/boats/canoe.html"))
    expect(page.locator("seine-search")).to_have_count(0)
    page.get_by_role("button", name="Find").click()
    expect(page.get_by_role("dialog")).to_have_count(1)
    page.evaluate("document.body = document.createElement('body')")  # with the dialog open
    page.get_by_role("button", name="Search").click()
    expect(titles(page)).to_have_count(1)
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_a_router_sees_a_result_as_a_click_on_a_link_of_the_page(manual, host_page):
    page = host_page('<base target="_blank">')
    page.evaluate("""() => addEventListener("click", event => {
        sessionStorage.clicked = event.target.closest("a")?.href ?? "";
    })""")
    search(page, "carries").get_by_role("option").click()
    expect(page).to_have_url(re.compile("/boats/canoe.html"))
    assert page.evaluate("sessionStorage.clicked") == page.url


def test_it_works_behind_a_proxy_under_a_path_of_the_site_itself(manual, host_page):
    def proxy(request):
        headers = {"Host": manual.site.host, "X-Forwarded-For": "127.0.0.1"}
        answer = manual.server.get(request.target.removeprefix("/search"), headers)
        return Reply(answer.body, answer.status, type=answer.headers["Content-Type"])

    manual.site.routes["*"] = lambda request: (
        proxy(request) if request.target.startswith("/search/") else None
    )
    expect(status(search(host_page(script="/search/widget.js"), "river OR zebra"))).to_have_text("4 pages")


def test_keys_that_belong_to_an_input_method_are_left_to_it(host_page):
    page = search(host_page(), "")
    devtools = page.context.new_cdp_session(page)
    devtools.send("Input.imeSetComposition", {"text": "canoe", "selectionStart": 5, "selectionEnd": 5})
    expect(titles(page).first).to_contain_text("Canoe")  # a phone composes every word
    for key in ("Enter", "Escape"):
        devtools.send(
            "Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": key, "windowsVirtualKeyCode": 229}
        )
    devtools.send("Input.insertText", {"text": "鱒"})
    expect(box(page)).to_have_value("鱒")
    expect(titles(page)).to_have_text([re.compile("Trout")])


def test_a_late_answer_is_dropped_and_a_failure_is_told_and_tried_again(host_page):
    page, held = host_page(), []
    page.route("**/api/instant?q=gravel*", lambda route: held.append(route))
    search(page, "gravel")
    wait_until(lambda: page.wait_for_timeout(10) or held)
    with page.expect_event("requestfailed"):
        search(page, "carries")
    held[0].continue_()
    expect(titles(page)).to_have_text([re.compile("Canoe")])
    page.context.set_offline(True)
    expect(search(page, "flies").get_by_role("alert")).to_contain_text("does not answer")
    expect(titles(page)).to_have_count(0)
    page.context.set_offline(False)
    expect(titles(page)).to_have_text([re.compile("Trout")])
    expect(search(page, "lang:x y").get_by_role("alert")).to_contain_text("must be a language code")


def test_a_site_that_was_not_seeded_is_told_what_it_lacks(manual, new_site, visit):
    page = visit(new_site({"/": f'<script src="{manual.server.origin}/widget.js"></script>'}).url())
    expect(search(page, "river").get_by_role("alert")).to_contain_text("nor in cors_origins")


def test_searches_are_recorded_without_their_keystrokes_or_any_address(manual, host_page, visit):
    page = search(host_page(), "")
    for letter in "Xylophone":
        with page.expect_response("**/api/instant?*"):
            page.keyboard.type(letter)
    for query in ("someone@example.org", "xq" * 60, "Cold  water"):
        manual.server.urls(query)
    page = visit(manual.server.origin + "/?q=wave")
    page.get_by_role("link", name="Next").click()
    page.go_back()
    expect(page.locator(".paging [aria-current]")).to_have_text("1")
    manual.server.urls("last of all")

    wait_until(lambda: "last of all" in [each.query for each in top_searches(manual.folder)])
    recorded = {each.query: each[1:4] for each in top_searches(manual.folder)}
    assert {query: recorded[query] for query in recorded if query[0] == "x" or "@" in query} == {
        "xylophone": (manual.site.url(""), 1, 1)
    }
    assert recorded["cold water"] == recorded["wave"] == ("", 1, 0)
