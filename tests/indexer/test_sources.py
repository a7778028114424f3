import codecs
import json
import os
import random
import shutil

import numpy as np
import pytest

from checkpoint import Outcome
from indexer import IndexInputError, open_index
from indexer.sources import SourceLocation, files, lines, open_sources
from indexer.sources.crawl import CrawlSource
from indexer.write import chunk_task
from indexer.write.task_runner import plan_tasks
from tests.support.indexes import holders, updating
from tests.support.logs import page, visit, write_pages, write_segment


@pytest.fixture
def problems():
    return []


@pytest.fixture
def indexed(tmp_path, problems):
    def update(*locations, crawls=()):
        sources = open_sources(
            crawls, [each if isinstance(each, SourceLocation) else SourceLocation(each) for each in locations]
        )
        with updating(tmp_path / "chunks", *sources, report=problems.append) as run:
            result = run()
        return open_index([tmp_path / "chunks"]), result

    return update


def write(root, texts):
    for name, text in texts.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def urls(index):
    return [index.url(doc) for doc in index.by_url]


def test_a_folder_is_indexed_under_its_prefix_and_its_changes_are_picked_up(tmp_path, indexed):
    docs = write(
        tmp_path / "docs", {"A b#1.HTML": "<p>acorn", "sub/é.txt": "beech", "logo.png": "", ".git/x.txt": ""}
    )
    location = SourceLocation(docs, "https://example.org/manual")
    index, _ = indexed(location)
    assert urls(index) == [
        "https://example.org/manual/A%20b%231.HTML",
        "https://example.org/manual/sub/%C3%A9.txt",
    ]
    (docs / "sub" / "é.txt").unlink()
    write(docs, {"A b#1.HTML": "<p>walnut"})
    index, update = indexed(location)
    assert (update.read, update.dropped, index.pages) == (1, 2, 1)
    assert (len(holders(index, "acorn")), len(holders(index, "walnut"))) == (0, 1)


def test_local_files_link_to_each_other_without_a_prefix(tmp_path, indexed):
    docs = write(tmp_path / "my docs", {"a.html": '<a href="sub/">heron</a>', "sub/index.html": "<p>birds"})
    index, _ = indexed(docs)
    assert urls(index) == [(docs / name).as_uri() for name in ("a.html", "sub/index.html")]
    assert index.anchor_lengths[index.by_url].tolist() == [0, 1]


def test_only_indexed_files_inside_their_folder_are_served(tmp_path, indexed, problems):
    first = write(tmp_path / "one" / "docs", {"a.txt": "a", "keys.pem": "k", "swap.txt": "s"})
    second = write(tmp_path / "two" / "docs", {"b.txt": "b", "c.txt": "c"})
    (first / "out.txt").symlink_to(second / "c.txt")
    index, _ = indexed(first, second / "b.txt")
    assert [index.local_path(doc) for doc in index.by_url] == ["docs/a.txt", "docs/swap.txt", "docs-2/b.txt"]
    assert problems == [f"{first / 'out.txt'}: a link that leads out of the folder"]
    (first / "swap.txt").unlink()
    (first / "swap.txt").symlink_to(second / "c.txt")
    assert index.local_file("docs-2/b.txt") == second / "b.txt"
    for path in ("docs-2/c.txt", "docs/keys.pem", "docs/out.txt", "docs/swap.txt", "docs/../docs/a.txt", ""):
        assert index.local_file(path) is None


def test_folders_of_one_name_in_several_indexes_each_serve_their_own_files(tmp_path):
    folders = [write(tmp_path / name, {"a.txt": name}) for name in ("x/docs", "y/docs", "y/docs-2")]
    for name, some in {"one": folders[:1], "two": folders[1:], "again": folders[:1]}.items():
        with updating(tmp_path / name, *open_sources([], list(map(SourceLocation, some)))) as update:
            update()
    index = open_index([tmp_path / "one", tmp_path / "two", tmp_path / "again"])
    paths = list(map(index.local_path, index.by_url))
    assert paths == ["docs/a.txt", "docs-2/a.txt", "docs-3/a.txt"]
    assert [index.local_file(path).as_uri() for path in paths] == urls(index)


def test_unreadable_files_are_reported_and_the_rest_indexed(tmp_path, indexed, problems):
    docs = write(
        tmp_path / "docs", {"good.txt": "acorn", "bad.pdf": "%PDF-1.7 no", os.fsdecode(b"\xff.txt"): "elm"}
    )
    (docs / "gone.html").symlink_to(docs / "nothing")
    os.mkfifo(docs / "pipe.txt")
    assert indexed(docs)[0].pages == 2
    assert sorted(os.path.basename(problem.partition(": ")[0]) for problem in problems) == [
        "bad.pdf",
        "gone.html",
    ]


