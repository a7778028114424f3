"""One crawl of a site that has every kind of scripted page."""

# ruff: noqa: E501

import re

import pytest

from checkpoint import Outcome, UrlKind, current_pages, visits_in
from tests.support.apps import data, require_browser, script, shell, texts
from tests.support.sites import Reply, links, redirect, text

ROUTER = """
const pages = {"": "<a href='#/guide'>guide</a> <a href='#!bang'>bang</a> <a href='#/old'>old</a> <a href='#/no'>no</a>",
  "#/guide": "<h1>Guide</h1><h2 id=kiln><a href='#/guide#kiln'>Kiln</a></h2> Fire the porcelain slowly.",
  "#!bang": "Exclamation"};
if (location.hash === "#/old") location.hash = "#/guide";
app.innerHTML = pages[location.hash] ?? "<h1>404 - Not found</h1>";
"""
SHADOW = """
customElements.define("x-card", class extends HTMLElement {
  constructor() { super(); this.attachShadow({mode: "closed"}).innerHTML = "before <slot></slot> <a href='/inner'>in</a>"; }
});
app.innerHTML = "<x-card>slotted</x-card>";
"""
SCROLL = """
let count = 0;
const more = async () => app.insertAdjacentHTML("beforeend", `<p style="height: 2000px">${await get("/api/item?" + count++)}`);
await more();
addEventListener("scroll", () => count < LIMIT && scrollY + innerHeight > document.body.scrollHeight - 100 && more());
"""
LAZY = """
app.innerHTML = "top <div style='height: 3000px'></div><div id=lazy style='height: 9px'></div><div style='height: 3000px'></div>";
new IntersectionObserver(async ([seen]) => seen.isIntersecting && (lazy.textContent = await get("/api/word"))).observe(lazy);
"""
EXPECTED = {
    "/api-page": (shell('show(await get("/api/word"))'), "apricot"),
    "/slow-api": (shell('show("frame"); show(await get("/api/slow"))'), "frame tardy"),
    "/chain": (
        shell('show("a"); await sleep(300); await get("/api/word"); await sleep(300); show("b")'),
        "a b",
    ),
    "/frames": (
        shell("for (let n = 0; n < 2; n++) await new Promise(requestAnimationFrame); show('drawn')"),
        "drawn",
    ),
    "/module": (shell('show("x"); show((await import("/lazy.js")).word)'), "x imported"),
    "/worker": (shell('new Worker("/worker.js").onmessage = (event) => show(event.data)'), "apricot"),
    "/error-body": (shell('show(await get("/api/teapot"))'), "short and stout"),
    "/post": (shell('show(await get("/api/echo", {method: "POST", body: "query"}))'), "query"),
    "/moved-api": (shell('show(await get("/api/moved"))'), "apricot"),
    "/cookie": (Reply(shell('show(await get("/api/cookie"))'), headers={"Set-Cookie": "a=b"}), "a=b"),
    "/shadow": (shell(SHADOW), "before slotted in"),
    "/framed": (shell('show("outer")', '<iframe src="/part/frame"></iframe>'), "outer apricot on"),
    "/scroll": (shell(SCROLL.replace("LIMIT", "3")), "item0 item1 item2"),
    "/lazy": (shell(LAZY), "top apricot"),
    "/dialogs": (shell('alert("a"); confirm("b"); prompt("c"); print(); show("undisturbed")'), "undisturbed"),
    "/polling": (
        shell('show("steady"); setInterval(() => get("/api/item?" + Math.random()), 150)'),
        "steady",
    ),
    "/latin": (Reply(shell('show("é")').encode("latin-1"), type="text/html; charset=latin1"), "é"),
    "/renamed/": (shell('history.replaceState(null, "", "/pretty/x"); show("<a href=y>kept</a>")'), "kept"),
}
OTHERS = {
    "/router": shell(ROUTER),
    "/script-redirect": '<script>location.replace("/target")</script>',
    "/endless-scroll": shell(SCROLL.replace("LIMIT", "Infinity").replace("/api/item?", "/api/item?9")),
    "/endless-sight": shell(
        'const seen = new IntersectionObserver(() => (seen.disconnect(), show("row"), seen.observe(app.lastChild)));'
        "seen.observe(app)"
    ),
    "/docsify": shell(
        'window.$docsify = {}; new IntersectionObserver(() => {}).observe(app); show("<a href=#/doc?id=top>doc</a>")'
    ),
    "/forbidden-api": shell('show("menu"); show(await get("/secret/api"))'),
    "/static": "<p>Static text. " + links("/static#/route", "/plain#/route"),
}
SUPPORT = {
    "/robots.txt": text("User-agent: *\nDisallow: /secret/"),
    "/api/word": text("apricot"),
    "/api/slow": text("tardy", after_s=1),
    "/api/teapot": text("short and stout", status=418),
    "/api/moved": redirect("/api/word"),
    "/api/echo": lambda request: text(request.body),
    "/api/cookie": lambda request: text(request.headers["Cookie"]),
    "/lazy.js": script('export const word = "imported"'),
    "/worker.js": script('fetch("/api/word").then((answer) => answer.text()).then(postMessage)'),
    "/part/frame": shell('show(await get("/api/word") + " <a href=next>on</a>")'),
    **dict.fromkeys(("/target", "/inner", "/part/next", "/plain"), "<p>Plain text"),
    "*": lambda request: (
        text(f"item{request.target[10:]}") if "/api/item" in request.target else data(0, status=404)
    ),
}


