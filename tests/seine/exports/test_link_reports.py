"""A site with planted faults, and with links that only look like faults."""

import csv

import pytest

from checkpoint import Outcome, UrlKind
from tests.support.commands import seine
from tests.support.logs import page, visit, write_segment
from tests.support.sites import Raw, Reply, links, redirect, text

FINE = [
    *("/parts#" + name for name in ["id", "name", "", "top", "TOP", ":~:text=word", "id:~:text=a", "/route"]),
    *("/parts#" + name for name in ["!bang", "caf%C3%A9", "café", "readme", "q=word"]),
    *(
        [
            "/renamed#id",
            "/renamed-part#old",
            "/notes.txt#line",
            "/hidden#there",
            "/shell#later",
            "/no-content",
            "/members",
        ]
    ),
    *(["mailto:a@site.test", "javascript:void(0)", "#here"]),
]


@pytest.fixture(scope="module")
def checked(new_site, new_crawl):
    other = new_site(  # like every test site, it answers HEAD with 501
        {
            "/robots.txt": text("User-agent: *\nDisallow: /forbidden"),
            "/fine": links("/not-followed"),
            "/big": Reply(b"x" * 3_000_000, type="application/zip"),
            "/two-hops": redirect("/one-hop", 301),
            "/one-hop": redirect("/fine"),
            "/to-gone": redirect("/gone-too"),
            "/ring": redirect("/ring2"),
            "/ring2": redirect("/ring"),
            "/cookie": lambda request: (
                "In" if request.headers["Cookie"] else redirect("/cookie", Set_Cookie="a=b")
            ),
            "/login": Reply(status=403),
            "/999": Reply(status=999),
            "/error": Reply(status=500),
            "/hangs-up": Raw([]),
        }
    )
    dead, private = new_site(), new_site()
    dead.down()
    outside = [
        "/fine#any",
        "/big",
        "/two-hops",
        "/cookie",
        "/login",
        "/999",
        "/forbidden",
        "/gone",
        "/to-gone",
        "/ring",
        "/error",
        "/hangs-up",
    ]
    home = f"""<link rel=stylesheet href=/site.css><link rel=stylesheet href=/gone.css>
        <script src=/gone.js></script>
        <img src=/gone.png alt="A cat"><img src=/fine.png srcset="/gone-2x.png 2x"><img src=/fallback.png>
        <img src={other.url("/gone.png")}><img data-src=/guess.png><iframe src=/gone-frame></iframe>
        <link rel=preconnect href={other.url("/preconnect")}><form action=/post-only></form><p id=here></p>
        <a rel=nofollow href=/gone-nofollow>no</a>"""
    home += links("/gone", "/parts#lost", "#lost", "/renamed#lost", "/hidden#lost", "/away", "/unkept", *FINE)
    home += links("/readme.md")
    home += links(*map(other.url, outside), dead.url("/a"), dead.url("/b"), private.url())
    site = new_site(
        {
            "/": home,
            "/parts": "<p id=id><a name=name></a><p id=café><p id=user-content-readme>"
            + links(other.url("/fine")),
            "/renamed": redirect("/parts", 301),
            "/renamed-part": redirect("/parts#id", 301),
            "/away": redirect(other.url("/gone-away")),
            "/hidden": "<meta name=robots content=noindex><p id=there><img src=/hidden.png>"
            + links("/hidden-gone"),
            "/unkept": links("/unkept-gone"),
            "/shell": "<div id=root></div><script>later()</script>",
            "/readme.md": Reply(f"[a]({other.url('/gone-md')}) [b](gone-md)", type="text/markdown"),
            "/notes.txt": text("Notes"),
            "/no-content": Reply(status=204),
            "/members": Reply(status=401),
            "/site.css": Reply("@import 'deep.css';", type="text/css"),
            "/deep.css": Reply("@font-face { src: url(gone.woff2) }", type="text/css"),
            "/fine.png": Reply(b"\x89PNG", type="image/png"),
            "/fallback.png": "The application's one page",
        }
    )
    crawl = new_crawl()
    crawl.configure('render = "never"')
    crawl.run(
        site.url(),
        "--check-links",
        "--no-keep",
        "/unkept",
        "--per-host",
        4,
        "--allow-private",
        f"{other.host},{dead.host}",
    )
    names = {site.url(""): "", other.url(""): "other", dead.url(""): "dead"}

    def report(*flags, **options):
        done = crawl.seine("export", "links", *flags, "--workers", 1, **options)
        table = done.stdout
        for origin, name in names.items():
            table = table.replace(origin, name)
        return list(csv.DictReader(table.splitlines())), done.stderr

    return crawl, other, report


