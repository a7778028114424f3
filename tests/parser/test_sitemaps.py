import gzip

import pytest

from parser import ParseError, Sitemap, read_sitemap, sitemaps

SITE = "http://site.test"
URL = SITE + "/feeds/map"
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'


def urlset(*entries):
    inside = "".join(f"<url>{entry}</url>" for entry in entries)
    return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{inside}</urlset>'


def pages(body):
    found = read_sitemap(body if isinstance(body, bytes) else body.encode(), URL)
    return [url.removeprefix(SITE) for url in found.pages]


XML = DECLARATION + urlset(f"<loc>{SITE}/fig</loc>", f"<loc>{SITE}/é</loc>")
TEXT = f"{SITE}/fig\n{SITE}/é\n"
SAVED = {
    "plain": lambda text: text.encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip with a tail": lambda text: gzip.compress(text.encode()) + b"\n<!-- cached -->",
    "gzip in two parts": lambda text: gzip.compress(text[:9].encode()) + gzip.compress(text[9:].encode()),
    "bom and blank lines": lambda text: ("\r\n \r\n" + text.replace("\n", " \r\n\r\n")).encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("UTF-8", "UTF-16").encode("utf-16"),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("text", [XML, TEXT, "Our pages\n" + TEXT], ids=["xml", "text", "titled"])
def test_a_sitemap_reads_the_same_however_it_was_saved(text, saved):
    assert pages(SAVED[saved](text)) == ["/fig", "/%C3%A9"]


def test_a_declared_encoding_is_used():
    assert pages(XML.replace("UTF-8", "ISO-8859-1").encode("latin-1")) == ["/fig", "/%C3%A9"]


@pytest.mark.parametrize(
    ("loc", "path"),
    [
        (f"\n   {SITE}/a\n ", "/a"),
        (f"<![CDATA[{SITE}/b?x=1&y=2]]>", "/b?x=1&y=2"),
        (f"{SITE}/b?x=1&amp;y=2&#38;z=3", "/b?x=1&y=2&z=3"),
        (f"{SITE}/b?x=1&y=2&copy;", "/b?x=1&y=2&copy;"),
        (f"<!-- c -->{SITE}/c?utm_source=map#top", "/c"),
        ("/relative", "/relative"),
    ],
)
@pytest.mark.parametrize("before", ["", "<lastmod>\x0b</lastmod>", "<x:undeclared/>", "<i>a < b</i>", "<br>"])
def test_a_loc_is_read_as_its_author_meant_even_after_a_fault(loc, path, before):
    assert pages(urlset(before, f"<loc>{loc}</loc>")) == [path]


def test_images_repeats_and_other_schemes_are_not_pages():
    image = f'<i:image xmlns:i="urn:image"><i:loc>{SITE}/i.png</i:loc></i:image>'
    entries = [f"{image}<loc>{SITE}/a</loc>", image, f"<loc>{SITE}/a</loc>", "<loc>ftp://x/</loc>", "<loc/>"]
    assert pages(urlset(*entries)) == ["/a"]


def test_a_sitemap_cut_short_gives_its_whole_entries_only():
    assert pages(urlset(f"<loc>{SITE}/whole</loc>", f"<loc>{SITE}/cut-here</loc>").partition("-here")[0]) == [
        "/whole"
    ]


def test_an_unclosed_tag_costs_no_entry():
    assert sorted(pages(urlset(f"<loc>{SITE}/a</loc><br>", f"<loc>{SITE}/b</loc>"))) == ["/a", "/b"]


def test_xml_that_cannot_be_read_to_its_end_is_refused_and_not_quietly_shortened():
    with pytest.raises(ParseError, match="line 1"):
        pages(urlset(f"<loc>{SITE}/a</loc></p></p>", f"<loc>{SITE}/b</loc>"))


def test_an_index_gives_listings():
    entry = f"<s:sitemap><s:loc>{SITE}/m.gz</s:loc></s:sitemap>"
    body = f"<!-- c --><s:sitemapindex xmlns:s='urn:s'>{entry}</s:sitemapindex>"
    assert read_sitemap(body.encode(), URL) == Sitemap([], [SITE + "/m.gz"])


def test_rss_2_gives_links_and_permanent_guids():
    assert pages(
        f"<rss xmlns:a='http://www.w3.org/2005/Atom'><channel><link>{SITE}/home</link>"
        f"<item><title>A&nbsp;B</title>"
        f"<a:link href='/no'/><link>{SITE}/one</link><guid>{SITE}/no</guid></item>"
        f"<item><guid>{SITE}/two</guid></item><item><guid isPermaLink='false'>{SITE}/no</guid></item>"
        "<item><guid>1234</guid></item></channel></rss>"
    ) == ["/one", "/two"]


def test_rss_1_gives_links():
    assert pages(
        "<rdf:RDF xmlns:rdf='http://www.w3.org/1999/02/22-rdf-syntax-ns#' xmlns='http://purl.org/rss/1.0/'>"
        f"<channel/><item><link>{SITE}/one</link></item></rdf:RDF>"
    ) == ["/one"]


def test_atom_gives_alternate_links_and_its_next_page():
    body = (
        "<feed xmlns='http://www.w3.org/2005/Atom'>"
        "<link rel='self' href='/no'/><link rel='next' href='?p=2'/>"
        "<entry><link rel='enclosure' href='/no.mp3'/><link href='one'/></entry>"
        "<entry xml:base='/blog/'><link rel='alternate' href='two'/></entry></feed>"
    )
    assert read_sitemap(body.encode(), URL) == Sitemap(
        [SITE + "/feeds/one", SITE + "/blog/two"], [URL + "?p=2"]
    )


def test_entities_are_never_expanded(tmp_path):
    (tmp_path / "secret").write_text("leak")
    doctype = f'<!DOCTYPE urlset [<!ENTITY file SYSTEM "{(tmp_path / "secret").as_uri()}"><!ENTITY a "aa">]>'
    assert pages(doctype + urlset(f"<loc>{SITE}/&file;&a;</loc>")) == ["/&file;&a;"]


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"<!DOCTYPE html><html><body>Not found",
        b"<?xml version='1.0'?><data><url><loc>http://site.test/</loc></url></data>",
        b"Read the guide at\nhttp://site.test/guide\nand then ask us.",
        gzip.compress(b"\0" * 100_000),
    ],
    ids=["empty", "html", "other xml", "prose", "archive"],
)
def test_other_files_are_not_listings(body):
    assert read_sitemap(body, URL) is None


