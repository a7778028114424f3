"""`--columns`, `--select` and CSV, and the same attributes in Python."""

import csv
import json
import os
from datetime import date

import pyarrow.parquet
import pytest

import seine
from checkpoint.parsed import page as parsed
from seine.exports import FORMATS
from seine.exports.columns import Columns
from seine.exports.selection import Selection
from seine.folder import Folder
from tests.support import commands
from tests.support.logs import page, write_segment

MUG = """<html lang=de><title>=Mug</title><meta property=og:image content=/mug.png>
<script type=application/ld+json>{"datePublished": "2024-03-05", "weight": 1e999}</script><nav>Menu</nav>
<main><h1 id=m>Mug</h1><p class="price big"><b>12</b> €<script>track()</script></p><p class=price>+2</p>
<template><p class=price>0</p></template></main>"""
DATA = {
    "jsonld": [{"datePublished": "2024-03-05", "weight": None}],
    "microdata": [],
    "opengraph": {"image": "http://site.test/mug.png"},
}
CHOSEN = ["--columns", "title, price,main_text", "--columns", "markdown,language,published,data"]
CHOSEN += ["--select", "price=p.price", "--select", "image=meta[property='og:image']::attr(content)"]
ROW = {
    "title": "=Mug",
    "price": ["12 €", "+2"],
    "main_text": "Mug\n12 €\n+2",
    "markdown": "# Mug\n\n**12** €\n\n\\+2\n",
    "language": "de",
    "published": "2024-03-05",
    "data": DATA,
    "image": ["/mug.png"],
}


@pytest.fixture
def crawl(tmp_path):
    notes = page("http://site.test/notes", "<p class=price>text", "text/plain")
    write_segment(tmp_path / "pages", [page("http://site.test/", MUG), notes])
    return tmp_path


def run(crawl, name, *arguments):
    commands.seine("export", name, crawl / "out", *arguments, "--dir", crawl)
    return crawl / "out"


def test_jsonl_has_the_chosen_columns_in_order(crawl):
    mug, notes = map(json.loads, run(crawl, "jsonl", *CHOSEN).read_text().splitlines())
    assert list(mug.items()) == list(ROW.items())
    assert (notes["price"], notes["published"]) == ([], None)


def test_parquet_has_them_typed(crawl):
    mug = pyarrow.parquet.read_table(run(crawl, "parquet", *CHOSEN)).to_pylist()[0]
    assert mug == ROW | {"published": date(2024, 3, 5), "data": json.dumps(DATA)}


def test_csv_keeps_lines_and_starts_none_with_a_formula(crawl):
    with run(crawl, "csv", *CHOSEN).open(newline="") as file:
        mug, notes = csv.DictReader(file)
    assert (mug["title"], mug["price"], mug["published"]) == ("'=Mug", "12 €\n'+2", "2024-03-05")
    assert json.loads(mug["data"]) == DATA and notes["published"] == ""


def test_a_selector_adds_to_the_usual_columns_and_csv_has_the_labels(tmp_path):
    write_segment(tmp_path / "pages", [page("http://site.test/", MUG, private=True)])
    with run(tmp_path, "csv", "--select", "name=h1::text").open(newline="") as file:
        (row,) = csv.DictReader(file)
    assert list(row) == [*parsed.DEFAULT_COLUMNS, "name", "private", "content_signals"]
    assert (row["name"], row["private"], row["text"]) == ("Mug", "1", "Menu\nMug\n12 €\n'+2")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["csv", "--columns", "url,body"], "'body' is not a column: choose from url,"),
        (["csv", "--columns", ""], "'' is not a column"),
        (["jsonl", "--select", "a[href=x]"], "should be NAME=CSS"),
        (["jsonl", "--select", "a=p["], "--select a: invalid CSS selector"),
        (["jsonl", "--select", "private=p"], "there is a column 'private' already"),
        (["jsonl", "--select", "a=p", "--select", "a=b"], "there is a column 'a' already"),
        (["warc", "--columns", "url"], "only with the format jsonl or parquet or csv"),
        (["jsonl", "--max-chars", "500"], "only with the format passages"),
    ],
)
def test_bad_input_gets_one_line_before_anything_is_written(crawl, arguments, cause):
    done = commands.seine("export", *arguments, "--dir", crawl, expect=2)
    assert cause in done.stderr and done.stderr.count("\n") == 1
    assert not done.stdout and os.listdir(crawl) == ["pages"]


@pytest.fixture
def extractions(monkeypatch):
    """The options that were on in each extraction of the first page."""
    asked, extract = [], parsed.extract

    def watched(body, content_type, url, options):
        if url == "http://site.test/":
            asked.append({name for name, value in options._asdict().items() if value})
        return extract(body, content_type, url, options)

    monkeypatch.setattr(parsed, "extract", watched)
    return asked


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("url,digest", []),
        ("title", [{"navigation"}]),
        ("title,text,data", [{"text", "navigation", "data"}]),
        ("title,main_text,markdown,published", [{"text", "main_content", "markdown", "facts"}]),
        ("text,main_text", [{"text", "navigation"}, {"text", "main_content"}]),
    ],
)
def test_a_page_is_extracted_only_as_far_as_its_columns_need(crawl, extractions, names, expected):
    FORMATS["jsonl"].load()(
        Selection([Folder(crawl)]), str(crawl / "out"), columns=Columns.named([names], [])
    )
    assert extractions == expected


def test_a_title_spares_the_text_and_the_text_gives_the_title(crawl, extractions):
    assert next(iter(seine.pages(crawl))).title == next(iter(seine.pages(crawl))).row()["title"]
    assert ["text" in each for each in extractions] == [False, True]


def test_the_python_page_has_the_same_attributes_on_first_use(crawl, extractions):
    mug, notes = seine.pages(crawl)
    assert mug.url and not extractions
    assert (mug.main_text, mug.markdown, mug.language) == (ROW["main_text"], ROW["markdown"], "de")
    assert [(section.path, section.anchor) for section in mug.sections] == [(("Mug",), "m")]
    assert len(extractions) == 1
    assert (mug.published, mug.data) == (date(2024, 3, 5), DATA)
    assert [(each.text, each.attrs) for each in mug.css(".price")] == [
        ("12 €", {"class": "price big"}),
        ("+2", {"class": "price"}),
    ]
    assert notes.css("*") == []
    with pytest.raises(seine.BadInput, match="invalid CSS selector"):
        mug.css("p[")


def test_csv_leaves_the_items_of_a_list_unless_they_could_call_something(tmp_path):
    items = "<li>Blue<li>SUM (A1)<li>cmd|x<li>a;=1"
    write_segment(tmp_path / "pages", [page("http://site.test/", f"<h1>Mug</h1><ul>{items}</ul>")])
    with run(tmp_path, "csv", "--columns", "markdown").open(newline="") as file:
        (row,) = csv.DictReader(file)
    assert row["markdown"] == "# Mug\n\n- Blue\n'- SUM (A1)\n'- cmd|x\n- a;'=1\n"
