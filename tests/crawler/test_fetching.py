"""Odd HTTP, content codings, TLS, the address guard, credentials and proxies."""

import gzip
import socket
import time
import zlib
from base64 import b64encode
from itertools import chain, count
from pathlib import Path
from types import SimpleNamespace

import brotli
import pytest
import trustme
import zstandard

from crawler.http.address_guard import AddressGuard
from seine.crawling.control import add_seeds
from seine.settings.seeds import parse_seed
from tests.support.sites import Raw, Reply, Tunnel, in_turn, links, redirect

PAGE = b"<p>ember</p>" * 50
CODED = {
    "gzip": gzip.compress(PAGE),
    "x-gzip": gzip.compress(PAGE[:100]) + gzip.compress(PAGE[100:]),
    "deflate": zlib.compress(PAGE),
    "Deflate": zlib.compress(PAGE, wbits=-15),
    "br": brotli.compress(PAGE),
    "zstd": zstandard.compress(PAGE),
    "gzip,br": brotli.compress(gzip.compress(PAGE)),
    "utf-8": PAGE,
}
# A `Raw` answer ends its connection. Unannounced, that could cost another page one of its tries.
LAST = b"HTTP/1.1 200 OK\r\nConnection: close\r\n"
SPELT = {  # answers that browsers take
    "/early-hints": b"HTTP/1.1 103 Early Hints\r\nContent-Type: image/png\r\n\r\nHTTP/1.1 200 OK\r\n\r\n"
    + PAGE,
    "/bare-line-feeds": b"HTTP/1.0 200\ncontent-type:text/html\n\n" + PAGE,
    "/folded": b"HTTP/1.1 200 OK\r\nContent-Encoding:\r\n gzip\r\n\r\n" + CODED["gzip"],
    "/no-gzip-trailer": LAST
    + b"Content-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%b"
    % (len(CODED["gzip"]) - 8, CODED["gzip"][:-8]),
    "/two-codings": b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Encoding: br\r\n\r\n"
    + CODED["gzip,br"],
    "/trailer": LAST + b"Transfer-Encoding: chunked\r\n\r\n258\r\n%b\r\n0\r\nX: 1\r\n\r\n" % PAGE,
    "/length-twice": LAST + b"Content-Length: 600\r\nContent-Length: 600\r\n\r\n" + PAGE,
    "/more-than-its-length": LAST + b"Content-Length: 600\r\n\r\n" + PAGE + b"\r\n",
}
TARGETS = ["/a//b", "/[a]|b?c={d}^`", "/%e9%00%zz", "/a;b?c=%"]
BOMBS = {
    "gzip": gzip.compress,
    "br": lambda data: brotli.compress(data, quality=1),
    "zstd": zstandard.compress,
}


def head(status=200, **headers):
    lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.1 {status} X\r\n{lines}\r\n".encode()


def endless(start, chunk):
    return lambda request: Raw(chain([start], (time.sleep(0.1) or chunk for _ in count())))


