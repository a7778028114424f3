"""The fetcher alone, against mangled answers, proxies, a name server and a lack of descriptors."""

import asyncio
import os
import random
import resource
import shutil
import socket
import ssl
import subprocess
import sys
import threading
import time
from base64 import b64encode
from collections import Counter
from contextlib import contextmanager, suppress
from functools import partial
from types import SimpleNamespace

import pytest
import trustme

from crawler.http.pool import _spelt_out
from crawler.http.response import ErrorKind, FetchError
from crawler.settings import OriginSettings
from tests.support.fetching import Client, fetch_all
from tests.support.sites import Raw, Tunnel

ANSWER = (
    b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
    b"Set-Cookie: a=b\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nember\r\n0\r\nX: y\r\n\r\n"
)
PIECES = [
    b"\r\n",
    b"\n",
    b"\r",
    b" ",
    b"\t",
    b":",
    b"\0",
    b"\xff",
    b"1",
    b"Content-Length: 2\r\n",
    b"HTTP/1.1 ",
]


def test_a_mangled_answer_is_a_response_or_a_named_failure(new_site, tmp_path, capfd):
    rng, routes = random.Random(1), {}
    for number in range(600):
        answer = ANSWER
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(answer))
            answer = (
                answer[:at]
                + rng.choice([b"", *PIECES])
                + answer[at + rng.choice([0, 1, 2, 9, 999]) :]
                + b"\n"
            )
        routes[f"/{number}"] = Raw([answer])
    site = new_site(routes)
    replies = fetch_all(tmp_path, [site.url(path) for path in routes])
    kinds = Counter(reply.outcome if isinstance(reply, FetchError) else "response" for reply in replies)
    assert kinds["response"] > 50 and kinds["network-error"] > 50
    assert len(site.asked) == len(set(site.asked))
    assert capfd.readouterr().err == ""  # where pycurl prints what a callback raises


@pytest.mark.parametrize("late", [b"", b"\r\nHTTP/1.1 200 OK\r\n\r\n"], ids=["close", "stray line"])
def test_connections_are_not_kept_to_a_server_that_spoils_them(new_site, tmp_path, late):
    def answer_and_linger():
        yield b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nember"
        time.sleep(0.3)
        yield late

    site = new_site({"*": lambda request: Raw(answer_and_linger())})
    replies = fetch_all(tmp_path, [site.url(f"/{number}") for number in range(12)])
    assert sum(isinstance(reply, FetchError) for reply in replies) <= 2


def test_a_urls_last_try_gets_a_new_connection_though_more_are_kept(new_site, tmp_path):
    connection, all_open = threading.local(), threading.Barrier(8)

    def once_a_connection(request):
        was_used, connection.used = hasattr(connection, "used"), True
        if request.target == "/together":
            all_open.wait(60)
        return Raw([]) if was_used else "ember"

    async def run():
        fetcher = Client(tmp_path)
        fetch = fetcher.fetch
        await asyncio.gather(*(fetch(site.url("/together")) for _ in range(8)))
        tries = [await fetch(site.url("/page")) for _ in range(3)]
        await fetcher.close()
        return tries

    site = new_site({"*": once_a_connection})
    assert [isinstance(reply, FetchError) for reply in asyncio.run(run())] == [True, True, False]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a full backlog refuses")
def test_a_connection_that_is_never_accepted_has_a_limit_of_its_own(tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0), backlog=0) as full,
        socket.create_connection(full.getsockname()),
    ):
        [reply] = fetch_all(tmp_path, [f"http://127.0.0.1:{full.getsockname()[1]}/"])
    assert (reply.detail, reply.kind) == ("no connection in time", ErrorKind.SILENCE)


def test_an_empty_body_may_have_trailers(new_site, tmp_path):
    answer = b"HTTP/1.1 301 Moved\r\nLocation: /a\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nX: y\r\n\r\n"
    [reply] = fetch_all(tmp_path, [new_site({"/": Raw([answer])}).url()])
    assert (reply.status, reply.headers.get(b"location"), reply.headers.get(b"x")) == (301, "/a", "")


@pytest.mark.parametrize(
    ("lines", "size", "fits"),
    [(1, 100_000, 1), (1, 103_000, 0), (10, 30_000, 1), (10, 31_000, 0), (4990, 1, 1), (5010, 1, 0)],
)
def test_headers_are_taken_up_to_their_limits(new_site, tmp_path, lines, size, fits):
    answer = b"HTTP/1.1 200 OK\r\n" + b"X: %b\r\n" % (b"a" * size) * lines + b"\r\nember"
    [reply] = fetch_all(tmp_path, [new_site({"/": Raw([answer])}).url()])
    assert reply.body == b"ember" if fits else "over the limit" in reply.detail


def test_authorities_may_be_in_a_folder_with_any_name(new_site, tmp_path, monkeypatch):
    authority, folder = trustme.CA(), tmp_path / "thé vert"
    folder.mkdir()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    site = new_site({"/": "ember"}, tls=authority.issue_cert("127.0.0.1"))
    sites = {site.url(""): OriginSettings(ca_file=folder / "ca.pem")}
    assert fetch_all(folder, [site.url()], sites=sites)[0].body == b"ember"
    assert "certificate" in fetch_all(folder, [site.url()])[0].detail
    if not shutil.which("openssl"):
        pytest.skip("naming the files of SSL_CERT_DIR needs openssl")
    subprocess.run(["openssl", "rehash", folder], check=True)
    monkeypatch.setenv("SSL_CERT_DIR", str(folder))
    assert fetch_all(folder, [site.url()])[0].body == b"ember"


