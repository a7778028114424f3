import random
import subprocess
import sys

import pytest

from parser import host_of, hostname_of, normalize, origin_of, port_of, registered_domain, resolve

PAGE = "http://site.test/a/b/page?old=1"
HEX = "3f2a9c0d4b6e81f7a5c3d2e1f0b9a8c7"


@pytest.mark.parametrize(
    ("href", "target"),
    [
        ("\n  http://site.test/plum\n", "/plum"),
        ("/price list (2).html", "/price%20list%20(2).html"),
        ("/pe\n\tar", "/pear"),
        ("../c/./d", "/a/c/d"),
        ("\\top\\leaf", "/top/leaf"),
        ("?new=2", "/a/b/page?new=2"),
        ("#part", "/a/b/page?old=1"),
        ("//user:secret@site.test/x@y", "/x@y"),
        ("/a^b?c^d", "/a%5Eb?c^d"),
        ("/thé?n=thé", "/th%C3%A9?n=th%C3%A9"),
        ("/caf\udce9?n=\udce9", "/caf%E9?n=%E9"),
    ],
)
def test_an_href_leads_where_a_browser_would_go(href, target):
    assert resolve(PAGE, href) == "http://site.test" + target


@pytest.mark.parametrize(
    "target",
    [
        "/find?q=red+fox",
        "/news/page:2",
        "/w?FrontDoor",
        "/wiki/Salt_%26_Sand",
        "/list?b=2&a=1&&a=&c=%7e%2F;d",
        "//double//slash",
        "/story?sid=1234&session=spring&ref=home&source=rss",
        "/story?sid=123456789012345678901234567890",
        "/talk?session_id=123e4567-e89b-12d3-a456-426614174000",
        "/talk?session=understandingdistributedsystems",
        f"/commit?id={HEX}",
        "/go?to=/x?utm_source=a",
        "/map?utm=33N&autm_source=1&my_gclid=2",
        "/cars;color=red/(S(small))/list",
    ],
)
def test_a_target_with_nothing_to_remove_keeps_every_byte(target):
    assert normalize("http://site.test" + target) == "http://site.test" + target


@pytest.mark.parametrize(
    ("dirty", "clean"),
    [
        ("/p?utm_source=news&UTM_Medium=mail", "/p"),
        ("/p?b=x+y&gclid=1&a=%7e&fbclid=2", "/p?b=x+y&a=%7e"),
        (f"/cart;jsessionid={HEX}?x=1", "/cart?x=1"),
        (f"/shop;JSESSIONID={HEX}.node1;v=2/cart", "/shop;v=2/cart"),
        (f"/faq?PHPSESSID={HEX}&x=1", "/faq?x=1"),
        (f"/index.php?PHPSESSID={HEX};topic=5;start=2", "/index.php?topic=5;start=2"),
        (f"/viewtopic.php?t=7&sid={HEX}", "/viewtopic.php?t=7"),
        ("/p?CFID=12&CFTOKEN=34&id=5", "/p?id=5"),
        ("/app/(S(lit3py55t21z5v55vlm25s55))/order.aspx", "/app/order.aspx"),
        ("/(X(1)S(lit3py55t21z5v55vlm25s55))/order.aspx", "/order.aspx"),
        ("/p?", "/p"),
    ],
)
def test_tracking_and_session_parameters_go_unless_asked_for(dirty, clean):
    assert resolve(PAGE, dirty) == "http://site.test" + clean
    assert resolve(PAGE, dirty, clean=False) == "http://site.test" + dirty


@pytest.mark.parametrize(
    ("encoding", "href", "target"),
    [
        ("windows-1252", "/thé?n=thé#é", "/th%C3%A9?n=th%E9"),
        ("windows-1252", "/?n=猫", "/?n=%26%2329483%3B"),
        ("Shift_JIS", "/?n=猫①", "/?n=%94L%87@"),
        ("EUC-KR", "/?n=똠", "/?n=%8Cc"),
        ("ISO-2022-JP", "/?n=あ", "/?n=%1B$B$%22%1B(B"),
        ("UTF-16LE", "/?n=é", "/?n=%C3%A9"),
    ],
)
def test_a_query_is_sent_in_the_encoding_of_its_page(encoding, href, target):
    assert resolve(PAGE, href, encoding) == "http://site.test" + target


@pytest.mark.parametrize("text", ["http://site.test", "http://site.test/#top", " HTTP://SITE.test:80/ "])
def test_spellings_of_one_page_become_one_url(text):
    assert normalize(text) == "http://site.test/"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "site.test",
        "/path",
        "mailto:a@b.test",
        "javascript:go()",
        "ftp://a.test/",
        "http://",
        "http://a b/",
    ],
)
def test_what_is_not_an_absolute_web_url_gives_none(text):
    assert normalize(text) is None


def test_normalising_any_text_twice_changes_nothing_more():
    rng = random.Random(1)
    parts = [*"/?&;#=@^%.\\ é\ud800\udcff\0", "..", "a", "utm_id=1", f";jsessionid={HEX}", f"sid={HEX}"]
    for _ in range(20_000):
        url = normalize("http://site.test/" + "".join(rng.choices(parts, k=rng.randint(0, 7))))
        assert url is None or (url.isascii() and normalize(url) == url)


@pytest.mark.parametrize(
    ("url", "host", "hostname", "domain"),
    [
        ("https://www.shop.example.co.uk:443/a", *["www.shop.example.co.uk"] * 2, "example.co.uk"),
        ("http://docs.example.org:8080/", "docs.example.org:8080", "docs.example.org", "example.org"),
        ("http://ann.github.io/", *["ann.github.io"] * 3),
        ("http://www.example.org./", *["www.example.org."] * 2, "example.org"),
        ("http://www.site.test/", *["www.site.test"] * 2, "site.test"),
        ("http://Bücher.example/", *["xn--bcher-kva.example"] * 3),
        ("http://co.uk/", *["co.uk"] * 3),
        ("http://0x7f.1:8001/", "127.0.0.1:8001", "127.0.0.1", "127.0.0.1:8001"),
        ("http://[0:0::1]:81/", "[::1]:81", "::1", "[::1]:81"),
        ("http://localhost:81/", "localhost:81", "localhost", "localhost:81"),
    ],
)
def test_host_hostname_and_registered_domain(url, host, hostname, domain):
    assert (host_of(normalize(url)), hostname_of(host), registered_domain(host)) == (host, hostname, domain)


@pytest.mark.parametrize(
    ("url", "origin", "port"),
    [
        ("http://a/b/c?d=//e:1", "http://a", ""),
        ("https://site.test:8443/", "https://site.test:8443", "8443"),
        ("http://[::1]/", "http://[::1]", ""),
        ("http://[::1]:81/", "http://[::1]:81", "81"),
    ],
)
def test_origin_and_port(url, origin, port):
    assert (origin_of(url), port_of(host_of(url))) == (origin, port)


def test_host_parsing_loads_no_markup_library():
    code = "import sys; from parser import host_of; sys.exit(bool({'turbohtml', 'lxml'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
