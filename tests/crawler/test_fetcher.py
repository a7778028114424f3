"""The fetcher alone, against mangled answers and a name server."""

import asyncio
import random
import socket
import struct
import threading
import time
from collections import Counter
from functools import cache, partial

import aiodns
import pytest

from crawler import CrawlSettings
from crawler.fetcher import Fetcher
from crawler.replies import Failure, Trouble
from parser import Format
from tests.support.sites import Raw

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


def fetch_all(folder, urls, trusted=True):
    async def run():
        fetcher = Fetcher(CrawlSettings(folder, folder, "", "", "seinebot", 0, 1, 5, 1000))
        route = cache(partial(fetcher.route, trusted=trusted))
        replies = [
            await fetcher.fetch(route("/".join(url.split("/")[:3])), url, lambda *_: Format.HTML)
            for url in urls
        ]
        await fetcher.close()
        return replies

    return asyncio.run(run())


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
    kinds = Counter(reply.outcome if isinstance(reply, Failure) else "response" for reply in replies)
    assert kinds["response"] > 50 and kinds["network-error"] > 50
    assert len(site.asked) == len(set(site.asked))
    assert capfd.readouterr().err == ""  # where pycurl prints what a callback raises


def test_connections_are_not_kept_to_a_server_that_drops_them_unannounced(new_site, tmp_path):
    def answer_and_linger():
        yield b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nember"
        time.sleep(0.3)

    site = new_site({"*": lambda request: Raw(answer_and_linger())})
    replies = fetch_all(tmp_path, [site.url(f"/{number}") for number in range(12)])
    assert sum(isinstance(reply, Failure) for reply in replies) <= 2


@pytest.fixture
def name_server(monkeypatch):
    """`two.test` is a dead address and then a live one, `broken.test` fails, and nothing else exists."""

    def serve(listener):
        while (received := listener.recvfrom(512))[0]:
            query, client = received
            question = query[12 : query.index(b"\0", 12) + 5]
            code = 0 if question.startswith(b"\3two\4test\0") else 2 if b"broken" in question else 3
            addresses = ["127.0.0.2", "127.0.0.1"] if not code and question.endswith(b"\0\1\0\1") else []
            records = [
                struct.pack(">HHHIH", 0xC00C, 1, 1, 60, 4) + socket.inet_aton(each) for each in addresses
            ]
            head = query[:2] + struct.pack(">5H", 0x8180 | code, 1, len(records), 0, 0)
            listener.sendto(head + question + b"".join(records), client)

    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        thread = threading.Thread(target=serve, args=[listener])
        thread.start()
        resolver, port = aiodns.DNSResolver, listener.getsockname()[1]
        monkeypatch.setattr(aiodns, "DNSResolver", lambda: resolver([f"127.0.0.1:{port}"]))
        yield
        listener.sendto(b"", listener.getsockname())
        thread.join()


def test_each_address_of_a_name_is_tried_and_guarded(new_site, tmp_path, name_server):
    site = new_site({"/": "ember"})
    url = site.url().replace("127.0.0.1", "two.test")
    assert fetch_all(tmp_path, [url])[0].body == b"ember"
    assert "--allow-private" in fetch_all(tmp_path, [url], trusted=False)[0].detail
    assert [request.headers["Host"] for request in site.requests] == [url.split("/")[2]]


def test_a_name_that_does_not_exist_is_told_from_a_failing_name_server(tmp_path, name_server):
    hosts = ["none.test", "x" * 70 + ".test", "a..b.test", "broken.test"]
    troubles = [reply.trouble for reply in fetch_all(tmp_path, [f"http://{host}/" for host in hosts])]
    assert troubles == [Trouble.HOPELESS] * 3 + [Trouble.HOST]
