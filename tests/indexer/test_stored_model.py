"""The document model on its way into chunks and out of them."""

import json
import shutil
from datetime import date
from pathlib import Path

import pytest

from indexer import open_index
from indexer.document import parse_documents
from indexer.sources.line_records import parse_lines
from parser import DEFINITION, BlockKind
from parser.content import WORD_BREAK
from parser.dates import read_date
from querier import Searcher
from tests.support.in_memory import write_index
from tests.support.searches import html, marked, texts

PAGE = (
    "<html lang=de-CH><meta name=date content=2024-03-05><nav>Menü</nav><main><h1>Öfen</h1><h3>Code</h3>"
    "<pre>if hot:\n\n        cool(kiln)\n\tstop</pre><table><tr><td>cone<td><td>six"
    "<tr><td>a<td>b<td>c</table><ul><li>one<li>two</ul><dl><dt id=fire>fire()<dd>Fires.</dl></main>"
)


def stored(index):
    return [document for chunk in index.chunks for document in chunk.documents(range(chunk.size))]


def test_a_chunk_gives_the_whole_model_back(tmp_path):
    [page] = parse_documents(PAGE.encode(), "text/html", "http://site.test/", 1.0)
    assert (page.kind, page.language, page.published) == ("html", "de-CH", date(2024, 3, 5))
    assert [block.kind for block in page.blocks][:3] == [BlockKind.CODE, BlockKind.TABLE, BlockKind.LIST]
    assert [heading.level for heading in page.headings] == [1, 3, DEFINITION]
    assert page.text[slice(*page.declared_main)].startswith("Öfen")
    records = parse_lines([b'{"id": %d, "text": "plain"}' % number for number in range(40)], 1.0)
    chunks = [[*records[:20], page, records[20], page._replace(url="http://site.test/2")], records[21:]]
    write_index(tmp_path, chunks)
    assert sorted(stored(open_index([tmp_path]))) == sorted(chunks[0] + chunks[1])


def test_a_chunk_of_format_1_is_read_without_its_source(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "stored/format-1/chunks", tmp_path / "chunks")
    searcher = Searcher([tmp_path / "chunks"])
    facts = {(page.blocks, page.kind, page.language, page.published) for page in stored(searcher.index)}
    assert facts == {((), "html", "", None)}
    assert searcher.search("otter").total == 1


@pytest.mark.parametrize(
    "spelling",
    [
        *("2024-03-05", "2024-03-05T23:30:00-08:00", "2024-03-05 10:00", "2024/3/5", " 20240305", "5.3.2024"),
        *(
            "March 5, 2024",
            "5th of March 2024",
            "Mar. 5 2024",
            "Tue, 05 Mar 2024 10:00:00 GMT",
            "05-Mar-2024",
        ),
        *("1709640000", "1709640000123", "1709640000.5"),
    ],
)
def test_dates_are_read_as_people_spell_them(spelling):
    assert read_date(spelling) == date(2024, 3, 5)


def test_a_date_that_is_unclear_or_impossible_is_none():
    unclear = ["", "soon", "03/05/2024", "2024-02-30", "2024-13", "0000", "5 Marsh 2024", "2024-03-055", "7"]
    assert list(map(read_date, unclear)) == [None] * len(unclear)
    assert read_date("25/03/2024") == read_date("3/25/2024") == date(2024, 3, 25)
    assert read_date("2024") == read_date("2024-01") == read_date("January 2024") == date(2024, 1, 1)


def test_a_line_gives_its_facts_and_is_kept_if_they_cannot_be_read():
    facts = [
        {"Language": "DE_ch", "published": 2024, "content_type": "application/pdf"},
        {"language": ["en"], "published": {"year": 1}, "content_type": 7},
        {"language": None, "published": None, "content_type": None},
    ]
    documents = parse_lines([json.dumps({"id": 1, "text": "a"} | each).encode() for each in facts], 0.0)
    assert [(each.kind, each.language, each.published) for each in documents] == [
        ("pdf", "de-ch", date(2024, 1, 1)),
        *[("", "", None)] * 2,
    ]


def test_a_snippet_of_code_and_cells_is_one_line_with_single_spaces(tmp_path):
    [hit] = html(tmp_path, {"a": PAGE}).search("kiln six").hits
    assert "if hot: cool(kiln) stop cone six a b c" in hit.snippet
    assert marked(hit) == ["kiln", "six"]


def test_a_snippet_has_no_break_inside_a_word(tmp_path):
    [hit] = texts(tmp_path, a=f"Stone{WORD_BREAK}ware needs a kiln.").search("stoneware kiln").hits
    assert (hit.snippet, marked(hit)) == ("Stoneware needs a kiln.", ["Stoneware", "kiln"])