@pytest.fixture(scope="module", params=["epoll", "as without epoll"])
def odd(new_site, new_crawl, request, tmp_path_factory):
    hooks = tmp_path_factory.mktemp("hooks")
    if request.param != "epoll":
        (hooks / "sitecustomize.py").write_text(
            "import pycurl, crawler.http.pool\ncrawler.http.pool.new_multi = pycurl.AsyncCurlMulti\n"
        )
    routes = {
        f"/{coding}": Reply(body, headers={"Content-Encoding": coding}) for coding, body in CODED.items()
    }
    for coding, pack in BOMBS.items():
        routes[f"/bomb/{coding}"] = Reply(pack(b" " * 30_000_000), headers={"Content-Encoding": coding})
        routes[f"/cut/{coding}"] = Reply(CODED[coding][:-10], headers={"Content-Encoding": coding})
    routes |= {path: Raw([answer]) for path, answer in SPELT.items()} | dict.fromkeys(TARGETS, PAGE)
    routes |= {
        "/huge-header": Reply(PAGE, headers={"X-Huge": "x" * 110_000}),
        "/cut-headers": Raw([b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"]),
        "/only-hints": Raw([head(103)]),
        "/silent-radio": endless(head(Content_Type="audio/mpeg"), b""),
        "/long-header": Reply(
            PAGE, headers={"Content-Security-Policy": "img-src" + " https://cdn.test" * 1200}
        ),
        "/many-headers": Reply(PAGE, headers={f"X-{number}": "\xff" for number in range(300)}),
        "/radio": endless(head(Content_Type="audio/mpeg"), b"x" * 4096),
        "/ticker": endless(
            head(Content_Type="text/html", Transfer_Encoding="chunked"), b"b\r\n<p>tick</p>\r\n"
        ),
        "/short": Raw([head(Content_Type="text/html", Content_Length=900), b"<p>ember</p>"]),
        "/no-last-chunk": Raw(
            [head(Content_Type="text/html", Transfer_Encoding="chunked"), b"c\r\n<p>ember</p>\r\n"]
        ),
        "/short-redirect": Raw([head(301, Location="/z", Content_Length=200)]),
        "/garbage": Raw([b"hello\r\n\r\n"]),
        "/at-the-limit": b" " * 1_000_000,
        "/over-the-limit": b" " * 1_000_001,
        "/untyped": Reply(PAGE, type=None),
        "/flaky": in_turn(Reply(status=500), PAGE),
        "/broken": Reply(status=500),
    }
    site, crawl = new_site(routes | {"/": links(*routes), "/z": PAGE}), new_crawl()
    crawl.run(site.url(), "--timeout", 3, "--max-page-mb", 1, "--per-host", 4, env={"PYTHONPATH": str(hooks)})
    return SimpleNamespace(site=site, pages=crawl.pages, outcomes=crawl.outcomes(site))


@pytest.mark.parametrize(
    "path",
    [
        *(f"/{coding}" for coding in CODED),
        *SPELT,
        *TARGETS,
        *("/long-header", "/many-headers", "/z", "/untyped", "/flaky"),
    ],
)
def test_the_body_is_stored_as_served_after_decoding(odd, path):
    assert odd.pages[odd.site.url(path)] == PAGE


@pytest.mark.parametrize(
    ("path", "outcome", "requests"),
    [
        *((f"/bomb/{coding}", "too-large", 1) for coding in BOMBS),
        *((f"/cut/{coding}", "network-error", 3) for coding in BOMBS),
        ("/radio", "unsupported", 1),
        ("/silent-radio", "unsupported", 1),
        ("/huge-header", "network-error", 3),
        ("/cut-headers", "network-error", 3),
        ("/only-hints", "network-error", 3),
        ("/ticker", "timeout", 1),
        ("/short", "network-error", 3),
        ("/no-last-chunk", "network-error", 3),
        ("/garbage", "network-error", 3),
        ("/at-the-limit", "page", 1),
        ("/over-the-limit", "too-large", 1),
        ("/broken", "server-error", 3),
    ],
)
def test_each_oddity_ends_with_a_named_outcome(odd, path, outcome, requests):
    assert (odd.outcomes[path], odd.site.asked.count(path)) == (outcome, requests)


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.169.254", "100.64.0.1", "0.0.0.0"),
        *("224.0.0.1", "168.63.129.16", "::1", "fe80::1%eth0", "fd00:ec2::254", "::ffff:10.0.0.1"),
        *("64:ff9b::a00:1", "2002:7f00:1::"),
    ],
)
def test_the_guard_knows_private_addresses_in_every_wrapping(address):
    assert not AddressGuard(["192.168.2.0/24"]).allows(address)


def test_the_guard_lets_public_and_allowed_addresses_through():
    guard = AddressGuard(["192.168.2.0/24"])
    assert all(map(guard.allows, ["93.184.216.34", "2606:2800:220:1::1", "192.168.2.7"]))


def test_a_page_or_an_http_client_cannot_lead_to_a_private_address_until_it_is_allowed(new_site, crawl):
    inner, by_name, posted = (new_site({"/": "<p>inside</p>"}) for _ in range(3))
    named = by_name.url().replace("127.0.0.1", "localhost")
    site = new_site({"/": links("/go", named), "/go": redirect(inner.url())})
    add_seeds(crawl.folder, [parse_seed(posted.url())], trusted=False)
    crawl.run(site.url(), "--scope", "web", "--contact", "ops@site.test")
    assert inner.requests == by_name.requests == posted.requests == []
    assert "--allow-private" in crawl.visits[inner.url()].detail
    crawl.run("--allow-private", "127.0.0.0/8")
    assert inner.asked == by_name.asked == posted.asked == ["/"]


