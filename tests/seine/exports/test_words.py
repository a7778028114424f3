import json
import random
from collections import defaultdict

import pytest

from indexer import Analyzer, Document
from seine.errors import BadInput
from seine.exports.selection import Selection
from seine.exports.words import export_counts, export_index
from tests.support.commands import seine
from tests.support.in_memory import write_index


def exported(function, chunks, **options):
    function(Selection([], chunks=[chunks], **options), str(chunks / "out.json"))
    return json.loads((chunks / "out.json").read_text())


def test_words_are_as_written_and_counted_from_the_title_on(tmp_path):
    pages = [
        Document("http://b.test/", "Running", "the runner RUNNING"),
        Document("http://a.test/", "", "the"),
    ]
    write_index(tmp_path, [pages])
    assert seine("export", "index", "--chunks", tmp_path).stdout == (
        '{\n"runner": {"http://b.test/": [2]},\n"running": {"http://b.test/": [0, 3]},\n'
        '"the": {"http://a.test/": [0], "http://b.test/": [1]}\n}\n'
    )
    assert exported(export_counts, tmp_path) == {"http://a.test/": 1, "http://b.test/": 4}
    assert exported(export_index, tmp_path, sites=["a.test"]) == {"the": {"http://a.test/": [0]}}


def test_a_site_that_was_blocked_since_the_last_update_is_left_out(crawl):
    write_index(crawl.folder.chunks, [[Document(f"http://{site}.test/", "", "word") for site in "ab"]])
    crawl.folder.create()
    crawl.seine("block", "b.test")
    assert json.loads(crawl.seine("export", "counts").stdout) == {"http://a.test/": 1}


def test_both_agree_with_a_plain_scan_of_the_live_pages(tmp_path, monkeypatch):
    monkeypatch.setattr("seine.exports.words._RUN_ENTRIES", 20)
    rng = random.Random(7)
    words = ["Otter", "otter", "otters", "café", "Cafe", "C++", "HashMap", "図書館", "ёж", "x" * 300, "🦦"]

    def document():
        title, text = (" ".join(rng.choices(words, k=rng.randrange(limit))) for limit in (3, 30))
        return Document(f'http://site.test/{rng.randrange(40)}"', title, text, "not counted")

    batches = [list({page.url: page for page in (document() for _ in range(20))}.values()) for _ in range(3)]
    write_index(tmp_path, batches)
    index, counts = defaultdict(dict), {}
    for url, page in sorted({page.url: page for batch in batches for page in batch}.items()):
        tokens = Analyzer().tokens(f"{page.title} {page.text}")
        counts[url] = len(tokens)
        for position, token in enumerate(tokens):
            index[token.word].setdefault(url, []).append(position)
    assert json.dumps(exported(export_index, tmp_path)) == json.dumps(index, sort_keys=True)
    assert list(exported(export_counts, tmp_path).items()) == list(counts.items())


def test_without_an_index_the_message_says_how_to_build_one(tmp_path):
    with pytest.raises(BadInput, match="seine index"):
        exported(export_counts, tmp_path)