@pytest.mark.parametrize(("typed", "meant"), [("a@b#c/d:é", "a@b#c/d:é"), ("a%40b", "a@b")])
def test_an_https_proxy_gets_our_name_and_its_password_and_the_site_no_password(
    new_site, tmp_path, typed, meant
):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    site = new_site({"/": "ember"}, tls=authority.issue_cert("127.0.0.1"))
    proxy = new_site({site.host: Tunnel(site)}, tls=authority.issue_cert("127.0.0.1"))
    access = OriginSettings(ca_file=tmp_path / "ca.pem", proxy=f"https://me:{typed}@{proxy.host}/")
    assert fetch_all(tmp_path, [site.url()], sites={site.url(""): access})[0].body == b"ember"
    sent = proxy.requests[0].headers
    assert sent["Proxy-Authorization"] == f"Basic {b64encode(f'me:{meant}'.encode()).decode()}"
    assert sent["User-Agent"] == "seinebot"
    assert "Proxy-Authorization" not in site.requests[0].headers


def test_a_proxy_without_a_port_has_that_of_its_scheme():
    spelt = map(_spelt_out, ["p.test", "http://a:b@[::1]/", "p.test:3128", "https://p.test"])
    assert b" ".join(spelt) == b"http://p.test:80 http://a:b@[::1]:80 http://p.test:3128 https://p.test"


def test_a_proxy_that_is_down_is_not_taken_for_a_site_without_https(new_site, tmp_path):
    site, proxy = new_site(), new_site()
    proxy.down()
    [reply] = fetch_all(tmp_path, [f"https://{site.host}/"], proxy=proxy.url(""))
    assert (reply.detail, reply.kind) == ("the proxy: connection refused", ErrorKind.HOST)


@contextmanager
def descriptors_left(count):
    limits, held = resource.getrlimit(resource.RLIMIT_NOFILE), []
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        with suppress(OSError):
            while True:
                held.append(os.dup(2))
        for _ in range(count):
            os.close(held.pop())
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        for descriptor in held:
            os.close(descriptor)


@pytest.mark.parametrize("left", [0, 1])
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_lack_of_descriptors_is_never_blamed_on_the_site(new_site, tmp_path, host, left):
    site = new_site()
    site.down()
    origin = site.url("").replace("127.0.0.1", host)

    async def run():
        fetcher, troubles = Client(tmp_path), []
        for _ in ("before there is a pool", "with one"):
            fetch = partial(fetcher.fetch, f"{origin}/")
            with descriptors_left(left):
                troubles.append((await fetch()).kind)
            troubles.append((await fetch()).kind)
        await fetcher.close()
        return troubles

    assert asyncio.run(run()) == [ErrorKind.LOCAL, ErrorKind.NO_TLS] * 2


def test_authorities_in_openssls_default_folder_are_trusted(new_site, tmp_path, monkeypatch):
    authority, defaults = trustme.CA(), ssl.get_default_verify_paths()._replace(openssl_capath=str(tmp_path))
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: defaults)
    site = new_site({"/": "ember"}, tls=authority.issue_cert("127.0.0.1"))
    authority.cert_pem.write_to_path(tmp_path / "not-installed.pem")
    assert "certificate" in fetch_all(tmp_path, [site.url()])[0].detail
    authority.cert_pem.write_to_path(tmp_path / "0123abcd.0")
    assert fetch_all(tmp_path, [site.url()])[0].body == b"ember"


def no_certificate(context):
    context.maximum_version = ssl.TLSVersion.TLSv1_2


def unknown_name(context):
    context.sni_callback = lambda *_: ssl.ALERT_DESCRIPTION_UNRECOGNIZED_NAME


@pytest.mark.parametrize(
    ("configure", "reason"),
    [(no_certificate, "alert handshake failure"), (unknown_name, "unrecognized name")],
)
def test_a_failed_handshake_has_its_reason_and_is_no_sign_of_plain_http(
    new_site, tmp_path, configure, reason
):
    site = new_site(tls=SimpleNamespace(configure_cert=configure))
    [reply] = fetch_all(tmp_path, [site.url()])
    assert reason in reply.detail and not reply.may_lack_https


@pytest.mark.parametrize("answer", [b"HTTP/1.1 400 Bad Request\r\n\r\n", b"<html>Bad Request</html>", b""])
def test_a_port_that_answers_a_handshake_without_tls_may_have_plain_http(tmp_path, answer):
    def serve():
        with listener.accept()[0] as peer:
            peer.recv(65536)
            peer.sendall(answer)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve).start()
        [reply] = fetch_all(tmp_path, [f"https://127.0.0.1:{listener.getsockname()[1]}/"])
    assert reply.may_lack_https, reply


def test_a_request_has_the_headers_that_servers_count_on_and_a_site_may_replace_them(new_site, tmp_path):
    usual, german = new_site(), new_site()
    sites = {german.url(""): OriginSettings(headers={"accept-language": "de"})}
    fetch_all(tmp_path, [usual.url(), german.url()], sites=sites)
    sent = usual.requests[0].headers
    assert set(sent) == {"Host", "User-Agent", "Accept", "Accept-Language", "Accept-Encoding"}
    assert german.requests[0].headers.get_all("Accept-Language") == ["de"]
