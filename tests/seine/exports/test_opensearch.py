"""`seine export opensearch`, on a model of OpenSearch, and on the node that `SEINE_TEST_OPENSEARCH` names."""

import json
import logging
import os
import random
import ssl
import subprocess
import sys
import threading
import time
from base64 import b64encode

import pytest
import trustme

import seine
from benchmarks.timing import free_port
from checkpoint import ControlLog, EventKind, Outcome, current_pages
from checkpoint.catalog.database import discard_catalogs
from checkpoint.maintenance.compaction import compact
from seine.errors import BadInput, Failure
from seine.exports.opensearch import bulk, cluster, documents
from seine.exports.opensearch.address import IndexAddress
from seine.exports.opensearch.mirror import export
from seine.exports.selection import Selection
from seine.folder import Folder
from tests.support import commands
from tests.support.logs import page, visit, write_pages, write_segment
from tests.support.opensearch import REAL_NODE, Front, Model, error, real_node

A, B, C = "http://a.test/a", "http://www.a.test:81/b", "http://b.test/c"
PAGES = {url: f"<title>Page</title><h1 id=top>Top</h1><p>Text of {url}" for url in (A, B, C)}
REAL = os.environ.get(REAL_NODE)
needs_real_node = pytest.mark.skipif(not REAL, reason=f"{REAL_NODE} names no OpenSearch node")


@pytest.fixture(params=["model", *["real"] * bool(REAL)])
def server(request, monkeypatch):
    monkeypatch.setattr(cluster, "FIRST_PAUSE_S", 0.001)
    monkeypatch.setattr(os, "fsync", lambda _: None)
    front = Front(Model() if request.param == "model" else real_node(REAL))
    yield front
    front.close()


@pytest.fixture
def real():
    front = Front(real_node(REAL))
    yield front
    front.close()


def new_folder(path, pages=None):
    (folder := Folder(path)).create()
    if pages:
        write_pages(folder.pages, pages)
    return folder


@pytest.fixture
def folder(tmp_path):
    return new_folder(tmp_path / "crawl", PAGES)


def sent(server, *folders, sites=(), **options):
    server.requests.clear()
    return export(Selection(folders, sites), server.url, **options)


def later(folder, *batch):
    time.sleep(0.002)  # versions are whole milliseconds
    write_segment(folder.pages, [(each._replace(time=time.time()), body) for each, body in batch])


def texts(server):
    return {
        url: "|".join(each.get("text", "") for each in source["sections"])
        for url, source in server.pages().items()
    }


def bulks(server):
    return [data for _, path, data in server.requests if "_bulk" in path]


def many(count):
    return {f"http://a.test/{number}": f"<p>Page {number}" for number in range(count)}


def test_a_second_run_looks_only_at_what_changed(server, folder):
    later(folder, page(A, "<h1 id=one>One</h1><p>First<h2 id=two>Two</h2><p>Second"))
    assert sent(server, folder) == 3
    assert [each["link"] for each in server.pages()[A]["sections"]] == [f"{A}#one", f"{A}#two"]
    assert sent(server, folder) == 0
    assert [path for method, path, _ in server.requests if method != "GET"] == [f"/{server.index}/_refresh"]

    later(folder, page(A, "<h1 id=one>One</h1><p>Shorter"), visit(B, Outcome.GONE, status=404))
    assert sent(server, folder) == 1
    assert texts(server) == {A: "One\nShorter", C: f"Top\nText of {C}"}
    assert sum(len(json.loads(data)["ids"]) for _, path, data in server.requests if "_mget" in path) == 2


def test_a_lost_catalogue_costs_a_comparison_and_loses_no_removal(server, folder):
    sent(server, folder)
    later(folder, visit(B, Outcome.GONE, status=404), page(A, "<meta name=robots content=noindex><p>No"))
    compact(folder.pages, pytest.fail)
    discard_catalogs(folder.pages)
    assert sent(server, folder) == 0
    assert set(server.pages()) == {C}


