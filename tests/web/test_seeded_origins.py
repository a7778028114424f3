"""The origin rule: a seeded site's pages search that origin's public pages, and learn of nothing else."""

import random
from xml.etree import ElementTree

import pytest

from checkpoint import ControlLog, EventKind, fingerprint
from indexer import Document
from parser import Link, Restrictions
from querier import Searcher
from seine.web.completion import completions_of
from seine.web.facets import facet_counts
from tests.support.commands import wait_until
from tests.support.in_memory import write_index
from tests.support.servers import Server

OWN, OTHER, FRIEND = "https://www.docs.test", "https://other.test", "https://friend.test"
_COPIED = "river guide " + " ".join(f"word{number}" for number in range(80))
OWN_PAGES = [
    Document(f"{OWN}/guide", "Guide", _COPIED),
    Document(f"{OWN}/v1/salmon", "Salmon", "The salmon swims up the river."),
]
SECRETS = [
    Document(f"{OTHER}/", "Guide", _COPIED),
    Document(f"{OTHER}/zebra", "Zebra", "river zebra", language="de"),
    Document("https://other.test:8443/", "Zebra", "river zebra port"),
    Document("http://www.docs.test/plain", "Zebra", "river zebra scheme"),
    Document("https://www.docs.test:8443/", "Zebra", "river zebra"),
    Document("https://sub.www.docs.test/", "Zebra", "river zebra below"),
    Document("https://www.docs.test.evil.test/", "Zebra", "river zebra suffix"),
    Document("https://moved.test/", "Moved", "river zebra moved"),
    Document("file:///notes/a.txt", "Zebra", "river zebra file", path="notes/a.txt"),
    Document(f"{OWN}/notes/b.txt", "Zebra", "river zebra prefixed", path="notes/b.txt"),
    Document(
        f"{OWN}/v2/salmon", "Salmon", "The zebra swims up the river.", restrictions=Restrictions(private=True)
    ),
]


