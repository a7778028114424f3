"""Which pages are rendered, and when."""

import shutil

import pytest

from checkpoint import current_pages
from crawler.http.response import Response
from crawler.rendering.installation import BROWSER_VARIABLE
from crawler.rendering.selection import RenderSelector
from crawler.settings import CrawlSettings
from crawler.task import CrawlTask
from parser import MediaKind, script_use
from tests.support.apps import NO_BROWSER, require_browser, script, shell, texts
from tests.support.sites import Reply, links, text

PROSE = "<p>" + "Words that the server wrote into the page. " * 10


@pytest.fixture
def spy(tmp_path):
    """A browser that only notes that it was started."""
    (program := tmp_path / "browser").write_text(f"#!/bin/sh\ntouch {tmp_path}/started\nexit 1\n")
    program.chmod(0o755)
    return {BROWSER_VARIABLE: str(program)}, tmp_path / "started"


@pytest.mark.parametrize(
    ("markup", "is_scripted"),
    [
        ("", False),
        ('<script type="application/ld+json">{}</script>', False),
        ('<script src="https://stats.example/s.js"></script>', False),
        ("<script>var year = 2020</script>", False),
        ("<script>var _paq = []; s.src = 'x'</script>", False),
        ('<script src="_static/doctools.js"></script>', False),
        ('<script src="https://comments.example/s.js"></script><div id="comments">Loading…</div>', True),
        ('<script src="https://static.a.test/s.js"></script>', True),
        ("<script>fetch('/more')</script>", True),
        ('<script src="../js/base.js"></script><script src="../search/main.js"></script>', False),  # MkDocs
        pytest.param(PROSE * 99 + '<script src="_static/doctools.js"></script>', False, id="Furo"),
        ('<script src="_static/doctools.js"></script><div id="app"></div><script src="a.js"></script>', True),
        ('<script src="https://www.googletagmanager.com/gtag/js"></script><div id="top"></div>', False),
        ('<script src="/js/matomo.js"></script>', False),
        ('<meta http-equiv="refresh" content="0; url=/b"><script>location.href = "/b"</script>', False),
    ],
)
def test_a_page_is_sampled_only_if_its_scripts_may_add_to_it(markup, is_scripted):
    assert (script_use((PROSE + markup).encode(), "text/html", "https://a.test/") is not None) is is_scripted


def test_a_static_site_starts_no_browser_and_never_overrides_a_shell(new_site, crawl, spy):
    static = new_site(
        {"/": PROSE + links("/a", "/b"), "/a": PROSE + '<script src="/_static/doctools.js"></script>'}
    )
    static.routes["/b"] = '<svg></svg><script src="https://plausible.io/js/script.js"></script>'
    app = new_site({"/": shell('show("words")')})
    crawl.configure(f'[sites."{app.url()}"]\nrender = "never"')
    said = crawl.run(static.url(), app.url(), env=spy[0])
    assert (len(crawl.pages), sorted(static.asked), spy[1].exists()) == (4, ["/", "/a", "/b"], False)
    assert "2  of the pages are only JavaScript shells" in said


def test_samples_tell_for_each_shape_whether_rendering_adds_anything(new_site, crawl):
    require_browser()
    shop, blog = ([f"/{part}/{n}" for n in range(12)] for part in ("shop", "blog"))
    routes = dict.fromkeys(shop, PROSE + '<script src="/reviews.js"></script>')
    routes |= dict.fromkeys(blog, PROSE + '<script src="/menu.js"></script>')
    routes["/reviews.js"] = script("document.body.insertAdjacentHTML('beforeend', '<p>Splendid kettle.')")
    routes |= {"/deck": PROSE + '<script src="/slides.js"></script>', "/slides.js": script("")}
    routes["/menu.js"] = script("fetch('/ran' + location.pathname)")
    site = new_site({"/": links(*shop, *blog, "/deck#/1", "/deck#/2"), **routes})
    crawl.run(site.url())
    rendered = {page.url for page in current_pages([crawl.folder.pages]) if page.rendered}
    assert (rendered, len(crawl.pages)) == (set(map(site.url, shop)), 26)
    assert 3 <= sum(target.startswith("/ran") for target in site.asked) <= 6
    assert site.asked.count("/reviews.js") == 1


