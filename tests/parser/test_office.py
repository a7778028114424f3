from datetime import date

import pytest

from parser import BlockKind, ExtractOptions, ParseError, extract, sections_of
from parser.extractors import office
from parser.sniffing import OFFICE_TYPES
from tests.support.office_files import WRITERS, docx, epub, paragraph, zipped

URL = "http://site.test/get"


def read(body, content_type=OFFICE_TYPES["docx"]):
    return extract(body, content_type, URL, ExtractOptions(markdown=True))


@pytest.mark.parametrize("extension", WRITERS)
def test_each_format_is_read_whatever_the_type_says(extension):
    for content_type in (
        OFFICE_TYPES[extension],
        OFFICE_TYPES["doc"],
        "application/octet-stream",
        "text/html",
    ):
        content = read(WRITERS[extension]("Café &lt;b&gt; otter"), content_type)
        assert (content.title, content.main_text) == ("Café <b> otter",) * 2
        assert content.markdown == "Café \\<b> otter\n"


def test_headings_tables_and_properties_are_kept():
    rows = [("Port", "Depth", "Note"), ("Hull", "", "a|b")]
    table = "".join(f"<w:tr>{''.join(f'<w:tc>{paragraph(c)}</w:tc>' for c in row)}</w:tr>" for row in rows)
    more = paragraph("Tides", '<w:outlineLvl w:val="1"/>') + f"<w:tbl>{table}</w:tbl>"
    properties = (
        "<dc:title>Harbours</dc:title><dc:language>en-GB</dc:language><created>2024-02-29T10:00:00Z</created>"
    )
    content = read(docx("Opening", more, properties))
    assert (content.title, content.language, content.published) == ("Harbours", "en-GB", date(2024, 2, 29))
    tides = sections_of(content)[1]
    assert tides.blocks[1][:2] == (BlockKind.TABLE, "Port\tDepth\tNote\nHull\t\ta|b")
    assert tides.markdown.startswith("## Tides\n\n| Port | Depth | Note |\n| --- |")


@pytest.mark.parametrize("properties", ["<dc:title>PowerPoint Presentation</dc:title>", "<dc:title>broken"])
def test_the_first_line_stands_in_for_a_useless_title(properties):
    assert read(docx("Harbours", properties=properties)).title == "Harbours"


def test_a_book_keeps_its_code_lists_and_safe_links():
    links = '<a href="https://example.org/">out</a> <a href="javascript:x()">js</a>'
    content = read(epub(f"<pre>a\n  b</pre><ol><li>one<ul><li><b>two</b></li></ul></li></ol><p>{links}</p>"))
    assert content.markdown == "```\na\n  b\n```\n\n1. one\n   - **two**\n\n[out](https://example.org/) js\n"
    assert [link.url for link in content.links] == ["https://example.org/"]


@pytest.mark.parametrize(
    "body",
    [b"", b"not found", docx("cut")[:200], zipped({"a.c": ""}), b"\xd0\xcf\x11\xe0" + bytes(600), b"%PD"],
)
def test_a_damaged_file_says_so(body):
    with pytest.raises(ParseError, match="damaged"):
        read(body)


def with_password_flag(body):
    flags = body.index(b"PK\x01\x02") + 8
    return body[:flags] + b"\x01" + body[flags + 1 :]


def encryption(target):
    data = f'<EncryptedData><CipherData><CipherReference URI="{target}"/></CipherData></EncryptedData>'
    return {"META-INF/encryption.xml": f"<encryption>{data}</encryption>"}


@pytest.mark.parametrize(
    "body", [with_password_flag(docx("x")), epub("x", encryption("a.xhtml"))], ids=["zip", "drm"]
)
def test_an_encrypted_file_says_so(body):
    with pytest.raises(ParseError, match="encrypted"):
        read(body)


def test_a_book_with_only_its_fonts_obfuscated_is_read():
    assert read(epub("otter", encryption("font.otf"))).text == "otter"


def test_a_zip_bomb_is_refused_by_our_limit_or_the_librarys(monkeypatch):
    with pytest.raises(ParseError, match=r"has too many cells or other elements for its reader$"):
        read(docx("x", "<w:p/>" * 2_100_000))
    with pytest.raises(ParseError, match="is nested too deeply"):
        read(docx("x", "<w:sdt>" * 300 + "</w:sdt>" * 300))
    monkeypatch.setattr(office, "MAX_UNPACKED_MB", 1)
    with pytest.raises(ParseError, match="unpacks to more than 1 MB"):
        read(docx(" " * 10**6))
    assert read(docx("next")).text == "next"
