"""Assets and link checks in a crawl. What exports make of them is in tests/seine/exports/test_archives.py."""

from collections import Counter
from itertools import pairwise

import pytest

from checkpoint import UrlKind, visits_in
from tests.support.commands import wait_until
from tests.support.crawls import Brake
from tests.support.sites import Reply, links, redirect, text


def image(name="x"):
    return Reply(b"\x89PNG\r\n\x1a\n" + name.encode(), type="image/png")


def css(body):
    return Reply(body, type="text/css")


def tagged(reply, tag='"1"'):
    """It answers 304 to whoever knows its ETag."""

    def answer(request):
        if request.headers["If-None-Match"] == tag:
            return Reply(status=304, type=None)
        return Reply(reply.body, type=reply.type, headers={"ETag": tag})

    return answer


def stored(crawl):
    visits = visits_in([crawl.folder.pages])
    return Counter(visit.url for visit in visits if visit.kind == UrlKind.ASSET and visit.body_at)


@pytest.fixture(scope="module")
def guarded(new_site, new_crawl):
    """A site with a login, whose page names files on an allowed host and on a private one."""
    cdn = new_site({"/robots.txt": text("User-agent: *\nDisallow: /no"), "*": image(), "/out": links("/on")})
    private = new_site({"*": image()})
    page = f"""<img src=/own.png><img src={cdn.url("/a.png")}><img src={cdn.url("/no.png")}>
        <img src=/moved.png><img src=/logout>
        <img src={private.url("/a.png")}><img src=/inward.png><img src={cdn.url("/skip.png")}>
        <img src=/both>{links("/both", "/sub", cdn.url("/out"), cdn.url("/no"), private.url("/b"))}"""
    site = new_site(
        {
            "/": page,
            "/sub": "<img src=/own.png>" + links(cdn.url("/out")),
            "/both": text("A page, and an asset"),
            "/own.png": image(),
            "/moved.png": redirect(cdn.url("/b.png")),
            "/inward.png": redirect(private.url("/c.png")),
        }
    )
    crawl = new_crawl()
    crawl.configure(f'[sites."{site.url("")}"]\nheaders = {{X-Key = "secret"}}\n')
    flags = "--assets", "--check-links", "--allow-private", cdn.host, "--exclude", "*/skip.png"
    said = crawl.run(site.url(), *flags, delay=0.03)
    return crawl, site, cdn, private, said


def test_assets_and_checks_obey_robots_txt_the_address_guard_and_exclude(guarded):
    _, site, cdn, private, _ = guarded
    assert sorted(cdn.asked) == ["/a.png", "/b.png", "/out"]
    assert private.requests == []
    assert "/logout" not in site.asked


def test_a_login_goes_only_to_its_own_origin(guarded):
    _, site, cdn, _, _ = guarded
    assert {request.headers["X-Key"] for request in site.requests} == {"secret"}
    assert {request.headers["X-Key"] for request in cdn.requests} == {None}


def test_pages_assets_and_checks_of_a_host_share_its_pace_and_its_robots_txt(guarded):
    for host in guarded[1:3]:
        assert min(later.began - first.began for first, later in pairwise(host.requests)) >= 0.025
        assert [request.target for request in host.requests].count("/robots.txt") == 1


def test_assets_are_no_pages_but_one_url_can_be_both(guarded):
    crawl, site, cdn, _, said = guarded
    assert set(crawl.pages) == set(map(site.url, ["/", "/sub", "/both"]))
    assert stored(crawl) == Counter(
        [site.url("/own.png"), site.url("/both"), cdn.url("/a.png"), cdn.url("/b.png")]
    )
    assert (crawl.status["pages"], crawl.status["errors"]) == (3, 0)
    assert "11  assets: 4 stored" in said and "3  link checks: " in said


def test_the_summary_and_the_status_call_a_private_address_by_its_name(guarded):
    crawl, *_, said = guarded
    for lines in (said.splitlines(), crawl.seine("status").stdout.splitlines()):
        assets, checks = (line for line in lines if "assets: " in line or "link checks: " in line)
        assert "2 private address" in assets and "1 private address" in checks
        assert "network-error" not in assets + checks


def test_why_explains_an_asset_and_a_check(guarded):
    crawl, site, cdn, private, _ = guarded
    answer = crawl.json("why", cdn.url("/b.png"))
    assert (answer["outcome"], answer["path"]) == (
        "asset",
        [site.url(), site.url("/moved.png"), cdn.url("/b.png")],
    )
    assert "--allow-private" in crawl.json("why", private.url("/b"))["rule"]


