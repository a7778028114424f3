"""Bot checks known by their bodies, and the pages that only resemble them."""

import gzip

import pytest

from checkpoint import Outcome
from crawler.http.bot_checks import is_bot_check
from tests.support.fetching import fetch_all
from tests.support.sites import Reply, links

CLOUDFLARE = (
    '<title>Einen Moment…</title><meta name="robots" content="noindex,nofollow">'
    "<script>window._cf_chl_opt={cType:'managed'}</script>"
)
SENSORS = (
    '<script src="/cdn-cgi/challenge-platform/scripts/jsd/main.js"></script>'
    '<script src="https://js.datadome.co/tags.js"></script><script>window._pxAppId="PX1"</script>'
    '<script src="/_Incapsula_Resource?SWJIYLWA=71"></script>'
    '<script src="https://a.token.awswaf.com/a/challenge.js"></script>'
)
CHALLENGES = {
    "cloudflare": (503, CLOUDFLARE),
    "cloudflare-block": (403, "<div id=cf-error-details><h1>Sorry, you have been blocked</h1></div>"),
    "akamai": (200, '<div id="sec-if-cpt-container"></div><script src="/x"></script>'),
    "akamai-denial": (403, "<TITLE>Access Denied</TITLE><P>Reference&#32;&#35;18&#46;2d"),
    "datadome": (403, '<title>a.test</title><script src="https://ct.captcha-delivery.com/c.js"></script>'),
    "perimeterx": (429, "<title>Access to this page has been denied</title><div id=px-captcha></div>"),
    "imperva": (200, '<script src="/_Incapsula_Resource?SWJIYLWA=5074"></script><body></body>'),
    "imperva-frame": (200, '<iframe src="/_Incapsula_Resource?CWUDNSAI=9">Request unsuccessful.</iframe>'),
    "aws": (202, "<script>window.gokuProps = {}</script><div id=challenge-container></div>"),
    "anubis": (200, '<h1>Oh noes</h1><script id="anubis_challenge">{}</script>' + links(*"abcde")),
    "ddos-guard": (403, '<script src="/.well-known/ddos-guard/js-challenge/index.js"></script>'),
    "unknown": (200, "<title>Just a moment...</title><p>Checking your browser.<script>go()</script>"),
}
PAGES = {
    "sensors": (200, f"<title>Hours</title><p>Closed on Sundays.</p>{SENSORS}"),
    "shell": (200, f"<div id=root></div><script src=/app.js></script>{SENSORS}"),
    "form": (200, "<h1>Contact</h1><p>Verify you are human<div class=g-recaptcha></div><script></script>"),
    "article": (200, f"<h1>Just a moment...</h1><p>It says: checking your browser. {'More. ' * 70}{SENSORS}"),
    "quoted": (200, "<h1>Markers</h1><pre>&lt;script&gt;window._cf_chl_opt</pre><script></script>"),
    "poem": (200, "<title>Just a moment</title><p>is all that it takes<script></script>"),
    "forbidden": (403, f"<title>Access denied</title><p>Staff only.</p>{SENSORS}"),
    "maintenance": (503, f"<title>Back soon</title>{SENSORS}"),
}


@pytest.mark.parametrize("name", PAGES)
def test_a_page_with_a_vendors_script_or_words_is_no_bot_check(name):
    assert not is_bot_check(PAGES[name][0], PAGES[name][1].encode())


def test_challenges_are_known_at_each_status_and_in_any_coding(new_site, tmp_path):
    routes = {f"/{name}": Reply(body, status) for name, (status, body) in CHALLENGES.items()}
    padded = f"<style>{' ' * 50_000}</style>{CLOUDFLARE}"
    routes["/long"] = Reply(padded, 403)
    routes["/gzip"] = Reply(gzip.compress(padded.encode()), 403, {"Content-Encoding": "gzip"})
    site = new_site(routes)
    results = fetch_all(tmp_path, list(map(site.url, routes)))
    outcomes = {path: getattr(result, "outcome", None) for path, result in zip(routes, results, strict=True)}
    assert outcomes == dict.fromkeys(routes, Outcome.BOT_CHECK)


def test_noindex_on_a_bot_check_withdraws_nothing(new_site, crawl):
    site = new_site({"/": "<p>home</p>"})
    crawl.run(site.url())
    site.routes["/"] = Reply(CLOUDFLARE, headers={"X-Robots-Tag": "noindex"})
    assert "bot-check" in crawl.run("--refresh", expect=1)
    assert crawl.pages == {site.url(): b"<p>home</p>"}