@pytest.mark.parametrize("of_all", ["", '<script src="/site.js"></script>'])
def test_one_application_among_many_pages_with_the_same_frame_is_noticed(tmp_path, of_all):
    selector = RenderSelector(CrawlSettings(tmp_path, tmp_path, "", "", "", 0, 1, 1, 1, render="auto"))
    frame = links(*(f"/{n}" for n in range(20))) + PROSE + of_all

    def need(path, markup):
        response = Response(0, 200, None, "", "text/html", (frame + markup).encode(), MediaKind.HTML)
        return selector.need("a.test", CrawlTask(f"https://a.test{path}", 0, 1, 0), response)

    for number in range(300):
        if sample := need(f"/{'abcdefghijklmno'[number % 15]}/page", PROSE):
            selector.learn("a.test", sample, has_gained=False)
    assert not need("/a/other", PROSE)
    assert need("/a/prices", '<div id="prices"></div><script src="/prices.js"></script>')
    assert need("/a/app", '<div id="root"></div>' + ("" if of_all else '<script src="/app.js"></script>'))


def test_the_pages_of_an_application_with_a_static_frame_are_no_soft_404s(new_site, crawl):
    require_browser()
    code = (
        "<script>view.textContent = {'/a': 'kettles', '/b': 'teapots'}[location.pathname] ?? 'home'</script>"
    )
    site = new_site({"**": f"<title>Shop</title>{PROSE}{links('/a', '/b')}<div id=view></div>{code}"})
    crawl.run(site.url())
    last_words = {path: words.split()[-1] for path, words in texts(crawl, site).items()}
    assert last_words == {"/": "home", "/a": "kettles", "/b": "teapots"}


def test_pages_wait_for_a_browser_and_a_refresh_sees_behind_an_unchanged_shell(new_site, crawl, spy):
    require_browser()

    def unchanging(request):
        is_known, frame = request.headers["If-None-Match"], PROSE * (request.target == "/framed")
        return (
            Reply(status=304)
            if is_known
            else Reply(frame + shell("show(await get(location + '.txt'))"), headers={"ETag": '"1"'})
        )

    pages = ("/edited", "/same", "/broken")
    site = new_site({"/": links(*pages, "/framed", "/text#/part"), **dict.fromkeys(pages, unchanging)})
    site.routes |= {"/framed": unchanging, "/framed.txt": text("late")}
    site.routes["/text"] = PROSE + '<script src="/menu.js"></script>'
    site.routes |= {f"{path}.txt": text("first") for path in pages}
    said = crawl.run(site.url(), env=NO_BROWSER)
    assert "3  unrendered" in said
    assert "install chromium" in said or "install --cask" in said
    assert "--refresh then renders them" in said
    assert crawl.paths(site) == {"/", "/framed", "/text"}

    assert "3  of the pages were rendered" in crawl.run()
    assert [texts(crawl, site)[path] for path in pages] == ["first"] * 3

    shutil.rmtree(crawl.folder.redis)
    assert "6 pages" in crawl.run(env=spy[0])
    assert not spy[1].exists()  # a replay renders nothing

    site.routes |= {"/edited.txt": text("second"), "/broken.txt": text("oops", status=500)}
    assert "0 added, 2 changed, 0 removed" in crawl.run("--refresh", expect=None)
    assert [texts(crawl, site)[path] for path in pages] == ["second", "first", "first"]
    assert texts(crawl, site)["/framed"].endswith("late")
    assert [crawl.outcomes(site)[path] for path in pages] == ["page", "unchanged", "unrendered"]


def test_always_renders_a_page_that_shows_no_sign_of_scripts(new_site, crawl):
    require_browser()
    site = new_site({"/": f"<body onload=\"document.body.append('handler')\">{PROSE}"})
    crawl.run(site.url(), "--render", "always")
    assert texts(crawl, site)["/"].endswith("handler")


def test_a_browser_that_does_not_start_is_named(new_site, crawl, spy):
    site = new_site({"/": links("/app"), "/app": shell('show("words")')})
    crawl.run(site.url(), env=spy[0])
    assert "browser does not start" in crawl.json("why", site.url("/app"))["rule"]