def test_an_empty_sitemap_is_a_listing():
    assert read_sitemap(b"<urlset/>", URL) == Sitemap([], [])


def test_damaged_gzip_is_refused():
    with pytest.raises(ParseError, match="cut short"):
        read_sitemap(gzip.compress(XML.encode())[:-20], URL)


@pytest.mark.parametrize(
    ("limit", "size", "message"),
    [
        ("MAX_SITEMAP_BYTES", len(XML.encode()), "larger"),
        ("MAX_SITEMAP_URLS", 2, "URLs"),
        ("MAX_SITEMAP_PARTS", XML.count("<"), "tags"),
    ],
)
def test_a_listing_is_read_at_a_limit_and_refused_past_it(monkeypatch, limit, size, message):
    monkeypatch.setattr(sitemaps, limit, size)
    assert len(pages(gzip.compress(XML.encode()))) == 2
    monkeypatch.setattr(sitemaps, limit, size - 1)
    with pytest.raises(ParseError, match=message):
        pages(gzip.compress(XML.encode()))


NOON = 1_767_268_800  # of 1 January 2026, in UTC
HOUR = 3600


@pytest.mark.parametrize(
    ("written", "latest"),
    [
        ("2026-01-01T12:00:00Z", NOON),
        ("\n 2026-01-01T14:00+02:00 ", NOON),
        ("2026-01-01T12:00:00.250+0000", NOON),
        ("2026-01-01 12:00:00", NOON + 12 * HOUR),
        ("2026-01-01", NOON + 24 * HOUR),
        ("Thu, 01 Jan 2026 12:00:00 GMT", NOON + 24 * HOUR),
        ("0000-00-00T00:00:00Z", None),
        ("yesterday", None),
        ("", None),
    ],
)
def test_a_lastmod_is_the_latest_time_that_it_may_mean(written, latest):
    body = urlset(f"<lastmod>{written}</lastmod><loc>{SITE}/a</loc>", f"<loc>{SITE}/b</loc>")
    found = read_sitemap(body.encode(), URL)
    assert (len(found.pages), found.lastmods) == (2, {f"{SITE}/a": latest} if latest else {})


def test_a_feed_dates_its_entries():
    entry = f'<entry><link href="{SITE}/a"/><updated>2026-01-01T12:00:00Z</updated></entry>'
    body = f'<feed xmlns="http://www.w3.org/2005/Atom"><updated>2026-03-03</updated>{entry}</feed>'
    assert read_sitemap(body.encode(), URL).lastmods == {f"{SITE}/a": NOON}
