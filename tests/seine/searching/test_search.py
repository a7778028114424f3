"""`seine search`, as a user runs it."""

import json
import os
import pty
import subprocess

import pytest

from indexer import Document, Heading
from seine.errors import BadInput
from seine.searching.queries import read_queries
from tests.support.commands import SEINE, clean_environment, seine
from tests.support.in_memory import write_index

HOSTILE = "\x1b]0;owned\x07\x9b2J\u202e"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("search")
    pages = [
        Document("http://site.test/a", "Kettles", "A copper kettle boils fast."),
        Document("http://site.test/b", "Teapots", "A teapot is no kettle."),
        Document(f"two words{HOSTILE}", f"Odd{HOSTILE}", f"An odd{HOSTILE} urn."),
    ]
    write_index(root / "chunks", [pages])
    return root


def test_text_results_say_what_was_relaxed_and_suggest_a_spelling(folder):
    out = seine("search", "copper", "kettel", "--dir", folder, "--explain").stdout
    for part in [
        "1 result for: copper kettel",
        "No page has all",
        "Did you mean: copper kettle",
        " 1. Kettles",
    ]:
        assert part in out
    assert "    http://site.test/a\n    A copper kettle boils fast.\n    score " in out
    assert "\x1b" not in out


def test_few_results_with_all_words_point_to_those_with_some(folder):
    assert "`--match any` finds 2 pages" in seine("search", "copper kettle", "--dir", folder).stderr


def test_piped_lines_get_a_json_line_each_from_several_folders(folder, tmp_path):
    write_index(tmp_path, [[Document("http://other.test/", "Kettle", "A kettle.")]])
    where = ["--dir", folder, "--chunks", tmp_path]
    out = seine("search", *where, "--format", "json", "--limit", 2, input="\ufeffkettle\r\n\nzebra\n").stdout
    first, second = map(json.loads, out.splitlines())
    assert (first["id"], first["query"], first["total"], len(first["hits"])) == ("1", "kettle", 3, 2)
    assert {"url", "title", "snippet", "score"} <= set(first["hits"][0])
    assert (second["id"], second["total"], second["hits"]) == ("3", 0, [])


def test_a_batch_goes_on_after_a_rejected_query(folder, tmp_path):
    (tmp_path / "q.txt").write_text("kettle\nand cat\nurn\n")
    flags = ["--queries", tmp_path / "q.txt", "--format", "trec", "--rank", "count", "--strict"]
    done = seine("search", "--dir", folder, *flags, expect=2)
    assert done.stdout.splitlines() == [
        "1 Q0 http://site.test/a 1 2 seine",
        "1 Q0 http://site.test/b 2 1 seine",
        "3 Q0 two%20words%1B]0;owned%07%C2%9B2J%E2%80%AE 1 1 seine",
    ]
    assert "query 2: `and` needs something before it" in done.stderr


def test_strict_points_at_the_place(folder):
    done = seine("search", "--dir", folder, "--strict", 'copper "kettle', expect=2)
    assert done.stderr.endswith('  copper "kettle\n         ^\n')
    assert not done.stdout


def test_a_query_may_start_with_an_exclusion(folder):
    out = seine("search", "-teapot kettle", "--dir", folder, "--format", "trec").stdout
    assert [line.split()[2] for line in out.splitlines()] == ["http://site.test/a"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["cat"], "no index in"),
        (["--queries", "none.txt"], "cannot read"),
        (["cat", "--limt", "3"], "--limt"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, arguments, complaint):
    (line,) = seine("search", "--dir", tmp_path, *arguments, expect=2).stderr.splitlines()
    assert complaint in line


