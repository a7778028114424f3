"""PDFs, Markdown and office files, from a source to a hit."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from indexer import Observer, open_index
from indexer.chunk import writer
from indexer.write import diff
from parser.extractors import office
from parser.sniffing import OFFICE_TYPES
from querier import Searcher
from seine.folder import Folder
from seine.indexing.building import IndexRequest, build_index
from tests.support.commands import seine
from tests.support.indexes import holders
from tests.support.logs import write_pages
from tests.support.office_files import docx, epub, xlsx
from tests.support.pdfs import make_pdf
from tests.support.sites import Reply, links


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "data")


@pytest.fixture
def problems():
    return []


@pytest.fixture
def build(tmp_path, folder, problems):
    def update(files=None, **options):
        (docs := tmp_path / "docs").mkdir(exist_ok=True)
        for name, body in (files or {}).items():
            (docs / name).write_bytes(body)
        return build_index(IndexRequest([folder], [str(docs)], **options), Observer(problems.append), threads)

    with ThreadPoolExecutor(1) as threads:
        yield update


def search(folder, query):
    return [hit.link for hit in Searcher([folder.chunks]).search(query).hits]


def test_a_hit_links_to_its_page_and_a_broken_word_is_found_in_every_form(build, folder):
    pages = [["opening"], *[[]] * 21, ["a well-", "known otter"], ["closing"]]
    build({"a.pdf": make_pdf(pages)}, url_prefix="https://example.org/")
    for query in ("otter", "known", "well-known", "wellknown"):
        assert search(folder, query) == ["https://example.org/a.pdf#page=23"], query


def test_pdfs_of_images_only_are_counted_and_still_found_by_title(build, folder):
    files = {
        "a.pdf": make_pdf([[]], "/Title (Deeds)"),
        "b.pdf": make_pdf([["x"]]),
        "c.html": b"<h1 id=a></h1>",
    }
    assert build(files).scanned_pdfs == 1
    assert len(search(folder, "deeds")) == 1
    assert "images only, with no text to search: 1." in seine("index", "--dir", folder.root).stdout


def test_office_files_wait_for_the_extra_and_only_they_are_read_again(build, folder, problems, monkeypatch):
    files = {"a.docx": docx("otter"), "b.xlsx": xlsx("otter"), "c.odt": b"damaged", "d.md": b"otter"}
    with monkeypatch.context() as patch:
        patch.setattr(office, "find_spec", lambda _: None)
        assert (build(files).pages, build().read) == (1, 0)
    assert len(problems) == 2
    assert all(said.startswith("3 office files") and "[office]" in said for said in problems)
    update = build()
    assert (update.read, update.pages, len(update.set_aside), build().read) == (3, 3, 1, 0)
    assert "c.odt: the document is damaged" in problems[-1]
    assert len(holders(open_index([folder.chunks]), "otter")) == 3


def test_new_extractors_read_every_source_again_once(build, folder, monkeypatch):
    write_pages(folder.pages, {"http://a.test/": "<p>otter"})
    with monkeypatch.context() as earlier:
        for module in (writer, diff):
            earlier.setattr(module, "EXTRACTOR_VERSION", 0)
        assert (build({"a.md": b"heron"}).read, build().read) == (2, 0)
    assert len(search(folder, "otter OR heron")) == 2
    assert (build().read, build().read) == (2, 0)


@pytest.mark.parametrize("prefix", ["https://example.org/#/", "https://example.org/app.html#!/docs/"])
def test_a_route_in_the_url_prefix_is_kept_and_links_between_files_still_count(build, folder, prefix):
    build({"a b.md": b"otter", "c.md": b"[mustelid](a%20b.md)"}, url_prefix=prefix)
    assert (build().read, search(folder, "otter")) == (0, [f"{prefix}a%20b.md"])
    index = open_index([folder.chunks])
    assert (index.pages, index.anchors("mustelid").pages) == (2, 1)


def test_a_refresh_stores_the_documents_that_were_of_no_use_before(new_site, crawl, tmp_path):
    routes = {"/": links("/get", "/b.xlsx", "/c.epub")}
    site = new_site(routes | {"*": Reply("x", type="image/png", headers={"ETag": '"same"'})})
    crawl.run(site.url())
    site.routes |= {
        "/get": Reply(docx("otter one"), type=OFFICE_TYPES["docx"]),
        "/b.xlsx": Reply(xlsx("otter two"), type="application/octet-stream"),
        "/c.epub": Reply(epub("otter three"), type="application/zip"),
    }
    crawl.run("--refresh")
    crawl.seine("index")
    assert len(search(crawl.folder, "otter")) == 3
    for _ in range(2):  # an earlier export is replaced
        crawl.seine("export", "html", tmp_path / "out")
    assert {file.suffix for file in (tmp_path / "out").iterdir()} == {
        ".html",
        ".docx",
        ".xlsx",
        ".epub",
        ".csv",
    }
