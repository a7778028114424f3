"""Boilerplate, copies and links, from HTML in a real log."""

import random

import numpy as np
import pytest

from checkpoint import Outcome
from indexer import open_index
from indexer.sidecar.link_graph import pagerank
from indexer.sources.crawl import CrawlSource
from tests.support.indexes import holders, updating
from tests.support.logs import page, visit, write_segment

SITE = "http://site.test"


@pytest.fixture
def index_of(tmp_path):
    def build(pages, moved=()):
        batch = [page(url if "://" in url else SITE + url, body) for url, body in pages.items()]
        batch += [visit(SITE + old, Outcome.MOVED, location=SITE + new) for old, new in moved]
        write_segment(tmp_path / "pages", batch)
        with updating(tmp_path / "chunks", CrawlSource([tmp_path / "pages"])) as update:
            update()
        return open_index([tmp_path / "chunks"])

    return build


def prose(seed, words=200):
    return " ".join(f"w{number}" for number in random.Random(seed).choices(range(5000), k=words))


def leaders(index):
    """By path, the path of the page that leads each grouped page."""
    grouped = np.flatnonzero(index.groups >= 0)
    return {
        index.url(doc).removeprefix(SITE): index.url(index.groups[doc]).removeprefix(SITE) for doc in grouped
    }


@pytest.mark.parametrize("tag", ["footer", "div"])
def test_a_repeated_footer_counts_only_on_the_front_page_and_where_it_is_content(index_of, tag):
    footer = f"<{tag}>Privacy policy of Acme</{tag}>"
    pages = {f"/p{n}": f"<p>{prose(n, 10)}</p>{footer}" for n in range(12)}
    pages |= {"/": f"<p>Welcome</p>{footer}", "/legal/terms": f"<p>Your privacy matters</p>{footer}"}
    index = index_of(pages | {"http://other.test/": footer})
    assert holders(index, "privacy") == {f"{SITE}/", f"{SITE}/legal/terms", "http://other.test/"}
    doc = index.find(f"{SITE}/p3")
    [(first, end)] = index.boilerplate[index.boilerplate_starts[doc] : index.boilerplate_starts[doc + 1]]
    assert index.passage(doc, first, end - 1).text == b"Privacy policy of Acme"


def test_content_that_many_pages_share_or_that_one_landmark_holds_is_not_boilerplate(index_of):
    pages = {
        f"/p{n}": f"<p>{prose(n, 10)}</p><p>Category {'fruit' if n % 3 else 'nuts'}s</p>" for n in range(14)
    }
    pages |= {f"/q{n}": f"<header>Essay on e{n}</header><p>{prose(-n, 10)}</p>" for n in range(1, 8)}
    index = index_of(pages)
    assert (len(holders(index, "fruit")), len(holders(index, "essay"))) == (9, 7)


def test_a_value_that_most_pages_of_a_template_have_is_content(index_of):
    row = "<p>{}</p><table><tr><td>Contains<td>{}</table><div>Legal notice</div>"
    index = index_of({f"/p{n}": row.format(prose(n, 10), "nuts" if n % 4 else "milk") for n in range(12)})
    assert (len(holders(index, "nuts")), len(holders(index, "legal"))) == (9, 1)


def test_a_heading_is_not_taken_for_the_menu_entry_of_the_same_words(index_of):
    pages = {f"/p{n}": f"<ul><li>Pricing</li></ul><p>{prose(n, 10)}</p>" for n in range(9)}
    index = index_of(pages | {"/plans": "<ul><li>Pricing</li></ul><h1>Pricing</h1>"})
    assert holders(index, "pricing") == {f"{SITE}/p0", f"{SITE}/plans"}


