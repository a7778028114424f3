"""Updates of an index that counts as large: the change feed, a sidecar that lags, erasure and catching up."""

import random
import tarfile
from contextlib import ExitStack
from io import BytesIO

import pytest

from checkpoint.catalog.database import discard_catalogs
from indexer import CorruptIndexError, open_index, verify
from indexer.chunk.reader import ChunkReader
from indexer.codec import container, verified
from indexer.codec.manifest import Manifest
from indexer.read import opening
from indexer.sidecar import deletions
from indexer.sources.crawl import CrawlFeed, CrawlSource
from indexer.sources.lines import LinesSource
from indexer.write import chunk_task, index_writer
from querier import Searcher
from seine.crawling.control import set_blocked
from seine.folder import Folder
from seine.web import download
from tests.indexer.test_index_writer import random_page, site
from tests.indexer.test_sidecar import prose
from tests.support.commands import wait_until
from tests.support.indexes import contents, updating
from tests.support.logs import write_pages

FILLER = site(**{f"p{number}": f"page {number}" for number in range(12)})
FOLLOWING = {"following": True, "erase": False}


@pytest.fixture(autouse=True)
def _large_from_six_pages(monkeypatch):
    monkeypatch.setattr(deletions, "MAX_EXACT_PAGES", 5)
    monkeypatch.setattr(index_writer, "_MAX_LAG_SHARE", 100)
    monkeypatch.setattr(index_writer, "_FOLLOWER_PAGES_PER_S", 1e-9)
    monkeypatch.setattr(verified, "_MIN_BYTES", 0)


@pytest.fixture
def crawl(tmp_path):
    """Logs some pages as a new generation, and updates the index."""
    generations, problems = iter(range(1, 1000)), []
    (tmp_path / "pages").mkdir()
    with updating(tmp_path / "chunks", CrawlSource([tmp_path / "pages"]), report=problems.append) as update:

        def step(pages=None, **mode):
            if pages:
                write_pages(tmp_path / "pages", pages, next(generations))
            return update(**mode)

        step.problems = problems
        yield step


def calls(monkeypatch, owner, name):
    made, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: made.append(arguments) or real(*arguments))
    return made


def found(query, *folders):
    return [url.rpartition("/")[2] for url, _ in Searcher(folders).top(query)]


def stored(folder):
    chunks = map(ChunkReader, folder.glob("*.chunk"))
    return " ".join(chunk.text(doc) for chunk in chunks for doc in range(chunk.size))


def never_lagging(index):
    pages, terms, lengths = contents(index)
    titled = {
        index.title(doc): sorted(map(index.url, index.titled(index.title(doc)))) for doc in index.by_url
    }
    return [page[:2] for page in pages], {term: each[::2] for term, each in terms.items()}, lengths, titled


def at_once(folder, *logs):
    with updating(folder, CrawlSource(logs)) as update:
        update()
    return open_index([folder])


def titled_page(rng):
    return f"<title>Title {rng.randrange(5)}</title>{random_page(rng)}"


@pytest.mark.parametrize("seed", range(3))
def test_pages_and_words_are_exact_while_analysis_lags_and_all_is_once_it_catches_up(tmp_path, crawl, seed):
    rng = random.Random(seed)
    bodies = [None, '<meta name="robots" content="noindex">', *(titled_page(rng) for _ in range(6))]
    crawl({f"http://site.test/{number}": titled_page(rng) for number in range(20)})
    lags = []
    for step in range(10):
        if rng.random() < 0.2:
            discard_catalogs(tmp_path / "pages")
        changes = {f"http://site.test/{rng.randrange(25)}": rng.choice(bodies) for _ in range(3)}
        lags.append(crawl(changes, **FOLLOWING if rng.random() < 0.8 else {}).lag)
        whole = at_once(tmp_path / str(step), tmp_path / "pages")
        assert never_lagging(open_index([tmp_path / "chunks"])) == never_lagging(whole)
    assert max(lags) > 5 and not crawl(catch_up=True).lag
    assert contents(open_index([tmp_path / "chunks"])) == contents(whole)


