from datetime import date

import pytest

from indexer import Document
from indexer.document import parse_documents
from querier import QueryError, Searcher
from tests.support.commands import seine
from tests.support.in_memory import write_index
from tests.support.office_files import docx, odt, xlsx
from tests.support.searches import SITE, found, searcher_of

FACTS = {
    "a": ("html", "de", date(2025, 12, 31)),
    "b": ("pdf", "de-CH", date(2026, 1, 1)),
    "c": ("pdf", "en", None),
    "d": ("text", "den", date(1960, 6, 1)),
    "e": ("", "", None),
}


@pytest.fixture(scope="module")
def chunks(tmp_path_factory):
    pages = [
        Document(SITE + name, "", f"kiln {name}x", kind=kind, language=language, published=published)
        for name, (kind, language, published) in FACTS.items()
    ]
    pages[-1] = pages[-1]._replace(text="kiln type:string type::value")
    write_index(folder := tmp_path_factory.mktemp("filters"), [pages[:2], pages[2:4], pages[4:]])
    return folder


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("kiln type:pdf", "b c"),
        ("FileType:.PDF", "b c"),
        ("kiln -type:pdf", "a d e"),
        ("kiln type:(htm | txt)", "a d"),
        ("kiln (type:html OR lang:en)", "a c"),
        ("kiln lang:de", "a b"),
        ("kiln lang:DE_ch", "b"),
        ("kiln NOT lang:de", "c d e"),
        ("kiln after:2026-01-01", "b"),
        ("kiln before:2026-01-01", "a d"),
        ("kiln -before:2026", "b c e"),
        ('after:"1 June 1960" before:2025-12', "d"),
        ("kiln type:pdf type:html", ""),
        ('"type:string"', "e"),
        ("type::value", "e"),
        ("type: string", "e"),
    ],
)
def test_filters_choose_pages_by_their_facts(chunks, query, names):
    assert found(Searcher([chunks]), query) == names


def test_filters_hold_as_options_and_when_some_words_are_enough(chunks):
    searcher = Searcher([chunks])
    assert found(searcher, "kiln", type="pdf", lang="de", after=date(2026, 1, 1), before="2027") == "b"
    assert (
        found(searcher, "ax bx cx", type="pdf") == found(searcher, "ax bx cx type:pdf", match="any") == "b c"
    )
    assert searcher.top("bx", lang="de") == searcher.top("bx lang:de") == searcher.top("bx")


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [("type", "exe", "one of .*pdf"), ("lang", "german", "such as de"), ("after", "2026-02-30", "a date")],
)
def test_a_bad_value_is_refused_with_what_would_do(chunks, name, value, advice):
    searcher = Searcher([chunks])
    with pytest.raises(QueryError, match=f"{name} must be .*{advice}.*{value}") as raised:
        searcher.search(f"kiln {name}:{value}")
    assert raised.value.position == len(f"kiln {name}:")
    with pytest.raises(QueryError, match=advice):
        searcher.search("", **{name: value})


def test_files_are_found_by_their_own_kind_and_by_its_family(tmp_path):
    files = {"a.docx": docx("kiln a"), "b.odt": odt("kiln b"), "c.xlsx": xlsx("kiln c"), "d.md": b"# kiln d"}
    searcher = searcher_of(
        tmp_path, [parse_documents(body, "", SITE + name, 0)[0] for name, body in files.items()]
    )
    kinds = {"docx": "a.docx", "word": "a.docx b.odt", "office": "a.docx b.odt c.xlsx", "md": "d.md"}
    assert {kind: found(searcher, f"kiln type:{kind}") for kind in kinds} == kinds


def test_the_command_has_a_flag_for_each_filter(chunks):
    flags = ("--type", "pdf", "--lang", "de", "--after", "2026", "--before", "2027")
    assert "1 result for" in seine("search", "kiln", "--chunks", chunks, *flags).stdout
    assert "before must be a date" in seine("search", "--chunks", chunks, "--before", "x", expect=2).stderr
