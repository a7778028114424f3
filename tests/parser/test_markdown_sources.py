from datetime import date
from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from parser import BlockKind, ExtractOptions, extract, sections_of
from parser.extractors import limited_process, markdown

URL = "http://site.test/docs/kilns.md"


def read(text, content_type="text/plain", url=URL):
    return extract(text.encode(), content_type, url, ExtractOptions(markdown=True))


def test_tables_code_and_links_are_read():
    source = "# Kilns\n\nSee *[clay](clay.md)*.\n\n```sh\n# fire\n  --hot\n```\n\n"
    source += "| a | b |\n| --- | --- |\n|  | 2 |\n"
    content = read(source)
    assert [block[:2] for block in sections_of(content)[0].blocks][1:] == [
        (BlockKind.PARAGRAPH, "See clay."),
        (BlockKind.CODE, "# fire\n  --hot"),
        (BlockKind.TABLE, "a\tb\n\t2"),
    ]
    assert [link.url for link in content.links] == ["http://site.test/docs/clay.md"]
    assert content.markdown == source.replace("clay.md", content.links[0].url)


def test_headings_have_the_anchors_that_github_gives_them():
    headings = ["What's `new_in` 2.0?", "Größe & [Maß](x)", "Use", "Use", "Use 1", "Use", "Own {#mine}"]
    content = read("".join(f"## {heading}\n" for heading in headings))
    anchors = ["whats-new_in-20", "größe--maß", "use", "use-1", "use-1-1", "use-2", "mine"]
    assert [heading.anchor for heading in content.headings] == anchors
    assert content.headings[-1].text == "Own"


@pytest.mark.parametrize(
    "matter",
    [
        "---\ntitle: 'Kiln''s: use' # note\nauthor:\n  title: Dr\ndate: 2024-02-29 10:00\nlang: de\n---",
        "\ufeff---\r\n# note\r\ntitle: >-\r\n  Kiln's:\r\n  use\r\ndate: '2024-02-29'\r\nlanguage: de\r\n...",
        '+++\ntitle = "Kiln\'s: use"\ndate = 2024-02-29T10:00:00Z\nlang = "de"\n[menu]\ntitle = "Menu"\n+++',
    ],
)
def test_front_matter_gives_the_facts_and_is_no_text(matter):
    content = read(f"{matter}\nimport Tabs from '@theme/Tabs';\n\n# Firing\n")
    assert (content.title, content.language, content.published) == ("Kiln's: use", "de", date(2024, 2, 29))
    assert content.text == "Firing"


def test_prose_between_two_rules_is_no_front_matter():
    assert read("---\nKilns are hot.\n\n---\nClay").text == "Kilns are hot.\nClay"


def test_raw_html_does_no_more_than_in_a_page():
    raw = '<script>\nrun()\n</script>\n\n<p onclick="run()">é <a href="javascript:run()">a</a></p>'
    content = read(f'<meta charset="koi8-r">\n\n{raw}\n\n<p hidden>unseen</p>')
    assert (content.text, content.markdown, content.links) == ("é a", "é a\n", ())


@pytest.mark.parametrize("tag", ["script", "title", "textarea", "template", "plaintext", "video"])
def test_a_tag_that_is_only_mentioned_does_not_swallow_the_rest(tag):
    assert read(f"The <{tag}> tag.\n\n## Next").text == f"The <{tag}> tag.\nNext"


def test_a_very_long_file_is_read_as_plain_text(monkeypatch):
    monkeypatch.setattr(markdown, "MAX_MARKDOWN_BYTES", 5)
    assert read("*kiln*").text == "*kiln*"


def test_a_file_that_takes_too_long_is_read_as_plain_text(monkeypatch):
    monkeypatch.setattr(limited_process, "MAX_CPU_S", 0.05)
    assert read("*kiln* " + "![" * 100_000).text.startswith("*kiln* ![")


def test_plain_text_has_a_language_and_paragraphs():
    prose = "Die Fischotter leben an den sauberen Flüssen und fressen dort vor allem kleine Fische"
    content = read(f"max_size\n \n    {prose}\n", url="http://site.test/a.txt")
    assert (content.language, sections_of(content)[0].markdown) == ("de", f"max_size\n\n{prose}")


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.sampled_from([*"\\`*_[]()<>|~#+-=:!.1a \n", "&amp;", "    ", "<b>", "---", "1. "])).map(
        "".join
    )
)
def test_plain_text_stays_text_in_its_markdown(text):
    content = read(f"x\n\n{text}", url="http://site.test/a.txt")
    html = MarkdownIt("js-default", {"html": True}).render(content.markdown)
    bare = html.replace("<p>", "").replace("</p>", "")
    assert "<" not in bare and unescape(bare) == content.text + "\n"