def test_identical_and_nearly_identical_pages_share_the_shortest_address_as_leader(index_of):
    pages = {"/a": prose(1), "/a?print=1": prose(1), "/copy/of/a": prose(1) + " Printed on Monday"}
    pages |= {
        "/half": prose(1, 100) + " " + prose(2, 100),
        "/b": "tiny",
        "/b/again": "Tiny!",
        "/c": "tiny one",
    }
    index = index_of({path: f"<title>T</title><p>{text}</p>" for path, text in pages.items()})
    assert leaders(index) == {
        "/a": "/a",
        "/a?print=1": "/a",
        "/copy/of/a": "/a",
        "/b": "/b",
        "/b/again": "/b",
    }
    assert holders(index, "monday") == {f"{SITE}/copy/of/a"}


def test_pages_that_share_only_a_large_menu_are_not_copies(index_of):
    pages = {
        f"/p{n}": f"<title>Shop</title><div>{prose(0, 2000)}</div><p>{prose(n, 30)}</p>" for n in range(1, 10)
    }
    assert leaders(index_of(pages | {"/empty": "<title>A</title>", "/void": "<title>B</title>"})) == {}


def test_a_canonical_leads_its_group_only_if_it_is_indexed(index_of):
    def naming(target, text):
        return f'<link rel="canonical" href="{target}"><p>{text}</p>'

    pages = {"/a": naming("/a", "one"), "/b": naming("/b2", "two"), "/c": naming("/missing", "three")}
    pages |= {"/d": naming("/old", "four"), "/the/real/d": "<p>five</p>"}
    pages |= {"/x": naming("/y", "six"), "/y": naming("/x", "seven")}
    index = index_of(pages, moved=[("/b2", "/b"), ("/old", "/the/real/d")])
    assert leaders(index) == {"/d": "/the/real/d", "/the/real/d": "/the/real/d", "/x": "/x", "/y": "/x"}
    assert index.pages == 7


@pytest.mark.parametrize(
    ("target", "title", "count"), [("/home", "Page {}", 11), ("/", "Page {}", 4), ("/", "Acme", 4)]
)
def test_a_template_that_names_one_page_as_every_canonical_folds_nothing(index_of, target, title, count):
    head = f'<title>{title}</title><link rel="canonical" href="{target}">'
    pages = {f"/p{n}": f"{head.format(n)}text {n}" for n in range(count)}
    assert leaders(index_of(pages | {target: "Welcome"})) == {}


def test_a_variant_of_the_front_page_folds_into_it(index_of):
    pages = {"/": "Welcome", "/?ref=ad": '<link rel="canonical" href="/">Welcome back'}
    assert leaders(index_of(pages)) == {"/": "/", "/?ref=ad": "/"}


def test_anchor_text_and_rank_follow_redirects_but_not_nofollow(index_of):
    links = '<a href="/older">heron guide</a> <a rel="nofollow" href="/spam">otter</a> <a href="/loop">x</a>'
    pages = {"/one": links, "/two": links + "!", "/guide": '<a href="/guide?">egret</a>', "/spam": "buy"}
    index = index_of(pages, moved=[("/older", "/old"), ("/old", "/guide"), ("/loop", "/loop")])
    guide, spam = index.find(f"{SITE}/guide"), index.find(f"{SITE}/spam")
    assert [index.anchors(term).pages for term in ("heron", "otter")] == [1, 0]
    assert index.anchors("heron").blocks[0, 0] == guide
    assert index.pagerank[guide] > 2 * index.pagerank[spam]


def test_pagerank_is_the_stationary_vector_of_the_random_surfer():
    rng, size = np.random.default_rng(0), 30
    links = (rng.random((size, size)) < 0.08) & ~np.eye(size, dtype=bool)
    degrees = links.sum(axis=1)
    moves = np.where(degrees[:, None] > 0, links / np.maximum(degrees, 1)[:, None], 1 / size)
    exact = np.linalg.solve(np.eye(size) - 0.85 * moves.T, np.full(size, 0.15))
    found = pagerank(degrees, np.nonzero(links)[1].astype(np.int32), np.ones(size, bool))
    assert found == pytest.approx(exact, rel=1e-3)
