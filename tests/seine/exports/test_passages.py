import json
import random
import re

import pytest
from markdown_it import MarkdownIt

from parser import ExtractOptions, extract, sections_of
from seine.exports.passages import cut_passages
from tests.support.commands import seine
from tests.support.logs import page, write_segment

URL = "http://site.test/manual"
TAGS = "p p h2 h3 ul ol li li pre table tr td td blockquote dl dt dd br"
COMMONMARK = MarkdownIt("commonmark").enable("table")


def sections(markup):
    options = ExtractOptions(markdown=True, main_content=False)
    return sections_of(extract(markup.encode(), "text/html; charset=utf-8", URL, options))


def cut(markup, size):
    texts = [text for _, text in cut_passages(sections(markup), size)]
    assert all(0 < len(text) <= size for text in texts)
    return texts


def code_in(markdown):
    return [token.content for token in COMMONMARK.parse(markdown) if token.type in ("fence", "code_block")]


def exported(folder, markup, **labels):
    write_segment(folder / "pages", [page(URL, markup, **labels)])
    done = seine("export", "passages", "--max-chars", "60", "--dir", folder)
    rows = list(map(json.loads, done.stdout.splitlines()))
    assert done.stderr == f"Exported {len(rows)} passages.\n"
    return rows


def test_a_passage_has_its_path_its_link_and_an_id_that_follows_its_text(tmp_path):
    same = "Keep the door shut until the kiln has cooled right down."
    manual = (
        f"<h1 id=top>Kilns</h1><h2 id='a é'>Firing</h2><p>Slowly.<p>{same}<p>{same}<h2>Care</h2><p>Dust it."
    )
    rows = exported(tmp_path / "a", manual, private=True)
    assert [(row["link"].removeprefix(URL), row["headings"], row["text"]) for row in rows] == [
        ("#a%20%C3%A9", ["Kilns", "Firing"], "# Kilns\n\n## Firing\n\nSlowly."),
        ("#a%20%C3%A9", ["Kilns", "Firing"], same),
        ("#a%20%C3%A9", ["Kilns", "Firing"], same),
        ("#top", ["Kilns", "Care"], "## Care\n\nDust it."),
    ]
    assert all((row["url"], row["title"], row["private"]) == (URL, "Kilns", True) for row in rows)
    ids = [row["id"] for row in rows]
    later = [row["id"] for row in exported(tmp_path / "b", "<p>New." + manual.replace("Slowly", "Fast"))]
    assert len({*ids, *later}) == 6 and later[2:] == ids[1:]


def test_a_cut_table_repeats_its_header():
    rows = "".join(f"<tr><td>cone {n}<td>{n}00" for n in range(1, 5))
    head = "| Cone | Heat |\n| --- | --- |\n"
    assert cut(f"<h2>Cones</h2><table><tr><th>Cone<th>Heat{rows}</table>", 70) == [
        f"## Cones\n\n{head}| cone 1 | 100 |",
        f"{head}| cone 2 | 200 |\n| cone 3 | 300 |",
        f"{head}| cone 4 | 400 |",
    ]


def test_a_row_that_fits_only_without_the_header_stays_whole():
    long = "hot " * 12
    texts = cut(f"<table><tr><th>Cone<th>Heat<tr><td>1<td>{long}<tr><td>2<td>warm</table>", 60)
    assert f"| 1 | {long}|" in texts


@pytest.mark.parametrize("around", ["", "<ul><li>a<ol><li>b", "<ul><li>", "<blockquote>"])
def test_cut_code_is_fenced_again(around):
    code = "".join(f"    # step {n}\n\n```\n" for n in range(20))
    texts = cut(f"{around}<pre class=language-py>{code}</pre>", 80)
    assert "".join(piece for text in texts for piece in code_in(text)) == code
    assert all(text.startswith("````py\n") for text in texts[1:])


def test_code_that_fits_is_not_cut_for_the_sake_of_its_heading():
    code = "\n".join(["fire(kiln)"] * 6)
    ((section, text),) = cut_passages(sections(f"<h2>An example</h2><pre>{code}</pre>"), 75)
    assert (section.path, text) == (("An example",), f"```\n{code}\n```")


def test_prose_is_cut_after_a_sentence_and_outside_links():
    assert cut("<h2>Clay</h2><p>Wedge the clay well. Then centre it on the wheel, slowly.", 50) == [
        "## Clay\n\nWedge the clay well.",
        "Then centre it on the wheel, slowly.",
    ]
    assert cut("<p>For all of the rest of it see <a href=/g>the long guide</a> now", 50) == [
        "For all of the rest of it see",
        "[the long guide](http://site.test/g) now",
    ]


def test_no_passage_is_a_rule_or_ends_in_a_line_break():
    line = "a line of the verse that is long"
    assert cut(f"<h2>Verse</h2><hr><p>{line}<br>{line}</p><hr>", 50) == [f"## Verse\n\n{line}", line]


@pytest.mark.parametrize("text", ["窯" * 500, "窯に火を入れる。" * 60, "ที่" * 200])
def test_text_without_spaces_is_cut_too(text):
    texts = cut(f"<p>{text}", 50)
    assert "".join(texts) == text and all(each[0] == text[0] for each in texts)


@pytest.mark.parametrize("size", [50, 120, 400])
def test_random_pages_lose_no_word_and_no_code_that_fits(size):
    rng, words = random.Random(size), re.compile(r"w\d+é").findall
    tags = TAGS.split()
    for _ in range(300):
        markup = "".join(
            f"<{rng.choice(['', '', '/'])}{rng.choice(tags)}> w{n}é{' and on' * rng.choice([0, 0, 0, 9])}\n"
            for n in range(rng.randint(1, 40))
        )
        found = sections(markup)
        passages = cut_passages(found, size)
        assert all(len(text) <= size for _, text in passages), markup
        kept = " ".join(" ".join([*section.path, text]) for section, text in passages)
        whole = "\n\n".join(section.markdown for section in found)
        codes = [token.content for token in COMMONMARK.parse(whole) if token.type == "fence"]
        if all(len(line) + 10 < size for code in codes for line in code.split("\n")):
            assert set(words(kept)) == set(words(markup)), markup
        pieces = [code for _, text in passages for code in code_in(text)]
        assert all(code in pieces for code in codes if len(code) + 7 <= size), markup


def test_documents_that_are_not_html_have_passages_too(tmp_path):
    source = "# Kilns\n\n## Firing\n\n```sh\nfire --slow\n```\n"
    batch = [page(f"{URL}.md", source, "text/markdown"), page(f"{URL}.txt", "Plain notes", "text/plain")]
    write_segment(tmp_path / "pages", batch)
    rows = map(json.loads, seine("export", "passages", "--dir", tmp_path).stdout.splitlines())
    assert [(row["link"], row["text"]) for row in rows] == [
        (f"{URL}.md#firing", source.strip()),
        (f"{URL}.txt", "Plain notes"),
    ]


def test_a_term_or_a_line_that_ends_in_a_colon_stays_with_what_follows():
    options = (
        "<dl><dt>quiet<dd>Say nothing while it runs.<dt>n<dt>dry-run<dd>Only show what would be done.</dl>"
    )
    assert cut(f"{options}<p>Like this:<pre>add dry-run</pre>", 60) == [
        "quiet\n\nSay nothing while it runs.",
        "n\n\ndry-run\n\nOnly show what would be done.",
        "Like this:\n\n```\nadd dry-run\n```",
    ]