def test_scores_under_a_lagging_sidecar_do_not_depend_on_the_chunks(tmp_path, monkeypatch):
    rng = random.Random(1)
    batches = [
        {f"http://site.test/{n}": titled_page(rng) for n in some} for some in (range(20), range(15, 30))
    ]
    results = []
    for name, chunk_bytes in (("few", 10**6), ("many", 3000)):
        monkeypatch.setattr(chunk_task, "_OVERFLOW_BYTES", chunk_bytes)
        (pages := tmp_path / f"{name}-pages").mkdir()
        with updating(tmp_path / name, CrawlSource([pages])) as update:
            for generation, batch in enumerate(batches, 1):
                write_pages(pages, batch, generation)
                last = update()
        searcher = Searcher([tmp_path / name])
        results.append(
            (last.chunks, last.lag, [searcher.top(query) for query in ("oak elm", "to 2", "title 3")])
        )
    assert results[0][0] < results[1][0] and results[0][1] == 20 and results[0][1:] == results[1][1:]


def test_one_more_page_lists_nothing_and_touches_no_older_chunk(tmp_path, crawl, monkeypatch):
    crawl(FILLER)
    before = Manifest.read(tmp_path / "chunks")
    listings, opened = calls(monkeypatch, CrawlFeed, "listing"), calls(monkeypatch, ChunkReader, "__init__")
    update = crawl(site(new="walnut"))
    assert (update.read, update.pages, update.lag, listings) == (1, 13, 1, [])
    assert not {path.name for _, path in opened} & set(before.chunks)
    assert Manifest.read(tmp_path / "chunks").sidecar == before.sidecar
    assert found("walnut", tmp_path / "chunks") == ["new"]

    discard_catalogs(tmp_path / "pages")
    assert (crawl(site(newer="hazel")).read, len(listings)) == (1, 1)
    assert (crawl(site(newest="pecan")).lag, len(listings)) == (3, 1)


def test_enough_changes_bring_the_analysis_up_to_date(crawl, monkeypatch):
    monkeypatch.setattr(index_writer, "_MAX_LAG_SHARE", 0.1)
    assert [crawl(pages).lag for pages in (FILLER, site(a="acorn"), site(b="beech"))] == [0, 1, 0]


def test_a_changed_page_keeps_its_pagerank(tmp_path, crawl):
    def rank():
        index = open_index([tmp_path / "chunks"])
        return index.pagerank[index.find("http://site.test/home")]

    crawl({url: f'{body}<a href="/home">home</a>' for url, body in FILLER.items()} | site(home="old"))
    before = rank()
    assert crawl(site(home="new")).lag and rank() == before > 1


def test_a_removed_page_leaves_no_trace_in_results_before_it_is_erased(tmp_path, crawl):
    text, chunks = prose(0), tmp_path / "chunks"
    crawl(FILLER | site(a=f'{text} <a href="/p1">zanzibar</a>', aa=f'{text} <a href="/p2">zanzibar</a>'))
    crawl(site(leak='quokka <a href="/p3">xylophone</a>'), catch_up=True)
    assert found(text.split()[0], chunks) == ["a"] and open_index([chunks]).anchors("xylophon").pages == 1

    crawl(site(a=None, leak=None), **FOLLOWING)
    searcher = Searcher([chunks])
    assert "quokka" in stored(chunks) and Manifest.read(chunks).unerased
    assert found(text.split()[0], chunks) == ["aa"]
    assert found("quokka", chunks) == found("xylophone", chunks) == []
    assert not len(searcher.index.anchors("xylophon").blocks)
    assert searcher.complete("quok") == [] and not searcher.search("quokkas1").suggestion

    assert not crawl().lag and "quokka" not in stored(chunks)
    assert open_index([chunks]).anchors("zanzibar").pages == 1


def test_a_page_that_analysis_never_saw_is_erased_without_one(tmp_path, crawl):
    crawl(FILLER)
    crawl(site(a="secret", b="beech"))
    assert crawl(site(a=None)).lag == 1 and "secret" not in stored(tmp_path / "chunks")


def test_a_follower_erases_a_blocked_site_at_once(tmp_path, crawl):
    crawl(FILLER | {"http://other.test/": "secret"})
    set_blocked(Folder(tmp_path), ["other.test"], True)
    assert crawl(**FOLLOWING).pages == 12 and "secret" not in stored(tmp_path / "chunks")


def test_a_download_erases_first(tmp_path):
    with updating(tmp_path / "chunks", CrawlSource([tmp_path])) as update:
        for generation, pages in enumerate([FILLER | site(a="secret"), site(a=None, b="beech")], 1):
            write_pages(tmp_path, pages, generation)
            update(**FOLLOWING)
    assert "secret" in stored(tmp_path / "chunks")
    with ExitStack() as stack:
        data = b"".join(download._archive(download._open_all([tmp_path / "chunks"], stack)))
    with tarfile.open(fileobj=BytesIO(data)) as archive:
        archive.extraction_filter = lambda member, _: member
        archive.extractall(tmp_path)
    assert "secret" not in stored(tmp_path / "seine-index")
    assert contents(open_index([tmp_path / "seine-index"])) == contents(at_once(tmp_path / "whole", tmp_path))