@pytest.fixture(scope="module")
def crawled(new_site, new_crawl):
    require_browser()
    pages = {path: page for path, (page, _) in EXPECTED.items()} | OTHERS
    site, crawl = new_site({"/": links(*pages), **pages, **SUPPORT}), new_crawl()
    return site, crawl, crawl.run(site.url(), "--per-host", 4, "--assets")


def test_each_page_is_read_once_it_has_settled(crawled):
    site, crawl, _ = crawled
    found = texts(crawl, site)
    assert {path: found.get(path) for path in EXPECTED} == {
        path: words for path, (_, words) in EXPECTED.items()
    }


def test_links_in_shadow_trees_frames_and_renamed_pages_are_followed(crawled):
    site, _, _ = crawled
    assert {"/inner", "/part/next", "/pretty/x", "/pretty/y"} <= set(site.asked)


def test_routes_are_pages_and_scripts_redirect(crawled):
    site, crawl, _ = crawled
    visits = (visit for visit in visits_in([crawl.folder.pages]) if visit.kind == UrlKind.PAGE)
    outcomes = {visit.url.removeprefix(site.url("")): visit.outcome for visit in visits}
    outcomes = {path: each for path, each in outcomes.items() if re.search("#|redirect|target", path)}
    assert outcomes == {
        **dict.fromkeys(("/router#/guide", "/router#!bang", "/docsify#/doc", "/target"), "page"),
        **dict.fromkeys(("/router#/old", "/script-redirect", "/static#/route", "/plain#/route"), "moved"),
        "/router#/no": "soft-404",
    }
    assert not any("#" in target for target in site.asked)


def test_a_search_leads_to_the_section_of_a_route(crawled):
    site, crawl, _ = crawled
    crawl.seine("index")
    assert site.url("/router#/guide#kiln") in crawl.seine("search", "porcelain").stdout


def test_the_served_body_is_stored_too(crawled):
    site, crawl, _ = crawled
    pages = {page.url: page for page in current_pages([crawl.folder.pages])}
    served = pages[site.url("/latin")].as_served()
    assert (served.body, served.content_type) == (site.routes["/latin"].body, site.routes["/latin"].type)
    assert not pages[site.url("/static")].rendered


def test_what_a_page_lacks_is_counted_and_explained(crawled):
    site, crawl, said = crawled
    assert "3  of the pages lack something that their scripts load" in said
    assert "robots.txt has Disallow: /secret/" in crawl.seine("why", site.url("/forbidden-api")).stdout
    assert "scrolls on and on" in crawl.json("why", site.url("/endless-scroll"))["rule"]
    assert 25 < texts(crawl, site)["/endless-scroll"].count("item") < 35
    assert texts(crawl, site)["/endless-sight"].count("row") == 30
    assert "/secret/api" not in site.asked


def test_what_a_page_fetched_is_among_its_assets(crawled):
    site, crawl, _ = crawled
    assets = {visit.url for visit in visits_in([crawl.folder.pages]) if visit.outcome is Outcome.ASSET}
    assert set(map(site.url, ("/lazy.js", "/api/slow", "/worker.js"))) <= assets
    assert all(request.body for request in site.requests if request.target == "/api/echo")
