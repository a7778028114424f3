"""The browser has no network. Every address here is a listener of the test's own, on loopback."""

# ruff: noqa: E501

import os
import socket
from base64 import b64encode
from contextlib import ExitStack
from itertools import pairwise
from select import select

import pytest

from frontier import deal, shard_of
from tests.support.apps import require_browser, script, shell, texts
from tests.support.sites import Reply, links, redirect, text

# Each is tried against a place that the page may not reach.
WAYS_OUT = """
const frame = document.body.appendChild(document.createElement("iframe")).contentWindow; // a fresh set of APIs
const worker = (code) => URL.createObjectURL(new Blob([code], {type: "text/javascript"}));
const ways = (url) => [
  () => fetch(url), () => fetch(url, {mode: "no-cors", keepalive: true, method: "POST"}),
  () => fetch("/bounce?" + url), () => import(url), () => new EventSource(url),
  () => new WebSocket(url.replace("http", "ws")), () => new WebTransport(url.replace("http", "https")).ready,
  () => navigator.sendBeacon(url), () => (new Image().src = url), () => open(url), () => frame.open(url),
  () => new Worker(worker(`fetch("${url}"); new WebSocket("${url.replace("http", "ws")}"); importScripts("${url}")`)),
  () => new SharedWorker(worker(`fetch("${url}")`)), () => frame.navigator.serviceWorker.register(url),
  () => app.append(Object.assign(document.createElement("script"), {src: url})),
  () => app.append(Object.assign(document.createElement("script"),
    {type: "speculationrules", text: JSON.stringify({prefetch: [{urls: [url]}], prerender: [{urls: [url]}]})})),
  () => ["prefetch", "preconnect", "dns-prefetch", "prerender", "stylesheet", "modulepreload", "manifest", "icon"]
    .forEach((rel) => show(`<link rel=${rel} href="${url}">`)),
  () => show(`<iframe src="${url}"></iframe><object data="${url}"></object><video src="${url}" autoplay></video>`),
  () => Object.assign(frame.document.createElement("a"), {href: url, download: "x"}).click(),
  () => Object.assign(document.createElement("a"), {href: url, target: "_blank", ping: url}).click(),
  () => app.appendChild(Object.assign(document.createElement("form"), {action: url, method: "post", target: "_blank"})).submit(),
];
for (const way of TARGETS.flatMap(ways)) (async () => way())().catch(() => {});
for (const urls of ["stun:LISTENER", "turn:LISTENER?transport=tcp"]) {
  const peer = new RTCPeerConnection({iceServers: [{urls, username: "a", credential: "b"}]});
  peer.createDataChannel("x");
  await peer.setLocalDescription();
}
await sleep(1000);
show("tried " + await get("file://FILE"));
"""


@pytest.fixture(autouse=True, scope="module")
def _browser():
    require_browser()


def test_scripts_reach_nothing_that_robots_txt_or_the_address_guard_forbids(new_site, crawl, tmp_path):
    with ExitStack() as stack:
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(tcp.getsockname())
        listener, file = f"127.0.0.1:{tcp.getsockname()[1]}", tmp_path / "file.txt"
        file.write_text("local words")
        rules = {"/robots.txt": text("User-agent: *\nDisallow: /secret"), "*": text("x")}
        site, allowed, other_seed = new_site(rules), new_site(rules), new_site(rules)
        site.routes["*"] = lambda request: redirect(request.target.partition("?")[2] or "/")
        targets = [f"http://{listener}/x", site.url("/secret"), allowed.url("/secret"), other_seed.url("/x")]
        code = WAYS_OUT.replace("TARGETS", repr(targets)).replace("LISTENER", listener)
        site.routes["/"] = shell(code.replace("FILE", str(file)), f'<iframe src="file://{file}"></iframe>')
        crawl.run(site.url(), other_seed.url(), "--allow-private", allowed.host, "--exclude", "/x")
        assert texts(crawl, site) == {"/": "tried refused"}
        assert select([tcp, udp], [], [], 0)[0] == []
    assert {target.partition("?")[0] for target in site.asked} == {"/", "/bounce"}
    assert [request.target for request in allowed.requests] == ["/robots.txt"]
    assert other_seed.asked == ["/"]


