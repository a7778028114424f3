import pytest

from tests.support.commands import seine

KNOTS = "/documents/manual/part%20one/knots%20%26%20%C3%BC%231.html"


def test_every_kind_of_search_links_a_local_file_to_this_server(library, files):
    found = library.get("/api/search", q="holds")
    assert [(hit["url"], hit["link"]) for hit in found.json["hits"]] == [(KNOTS, KNOTS + "#bow")]
    assert library.get("/s", word="holds").json[0]["url"] == KNOTS
    assert library.post("/search", {"SearchTerm": "holds"}).json["HITS"][0]["URL"] == KNOTS
    pages = [library.get("/", q="holds"), library.get("/stored", url=KNOTS)]
    assert all(f'href=".{KNOTS}' in page.text for page in pages)
    assert all(str(files) not in answer.text for answer in [found, *pages])


def test_more_sections_of_a_local_file_link_to_this_server(library, files):
    [hit] = library.get("/api/search", q="knot").json["hits"]
    assert (hit["link"], hit["sections"]) == (
        KNOTS + "#reef",
        [{"heading": "Thief knot", "link": KNOTS + "#thief"}],
    )
    assert f'<a href=".{KNOTS}#thief" dir="auto">Thief knot</a>' in library.get("/", q="knot").text


def test_a_document_comes_as_it_is_in_a_sandbox(library, files):
    answer = library.get(KNOTS)
    assert answer.body == (files / "manual" / "part one" / "knots & ü#1.html").read_bytes()
    assert answer.headers["Content-Type"] == "text/html"
    assert answer.headers["Content-Security-Policy"].startswith("sandbox; default-src 'none'")


def test_a_packed_neighbour_is_not_sent_in_its_place(library):
    assert library.get("/documents/manual/ropes.txt", {"Accept-Encoding": "gzip"}).text == "hemp ropes.txt"


@pytest.mark.parametrize(
    "path",
    [
        "manual/../secret.txt",
        "manual/%2e%2e/secret.txt",
        "manual/..%2fsecret.txt",
        "manual/..\\secret.txt",
        "manual/leak.txt",
        "manual/.hidden.txt",
        "manual/keys.pem",
        "manual/ropes.txt%00",
        "manual/",
        "data/run/token",
        "manual/{files}/secret.txt",
        "{files}/secret.txt",
    ],
)
def test_nothing_but_indexed_documents_is_served(library, files, path):
    answer = library.get("/documents/" + path.format(files=files))
    assert (answer.status, list(answer.json)) == (404, ["error"])


def test_a_document_that_became_a_link_to_the_outside_is_not_served(library, files):
    assert library.get("/documents/manual/swapped.txt").status == 200
    (files / "manual" / "swapped.txt").unlink()
    (files / "manual" / "swapped.txt").symlink_to(files / "secret.txt")
    assert library.get("/documents/manual/swapped.txt").status == 404


def test_a_browser_reads_a_document_in_the_encoding_that_it_was_indexed_in(serve, visit, tmp_path):
    text = "Le café est très apprécié à la fenêtre, où l'été dure."
    (folder := tmp_path / "notes").mkdir()
    documents = {
        "plain.txt": text.encode(),
        "legacy.txt": text.encode("cp1252"),
        "undeclared.html": text.encode(),
        "declared.html": f"<meta charset=macintosh>{text}".encode("mac-roman"),
    }
    for name, body in documents.items():
        (folder / name).write_bytes(body)
    seine("index", folder, "--chunks", tmp_path / "chunks", "--workers", 1)
    server, page = serve("--chunks", tmp_path / "chunks").ready(), visit("about:blank")
    for name in documents:
        page.goto(f"{server.origin}/documents/notes/{name}")
        assert page.inner_text("body") == text, name