def test_tls_is_verified_and_a_ca_file_is_trusted_for_its_site_alone(new_site, crawl, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    trusted, other = (
        new_site({"/": "<p>secure</p>"}, tls=authority.issue_cert("127.0.0.1")) for _ in range(2)
    )
    crawl.configure(f'[sites."{trusted.url()}"]\nca_file = "{tmp_path}/ca.pem"\n')
    crawl.run(trusted.url(), other.url())
    assert set(crawl.pages) == {trusted.url()}
    assert "bad TLS certificate" in crawl.visits[other.url()].detail


def test_a_page_may_end_with_its_tls_connection(new_site, crawl, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    routes = {
        "/": Raw([head(Content_Type="text/html"), links("/short").encode()]),
        "/short": Raw([head(Content_Type="text/html", Content_Length=900), PAGE]),
    }
    site = new_site(routes, tls=authority.issue_cert("localhost"))
    seed = site.url().replace("127.0.0.1", "localhost")
    crawl.run(seed, env={"SSL_CERT_FILE": str(tmp_path / "ca.pem")})
    assert (set(crawl.pages), crawl.visits[f"{seed}short"].outcome) == ({seed}, "network-error")


def test_a_kept_connection_that_dies_brings_no_request_before_its_time(new_site, crawl):
    site = new_site({"/": in_turn(Raw([]), PAGE)})
    crawl.run(site.url(), delay=0.3)
    assert site.asked == ["/", "/"]
    assert min(site.gaps_s()) >= 0.3


def test_a_page_that_came_compressed_is_not_compressed_again(new_site, crawl):
    site = new_site({"/": Reply(CODED["br"], headers={"Content-Encoding": "br"})})
    crawl.run(site.url())
    assert [path.read_bytes() for path in crawl.folder.pages.glob("*.bodies")] == [CODED["br"]]


def test_https_goes_through_a_proxy_s_tunnel_or_names_its_refusal(new_site, crawl, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    site, barred = (new_site({"/": PAGE}, tls=authority.issue_cert("127.0.0.1")) for _ in range(2))
    proxy = new_site({site.host: Tunnel(site)})
    trust = {"SSL_CERT_FILE": str(tmp_path / "ca.pem")}
    crawl.configure(f'[sites."{site.url()}"]\nheaders = {{X-Key = "secret"}}\n')
    crawl.run(site.url(), barred.url(), "--proxy", proxy.url(""), env=trust)
    assert crawl.pages == {site.url(): PAGE}
    assert not any("secret" in str(request.headers) for request in proxy.requests)
    assert "the proxy answered HTTP 404" in crawl.visits[barred.url()].detail


def test_ipv6_and_a_seed_without_a_scheme_work(new_site, crawl):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    site = new_site({"/": links("/a"), "/a": "<p>six</p>"}, address="::1")
    crawl.run(site.host)
    assert crawl.paths(site) == {"/", "/a"}


def test_a_guessed_https_falls_back_to_http(new_site, crawl):
    site = new_site({"/": links("/a"), "/a": "<p>plain</p>"})
    add_seeds(crawl.folder, [parse_seed(f"https://{site.host}")._replace(guessed=True)])
    crawl.run("--timeout", 2)
    assert crawl.paths(site) == {"/", "/a"}


def test_secrets_reach_their_origin_and_nothing_else(new_site, crawl, new_redis):
    other = new_site({"*": "<p>other</p>"})
    site = new_site({"/": Reply(links("/out", "/in/a"), headers={"X-Api-Key": "key-secret"})})
    site.routes |= {"/out": redirect(other.url("/landing")), "/in/a": "<p>in</p>"}
    crawl.configure(
        f'[sites."{site.host}"]\nusername = "ada"\npassword = {{env = "WIKI_PASSWORD"}}\n'
        'cookies = "cookies.txt"\nheaders = {X-Api-Key = {file = "key"}}\n'
    )
    (crawl.root / "key").write_text("key-secret\n")
    (crawl.root / "cookies.txt").write_text(
        "#HttpOnly_127.0.0.1\tFALSE\t/in\tFALSE\t0\tsid\tcookie-secret\r\nelsewhere.test\tFALSE\t/\tFALSE\t0\tx\ty\r\n"
    )
    assert "WIKI_PASSWORD is not set" in crawl.run(site.url(), expect=2)
    server = new_redis("--rdbcompression", "no")
    said = crawl.run(site.url(), other.url(), "--redis", server.url, env={"WIKI_PASSWORD": "password-secret"})
    basic = b64encode(b"ada:password-secret").decode()
    assert {(each.headers["Authorization"], each.headers["X-Api-Key"]) for each in site.requests} == {
        (f"Basic {basic}", "key-secret")
    }
    assert {each.target: each.headers["Cookie"] for each in site.requests if each.headers["Cookie"]} == {
        "/in/a": "sid=cookie-secret"
    }
    server.client.save()
    written = [*filter(Path.is_file, crawl.root.glob("*/**/*")), crawl.folder.settings_file, server.snapshot]
    seen = b"".join(path.read_bytes() for path in written).decode("latin-1") + said
    seen += "".join(str(request.headers) for request in other.requests)
    assert "/landing" in other.asked
    assert "-secret" not in seen and basic not in seen


def test_a_proxy_carries_every_request_and_its_password_is_kept_apart(new_site, crawl):
    target, inner = new_site(), new_site()
    proxy = new_site({target.url(): links(inner.url())})
    address = proxy.url("").replace("//", "//me:proxy-secret@")
    said = crawl.run(target.url(), "--proxy", address, "--scope", "web", "--contact", "ops@site.test")
    expected = list(map(target.url, ["/robots.txt", "/", "/sitemap.xml"]))
    assert [request.target for request in proxy.requests] == expected
    assert proxy.requests[0].headers["Proxy-Authorization"].startswith("Basic ")
    assert target.requests == inner.requests == []
    assert "proxy-secret" not in said + crawl.folder.settings_file.read_text()
    assert crawl.folder.env_file.stat().st_mode & 0o077 == 0