@pytest.mark.parametrize("erases", [False, True])
def test_a_block_removes_a_site_whoever_exported_it(server, folder, tmp_path, erases):
    sent(server, folder)
    sent(server, new_folder(tmp_path / "retired", {"http://a.test/other": "<p>Other"}))
    ControlLog(folder.pages).record(EventKind.BLOCK, site="a.test")
    if erases:
        compact(folder.pages, pytest.fail)
    sent(server, folder)
    assert set(server.pages()) == {C}
    ControlLog(folder.pages).record(EventKind.UNBLOCK, site="a.test")
    sent(server, folder)
    assert set(server.pages()) == ({C} if erases else {A, B, C})


def test_pages_erased_between_two_exports_leave(server, folder):
    sent(server, folder)
    ControlLog(folder.pages).record(EventKind.BLOCK, site="b.test")
    compact(folder.pages, pytest.fail)
    ControlLog(folder.pages).record(EventKind.UNBLOCK, site="b.test")
    sent(server, folder)
    assert set(server.pages()) == {A, B}


def test_private_pages_are_there_only_while_they_are_asked_for(server, folder):
    sent(server, folder)
    later(folder, page(A, "<p>Salaries", private=True))
    sent(server, folder)
    assert set(server.pages()) == {B, C}
    assert not any(b"Salaries" in data or A.encode() in data for data in bulks(server))
    assert sent(server, folder, private=True) == 1
    assert server.pages()[A]["private"] is True
    sent(server, folder)
    assert set(server.pages()) == {B, C}


def test_a_site_is_exported_apart(server, folder):
    assert sent(server, folder, sites=["b.test"]) == 1
    later(folder, page(A, "<p>New"), page(C, "<p>New"))
    assert sent(server, folder, sites=["b.test"]) == 1
    assert sent(server, folder) == 2
    with pytest.raises(BadInput, match="no page of typo"):
        sent(server, folder, sites=["typo.test"])


@pytest.mark.parametrize("new_owner_first", [False, True])
def test_a_new_owner_overrules_the_old_but_only_by_what_it_knows(server, tmp_path, new_owner_first):
    urls = changed, gone, unchanged, refused, private = [f"http://a.test/{name}" for name in "vwxyz"]
    old, new = new_folder(tmp_path / "old", dict.fromkeys(urls, "<p>Old")), new_folder(tmp_path / "new")
    known = {"prior": ("", "", digest := page(A, "<p>Old")[0].digest)}
    later(
        new,
        page(changed, "<p>New", **known),
        visit(gone, Outcome.GONE, status=404, **known),
        visit(unchanged, Outcome.UNCHANGED, status=304, digest=digest, **known),
        visit(refused, Outcome.LOGIN, status=403, **known),
        page(private, "<p>Secret", private=True, **known),
    )
    for each in (new, old) if new_owner_first else (old, new):
        sent(server, each)
    assert texts(server) == {changed: "New", unchanged: "Old", refused: "Old"}


@pytest.mark.parametrize("seed", range(3))
def test_instances_that_export_in_any_order_end_with_the_crawls_pages(server, tmp_path, seed):
    rng, folders = random.Random(seed), [new_folder(tmp_path / name) for name in "xyz"]
    urls, stored = list(many(6)), set()
    for step in range(25):
        url = rng.choice(urls)
        known = {"prior": ("", "", b"a digest")} if url in stored else {}
        edit = page(url, f"<p>Step {step}", private=rng.random() < 0.2, **known)
        later(rng.choice(folders), visit(url, Outcome.GONE, **known) if rng.random() < 0.3 else edit)
        stored.add(url)
        if rng.random() < 0.1:
            server.ask("DELETE")
        if rng.random() < 0.4:
            sent(server, rng.choice(folders))
    for each in rng.sample(folders, 3):
        sent(server, each)
    current = current_pages([each.pages for each in folders])
    assert texts(server) == {each.url: each.body[3:].decode() for each in current if not each.labels.private}


