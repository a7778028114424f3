"""Ordinary inputs that broke other crawlers, each served by its own loopback site, all in one crawl."""

import gzip
from secrets import token_hex
from types import SimpleNamespace

import pytest

from parser import extract
from tests.support.sites import Reply, links, redirect, text

URLSET = '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{}</urlset>'


def hall(request):
    return "<p>hall</p>" if "seen=1" in str(request.headers) else redirect("/hall", Set_Cookie="seen=1")


def members(request):
    return "<p>members</p>" if "ok=1" in str(request.headers) else redirect("/check?back=members")


def with_sessions(request):
    return links(
        f"/cart;jsessionid={token_hex(16)}?x=1", f"/faq?PHPSESSID={token_hex(16)}&x=1", "/?utm_source=a"
    )


def chain(name, hops):
    return {f"/{name}{n}": redirect(f"/{name}{n + 1}", 301) for n in range(hops)} | {
        f"/{name}{hops}": "<p>end</p>"
    }


TEXTS = {
    "/bom": (Reply(b"\xef\xbb\xbf<p>cr\xc3\xa8me</p>", type="text/html; charset=iso-8859-1"), "crème"),
    "/mb4": (Reply(b"<meta charset=utf-8><p>na\xc3\xafve</p>", type="text/html; charset=utf8mb4"), "naïve"),
    "/sjis": (Reply(b"<p>\x94\x4c</p>", type="text/html; charset=x-sjis"), "猫"),
    "/gb": (Reply(b"<p>\x95\xf8</p>", type="text/html; charset=gb2312"), "書"),
    "/latin": (Reply(b"<p>c\x9cur</p>", type="text/html; charset=iso-8859-1"), "cœur"),
    "/minified": (
        Reply("<ul><li>otter</li><li>heron</li></ul><p>reed<br>marsh</p><p><b>K</b>ingfisher</p>"),
        "otter heron reed marsh Kingfisher",
    ),
    "/less-than": (Reply("<p>keep pH<7 always</p>"), "keep pH<7 always"),
    "/notes.txt": (text("plain\r\nnotes"), "plain notes"),
}


