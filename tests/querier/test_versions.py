"""Copies and versions: which one leads, and how the others are reached."""

import pytest

from tests.indexer.test_sidecar import prose
from tests.support.searches import SITE, html, names


def page(text, title="Setup", head=""):
    return f"<title>{title}</title>{head}<main><h1>{title}</h1><p>{text}</p></main>"


def near_copies(folder, places):
    return html(folder, {place: page(f"kiln {prose(0)} only{n}") for n, place in enumerate(places)})


def rewritten(folder, places):
    """The later a page is in the list, the better it matches."""
    pages = {place: page(f"{'kiln ' * (1 + 3 * n)} {prose(n, 60)}") for n, place in enumerate(places)}
    return html(folder, pages)


@pytest.mark.parametrize("build", [near_copies, rewritten])
@pytest.mark.parametrize(
    "places",
    [
        ["latest/a", "1.0/a", "2.0/a", "dev/a"],
        ["en/stable/a/", "en/9.1/a/", "en/dev/a/"],
        ["docs/current/a", "docs/16/a", "docs/9.6/a", "docs/devel/a"],
        ["1.10/a", "1.9/a", "2.0rc1/a", "2.0.0-beta.1/a", "dev/a", "next/a"],
        ["api/v10/a", "api/v2/a", "api/v1/a"],
        ["docs/17/a", "docs/9/a"],
        ["docs/a", "docs/1.x/a", "docs/next/a"],
        ["kiln-2.1/a", "kiln-1.4/a"],
        ["latest/", "1.0/"],
        ["http://v3.docs.test/a", "http://v2.docs.test/a", "http://dev.docs.test/a"],
        ["http://v1-28.docs.test/a", "http://v1-9.docs.test/a"],
        ["http://www.docs.test/a", "http://v2.docs.test/a"],
    ],
    ids=lambda places: places[0],
)
def test_the_current_version_leads_and_lists_the_others(tmp_path, build, places):
    searcher = build(tmp_path, places)
    results = searcher.search("kiln", explain=True)
    first = results.hits[0]
    assert first.url.removeprefix(SITE) == places[0]
    assert {copy.url.removeprefix(SITE) for copy in first.copies} == set(places[1:])
    assert results.total == len(results.hits) == (1 if build is near_copies else len(places))
    assert [hit.score for hit in results.hits] == sorted((hit.score for hit in results.hits), reverse=True)
    assert all(sum(hit.explanation.values()) == pytest.approx(hit.score) for hit in results.hits)


@pytest.mark.parametrize("build", [near_copies, rewritten])
def test_a_query_or_site_that_names_a_version_gets_it(tmp_path, build):
    searcher = build(tmp_path, ["v1.0/a", "2.0/a", "dev/a", "latest/a"])
    queries = [
        "kiln 1.0",
        "v2 kiln",
        "kiln site:site.test/dev",
        "kiln site:/2.0/",
        "kiln url:dev",
        "kiln -url:latest",
    ]
    assert [names(searcher, query)[0] for query in queries] == [
        "v1.0/a",
        "2.0/a",
        "dev/a",
        "2.0/a",
        "dev/a",
        "2.0/a",
    ]
    assert not searcher.search("kiln 1.0").relaxed


def test_a_canonical_link_outweighs_the_address(tmp_path):
    head = '<link rel="canonical" href="/2.0/a">'
    searcher = html(
        tmp_path, {f"{v}/a": page(f"kiln {prose(0)}", head=head) for v in ("1.0", "2.0", "latest")}
    )
    [hit] = searcher.search("kiln").hits
    assert (hit.url, [copy.version for copy in hit.copies]) == (f"{SITE}2.0/a", ["latest", "1.0"])


def test_versions_whose_titles_name_them_still_fold(tmp_path):
    pages = {f"{v}/a": page(f"kiln {prose(0, 60)}", f"Setup {v}") for v in ("1.0", "2.0", "3.0")}
    searcher = html(tmp_path, pages)
    assert names(searcher, "kiln") == names(searcher, "kiln", rank="bm25") == ["3.0/a"]


@pytest.mark.parametrize(
    "titles",
    [
        {"blog/page/1/": "Blog, page 1", "blog/page/2/": "Blog, page 2"},
        {"docs/2024/notes": "Notes", "docs/2025/notes": "Notes"},
        {"manual/1.1/": "Clay", "manual/1.2/": "Glaze"},
        {"tools": "Tools for potters", "dev/tools": "Debuggers"},
        {"http://10.0.0.1/a": "Setup", "http://11.0.0.1/a": "Setup"},
    ],
    ids=lambda titles: next(iter(titles)),
)
def test_other_numbers_and_names_are_no_versions(tmp_path, titles):
    pages = {url: page(f"kiln {prose(url)}", title) for url, title in titles.items()}
    assert [hit.copies for hit in html(tmp_path, pages).search("kiln").hits] == [(), ()]


def test_pages_that_differ_in_what_is_asked_for_are_not_folded_away(tmp_path):
    searcher = near_copies(tmp_path, ["latest/a", "2.0/a", "1.0/a"])
    assert names(searcher, "kiln only2") == names(searcher, "kiln only2", match="any") == ["1.0/a"]
    assert sorted(names(searcher, "only0 | only2")) == ["1.0/a", "latest/a"]
    assert searcher.search("only0 | only1 | only2").total == 3


def test_the_current_version_is_fetched_from_far_down_and_paging_holds(tmp_path):
    pages = {f"p{n}": page(f"kiln {prose(n, 40)}", f"Page n{n}") for n in range(70)}
    pages |= {"1.0/a": page("kiln " * 9, "Kiln"), "latest/a": page(f"kiln {prose(-1, 900)}")}
    searcher = html(tmp_path, pages)
    whole = names(searcher, "kiln")
    assert (whole[:2], len(set(whole)), len(whole)) == (["latest/a", "1.0/a"], 72, 72)
    assert [name for at in range(0, 80, 10) for name in names(searcher, "kiln", offset=at, limit=10)] == whole