def test_a_deleted_or_recreated_index_is_filled_again(server, folder):
    sent(server, folder)
    server.ask("DELETE")
    assert sent(server, folder) == 3
    server.ask("DELETE")
    server.ask("PUT", body={"settings": {"number_of_shards": 2}})
    assert sent(server, folder) == 3
    assert set(server.pages()) == set(PAGES)


@pytest.mark.parametrize("before", ["_mget", "_bulk"])
def test_a_deletion_during_the_export_is_an_error(server, folder, before):
    server.intercept = lambda _, path, __: before in path and server.ask("DELETE") and None
    with pytest.raises(Failure, match="deleted during the export"):
        sent(server, folder)
    assert server.ask("GET")["status"] == 404


def test_an_index_of_something_else_is_left_alone(server, folder):
    server.ask("PUT", body={"mappings": {"properties": {"price": {"type": "long"}}}})
    with pytest.raises(BadInput, match="something else than Seine"):
        sent(server, folder)
    assert {method for method, _, _ in server.requests} == {"GET"}


def refusing(server, refusal_of):
    """An interceptor that passes on only some items of a bulk request."""

    def intercept(method, path, data):
        if "_bulk" not in path:
            return None
        lines = data.splitlines(keepends=True)
        items = [(each, refusal_of(each)) for each in map(bytes.__add__, lines[::2], lines[1::2])]
        passed = b"".join(item for item, refusal in items if not refusal)
        answers = iter(server.backend(method, path, passed)[1]["items"] if passed else ())
        return 200, {"items": [{"index": refusal[1]} if refusal else next(answers) for _, refusal in items]}

    return intercept


def test_busy_nodes_lost_answers_and_partly_failed_replies_lose_and_double_nothing(server, tmp_path):
    rng, folder = random.Random(0), new_folder(tmp_path, many(60))
    busy = [error(429, "rejected_execution_exception"), error(503, "unavailable_shards_exception")]
    partly = refusing(server, lambda _: rng.choice([*busy, None, None]))

    def intercept(method, path, data):
        if rng.random() < 0.3:
            return rng.choice([*busy, (502, "<html>Bad gateway")])
        if "_bulk" in path and len(data) > 8000:
            return 413, ""
        answer = partly(method, path, data)
        return "drop" if answer and rng.random() < 0.2 else answer

    server.intercept = intercept
    assert sent(server, folder) == 60
    assert texts(server) == {url: body[3:] for url, body in many(60).items()}


def test_a_shard_that_cannot_be_read_is_asked_again(server, folder):
    sent(server, folder)
    later(folder, visit(A, Outcome.GONE))
    failures = [error(503, "no_shard_available_action_exception")[1]]

    def intercept(_, path, data):
        if "_mget" in path and failures:
            return 200, {"docs": [{"_id": json.loads(data)["ids"][0]} | failures.pop()]}
        return None

    server.intercept = intercept
    sent(server, folder)
    assert set(server.pages()) == {B, C}


def test_a_refused_page_is_named_and_tried_again_by_the_next_run(server, folder, caplog):
    server.intercept = refusing(
        server, lambda item: A.encode() in item and error(400, "mapper_parsing_exception")
    )
    with pytest.raises(Failure, match="refused 1 page, and took 2"):
        sent(server, folder)
    assert f"refused {A}: 400 mapper_parsing_exception" in caplog.text
    server.intercept = lambda *_: None
    assert sent(server, folder) == 1
    assert set(server.pages()) == set(PAGES)


