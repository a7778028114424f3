import io
import json
import socket
import tarfile

import pytest
from prometheus_client.parser import text_string_to_metric_families

from querier import MAX_QUERY_CHARS, Searcher
from seine.web.api.requests import MAX_PART_BYTES
from tests.support.commands import seine

SALMON, TROUT, CANOE = "https://fish.test/salmon", "https://fish.test/trout", "https://boats.test/canoe"


@pytest.fixture(scope="module")
def searcher(chunks, files):
    return Searcher([files / "data" / "chunks", chunks])


def test_search_gives_the_json_of_the_command(library, chunks, files):
    options = ["--limit", 2, "--offset", 1, "--match", "any", "--rank", "bm25", "--format", "json"]
    printed = seine("search", "river canoe", "--dir", files / "data", "--chunks", chunks, *options).stdout
    answer = library.get("/api/search", q="river canoe", limit=2, offset=1, match="ANY", rank="bm25").json
    assert len(answer["hits"]) == 2
    assert answer | {"took_ms": 0} == json.loads(printed) | {"took_ms": 0}


def test_a_site_narrows_a_search(library):
    assert library.urls("river", site="boats.test") == [CANOE]


def test_an_empty_query_has_no_results(library):
    assert library.get("/api/search", q="").json["total"] == 0


def test_s_takes_any_of_the_words_ranked_by_weighted(library, searcher):
    hits = library.get("/s", word="salmon -canoe river").json
    expected = searcher.top("salmon canoe river", match="any", rank="weighted")
    assert [hit["url"] for hit in hits] == [url for url, _ in expected]
    assert {"title": "Salmon", "desc": "All about salmon", "url": SALMON} in hits
    assert library.get("/s", word="zebra").json == []


def test_post_search_ranks_by_tfidf_and_falls_back_on_the_snippet(library, searcher):
    answer = library.post("/search", {"SearchTerm": "river"}).json
    assert answer["TERM"] == "river"
    assert [(hit["URL"], hit["TFIDF"]) for hit in answer["HITS"]] == searcher.top("river", rank="tfidf")
    described = {hit["TITLE"]: hit["DESCRIPTION"] for hit in answer["HITS"]}
    assert described["Salmon"] == "All about salmon"
    assert "down a river" in described["Canoe"]


def test_post_search_without_results_is_a_404(library):
    answer = library.post("/search", {"SearchTerm": "zebra"})
    assert (answer.status, answer.json) == (404, {"error": "No results found"})


def test_a_body_may_have_a_bom_another_case_and_any_type(library):
    body = b'\xef\xbb\xbf{"searchterm": "trout"}'
    answer = library.request("POST", "/search", body, {"Content-Type": "application/x-www-form-urlencoded"})
    assert answer.json["HITS"][0]["URL"] == TROUT


def test_completions_fit_the_word_before_them(library):
    assert library.get("/api/suggest", q="po").json["suggestions"][0] == "port"
    assert library.get("/api/suggest", q="river po").json["suggestions"] == ["river pool"]


def test_a_word_that_cannot_be_completed_is_corrected(library):
    assert library.get("/api/suggest", q="slamon").json["correction"] == "salmon"


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("GET", "/api/search", None, 400, "q is missing"),
        ("GET", "/api/search?q=a&limit=ten", None, 400, "limit"),
        ("GET", "/api/search?q=a&limit=1001", None, 400, "limit should be at most 1,000"),
        ("GET", "/api/search?q=a&offset=-1", None, 400, "offset"),
        ("GET", "/api/search?q=a&rank=best", None, 400, "bm25"),
        ("GET", "/api/search?q=(a&strict=1", None, 400, "character 1"),
        ("GET", "/api/search?q=" + "a" * (MAX_QUERY_CHARS + 1), None, 400, f"{MAX_QUERY_CHARS:,} characters"),
        ("GET", "/api/search?q=" + "a" * MAX_PART_BYTES, None, 400, "address or a header is over"),
        ("GET", "/nowhere", None, 404, "nothing"),
        ("GET", "/static/../app.py", None, 404, "nothing"),
        ("GET", "/static/missing.css", None, 404, "nothing"),
        ("GET", "/search", None, 405, "POST"),
        ("POST", "/search", b"{", 400, "not valid JSON"),
        ("POST", "/search", b"[" * 5000, 400, "not valid JSON"),
        ("POST", "/search", b'{"SearchTerm": "\\ud800"}', 400, "not valid JSON"),
        ("POST", "/search", b'{"SearchTerm": 7}', 400, "SearchTerm"),
        ("POST", "/search", b" " * (MAX_PART_BYTES + 1), 413, "128,000"),
        ("POST", "/crawl", b'{"Host": "ftp://files.test/"}', 400, "not an http"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_request_gets_json_that_names_the_cause(library, method, path, body, status, cause):
    answer = library.request(method, path, body)
    assert answer.status == status
    assert cause in answer.json["error"]


def test_the_longest_query_fits_in_an_address(library):
    assert library.get("/api/search", q="🐟" * MAX_QUERY_CHARS).status == 200


@pytest.mark.parametrize(
    "sent",
    [
        b"nonsense\r\n\r\n",
        b"GET /api/search?q=\xff%ff%00 HTTP/1.1\r\nHost: [\r\nConnection: close\r\n\r\n",
        b"GET /?q=\xff%ff HTTP/1.1\r\nHost: \xff\r\nCookie: \xff=;;\r\nConnection: close\r\n\r\n",
        b"GET /documents/\xff%ff%00 HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n",
        b"GET /dashboard?\xff HTTP/1.1\r\nHost: x\r\nAccept: text/html\r\nConnection: close\r\n\r\n",
        b"GET /metrics HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer \xff\r\nConnection: close\r\n\r\n",
        b"POST /search HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
    ],
)
def test_broken_bytes_are_no_server_error(library, sent):
    with socket.create_connection(("127.0.0.1", library.port)) as connection:
        connection.sendall(sent)
        assert 200 <= int(connection.makefile("rb").readline().split()[1]) < 500


def test_metrics_count_searches_and_show_the_index(library, searcher):
    def read():
        families = text_string_to_metric_families(library.get("/metrics").text)
        return {sample.name: sample.value for family in families for sample in family.samples}

    before = read()
    library.urls("river")
    after = read()
    assert after["seine_search_seconds_count"] == before["seine_search_seconds_count"] + 1
    assert after["seine_index_pages"] == library.status["index"]["pages"] == searcher.pages
    assert after["seine_crawl_running"] == 0


def test_the_downloaded_index_answers_as_the_server_does(library, tmp_path):
    with tarfile.open(fileobj=io.BytesIO(library.get("/index.tar").body)) as archive:
        archive.extraction_filter = lambda member, _: member  # Python 3.11.2 has no `filter=`
        archive.extractall(tmp_path)
    unpacked = Searcher(sorted((tmp_path / "seine-index").iterdir()))
    assert [url for url, _ in unpacked.top("river")] == library.urls("river") != []
    assert unpacked.pages == library.status["index"]["pages"]


def test_only_allowed_origins_may_read_answers(library):
    def allowed(origin, method="GET", path="/s?word=river"):
        answer = library.request(method, path, headers={"Origin": origin})
        assert answer.status in (200, 204)
        return answer.headers["Access-Control-Allow-Origin"]

    assert allowed("http://localhost:3000") == "http://localhost:3000"
    assert allowed("http://127.0.0.1:3000", "OPTIONS", "/search") == "http://127.0.0.1:3000"
    assert allowed("http://localhost:3001") is None