@pytest.fixture(scope="module")
def web(new_site, new_crawl):
    sites = SimpleNamespace(other=new_site({"/": "<p>other</p>"}), www=new_site())
    sites.base = new_site(
        {
            "/": links("/a/b/page"),
            "/a/b/page": f'<head><!-- <base href="/old/"> --><style>{" " * 5000}</style>'
            + '<base href="/shop/"></head>'
            + links("kettle"),
        }
    )
    sites.spelling = spelling = new_site({"*": "<p>here</p>"})
    spelling.routes["/"] = links(
        *(
            f"\n  {spelling.url('/plum')}\n",
            "/price list (2).html",
            "/pe\n\tar",
            "/find?q=red+fox",
            "/news/page:2",
        ),
        *("/w?FrontDoor", "/latin", spelling.url(""), "/#top", spelling.url().upper(), "/%7ea", "/~a"),
    )
    spelling.routes["/latin"] = Reply(
        b'<a href="/th\xe9?n=th\xe9">t</a>', type="text/html; charset=windows-1252"
    )
    sites.hops = new_site(
        {
            "/": links("/wiki/Salt_&_Sand", "/hall", "/list?b=2&a=1", "/members", "/ping", "/self", "/ten0")
            + links("/eleven0", "/stub", "/scores", "/noscript", "/nowhere", "/raw", "/session"),
            "/wiki/Salt_&_Sand": redirect("/wiki/Salt_%26_Sand", 301),
            "/wiki/Salt_%26_Sand": "<p>salt</p>",
            "/hall": hall,
            "/list?b=2&a=1": redirect("/list?a=1&b=2", 301),
            "/list?a=1&b=2": "<p>list</p>",
            "/members": members,
            "/check?back=members": redirect("/members", Set_Cookie="ok=1; Path=/"),
            "/ping": redirect("/pong"),
            "/pong": redirect("/ping"),
            "/self": redirect("/self", Set_Cookie="again=1"),
            "/stub": """<meta http-equiv="Refresh" content="0; URL='/fresh'">""",
            "/fresh": "<p>fresh</p>",
            "/scores": '<meta http-equiv="refresh" content="300"><p>scores</p>',
            "/noscript": '<noscript><meta http-equiv="refresh" content="0;url=/fresh"></noscript><p>kept</p>',
            "/nowhere": Reply(status=302),
            "/raw": redirect("/caf\xc3\xa9"),
            "/caf%C3%A9": "<p>café</p>",
            "/session": redirect(f"/session;jsessionid={'a1' * 16}"),
            f"/session;jsessionid={'a1' * 16}": "<p>in session</p>",
            **chain("ten", 10),
            **chain("eleven", 11),
        }
    )
    sites.moved = new_site({"/": redirect(sites.www.url(), 301)})
    sites.www.routes = {"/": links("/a", "/out"), "/a": "<p>a</p>", "/out": redirect(sites.other.url())}
    sites.sessions = new_site({"*": with_sessions})
    sites.directives = new_site(
        {
            "/": links("/tags", "/draft", "/dead-end", "/quiet") + '<a rel="nofollow" href="/never">x</a>',
            "/tags": '<META NAME="Robots" CONTENT="NOINDEX,follow">' + links("/post"),
            "/draft": Reply("<p>draft</p>", headers={"X-Robots-Tag": "noindex"}),
            "/dead-end": '<meta name="robots" content="nofollow">' + links("/never"),
            "/quiet": Reply(links("/never"), headers={"X-Robots-Tag": "seinebot: nofollow"}),
            "*": "<p>post</p>",
        }
    )
    sites.discovery = found = new_site({"*": "<p>found</p>"})

    def urlset(*paths):
        return URLSET.format("".join(f"<url><loc>{found.url(path)}</loc></url>" for path in paths)).encode()

    maps = ("/a.gz", "/b.xml.gz", "/c.txt.gz", "/map.php", "/index.xml")
    found.routes |= {
        "/robots.txt": text("".join(f"Sitemap: {found.url(path)}\n" for path in maps)),
        "/a.gz": Reply(gzip.compress(urlset("/fig")), type="application/x-gzip"),
        "/b.xml.gz": Reply(
            gzip.compress(urlset("/date")), type="text/xml", headers={"Content-Encoding": "gzip"}
        ),
        "/c.txt.gz": Reply(gzip.compress(found.url("/lime\n").encode()), type="application/octet-stream"),
        "/map.php": '\n<?xml version="1.0"?>'
        + URLSET.format(
            f"<url><loc>\n {found.url('/a')}\n </loc></url>"
            f"<url><loc><![CDATA[{found.url('/b?x=1&y=2')}]]></loc></url>"
        ),
        "/index.xml": Reply(
            f"<sitemapindex><sitemap><loc>{found.url('/child')}</loc></sitemap></sitemapindex>"
        ),
        "/child": Reply(urlset("/kiwi"), type="application/xml"),
        "/": '<link rel="alternate" type="application/rss+xml" href="/rss"><iframe src="/framed"></iframe>'
        '<map><area href="/area"></map>' + links("/atom", "/data.xml"),
        "/rss": Reply(
            "<rss><channel><item><link>/news</link></item></channel></rss>", type="application/rss+xml"
        ),
        "/atom": Reply(
            '<feed xmlns="http://www.w3.org/2005/Atom"><entry><link href="/entry"/></entry></feed>',
            type="application/atom+xml",
        ),
        "/data.xml": Reply("<data/>", type="text/xml"),
    }
    sites.texts = new_site({path: reply for path, (reply, _) in TEXTS.items()})
    sites.texts.routes |= {
        "/": links(*TEXTS, "/long", "/app"),
        "/long": f"<p>{'a ' * 5_500_000}</p>" + links("/tail"),
        "/tail": "<p>tail</p>",
        "/app": '<div id="root"></div><script src="/app.js"></script>',
    }
    sites.crawl = new_crawl()
    unseeded = (sites.other, sites.www, sites.crawl)
    sites.said = sites.crawl.run(*(site.url() for site in vars(sites).values() if site not in unseeded))
    return sites