def test_the_prompt_has_history_and_no_page_steers_the_terminal(folder):
    def session(*lines):
        ours, theirs = pty.openpty()
        command, environment = [*SEINE, "search", "--dir", folder], clean_environment(TERM="xterm")
        with subprocess.Popen(
            command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment
        ) as process:
            shown = b""
            for prompts, line in enumerate([*lines, b"\x04"], 1):
                while shown.count(b"Query? ") < prompts:
                    shown += os.read(ours, 4096)
                os.write(ours, line)
        os.close(ours)
        os.close(theirs)
        assert process.returncode == 0
        return shown.decode()

    first = session(b"urn\n")
    assert "1 result for: urn" in first
    assert "\x1b[1murn" in first
    assert not any(sequence in first for sequence in ["\x1b]", "\x07", "\x9b", "\u202e"])
    assert "1 result for: urn" in session(b"\x1b[A\n")


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("q.txt", "\ufeffcat \r\n\r\n{dog}", [("1", "cat"), ("3", "{dog}")]),
        ("q.txt", '{"_id": "q1", "text": "cat"}\n{"ID": 7, "Text": "dog"}\n', [("q1", "cat"), ("7", "dog")]),
        ("Q.JSONL", '\n{ "text": "a\u2028b"}', [("2", "a\u2028b")]),
        ("q.tsv", "q7\tcat dog\n12\tfish\n", [("q7", "cat dog"), ("12", "fish")]),
        ("q.txt", 'qid\tquery\n7\t"cat dog" x\n8\t\n9 \tfish', [("7", '"cat dog" x'), ("9", "fish")]),
        ("q.txt", "7\tcat\n8\t\n9\tfish", [("7", "cat"), ("9", "fish")]),
        (
            "q.txt",
            "1984, Orwell\ntext\nb2b; sales",
            [("1", "1984, Orwell"), ("2", "text"), ("3", "b2b; sales")],
        ),
        ("q.csv", 'Topics\n\nQuery;Note;ID\n"a; ""b c""";x;one\n;;\n', [("one", 'a; "b c"')]),
        ("q.csv", 'q1,text\nq2,"cat, dog",\n', [("q1", "text"), ("q2", "cat, dog")]),
        ("q.csv", 'query\ncat\n"cat, dog"', [("2", "cat"), ("3", "cat, dog")]),
        ("q.tsv", '"q1"\t"cat"\n', [("q1", "cat")]),
        ("q.tsv", '"cat dog"\n"cat dog" x\n', [("1", '"cat dog"'), ("2", '"cat dog" x')]),
        ("q.csv", '"q1" , "cat, dog" \n', [("q1", "cat, dog")]),
        ("q.jsonl", '{"_id": null, "text": "cat"}', [("1", "cat")]),
    ],
)
def test_query_files_as_people_save_them(tmp_path, name, text, expected):
    (tmp_path / name).write_text(text, encoding="utf-8", newline="")
    assert read_queries(tmp_path / name) == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("q.txt", "1\tcat\nsee below\n2\tdog"),
        ("q.tsv", "\ncat\tq1\ndog\tq2"),
        ("q.csv", "id,query\n1,cat, dog"),
    ],
)
def test_a_row_that_could_be_misread_is_named(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(BadInput, match="line 2: cannot tell"):
        read_queries(tmp_path / name)


@pytest.mark.parametrize("row", ['2,"cat dog', '2,"cat dog" fish'])
def test_a_stray_quote_in_a_table_costs_no_query_and_no_phrase(tmp_path, row):
    (tmp_path / "q.csv").write_text(f"id,query\n1,eel\n{row}\n3,trout\n")
    with pytest.raises(BadInput, match=r"line 3: .* quote"):
        read_queries(tmp_path / "q.csv")


def test_an_empty_query_file_is_refused(tmp_path):
    (tmp_path / "q.txt").write_text("\n \n")
    with pytest.raises(BadInput, match="no queries"):
        read_queries(tmp_path / "q.txt")


@pytest.mark.parametrize("line", ["cat", '{"_id": 2}', "[1]"])
def test_a_bad_line_of_json_is_named(tmp_path, line):
    (tmp_path / "q.jsonl").write_text('{"text": "cat"}\n' + line)
    with pytest.raises(BadInput, match="line 2"):
        read_queries(tmp_path / "q.jsonl")


def test_text_results_list_more_sections_and_count_the_pages_with_every_word(tmp_path):
    text = "Glaze firing\nA slow kiln cools.\nBisque firing\nA slow kiln cools."
    headings = Heading("Glaze firing", "g", 0), Heading("Bisque firing", "b", text.index("Bisque"))
    pages = [Document("http://site.test/a", "Pots", text, headings=headings), Document("b", "", "slow kiln")]
    write_index(tmp_path / "chunks", [pages])
    out = seine("search", "firing a slow kiln", "--dir", tmp_path).stdout
    assert "2 results for: firing a slow kiln\nWith all of these words: 1." in out
    assert " 1. Pots › Glaze firing\n    http://site.test/a#g\n" in out
    assert "    › Bisque firing  http://site.test/a#b\n" in out


def test_a_page_without_a_title_is_shown_by_its_name(tmp_path):
    url = "file:///srv/Caf%C3%A9%20plan.xlsx"
    write_index(tmp_path, [[Document(url, "", "Kettles 12")]])
    assert f" 1. Café plan.xlsx\n    {url}\n" in seine("search", "kettle", "--chunks", tmp_path).stdout
