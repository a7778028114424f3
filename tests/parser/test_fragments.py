import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.policy.robots_txt import RobotsRules
from parser import LinkFinder, Markup, document_of, extract, normalize, section_link
from seine.exports.file_names import FileNames

APP = "https://a.test/app/"


@pytest.mark.parametrize(
    ("fragment", "kept"),
    [
        ("#/guide", "#/guide"),
        ("#!guide", "#!guide"),
        ("#/item?id=3#price", "#/item?id=3"),
        *((fragment, "") for fragment in ("#", "#top", "#/", "#!", "#!/", "#/#top", "#a/b")),
    ],
)
def test_only_a_fragment_that_is_a_route_names_a_page(fragment, kept):
    assert normalize(f"{APP}?utm_source=x{fragment}") == APP + kept


@given(st.text("#/!?a=&é %", max_size=12))
@settings(derandomize=True, max_examples=300)
def test_a_route_never_changes_what_is_requested(fragment):
    url = normalize(f"{APP}#{fragment}")
    assert document_of(url) == APP
    assert normalize(normalize(url)) == normalize(url)


def test_routes_of_one_document_are_distinct_links_but_a_static_page_has_none_of_its_own():
    body = b'<a href="#/a">a</a><a href="x.html#/b">b</a><a href="x.html#/c">c</a><a href="x.html#d">d</a>'
    others = [f"{APP}x.html#/b", f"{APP}x.html#/c", f"{APP}x.html"]
    assert LinkFinder().find(Markup(body, "text/html", APP)).urls == others
    assert LinkFinder().find(Markup(body, "text/html", APP, rendered=True)).urls == [f"{APP}#/a", *others]
    assert [link.url for link in extract(body, "text/html", APP).links] == [f"{APP}#/a", *others]


@pytest.mark.parametrize(
    ("route", "href", "link"),
    [
        ("#/guide", "#/guide?id=setup", "#/guide?id=setup"),
        ("", "#/?id=setup", "#/?id=setup"),
        ("#/guide", "#/guide#setup", "#/guide#setup"),
        ("#/guide", "#/item?id=7", "#/guide"),
        ("", "#/guide", "#setup"),
    ],
)
def test_a_section_is_linked_as_the_pages_own_router_does_it(route, href, link):
    body = f'<h2 id="setup">Setup</h2><p>Text with <a href="{href}">a link</a>.'.encode()
    (heading,) = extract(body, "text/html", APP + route).headings
    assert section_link(APP + route, heading.anchor) == APP + link


def test_a_route_does_not_get_round_robots_txt():
    assert not RobotsRules.parse(b"User-agent: *\nDisallow: /app/$").allows(f"{APP}#/guide")


def test_a_route_is_exported_under_a_name_like_a_path():
    urls = [APP, f"{APP}#/guide/setup", f"{APP}#!faq", f"{APP}#/../../up"]
    paths = list(map(FileNames((url, ".md") for url in urls).path_of, urls))
    assert paths[:3] == ["a.test/app/index.md", "a.test/app/guide/setup.md", "a.test/app/faq.md"]
    assert ".." not in paths[3]
