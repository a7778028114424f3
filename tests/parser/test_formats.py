import pytest

from parser import Format, format_of

OCTETS = "application/octet-stream"


@pytest.mark.parametrize(
    ("content_type", "path", "kind"),
    [
        (" Text/HTML ;charset=utf-8", "/photo.jpg", Format.HTML),
        ("text/html, text/html", "/", Format.HTML),
        ("application/xhtml+xml", "/", Format.HTML),
        ("text/markdown", "/", Format.TEXT),
        ("application/pdf", "/", Format.PDF),
        ("application/atom+xml", "/", Format.XML),
        ("application/x-gzip", "/map.xml.gz", Format.GZIP),
        (OCTETS, "/Report.PDF?v=1", Format.PDF),
        ("", "/", Format.HTML),
        ("application/gzip", "/source.tar.gz", None),
        (OCTETS, "/disk.iso", None),
        ("audio/mpeg", "/radio", None),
        ("image/svg+xml", "/logo", None),
        ("text/css", "/style", None),
    ],
)
def test_headers_alone_rule_out_only_what_is_surely_useless(content_type, path, kind):
    assert format_of(content_type, "http://site.test" + path) is kind


@pytest.mark.parametrize(
    ("content_type", "path", "head", "kind"),
    [
        ("", "/", b"\xef\xbb\xbf\n<!-- c --><!DOCTYPE HTML>", Format.HTML),
        ("", "/", b"<ul><li><a href=/x>x</a>", Format.HTML),
        ("html", "/", b"just words", Format.TEXT),
        ("", "/", b"\x89PNG\r\n\x1a\n\0", None),
        (OCTETS, "/get", b"%PDF-1.7", Format.PDF),
        (OCTETS, "/get", b"\x1f\x8b\x08", Format.GZIP),
        (OCTETS, "/README.md", b"<p align=center>", Format.TEXT),
        (OCTETS, "/objects.inv", b"# inventory", None),
        ("text/plain", "/", b"<html> is a tag", Format.TEXT),
        ("text/plain", "/", b"\0\1\2", None),
        ("text/plain", "/map", b"<?xml version='1.0'?><urlset>", Format.XML),
        ("text/html", "/map.php", b"\n<?xml version='1.0'?><urlset>", Format.XML),
        ("text/html", "/", b"<feed-list>a custom element", Format.HTML),
        ("text/xml", "/", b"<?xml version='1.0'?><html xmlns='x'>", Format.HTML),
        ("text/xml", "/", b"<data>", Format.XML),
    ],
)
def test_the_first_bytes_settle_a_missing_generic_or_mistaken_type(content_type, path, head, kind):
    assert format_of(content_type, "http://site.test" + path, head) is kind
