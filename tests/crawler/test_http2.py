"""HTTP/2 against a real server: pages, broken streams, and the way back to HTTP/1.1."""

import asyncio
from itertools import pairwise

import pytest
import trustme
from h2.errors import ErrorCodes

from crawler.http.response import ErrorKind
from tests.support.fetching import Client, fetch_all
from tests.support.http2 import Http2Site, page
from tests.support.sites import links


@pytest.fixture
def serve(tmp_path, monkeypatch):
    authority, sites = trustme.CA(), []
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))

    def start(routes, **options):
        sites.append(Http2Site(routes, authority.issue_cert("127.0.0.1"), **options))
        return sites[-1]

    yield start
    for site in sites:
        site.shutdown()
        site.server_close()


def reset(code):
    return lambda h2, stream: h2.reset_stream(stream, code)


def test_a_site_that_refuses_http1_is_crawled_at_its_pace_on_one_connection(serve, crawl, tmp_path):
    targets = ["//a//b", "/%7e%e9?c=%", "/moved"]
    site = serve(dict.fromkeys([*targets, "/z"], page("<p>ember</p>")))
    site.routes |= {"/": page(links(*map(site.url, targets))), "/moved": page("", 301, location="/z")}
    crawl.run(site.url(), delay=0.1, env={"SSL_CERT_FILE": str(tmp_path / "ca.pem")})
    assert len(crawl.pages) == 4 and crawl.pages[site.url("/z")] == b"<p>ember</p>"
    assert len({(each.version, each.connection) for each in site.requests}) == 1
    assert min(later.at - first.at for first, later in pairwise(site.requests)) >= 0.1


@pytest.mark.parametrize(
    "fault",
    [
        reset(ErrorCodes.REFUSED_STREAM),
        reset(ErrorCodes.HTTP_1_1_REQUIRED),
        reset(ErrorCodes.PROTOCOL_ERROR),
        lambda h2, stream: h2.close_connection(last_stream_id=0) or True,
    ],
    ids=["refused", "1.1 required", "protocol error", "goaway"],
)
def test_a_failure_is_not_retried_in_silence_and_the_next_try_is_in_http1(serve, tmp_path, fault):
    site = serve({"/": fault}, http1_status=200)
    failed, *later = fetch_all(tmp_path, [site.url()] * 3)
    assert (failed.kind, [each.body for each in later]) == (ErrorKind.URL, [b"old"] * 2)
    assert [each.version for each in site.requests] == [2, 1, 1]


@pytest.mark.parametrize("status", [426, 505])
def test_one_failure_does_not_cost_a_site_that_speaks_only_http2(serve, tmp_path, status):
    site = serve({"/bad": reset(ErrorCodes.INTERNAL_ERROR), "/": page("ember")}, http1_status=status)
    _, refused, good = fetch_all(tmp_path, [site.url("/bad"), site.url(), site.url()])
    assert (refused.kind, good.body) == (ErrorKind.URL, b"ember")


def test_nor_does_it_cost_a_site_that_forbids_http1(serve, tmp_path):
    site = serve({"/bad": reset(ErrorCodes.INTERNAL_ERROR), "/": page("ember")}, http1_status=403)
    assert fetch_all(tmp_path, [site.url("/bad"), site.url("/bad"), site.url()])[-1].body == b"ember"


@pytest.mark.parametrize("end", [lambda *_: True, reset(ErrorCodes.CANCEL)], ids=["close", "reset"])
def test_a_body_without_a_length_is_cut_unless_its_stream_ends(serve, tmp_path, end):
    def half(h2, stream):
        h2.send_headers(stream, [(":status", "200")])
        h2.send_data(stream, b"emb")
        return end(h2, stream)

    [reply] = fetch_all(tmp_path, [serve({"/": half}).url()])
    assert reply.outcome == "network-error"


def test_a_request_that_is_broken_off_takes_its_connection_along(serve, tmp_path):
    site = serve({"/never": lambda *_: None, "/": page("ember")})
    late, good = fetch_all(tmp_path, [site.url("/never"), site.url()], timeout_s=1)
    assert (late.outcome, good.body) == ("timeout", b"ember")
    assert len({each.connection for each in site.requests}) == 2


def test_a_body_over_the_limit_is_no_reason_to_leave_http2(serve, tmp_path):
    site = serve({"/big": page("x" * 5000), "/": page("ember")})
    big, good = fetch_all(tmp_path, [site.url("/big"), site.url()])
    assert (big.outcome, good.body) == ("too-large", b"ember")


def test_a_guarded_request_gets_no_connection_that_a_trusted_one_opened(serve, tmp_path):
    site = serve({"/": page("ember")})

    async def run():
        client = Client(tmp_path)
        assert (await client.fetch(site.url())).body == b"ember"
        route = client.route(site.url(""))
        route.pool_key = route.pool_key._replace(guarded=True)
        assert "--allow-private" in (await client.fetch(site.url())).detail
        await client.close()

    asyncio.run(run())
