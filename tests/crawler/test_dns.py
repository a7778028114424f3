"""Look-ups against a name server on loopback: whose fault a failure is, and sites that move."""

import asyncio
import socket
import struct
import threading
from ipaddress import ip_address
from types import SimpleNamespace

import aiodns
import pytest

from crawler.http.dns import Resolver
from crawler.http.response import ErrorKind
from crawler.status import WaitReason
from tests.support.commands import wait_until
from tests.support.fetching import Client, fetch_all
from tests.support.sites import Reply

SERVFAIL, NXDOMAIN, REFUSED, SILENT = 2, 3, 5, None


def answer(query, zone):
    end = query.index(b"\0", 12)
    name = bytes(byte if byte > 32 else ord(".") for byte in query[13:end]).decode().lower()
    zone.asked.append(name)
    if (entry := zone.names.get(name, zone.others)) is SILENT:
        return None
    code, addresses = (entry, []) if isinstance(entry, int) else (0, map(ip_address, entry))
    kind = int.from_bytes(query[end + 1 : end + 3])
    records = [
        struct.pack(">HHHIH", 0xC00C, kind, 1, zone.ttl_s, len(each.packed)) + each.packed
        for each in addresses
        if kind == {4: 1, 6: 28}[each.version]
    ]
    head = query[:2] + struct.pack(">5H", 0x8180 | code, 1, len(records), 0, 0)
    return head + query[12 : end + 5] + b"".join(records)


@pytest.fixture
def zone(monkeypatch):
    """`names` maps a name to its addresses or to an error, and `others` is for all the rest."""
    zone = SimpleNamespace(names={}, others=NXDOMAIN, ttl_s=300, asked=[])

    def serve(listener):
        while (received := listener.recvfrom(512))[0]:
            if reply := answer(received[0], zone):
                listener.sendto(reply, received[1])

    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        thread = threading.Thread(target=serve, args=[listener])
        thread.start()
        resolver, servers = aiodns.DNSResolver, [f"127.0.0.1:{listener.getsockname()[1]}"]
        zone.port = listener.getsockname()[1]
        monkeypatch.setattr(
            aiodns, "DNSResolver", lambda: resolver(servers, timeout=1.2, tries=1, domains=[])
        )
        yield zone
        listener.sendto(b"", listener.getsockname())
        thread.join()


def named(site):
    return site.url().replace("127.0.0.1", "site.test")


def test_each_address_of_a_name_is_tried_and_guarded(new_site, tmp_path, zone):
    site, zone.names["site.test"] = new_site({"/": "ember"}), ["127.0.0.2", "127.0.0.1"]
    assert fetch_all(tmp_path, [named(site)])[0].body == b"ember"
    assert "--allow-private" in fetch_all(tmp_path, [named(site)], trusted=False)[0].detail
    assert [request.headers["Host"] for request in site.requests] == [named(site).split("/")[2]]


def test_a_name_that_does_not_exist_is_hopeless(tmp_path, zone):
    urls = [f"http://{host}/" for host in ("none.test", "x" * 70 + ".test", "a..b.test")]
    assert {reply.kind for reply in fetch_all(tmp_path, urls)} == {ErrorKind.HOPELESS}


@pytest.mark.parametrize("failure", [SERVFAIL, REFUSED, SILENT])
def test_a_broken_domain_is_told_from_a_resolver_that_is_offline(tmp_path, zone, failure):
    zone.names["site.test"] = failure
    assert fetch_all(tmp_path, ["http://site.test/"])[0].kind is ErrorKind.HOST
    zone.others = failure
    assert fetch_all(tmp_path, ["http://site.test/"])[0].kind is ErrorKind.NO_RESOLVER


def test_a_refresh_waits_while_the_resolver_fails_every_name(new_site, crawl, tmp_path, zone):
    (tmp_path / "sitecustomize.py").write_text(
        "import aiodns, functools\n"
        f"aiodns.DNSResolver = functools.partial(aiodns.DNSResolver, ['127.0.0.1:{zone.port}'])\n"
    )
    site, env = new_site({"/": "<p>old</p>"}), {"PYTHONPATH": str(tmp_path)}
    zone.names["site.test"] = ["127.0.0.1"]
    crawl.run(named(site), env=env)
    site.routes["/"], zone.names, zone.others = "<p>new</p>", {}, SERVFAIL
    crawl.start("--refresh", env=env)
    wait_until(lambda: crawl.status["wait_reason"] == WaitReason.NETWORK)
    zone.names["site.test"] = ["127.0.0.1"]
    crawl.finish()
    assert crawl.pages == {named(site): b"<p>new</p>"}


def test_addresses_without_a_route_do_not_hide_why_a_site_is_down(new_site, tmp_path, zone):
    """A link-local address without an interface has no route on any machine."""
    site, zone.names["site.test"] = new_site(), ["127.0.0.1", "fe80::1", "fe80::2", "fe80::3"]
    site.down()
    assert fetch_all(tmp_path, [named(site)])[0].detail == "connection refused"


@pytest.mark.parametrize("reason", ["the TTL has passed", "our limit has passed", "the old address fails"])
def test_a_site_is_followed_to_its_new_address(new_site, tmp_path, zone, monkeypatch, reason):
    old = new_site({"/": Reply("old")})
    new_site({"/": Reply("new")}, address="127.0.0.2", port=int(old.host.split(":")[1]))
    zone.names["site.test"], zone.ttl_s = ["127.0.0.1"], 1 if "TTL" in reason else 300
    if "limit" in reason:
        monkeypatch.setattr("crawler.http.dns.MAX_TTL_S", 1)
        monkeypatch.setattr("crawler.http.dns._LONG_ANSWER_CACHED_S", 0.1)

    async def run():
        client = Client(tmp_path)
        assert (await client.fetch(named(old))).body == b"old"
        zone.names["site.test"] = ["127.0.0.2"]
        if "fails" in reason:
            old.down()
        async with asyncio.timeout(30):
            while getattr(await client.fetch(named(old)), "body", None) != b"new":
                await asyncio.sleep(0.1)
        await client.close()

    asyncio.run(run())


def test_behind_a_proxy_a_route_has_the_targets_addresses(new_site, tmp_path, zone):
    proxy, zone.names["site.test"] = new_site(), ["127.0.0.7"]

    async def locate(trusted):
        client = Client(tmp_path, trusted, proxy=proxy.url(""))
        route = client.route("http://site.test")
        failures = [await client.locate(route) for _ in range(2)]
        await client.close()
        return route.addresses, [bool(each) for each in failures]

    assert asyncio.run(locate(trusted=True)) == (["127.0.0.7"], [False, False])
    assert asyncio.run(locate(trusted=False)) == (["127.0.0.7"], [True, True])


def test_behind_a_proxy_a_silent_resolver_is_waited_for_once_and_the_guard_stays(
    new_site, tmp_path, zone, monkeypatch
):
    proxy, zone.others, waited = new_site({"*": "ember"}), SILENT, []
    kind_of = Resolver._kind_of
    monkeypatch.setattr(Resolver, "_kind_of", lambda *given: waited.append(given) or kind_of(*given))
    urls = ["http://a.test/1", "http://a.test/2", "http://b.test/", "http://c.test/", "http://localhost/"]
    *pages, private = fetch_all(tmp_path, urls, trusted=False, proxy=proxy.url(""))
    assert [page.body for page in pages] == [b"ember"] * 4 and "--allow-private" in private.detail
    assert len(waited) == 1