def test_a_follower_catches_up_in_the_background_and_loses_no_change_meanwhile(tmp_path, crawl, monkeypatch):
    chunks = tmp_path / "chunks"
    crawl(FILLER | site(a="secret"))
    before = Manifest.read(chunks).sidecar
    with monkeypatch.context() as patch:
        patch.setattr(index_writer, "_MAX_LAG_SHARE", 0)
        assert crawl(site(a=None, b="beech", c="cedar"), **FOLLOWING).lag == 3
    crawl(site(c=None, d="dogwood"), **FOLLOWING)
    wait_until(lambda: crawl(**FOLLOWING) and Manifest.read(chunks).sidecar != before)
    assert crawl(**FOLLOWING).lag == 2 and "secret" not in stored(chunks) and not crawl.problems
    assert never_lagging(open_index([chunks])) == never_lagging(
        at_once(tmp_path / "whole", tmp_path / "pages")
    )


def test_a_file_keeps_its_url_when_the_crawled_page_changes(tmp_path):
    (lines := tmp_path / "own.jsonl").write_text('{"url": "http://site.test/p1", "text": "filed"}')
    write_pages(tmp_path / "pages", FILLER)
    with updating(tmp_path / "chunks", CrawlSource([tmp_path / "pages"]), LinesSource(lines)) as update:
        update()
        write_pages(tmp_path / "pages", site(p1="crawled"), 2)
        assert update().pages == 12
        assert [found(word, tmp_path / "chunks") for word in ("filed", "crawled")] == [["p1"], []]
        lines.write_text('{"url": "http://site.test/other", "text": "filed"}')
        update(**FOLLOWING)
        assert [found(word, tmp_path / "chunks") for word in ("filed", "crawled")] == [["other"], ["p1"]]


def test_a_joint_sidecar_is_made_once_and_goes_with_what_either_folder_erases(tmp_path, monkeypatch):
    def step(name, pages, **mode):
        write_pages(tmp_path / f"{name}-pages", pages, next(generations))
        with updating(tmp_path / name, CrawlSource([tmp_path / f"{name}-pages"])) as update:
            update(**mode)

    generations, both = iter(range(1, 9)), (tmp_path / "one", tmp_path / "two")
    made = calls(monkeypatch, opening, "write_sidecar")
    step("one", FILLER | site(shared="first"))
    step("two", {f"{url}b": body for url, body in FILLER.items()} | site(shared="second"))
    assert (found("first", *both), found("second", *both)) == ([], ["shared"])
    step("two", site(shared=None, p1="third"), **FOLLOWING)
    assert [found(word, *both) for word in ("first", "second", "third")] == [["shared"], [], ["p1"]]
    assert (open_index(both).pages, len(made)) == (25, 1)
    assert len(list(tmp_path.glob("one/joint/*/*.sidecar"))) == 1
    step("two", site(c="cedar"))
    assert not list(tmp_path.glob("*/joint/*/*.sidecar"))


def test_a_chunk_is_verified_once_and_again_when_it_is_written_to(tmp_path, crawl, monkeypatch):
    crawl(FILLER)
    checked = calls(monkeypatch, container, "_checksum")
    open_index([tmp_path / "chunks"])
    assert not checked
    with next(tmp_path.glob("chunks/*.chunk")).open("ab") as file:
        file.write(b"!")
    with pytest.raises(CorruptIndexError, match="does not match its checksum"):
        open_index([tmp_path / "chunks"])
    assert crawl(site(a="acorn")).read == 13 and "rebuilding it" in crawl.problems.pop()


@pytest.mark.parametrize("finder", ["verify", "analysis"])
def test_decay_that_leaves_a_files_times_alone_is_found_and_repaired(tmp_path, crawl, monkeypatch, finder):
    monkeypatch.setattr(verified, "stamp_of_file", lambda status: [status.st_size])
    crawl(FILLER)
    path = next(tmp_path.glob("chunks/*.chunk"))
    with path.open("r+b") as file:
        file.seek(ChunkReader(path).sections.in_place("terms.postings")[1])
        file.write(b"rot")
    if finder == "verify":
        assert path.name in verify(tmp_path / "chunks").damaged[0]
    assert crawl(site(a="acorn"), catch_up=finder == "analysis").pages == 13
    assert path.name in crawl.problems.pop() and not verify(tmp_path / "chunks").damaged