def test_every_planted_fault_is_found_and_nothing_else(checked):
    rows, said = checked[2]("--broken", "--fail", expect=1)
    gone = [
        "/gone",
        "/gone.css",
        "/gone.js",
        "/gone.png",
        "/gone-2x.png",
        "/gone-frame",
        "/gone-nofollow",
        "/away",
    ]
    assert sorted((row["source"], row["target"], row["outcome"]) for row in rows) == sorted(
        [
            *(("/", target, "gone") for target in [*gone, "other/gone", "other/gone.png", "other/to-gone"]),
            *(("/", f"{page}#lost", "missing-anchor") for page in ["/", "/parts", "/renamed", "/hidden"]),
            *(("/", target, "network-error") for target in ["dead/a", "dead/b", "other/hangs-up"]),
            ("/", "/fallback.png", "soft-404"),
            ("/", "other/ring", "redirect-loop"),
            ("/", "other/error", "server-error"),
            ("/hidden", "/hidden-gone", "gone"),
            ("/hidden", "/hidden.png", "gone"),
            ("/unkept", "/unkept-gone", "gone"),
            ("/readme.md", "/gone-md", "gone"),
            ("/readme.md", "other/gone-md", "gone"),
            ("/deep.css", "/gone.woff2", "gone"),
        ]
    )
    assert "could not be judged" in said and "1 private address" in said


def test_a_target_is_asked_once_and_neither_stored_nor_followed(checked):
    crawl, other, _ = checked
    assert other.asked.count("/fine") == 1 and not {"/not-followed", "/forbidden"} & set(other.asked)
    assert not any(visit.body_at for url, visit in crawl.visits.items() if url.startswith(other.url()))


def test_redirect_chains_are_listed_hop_by_hop(checked):
    rows = {row["target"]: row for row in checked[2]("--redirects")[0]}
    chain = rows["other/two-hops"]
    assert (chain["hops"], chain["final"], chain["outcome"]) == ("2", "other/fine", "reachable")
    assert chain["chain"] == "301 other/one-hop 302 other/fine"
    assert (rows["/renamed"]["outcome"], rows["other/ring"]["outcome"]) == ("page", "redirect-loop")
    assert "/parts" not in rows


def test_being_turned_away_is_not_broken_and_then_fail_exits_0(tmp_path):
    refusals = {429: Outcome.SERVER_ERROR, 503: Outcome.BOT_CHECK}
    checks = [
        visit(f"http://other.test/{status}", outcome, status=status, kind=UrlKind.CHECK)
        for status, outcome in refusals.items()
    ]
    home = page("http://site.test/", links("//other.test/429", "//other.test/503"))
    write_segment(tmp_path / "pages", [home, *checks])
    assert (
        "Exported 0 broken links" in seine("export", "links", "--broken", "--fail", "--dir", tmp_path).stderr
    )
    assert "--fail goes only" in seine("export", "links", "--fail", "--dir", tmp_path, expect=2).stderr


def test_a_link_to_a_section_of_a_route_is_judged_by_that_route(tmp_path):
    gone = visit("http://site.test/#/gone", Outcome.SOFT_404, status=200)
    write_segment(tmp_path / "pages", [page("http://site.test/", links("#/gone?id=a", "#/?id=b")), gone])
    rows = csv.DictReader(seine("export", "links", "--broken", "--dir", tmp_path).stdout.splitlines())
    assert [row["target"] for row in rows] == ["http://site.test/#/gone?id=a"]