def test_a_login_stays_with_its_origin_and_the_cross_origin_rules_hold(new_site, crawl):
    shared = {"Access-Control-Allow-Origin": "*"}
    other = new_site(
        {"/open": text("shared", headers=shared), "/closed": text("unshared"), "/frame": "<p>framed"}
    )
    other.routes |= {
        "/lib.js": script("window.library = 'library'"),
        "/preflighted": text("x", headers=shared),
    }
    code = f"""
        show(await get("/api"));
        show(await get("{other.url("/back")}"));
        show(await get("{other.url("/open")}") + " " + await get("/hop"));
        show(await get("{other.url("/closed")}"));
        show(await get("{other.url("/preflighted")}", {{headers: {{"X-Token": "t"}}}}));
        show(await get("/api", {{method: "POST"}}) + " " + await get("/api", {{method: "DELETE"}}));
        show(`${{library}} cookie=${{document.cookie}} key=${{(await fetch("/api")).headers.get("X-Key")}}`);
    """
    markup = f'<script src="{other.url("/lib.js")}"></script><iframe src="{other.url("/frame")}"></iframe>'
    site = new_site({"/": shell(code, markup), "/hop": redirect(other.url("/open"))})
    other.routes["/back"] = redirect(site.url("/api"), **shared)
    site.routes["/api"] = lambda request: text(
        request.headers["Authorization"][6:], headers={"X-Key": "k3y", "Set-Cookie": "session=s3"}
    )
    table = f'[sites."{site.url()}"]\nusername = "ann"\npassword = "pw"\nheaders = {{X-Key = "k3y"}}\n'
    crawl.configure(table)
    crawl.run(site.url(), "--allow-private", other.host)
    login = b64encode(b"ann:pw").decode()
    assert (
        texts(crawl, site)["/"]
        == f"{login} refused shared shared refused refused refused refused library cookie= key=null"
    )
    assert {"/back", "/open", "/closed", "/lib.js"} == set(other.asked)
    for request in other.requests:
        assert not {"Authorization", "X-Key", "Cookie", "Referer", "X-Token"} & set(request.headers)
    assert all(request.body is None for request in site.requests)
    assert crawl.visits[site.url()].private

    crawl.configure(f"{table}render_posts = true\n")
    crawl.run("--refresh", "--allow-private", other.host)
    assert sum(request.body is not None for request in site.requests) == 1


def test_a_frame_of_the_sites_other_origin_is_read_but_not_by_the_page(new_site, crawl):
    other = new_site({"/frame": shell('show("framed <a href=more>words</a>")')})
    peek = "onload = () => show(document.querySelector('iframe').contentDocument ? 'seen' : 'opaque')"
    site = new_site(
        {"/": shell(peek, f'<iframe src="http://help.app.localhost:{other.host[10:]}/frame"></iframe>')}
    )
    crawl.run(f"http://app.localhost:{site.host[10:]}/", "--allow-private", "help.app.localhost")
    (page,) = crawl.pages.values()
    assert b"<p>opaque" in page
    assert f'framed <a href="http://help.app.localhost:{other.host[10:]}/more">'.encode() in page


def test_requests_keep_their_hosts_pace_whichever_worker_owns_them(new_site, crawl):
    def worker_of(site):
        return shard_of(site.host) in deal([0], 0, 2, 0)

    site = new_site()
    other = next(each for each in iter(new_site, None) if worker_of(each) != worker_of(site))
    other.routes["/robots.txt"] = text("User-agent: *\nCrawl-delay: 0.3\nDisallow: /no")
    other.routes["/lib.js"] = script("window.library = 'library'")
    other.routes["*"] = text("far", headers={"Access-Control-Allow-Origin": "*"})
    urls = [*(f"/own{n}" for n in range(6)), *map(other.url, ("/1", "/2", "/no"))]
    page = shell(
        f"show(library + ' ' + (await Promise.all({urls}.map((url) => get(url)))).join(' '))",
        f'<script src="{other.url("/lib.js")}"></script>',
    )
    site.routes |= {"/": page + links("/second"), "/second": page, "*": Reply("near", after_s=0.02)}
    crawl.run(site.url(), "--allow-private", other.host, "--workers", 2, "--per-address", 50, delay=1)
    assert texts(crawl, site)["/second"] == f"library{' near' * 6} far far refused"
    assert sorted(other.asked) == ["/1", "/1", "/2", "/2", "/lib.js"]
    assert min(other.gaps_s()) > 0.29
    assert min(site.gaps_s()) >= 0  # one at a time
    own = [request.began for request in site.requests if request.target.startswith("/own")]
    assert min(later - first for first, later in pairwise(own)) < 1  # --delay is for pages


@pytest.mark.skipif(os.geteuid() != 0, reason="only root lacks the sandbox")
def test_without_the_sandbox_only_the_seeds_hosts_are_rendered(new_site, crawl):
    stranger = new_site({"/": shell('show("strange")')})
    site = new_site({"/": shell(f"show('<a href={stranger.url()}>named</a>')")})
    flags = (
        "--scope",
        "web",
        "--contact",
        "a@example.org",
        "--render",
        "auto",
        "--allow-private",
        stranger.host,
    )
    crawl.run(site.url(), *flags)
    assert (texts(crawl, site), crawl.outcomes(stranger)) == ({"/": "named"}, {"/": "unrendered"})
    assert "no sandbox" in crawl.json("why", stranger.url())["rule"]