def seed(folder, *urls):
    ControlLog(folder / "pages").record(EventKind.SEEDS, urls=urls, guessed=[], trusted=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("origins")
    write_index(folder / "chunks", [OWN_PAGES + SECRETS])
    seed(folder, "http://docs.test/", f"{OTHER}/", "https://old.test/", "https://unreached.test/")
    moves = [(fingerprint("https://old.test/"), "https://moved.test/")]
    ControlLog(folder / "pages").record(EventKind.WIDEN, moves=moves)
    return folder


@pytest.fixture(scope="module")
def server(folder):
    running = Server("--dir", folder, "--public-search", env={"SEINE_CORS_ORIGINS": FRIEND}).ready()
    yield running
    running.stop()


def ask(server, origin, path="/api/search", **fields):
    """The answer, if a browser would let the origin's page read it."""
    answer = server.get(path, {"Origin": origin}, **fields)
    assert "Access-Control-Allow-Credentials" not in answer.headers
    return answer if answer.headers["Access-Control-Allow-Origin"] == origin else None


def urls(answer):
    return sorted(hit["url"] for hit in answer.json["hits"])


@pytest.mark.parametrize(
    "fields",
    [
        {"q": "river"},
        {"q": "river OR zebra OR site:other.test", "match": "any"},
        {"q": "-nothing"},
        {"q": "ri", "partial": "true"},
        {"q": "river) OR (z*", "rank": "bm25", "explain": "true"},
    ],
)
def test_a_seeded_origin_finds_its_own_public_pages_and_no_others(server, fields):
    answer = ask(server, OWN, counts="true", **fields)
    assert (urls(answer), answer.json["total"]) == ([page.url for page in OWN_PAGES], 2)
    assert answer.json["counts"] == {"site": {}, "type": {}, "lang": {}}
    assert [hit["copies"] for hit in answer.json["hits"]] == [[], []]
    assert answer.headers["Vary"] == "Origin"


def test_no_filter_completion_or_correction_tells_of_other_pages(server):
    for fields in (
        {"q": "river", "site": "other.test"},
        {"q": "site:/notes"},
        {"q": "zebre"},
        {"q": "lang:de"},
    ):
        results = ask(server, OWN, **fields).json
        assert (results["total"], results["suggestion"]) == (0, None)
        assert ask(server, OWN, "/api/instant", **fields).json["total"] == 0
    for text in ("zeb", "zebre"):
        assert ask(server, OWN, "/api/suggest", q=text).json == {
            "query": text,
            "suggestions": [],
            "correction": None,
        }
    assert ask(server, OWN, "/api/suggest", q="s").json["suggestions"] == ["salmon", "swims"]
    assert ask(server, OWN, "/api/instant", q="slamon").json["query"] == "salmon"
    assert server.get("/api/suggest", q="zeb").json["suggestions"] == ["zebra"]


def test_no_other_address_can_be_read_by_a_seeded_origin(server):
    paths = (
        "/",
        "/s",
        "/stored",
        "/api/read",
        "/api/status",
        "/documents/notes/a.txt",
        "/opensearch/suggestions",
    )
    assert [path for path in paths if ask(server, OWN, path, q="river", word="river", url=f"{OTHER}/")] == []


def test_an_origin_counts_as_seeded_where_its_seed_redirects(server):
    assert urls(ask(server, "https://moved.test", q="river")) == ["https://moved.test/"]
    assert urls(ask(server, "http://www.docs.test", q="river")) == ["http://www.docs.test/plain"]
    assert ask(server, "https://unreached.test", q="river").status == 404


@pytest.mark.parametrize(
    "origin", ["https://sub.www.docs.test", "https://other.test:8443", "null", f"{OWN}/v1"]
)
def test_an_origin_that_is_no_seed_reads_only_the_reason(server, origin):
    assert not ask(server, origin, q="river")
    refusal = ask(server, origin, "/api/instant", q="river")
    assert (refusal.status, "cors_origins" in refusal.json["error"]) == (403, True)


def test_an_origin_in_cors_origins_searches_everything(server):
    assert urls(ask(server, FRIEND, q="zebra", limit=50)) == sorted(server.urls("zebra", limit=50))
    [page] = ask(server, FRIEND, "/api/instant", q="file").json["pages"]
    assert page["sections"][0]["link"] == "./documents/notes/a.txt"


def test_a_rebound_name_stays_shut_though_it_is_seeded(server):
    for path in ("/api/search", "/api/suggest", "/api/instant"):
        assert (
            server.get(path, {"Origin": OTHER, "Host": f"other.test:{server.port}"}, q="river").status == 401
        )


def test_a_private_page_closes_search_to_seeded_origins_too(serve, folder):
    server = serve("--dir", folder).ready()
    assert not ask(server, OWN, q="river")
    seeded, unknown = (ask(server, origin, "/api/instant", q="river") for origin in (OWN, FRIEND))
    assert (seeded.status, seeded.body) == (401, unknown.body)


def test_seeds_and_pages_are_followed_and_the_shared_cache_keeps_origins_apart(serve, new_redis, tmp_path):
    pages = [Document(f"{origin}/", "Tides", f"tide at {origin}") for origin in (OWN, OTHER)]
    write_index(tmp_path / "chunks", [pages])
    seed(tmp_path, f"{OWN}/")
    redis = new_redis()
    server = serve("--dir", tmp_path, env={"REDIS_HOST": f"127.0.0.1:{redis.port}"})
    assert not ask(server, OTHER, q="tide")
    seed(tmp_path, f"{OTHER}/")
    wait_until(lambda: ask(server, OTHER, q="tide"))

    def are_all_cached():
        assert [urls(ask(server, origin, q="tide")) for origin in (OWN, OTHER)] == [
            [page.url] for page in pages
        ]
        assert len(server.urls("tide")) == 2
        return redis.client.dbsize() >= 2

    wait_until(are_all_cached)
    assert are_all_cached()
    write_index(tmp_path / "chunks", [[*pages, Document(f"{OWN}/new", "New", "tide")]])
    wait_until(lambda: len(urls(ask(server, OWN, q="tide"))) == 2)
    ControlLog(tmp_path / "pages").record(EventKind.UNSEED, urls=[f"{OWN}/"])
    wait_until(lambda: not ask(server, OWN, q="tide"))


@pytest.mark.parametrize("number", range(3))
def test_an_origin_is_answered_as_if_nothing_else_were_indexed(tmp_path, number):
    dice = random.Random(number)
    words = ["".join(dice.choices("abcde", k=5)) + dice.choice(["", "s", "ing"]) for _ in range(120)]
    texts = [" ".join(dice.choices(words, k=30)) for _ in range(45)]
    addresses = [
        f"{dice.choice([OWN, OTHER])}/v{dice.randint(1, 3)}/{page}" for page in range(30) for _ in "ab"
    ]
    pages = [
        Document(
            url,
            dice.choice(words),
            dice.choice(texts),
            links=(Link(dice.choice(addresses), dice.choice(words)),),
            restrictions=Restrictions(private=dice.random() < 0.2),
        )
        for url in dict.fromkeys(addresses)
    ]
    write_index(tmp_path / "all", [pages[:20], pages[20:]])
    write_index(
        tmp_path / "own", [[p for p in pages if p.url.startswith(OWN) and not p.restrictions.private]]
    )

    def answers(searcher, query):
        results = searcher.search(query, explain=True)._replace(took_ms=0)
        return (
            results,
            facet_counts(searcher, results, {}),
            completions_of(searcher, query.split()[-1][:2], 8),
        )

    confined, alone = Searcher([tmp_path / "all"], origin=OWN), Searcher([tmp_path / "own"])
    for _ in range(40):
        form = dice.choice(
            ["{}", "{} {}", "{} OR {}", "{:.2}*", "{}e", "{} -{}", '"{} {}"', "{} OR site:other.test"]
        )
        query = form.format(*dice.sample(words, 2))
        assert answers(confined, query) == answers(alone, query), query


def test_the_opensearch_description_names_the_server_as_its_proxy_does(server):
    def templates(headers):
        answer = server.get("/opensearch.xml", headers)
        assert answer.headers.get_content_type() == "application/opensearchdescription+xml"
        return [url.get("template") for url in ElementTree.fromstring(answer.body).iterfind("{*}Url")]

    page, suggestions, _ = (each.removeprefix(server.origin) for each in templates({}))
    assert (
        'rel="search"' in (found := server.get(page.format(searchTerms="salmon")).text) and "swims" in found
    )
    assert server.get(suggestions.format(searchTerms="sal")).json == ["sal", ["salmon"]]
    proxied = {"Host": "docs.test", "X-Forwarded-Proto": "https", "X-Forwarded-Prefix": '/a&"b/'}
    assert templates(proxied)[0] == 'https://docs.test/a&"b/?q={searchTerms}'
