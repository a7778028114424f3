"""Which pages are rendered, and when."""

import shutil

import pytest

from checkpoint import current_pages
from crawler.rendering.installation import BROWSER_VARIABLE
from parser import script_use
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
    ],
)
def test_a_page_is_sampled_only_if_its_scripts_may_add_to_it(markup, is_scripted):
    assert (script_use((PROSE + markup).encode(), "text/html", "https://a.test/") is not None) is is_scripted


def test_a_static_site_starts_no_browser_and_never_overrides_a_shell(new_site, crawl, spy):
    static = new_site(
        {"/": PROSE + links("/a"), "/a": PROSE + '<script src="/_static/doctools.js"></script>'}
    )
    app = new_site({"/": shell('show("words")')})
    crawl.configure(f'[sites."{app.url()}"]\nrender = "never"')
    said = crawl.run(static.url(), app.url(), env=spy[0])
    assert (len(crawl.pages), static.asked, spy[1].exists()) == (3, ["/", "/a"], False)
    assert "1  of the pages are only JavaScript shells" in said


def test_samples_tell_for_each_shape_whether_rendering_adds_anything(new_site, crawl):
    require_browser()
    shop, blog = ([f"/{part}/{n}" for n in range(12)] for part in ("shop", "blog"))
    routes = dict.fromkeys(shop, PROSE + '<script src="/reviews.js"></script>')
    routes |= dict.fromkeys(blog, PROSE + '<script src="/menu.js"></script>')
    routes["/reviews.js"] = script("document.body.insertAdjacentHTML('beforeend', '<p>Splendid kettle.')")
    routes["/menu.js"] = script("fetch('/ran' + location.pathname)")
    site = new_site({"/": links(*shop, *blog), **routes})
    crawl.run(site.url())
    rendered = {page.url for page in current_pages([crawl.folder.pages]) if page.rendered}
    assert (rendered, len(crawl.pages)) == (set(map(site.url, shop)), 25)
    assert 3 <= sum(target.startswith("/ran") for target in site.asked) <= 6
    assert site.asked.count("/reviews.js") == 1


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
        is_known = request.headers["If-None-Match"]
        return (
            Reply(status=304)
            if is_known
            else Reply(shell("show(await get(location + '.txt'))"), headers={"ETag": '"1"'})
        )

    pages = ("/edited", "/same", "/broken")
    site = new_site({"/": links(*pages), **dict.fromkeys(pages, unchanging)})
    site.routes |= {f"{path}.txt": text("first") for path in pages}
    said = crawl.run(site.url(), env=NO_BROWSER)
    assert "3  unrendered" in said
    assert "install chromium" in said or "install --cask" in said
    assert crawl.paths(site) == {"/"}

    assert "3  of the pages were rendered" in crawl.run()
    assert [texts(crawl, site)[path] for path in pages] == ["first"] * 3

    shutil.rmtree(crawl.folder.redis)
    assert "4 pages" in crawl.run(env=spy[0])
    assert not spy[1].exists()  # a replay renders nothing

    site.routes |= {"/edited.txt": text("second"), "/broken.txt": text("oops", status=500)}
    assert "0 added, 1 changed, 0 removed" in crawl.run("--refresh", expect=None)
    assert [texts(crawl, site)[path] for path in pages] == ["second", "first", "first"]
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