def test_the_first_real_base_counts(web):
    assert web.base.asked == ["/", "/a/b/page", "/shop/kettle"]


def test_each_url_is_asked_for_once_and_as_a_browser_would(web):
    assert web.spelling.asked == [
        *(
            "/",
            "/plum",
            "/price%20list%20(2).html",
            "/pear",
            "/find?q=red+fox",
            "/news/page:2",
            "/w?FrontDoor",
        ),
        *("/latin", "/%7ea", "/th%C3%A9?n=th%E9"),
    ]


def test_redirects_end_at_their_pages(web):
    assert web.crawl.paths(web.hops) == {
        *("/", "/wiki/Salt_%26_Sand", "/hall", "/list?a=1&b=2", "/members", "/ten10", "/fresh", "/scores"),
        *("/noscript", "/caf%C3%A9", "/session"),
    }
    assert web.hops.asked.count("/scores") == web.hops.asked.count("/fresh") == 1


def test_real_loops_and_overlong_chains_are_failures(web):
    outcomes = web.crawl.outcomes(web.hops)
    assert [outcomes[path] for path in ("/pong", "/self", "/eleven10")] == ["redirect-loop"] * 3
    assert (outcomes["/nowhere"], outcomes["/stub"]) == ("unreadable", "moved")


def test_cookies_stay_out_of_the_log(web):
    assert not any(b"seen=1" in path.read_bytes() for path in web.crawl.folder.pages.iterdir())


def test_a_seed_takes_the_scope_along_and_an_inner_redirect_does_not(web):
    assert web.crawl.paths(web.www) == {"/", "/a"}
    assert web.other.requests == []


def test_session_and_tracking_parameters_make_no_new_pages(web):
    assert web.sessions.asked == ["/", "/cart?x=1", "/faq?x=1"]


def test_noindex_and_nofollow_are_obeyed(web):
    assert web.crawl.paths(web.directives) == {"/", "/post", "/dead-end", "/quiet"}
    assert "/never" not in web.directives.asked


def test_sitemaps_feeds_frames_and_maps_lead_to_pages(web):
    assert web.crawl.paths(web.discovery) == {
        *("/", "/fig", "/date", "/lime", "/a", "/b?x=1&y=2", "/kiwi", "/framed", "/area", "/news", "/entry"),
    }


@pytest.mark.parametrize("path", TEXTS)
def test_a_stored_page_reads_as_it_would_in_a_browser(web, path):
    url = web.texts.url(path)
    content = extract(web.crawl.pages[url], web.crawl.visits[url].header("Content-Type"), url)
    assert " ".join(content.text.split()) == TEXTS[path][1]


def test_a_link_after_eleven_megabytes_is_found(web):
    assert "/tail" in web.crawl.paths(web.texts)


def test_the_summary_counts_shells_and_everything_left_out(web):
    for words in (
        "1  of the pages are only JavaScript shells",
        "2  noindex",
        "3  redirect-loop",
        "outside --scope",
    ):
        assert words in web.said


def test_why_gives_the_rule_and_the_path_for_fetched_and_unfetched_urls(web):
    fetched = web.crawl.json("why", web.base.url("/shop/kettle"))
    assert (fetched["outcome"], fetched["path"]) == ("gone", [web.base.url(path) for path in web.base.asked])
    cut = web.crawl.json("why", web.other.url())
    assert cut["rule"].startswith("scope")
    assert cut["path"] == [web.moved.url(), web.www.url(), web.www.url("/out"), web.other.url()]
    assert "no followed link" in web.crawl.seine("why", web.base.url("/unheard-of")).stdout
