import pytest

from parser import MediaKind, media_kind_of

OCTETS = "application/octet-stream"
ZIP = b"PK\x03\x04" + bytes(26)


@pytest.mark.parametrize(
    ("content_type", "path", "kind"),
    [
        (" Text/HTML ;charset=utf-8", "/photo.jpg", MediaKind.HTML),
        ("text/html, text/html", "/", MediaKind.HTML),
        ("application/xhtml+xml", "/", MediaKind.HTML),
        ("text/markdown", "/", MediaKind.MARKDOWN),
        ("text/plain; charset=utf-8", "/README.md?raw=1", MediaKind.MARKDOWN),
        ("text/html", "/README.md", MediaKind.HTML),
        ("application/vnd.ms-excel.sheet.macroEnabled.12", "/", MediaKind.OFFICE),
        (OCTETS, "/Report.DOCX", MediaKind.OFFICE),
        ("application/zip", "/book.epub", MediaKind.OFFICE),
        ("application/zip", "/source.zip", None),
        ("application/pdf", "/", MediaKind.PDF),
        ("application/atom+xml", "/", MediaKind.XML),
        ("application/x-gzip", "/map.xml.gz", MediaKind.GZIP),
        (OCTETS, "/Report.PDF?v=1", MediaKind.PDF),
        ("", "/", MediaKind.HTML),
        ("application/gzip", "/source.tar.gz", None),
        (OCTETS, "/disk.iso", None),
        (OCTETS, "/photo.jxl", None),
        (OCTETS, "/prices.csv", MediaKind.HTML),
        ("audio/mpeg", "/radio", None),
        ("image/svg+xml", "/logo", None),
        ("text/css", "/style", None),
    ],
)
def test_headers_alone_rule_out_only_what_is_surely_useless(content_type, path, kind):
    assert media_kind_of(content_type, "http://site.test" + path) is kind


@pytest.mark.parametrize(
    ("content_type", "path", "head", "kind"),
    [
        ("", "/", b"\xef\xbb\xbf\n<!-- c --><!DOCTYPE HTML>", MediaKind.HTML),
        ("", "/", b"<ul><li><a href=/x>x</a>", MediaKind.HTML),
        ("html", "/", b"just words", MediaKind.TEXT),
        ("", "/", b"\x89PNG\r\n\x1a\n\0", None),
        (OCTETS, "/get", b"%PDF-1.7", MediaKind.PDF),
        (OCTETS, "/get", b"\x1f\x8b\x08", MediaKind.GZIP),
        (OCTETS, "/README.md", b"<p align=center>", MediaKind.MARKDOWN),
        (OCTETS, "/get", ZIP + b"[Content_Types].xml", MediaKind.OFFICE),
        ("text/html", "/get.php", ZIP + b"mimetypeapplication/epub+zip", MediaKind.OFFICE),
        ("text/plain", "/a.docx", ZIP + b"customXml/", MediaKind.OFFICE),
        (OCTETS, "/get", ZIP + b"src/main.c", None),
        (OCTETS, "/a.nupkg", ZIP + b"_rels/.rels", None),
        ("application/msword", "/export", b"<html><p>words", MediaKind.HTML),
        ("application/vnd.ms-excel", "/prices.csv", b"a,b", None),
        (OCTETS, "/objects.inv", b"# inventory", None),
        ("text/plain", "/", b"<html> is a tag", MediaKind.TEXT),
        ("text/plain", "/", b"\0\1\2", None),
        ("text/plain", "/map", b"<?xml version='1.0'?><urlset>", MediaKind.XML),
        ("text/html", "/map.php", b"\n<?xml version='1.0'?><urlset>", MediaKind.XML),
        ("text/html", "/", b"<feed-list>a custom element", MediaKind.HTML),
        ("text/xml", "/", b"<?xml version='1.0'?><html xmlns='x'>", MediaKind.HTML),
        ("text/xml", "/", b"<data>", MediaKind.XML),
    ],
)
def test_the_first_bytes_settle_a_missing_generic_or_mistaken_type(content_type, path, head, kind):
    assert media_kind_of(content_type, "http://site.test" + path, head) is kind