def test_json_lines_as_people_save_them(tmp_path, indexed, problems):
    rows = [
        b'{"url": "http://a.test/1", "title": "One", "text": "old"}',
        b"",
        b'{"_id": 2, "Title": null, "TEXT": "two", "extra": [1]}',
        b'{"url": "http://a.test/3", "text": "cut',
        b'{"title": "no address"}',
        b'{"_id": "5", "text": "caf\xe9"}',
        b'{"url": "http://a.test/1", "title": " One\\u0000\\n", "text": "new", "description": "first"}',
        b'{"_id": "8", "text": "half \\ud83d an emoji"}',
    ]
    (tmp_path / "d.JSONL").write_bytes(codecs.BOM_UTF8 + b"\r\n".join(rows))
    index, _ = indexed(tmp_path / "d.JSONL")
    documents = [index.document(doc)[:4] for doc in index.by_url]
    assert documents == [
        ("2", "", "two", ""),
        ("8", "", "half ? an emoji", ""),
        ("http://a.test/1", "One", "new", "first"),
    ]
    assert [problem.split(": ")[0].split(" line ")[1] for problem in problems] == ["4", "5", "6"]


def test_editing_json_lines_reads_only_the_changed_lines(tmp_path, indexed):
    rows = [json.dumps({"_id": str(number), "text": f"w{number}"}) + "\n" for number in range(20)]
    (tmp_path / "d.jsonl").write_text("".join(rows))
    indexed(tmp_path / "d.jsonl")
    (tmp_path / "d.jsonl").write_text("".join([rows[5].replace("w5", "new"), *rows[6:], *rows[:4], rows[0]]))
    index, update = indexed(tmp_path / "d.jsonl")
    assert (update.read, update.dropped, index.pages, holders(index, "new")) == (1, 2, 19, {"5"})


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("d.jsonl", '{"_id": 1}'.encode("utf-16"), "UTF-16"),
        ("d.json", b'[{"_id": 1}]', "not JSON Lines"),
        ("d.jsonl", b'{"_id": 1}\r{"_id": 2}\r', "CR alone"),
        ("d.zip", b"PK", "ends in none of"),
    ],
)
def test_a_file_of_the_wrong_kind_is_refused_with_the_cause(tmp_path, indexed, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(IndexInputError, match=cause):
        indexed(tmp_path / name)


def test_an_empty_file_of_lines_is_mentioned(tmp_path, indexed, problems):
    (tmp_path / "d.jsonl").write_bytes(codecs.BOM_UTF8 + b"\r\n")
    assert (indexed(tmp_path / "d.jsonl")[0].pages, problems) == (
        0,
        [f"{tmp_path / 'd.jsonl'}: the file is empty"],
    )


def test_the_first_unclear_date_is_mentioned_and_its_page_is_kept(tmp_path, indexed, problems):
    dates = ["25/03/2024", None, "", "05/04/2024", "06/04/2024"]
    records = [{"_id": number, "text": "a", "Published": date} for number, date in enumerate(dates)]
    (tmp_path / "d.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert indexed(tmp_path / "d.jsonl")[0].pages == 5
    [problem] = problems
    assert "d.jsonl line 4: '05/04/2024' is not a clear date" in problem


def test_a_missing_source_is_an_error_and_costs_no_page(tmp_path, indexed):
    docs = write(tmp_path / "docs", {"a.txt": "acorn"})
    indexed(docs)
    shutil.rmtree(docs)
    with pytest.raises(IndexInputError, match="missing"):
        indexed(docs)
    assert open_index([tmp_path / "chunks"]).pages == 1


def test_the_later_source_holds_a_url_and_the_earlier_gets_it_back(tmp_path, indexed):
    write_pages(tmp_path / "pages", {"http://a.test/": "<p>crawled"})
    (tmp_path / "d.jsonl").write_text('{"url": "http://a.test/", "text": "listed"}')
    for locations, text in (([tmp_path / "d.jsonl"], "listed"), ([], "crawled")):
        index, _ = indexed(*locations, crawls=[tmp_path / "pages"])
        assert [index.text(doc) for doc in index.by_url] == [text]


def test_a_damaged_page_in_the_log_is_reported_and_the_rest_indexed(tmp_path, indexed, problems):
    segment = write_pages(tmp_path / "pages", {f"http://a{n}.test/": f"<p>page {n}" for n in range(3)})
    data = segment.bodies_path.read_bytes()
    segment.bodies_path.write_bytes(data.replace(b"page 1", b"page X"))
    assert urls(indexed(crawls=[tmp_path / "pages"])[0]) == ["http://a0.test/", "http://a2.test/"]
    assert ["http://a1.test/" in problem for problem in problems] == [True]


def test_documents_of_other_kinds_and_a_folder_without_pages_are_mentioned(tmp_path, indexed, problems):
    docs = write(tmp_path / "docs", {"a.mobi": "", "b.MOBI": "", "~$open.docx": "", "logo.png": ""})
    assert indexed(docs)[0].pages == 0
    assert problems[0].endswith("from a folder: 2 .mobi") and problems[1].endswith(
        "no page or document to index"
    )


def test_files_named_one_by_one_share_their_folder_as_site(tmp_path, indexed):
    docs = write(tmp_path / "docs", {f"{number}.txt": f"word{number}" for number in range(5)})
    index, update = indexed(*docs.iterdir())
    assert (index.pages, index.site_names, update.chunks) == (5, ["docs"], 1)


def test_json_lines_may_call_their_text_otherwise_and_spell_their_host_anyhow(tmp_path, indexed):
    records = [
        {"url": "HTTP://A.test:80/1", "title": "One", "body": "acorn"},
        {"url": "https://a.test?page=2", "contents": "acorn"},
        {"url": "https://a.test#3", "text": "acorn", "content": {"other": 1}},
        {"url": "https://a.test/4", "text": None, "body": "acorn"},
        {"url": "https://a.test/5", "text": "acorn", "body": ["other"]},
        {"url": "https://a.test/6", "text": None, "body": ["other"], "contents": "acorn"},
    ]
    (tmp_path / "d.jsonl").write_text("\n".join(map(json.dumps, records)))
    index, _ = indexed(tmp_path / "d.jsonl")
    assert (holders(index, "acorn"), index.site_names) == ({each["url"] for each in records}, ["a.test"])


@pytest.mark.parametrize("name", ["my docs", "café ünïcode 図書", "50% #1 a?b", "n" * 200])
def test_a_folder_may_have_any_name(tmp_path, indexed, name):
    docs = write(tmp_path / name, {"a.html": '<a href="b c.txt">heron</a>', "b c.txt": "birds"})
    index, _ = indexed(docs)
    assert (urls(index), index.site_names) == ([path.as_uri() for path in sorted(docs.iterdir())], [name])
    assert index.anchor_lengths[index.by_url].tolist() == [0, 1]
    assert index.local_file(f"{name}/b c.txt") == docs / "b c.txt"


def test_links_follow_the_redirects_that_a_crawl_saw_last(tmp_path, indexed):
    site, pages = "http://a.test/", tmp_path / "pages"
    links = "".join(f'<a href="{name}">{name}</a> ' for name in ("moved", "detour", "mended"))
    write_pages(pages, {site: links, site + "end": "<p>end"})
    outcomes = {"moved": Outcome.MOVED, "detour": Outcome.REDIRECT, "mended": Outcome.REDIRECT}
    write_segment(pages, [visit(site + name, how, location=site + "end") for name, how in outcomes.items()])
    write_pages(pages, {site + "mended": None}, generation=2)
    index, _ = indexed(crawls=[pages])
    assert [index.anchors(index.analyzer.term(name)).pages for name in outcomes] == [1, 1, 0]


def test_a_bad_line_among_thousands_is_named_and_costs_no_other(tmp_path, indexed, problems):
    rows = [json.dumps({"_id": n, "text": "otter " * (n % 50)}) + "\n" * (1 + n % 2) for n in range(3000)]
    rows[2000] = '{"_id": 1, "text": ["a list"]}\n'
    (tmp_path / "d.jsonl").write_text("".join(rows))
    index, _ = indexed(tmp_path / "d.jsonl")
    assert problems == [f"{tmp_path / 'd.jsonl'} line 3001: its `text` is not a string"]
    assert {int(index.url(doc)): index.text(doc) for doc in index.by_url} == {
        n: "otter " * (n % 50) for n in range(3000) if n != 2000
    }


def test_a_file_a_text_and_a_line_may_reach_their_limits_but_not_pass_them(
    tmp_path, indexed, problems, monkeypatch
):
    def line(key, size):
        return json.dumps({"_id": key, "text": "x" * size}) + "\n"

    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10)
    monkeypatch.setattr(chunk_task, "MAX_TEXT_CHARS", 200_000)
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", len(line("b", 200_000)))
    docs = write(tmp_path / "docs", {"fits.txt": "x" * 10, "over.txt": "x" * 11})
    write(
        tmp_path, {"d.jsonl": line("a", 199_999) + line("b", 200_000), "e.jsonl": "\n" + line("b", 200_001)}
    )
    assert urls(indexed(docs, tmp_path / "d.jsonl")[0]) == ["a", (docs / "fits.txt").as_uri()]
    assert "over.txt: larger than" in problems[0] and "line 2: it has more than 200,000" in problems[1]
    with pytest.raises(IndexInputError, match="line 2 is longer than"):
        indexed(tmp_path / "e.jsonl")


def test_a_crawl_of_a_few_large_documents_is_shared_among_the_workers(tmp_path):
    body = b"%PDF-" + random.Random(0).randbytes(1_500_000)
    write_segment(tmp_path, [page(f"http://a.test/{n}.pdf", body, "application/pdf") for n in range(4)])
    scan = CrawlSource([tmp_path]).scan(pytest.fail).listing()
    assert len(plan_tasks(scan, np.arange(4), workers=2)) == 2