def test_assets_go_on_past_the_page_limits_and_through_a_kill_and_the_loss_of_redis(crawl, new_site):
    pictures = {f"/{page}-{number}.png": image() for page in range(6) for number in range(10)}
    pages = {
        f"/p{page}": Reply(
            f"Page {page}" + "".join(f"<img src=/{page}-{n}.png>" for n in range(10)) + links(f"/p{page + 1}")
        )
        for page in range(6)
    }
    brake = Brake(free=12)
    site = new_site(brake.on(pages | pictures))
    flags = site.url("/p0"), "--assets", "--max-pages", 3, "--max-pages-per-host", 3
    crawl.start(*flags)
    wait_until(lambda: len(stored(crawl)) >= 5)
    crawl.end()
    brake.release()
    wait_until(lambda: not crawl.status["pid"])
    for snapshot in crawl.folder.redis.glob("*.rdb"):
        snapshot.unlink()
    said = crawl.run(*flags)
    assert crawl.paths(site) == {"/p0", "/p1", "/p2"}
    assert stored(crawl) == Counter(site.url(path) for path in pictures if path < "/3")
    assert "30  assets: 30 stored" in said and "1  left" in said

    crawl.run("--max-pages", 4, "--max-pages-per-host", "none")
    assert (len(crawl.pages), len(stored(crawl))) == (4, 40)


def test_flags_reach_a_finished_crawl_and_a_refresh_and_compaction_keep_what_is_needed(
    crawl, new_site, tmp_path
):
    other = new_site({"*": "Elsewhere", "/far.png": tagged(image())})
    home = "<link rel=stylesheet href=/s.css>" + links("/a", "/hidden", other.url("/one"))
    site = new_site(
        {
            "/": tagged(Reply(f"{home}<img src={other.url('/far.png')}>")),
            "/a": "<img src=/away.png><img src=/old.png><img src=/edited.png><img src=/down.png>"
            + links(other.url("/dropped")),
            "/hidden": tagged(Reply("<meta name=robots content=noindex>" + links(other.url("/two")))),
            "/s.css": tagged(css("a {background: url(/back.png)}")),
            "*": tagged(image()),
        }
    )

    def run(*flags):
        site.requests.clear()
        other.requests.clear()
        return crawl.run(*flags)

    run(site.url(), "--allow-private", other.host)
    assert (sorted(site.asked), other.requests) == (["/", "/a", "/hidden"], [])

    run("--assets")
    assert sorted(site.asked) == ["/away.png", "/back.png", "/down.png", "/edited.png", "/old.png", "/s.css"]
    run("--check-links")
    assert (site.asked, sorted(other.asked)) == (["/hidden"], ["/dropped", "/one", "/two"])

    site.routes["/a"] = (
        "Another text <img src=/away.png><img src=/new.png><img src=/edited.png><img src=/down.png>"
    )
    site.routes |= {"/edited.png": tagged(image("edited"), '"2"'), "/down.png": "Down for maintenance"}
    site.routes |= {"/away.png": redirect("/notice"), "/notice": "Back soon"}
    said = run("--refresh", "--store", f"file://{tmp_path}")
    assert "Refresh: 0 added, 1 changed, 0 removed." in said
    conditions = {request.target: request.headers["If-None-Match"] for request in site.requests}
    assert conditions["/s.css"] == conditions["/back.png"] == conditions["/edited.png"] == '"1"'
    assert "/old.png" not in conditions and sorted(other.asked) == ["/far.png", "/one", "/two"]
    assert [url for url, copies in stored(crawl).items() if copies > 1] == [site.url("/edited.png")]

    crawl.seine("block", other.host)
    crawl.seine("compact")
    needed = ["/s.css", "/back.png", "/new.png", "/edited.png", "/down.png", "/away.png", "/notice"]
    assert stored(crawl) == Counter(map(site.url, needed))
    assert not list(crawl.folder.pages.glob("*.bodies"))
    crawl.seine("export", "mirror", crawl.root / "mirror")
    images = {path.name: path.read_bytes() for path in (crawl.root / "mirror").rglob("*.png")}
    assert images == {f"{name}.png": image().body for name in ("back", "new", "down", "away")} | {
        "edited.png": image("edited").body
    }