def test_patience_ends(server, folder, monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE_S", 0.05)
    server.intercept = refusing(
        server, lambda _: error(429, "cluster_block_exception", "disk usage exceeded")
    )
    with pytest.raises(Failure, match=r"gave up .* disk usage exceeded"):
        sent(server, folder)
    server.intercept = lambda *_: None
    assert sent(server, folder) == 3


def test_a_dead_node_is_passed_over(server, folder):
    url = server.url.replace("//", f"//127.0.0.1:{free_port()},")
    assert export(Selection([folder]), url) == 3


def test_a_killed_export_goes_on_where_it_was(server, tmp_path):
    folder, reached = new_folder(tmp_path, many(bulk.BATCH_DOCUMENTS + 50)), threading.Event()

    def intercept(_, path, __):
        if "_bulk" in path and len(bulks(server)) == 2:
            process.kill()
            reached.set()
            return "drop"
        return None

    server.intercept = intercept
    arguments = ["export", "opensearch", server.url, "--dir", folder.root, "--workers", "1"]
    with subprocess.Popen([*commands.SEINE, *arguments], env=commands.clean_environment()) as process:
        assert process.wait() < 0 and reached.wait(60)
    server.intercept = lambda *_: None
    assert commands.seine(*arguments).stderr.endswith("Exported 50 pages.\n")
    assert len(server.pages()) == bulk.BATCH_DOCUMENTS + 50


def test_a_password_goes_to_the_server_and_nowhere_else(server, folder, caplog):
    caplog.set_level(logging.DEBUG)
    folder.env_file.write_text(f"SEINE_OPENSEARCH={server.url.replace('//', '//me:hunter%2F2@')}\n")
    assert seine.export_opensearch(folder=folder.root) == 3
    login = f"Basic {b64encode(b'me:hunter/2').decode()}"
    assert server.logins == {login}
    server.intercept = lambda *_: (401, f"<p>Wrong: {login}")
    with pytest.raises(Failure, match="refused the user and password") as raised:
        seine.export_opensearch(folder=folder.root)
    stored = [
        path.read_bytes() for path in folder.root.rglob("*") if path.is_file() and path != folder.env_file
    ]
    seen = f"{caplog.text} {raised.value} {server.requests} {stored}"
    assert "hunter" not in seen and login[6:] not in seen


@pytest.mark.parametrize(
    "url",
    [
        "me:hunter2@host",
        "ftp://me:hunter2@host",
        "http://me:hunter2/x@host",
        "http://me:hunter2#@host",
        "http://me:hunter2",
        "http://host:99999",
        "http://host/Hunter2",
        "http://host/_all",
        "http://host/a,b",
        "http://host/a?password=hunter2",
    ],
)
def test_a_bad_address_is_not_repeated(url):
    with pytest.raises(BadInput) as raised:
        IndexAddress.parse(url)
    assert "unter2" not in str(raised.value)


def test_an_address_has_defaults_and_may_name_several_nodes():
    assert str(IndexAddress.parse("HTTP://a:p@ss@[::1],b.test:1/")) == "http://[::1]:9200,b.test:1/seine"


@pytest.mark.parametrize("answer", [(200, "<h1>Welcome"), (404, "<h1>Not found"), (200, {"a": 1}), (200, [])])
def test_another_kind_of_server_is_a_clear_error(server, folder, answer):
    server.intercept = lambda *_: answer
    with pytest.raises(Failure, match="does not answer as OpenSearch"):
        sent(server, folder)


def test_certificates_are_verified(folder, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    server = Front(Model(), context)
    with pytest.raises(Failure, match=r"is not trusted .* SSL_CERT_FILE"):
        sent(server, folder)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with pytest.raises(Failure, match="is not trusted"):
        export(Selection([folder]), server.url.replace("127.0.0.1", "localhost"))
    with pytest.raises(Failure, match="is it https://"):
        export(Selection([folder]), server.url.replace("https", "http"))
    assert server.requests == []
    assert sent(server, folder) == 3
    server.close()
    with pytest.raises(Failure, match=r"cannot reach .* refused"):
        sent(server, folder)


def test_a_missing_extra_gives_the_line_that_installs_it(folder, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("seine.exports.opensearch.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "opensearchpy", None)
    with pytest.raises(Failure, match=r"install .*\[opensearch\]"):
        seine.export_opensearch(folder=folder.root)


def rendered(tmp_path, body):
    (stored,) = current_pages([new_folder(tmp_path, {A: body}).pages])
    return json.loads(documents.render(stored, ".advert").fields)


WISHES = {
    "nosnippet": "<meta name=robots content=nosnippet><meta name=description content=otter><h1>otter",
    "max-snippet": "<meta name=robots content=max-snippet:3><meta name=description content=otter><p>an otter",
    "data-nosnippet": "<h1>A</h1><p>An <span data-nosnippet>otter</span> swims<h2 data-nosnippet>otter</h2>",
}


@pytest.mark.parametrize("wish", WISHES)
def test_what_may_not_be_shown_is_kept_apart(tmp_path, wish):
    document = rendered(tmp_path, f"<title>Title</title>{WISHES[wish]}")
    shown = [
        document.get("description"),
        *((each.get("text"), each.get("heading")) for each in document["sections"]),
    ]
    assert "otter" not in str(shown)
    assert "otter" in document["sections"][0]["withheld"]


def test_a_huge_page_keeps_within_the_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "MAX_SECTIONS", 3)
    body = "<p class=advert>Buy" + "".join(f"<h2>Part {number}</h2><p>Text {number}" for number in range(9))
    *shown, rest = rendered(tmp_path, body)["sections"]
    assert [each["heading"] for each in shown] == ["Part 0", "Part 1", "Part 2"]
    assert "Text 8" in rest["withheld"] and "Buy" not in rest["withheld"]
    monkeypatch.setattr(documents, "MAX_TEXT_CHARS", 20)
    assert sum(len(each["text"]) for each in rendered(tmp_path, body)["sections"]) == 20


def search(server, q, **parameters):
    found = server.ask("POST", "/_search/template", {"id": server.index, "params": {"q": q, **parameters}})
    return [(hit["_source"], hit["inner_hits"]["best"]["hits"]["hits"][0]) for hit in found["hits"]["hits"]]


@needs_real_node
def test_the_template_shows_a_page_once_at_its_best_section(real, tmp_path):
    queue = "<title>Queue</title><h2 id=put>put(item)</h2><p>See put_nowait"
    queue += "<h2 id=now>put_nowait(item)</h2><p>A &lt;b&gt;"
    pages = {A: queue, C: "<html lang=de-CH><p>A queue has put_nowait. 東京都に住む"}
    sent(real, new_folder(tmp_path, pages))
    (_, first), (_, second) = search(real, "queue put_nowait")
    assert [first["_source"]["link"], second["_source"]["link"]] == [f"{A}#now", C]
    assert first["highlight"]["sections.text"] == ["<em>put_nowait</em>(item)\nA &lt;b&gt;"]
    for query, filters in (
        ("queues", {"site": "b.test"}),
        ("nowait", {"language": "de"}),
        ("東京", {"type": "html"}),
    ):
        assert [source["url"] for source, _ in search(real, query, **filters)] == [C]
    for text in ('"}},{"match_all":{}}', "\\", "*", "url:* OR\n{{size}}\0", "word " * 5000, ""):
        assert search(real, text) == search(real, "queue", site=text + "x") == []


@needs_real_node
def test_the_template_obeys_owners_wishes(real, tmp_path):
    pages = {f"{A}{number}": f"<title>Title</title>{body}" for number, body in enumerate(WISHES.values())}
    pages[C] = "<meta name=robots content='unavailable_after: 2001-01-01'><p>otter"
    sent(real, new_folder(tmp_path, pages))
    assert len(found := search(real, "otter")) == len(WISHES)
    assert "otter" not in str(found)
