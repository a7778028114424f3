"""Sections: which one a page is ranked by and opens at, a site's name as context, and long queries."""

import random

import pytest

from indexer import Document, Heading
from querier import Searcher
from tests.support.in_memory import write_index
from tests.support.searches import SITE, found, html, marked, names, searcher_of, texts


def prose(seed, words=60):
    rng = random.Random(seed)
    return " ".join(f"w{rng.randrange(5000)}" for _ in range(words))


def first(searcher, query, **options):
    return searcher.search(query, **options).hits[0]


@pytest.mark.parametrize("menu", ["<nav>{}</nav>", "<div>{}</div>"], ids=["landmark", "plain list"])
@pytest.mark.parametrize("rank", ["default", "bm25"])
def test_a_contents_list_never_takes_the_snippet(tmp_path, menu, rank):
    entries = '<ul><li><a href="#r">Retry timeout</a><li><a href="#p">Pool size</a></ul>'
    page = f"""{menu.format(entries)}<main><h1>Config</h1><p>{prose(0)}
        <h2 id="r">Retry timeout</h2><p>Seconds to wait for a free pool slot. {prose(1)}
        <h2 id="p">Pool size</h2><p>{prose(2)}</main>"""
    searcher = html(tmp_path, {"config": page})
    hit = first(searcher, "retry timeout", rank=rank)
    assert (hit.heading, hit.link) == ("Retry timeout", SITE + "config#r")
    assert hit.snippet.startswith("Retry timeout Seconds to wait")
    # The list has these side by side, and so is the densest passage.
    assert first(searcher, "timeout pool", rank=rank).link == SITE + "config#r"


def test_a_match_that_only_a_footer_has_is_still_shown(tmp_path):
    searcher = html(tmp_path, {"a": f"<main><p>{prose(0)}</main><footer>Registered in Leeds</footer>"})
    assert marked(first(searcher, "leeds")) == ["Leeds"]


def test_a_definition_in_a_long_page_beats_any_number_of_mentions(tmp_path):
    settings = [f'<dt id="s{n}">setting_{n} (integer)<dd>{prose(n)}' for n in range(300)]
    settings[200] = '<dt id="GUC-WAL-LEVEL">wal_level (enum)<dd>How much is logged.'
    settings[10] += " See wal_level, and again wal_level."
    notes = {
        f"notes/{n}": f"<h1>Release {n}</h1><p>Fix wal_level. {prose(-n, 9)} wal_level" for n in range(400)
    }
    searcher = html(
        tmp_path, {"reference/settings": f"<h1>Settings</h1><dl>{''.join(settings)}</dl>", **notes}
    )
    hit = first(searcher, "wal_level", explain=True)
    assert (hit.link, hit.snippet) == (
        SITE + "reference/settings#GUC-WAL-LEVEL",
        "wal_level (enum) How much is logged.",
    )
    assert sum(hit.explanation.values()) == pytest.approx(hit.score)
    assert names(searcher, "wal_level", limit=500) == [
        name for offset in range(0, 500, 100) for name in names(searcher, "wal_level", offset=offset)
    ]


def test_the_headings_above_and_the_anchor_choose_among_like_sections(tmp_path):
    page = """<h1>Queues</h1>
        <h2 id="a">Stack</h2><h3 id="a1">put</h3><p>Adds an item.
        <h2 id="b">Heap</h2><h3 id="b0">putAll</h3><p>Adds items.<h3 id="b1">put</h3><p>Adds an item.
        <h2 id="c">Limits</h2><p>See backoff.<h2 id="backoff">Waiting</h2><p>See backoff."""
    searcher = html(tmp_path, {"q": page})
    anchors = [
        first(searcher, query).link.partition("#")[2] for query in ("stack put", "heap put", "backoff")
    ]
    assert anchors == ["a1", "b1", "backoff"]


def test_words_that_meet_in_one_section_beat_words_in_two(tmp_path):
    apart = f"<h2>One</h2><p>kettle {prose(0, 20)}<h2>Two</h2><p>descale {prose(1, 20)}"
    together = f"<h2>One</h2><p>{prose(2, 20)}<h2>Two</h2><p>kettle {prose(3, 20)} descale"
    assert names(html(tmp_path, {"a": apart, "b": together}), "kettle descale") == ["b", "a"]


@pytest.mark.parametrize(("robots", "more"), [("all", 2), ("nosnippet", 0), ("max-snippet:20", 0)])
def test_a_result_lists_up_to_two_more_sections_unless_its_owner_forbids(tmp_path, robots, more):
    kinds = "".join(
        f'<h2 id="{kind}">{kind} timeout</h2><p>{prose(kind)}' for kind in ("Read", "Write", "Idle", "Lock")
    )
    page = f'<meta name=robots content="{robots}"><h2 id="x">Other</h2><p>No timeout here.{kinds}'
    searcher = html(tmp_path, {"a": page})
    hit = first(searcher, "timeout")
    assert len({hit.link, *(section.link for section in hit.sections)}) == 1 + more
    assert all(link == f"{SITE}a#{heading.split()[0]}" for heading, link in hit.sections)
    assert not first(searcher, "idle timeout").sections


def manual(host, front):
    return {
        f"http://{host}/": f"<title>{front}</title><p>{prose(0)}",
        f"http://{host}/sql/insert": f"<title>INSERT</title><h1>INSERT</h1><p>Adds rows. {prose(1)}",
        **{
            f"http://{host}/notes/{n}": f"<title>Notes {n}</title><p>Acme insert {prose(n, 5 + n)} Acme"
            for n in range(2, 9)
        },
    }


@pytest.mark.parametrize(
    ("host", "front"), [("docs.acme.co.uk", "Start"), ("10.0.0.1:8080", "Acme 2.1 Manual")]
)
def test_the_name_of_a_site_is_context(tmp_path, host, front):
    others = {
        "http://blog.test/a": f"<p>Acme can insert. {prose(20)}",
        "http://blog.test/b": "<h1>Insert</h1>",
    }
    searcher = html(tmp_path, manual(host, front) | others)
    alone = [url for url in names(searcher, "insert") if host in url]
    assert alone[0] == f"http://{host}/sql/insert"
    for query in ("acme insert", "insert Acme", "acme insert -zebra"):
        assert names(searcher, query) == [*alone, "http://blog.test/a"]
        assert searcher.search(query).total == len(alone) + 1
    hits = searcher.search("acme insert", explain=True).hits
    assert [sum(hit.explanation.values()) for hit in hits] == pytest.approx([hit.score for hit in hits])
    for query, options in [
        ('"acme" insert', {}),
        ("acme & insert", {}),
        ("acme insert", {"match": "all"}),
        ("acme", {}),
    ]:
        assert alone[0] not in names(searcher, query, **options)


def test_what_a_front_page_says_it_sells_is_no_name(tmp_path):
    pages = manual("shop.test", "Kettles and teapots") | {
        "http://shop.test/k": "<p>Kettles: insert the filter"
    }
    assert names(html(tmp_path, pages), "kettles insert") == ["http://shop.test/k"]


@pytest.fixture
def questions(tmp_path):
    return texts(
        tmp_path,
        best=("Prevent table bloat", "Vacuum often to prevent table bloat."),
        every=f"stop {prose(0)} table {prose(1)} bloat {prose(2)}",
        one=f"a table {prose(3)}",
        **{f"n{n}": f"stop {prose(n + 4)}" for n in range(5)},
    )


def test_a_page_that_lacks_a_word_of_a_question_competes(questions):
    for query in ("how do I stop table bloat?", "how to stop table bloat site:site.test"):
        results = questions.search(query)
        assert names(questions, query) == ["best", "every"]
        assert (results.total, results.with_all, results.relaxed) == (2, 1, False)
    assert questions.search("how do I stop table bloat", limit=0).total == 2
    filtered = questions.search("how do I stop table bloat", site="site.test/best")
    assert (filtered.total, filtered.with_all, filtered.relaxed) == (1, 0, True)


@pytest.mark.parametrize(
    "query",
    [
        "stop table bloat",
        'how to "stop" table bloat',
        "how to stop & table bloat",
        "how to stop table bloat -zebra",
    ],
)
def test_short_queries_quotes_and_operators_stay_strict(questions, query):
    assert found(questions, query) == "every"
    assert questions.search(query).with_all is None


@pytest.mark.parametrize("with_three", [28, 29])
def test_where_few_pages_have_most_words_one_word_fewer_will_do(tmp_path, with_three):
    pages = {f"n{n}": f"red clay kiln {prose(n)}" for n in range(with_three)}
    searcher = texts(tmp_path, every="red clay kiln glaze", two="kiln glaze", one="glaze", **pages)
    assert searcher.search("red clay kiln glaze").total == 30
    assert ("two" in names(searcher, "red clay kiln glaze", limit=50)) == (with_three < 29)


def test_most_words_agrees_with_counting_them_however_pages_fall_into_chunks(tmp_path):
    rng, words = random.Random(0), [f"word{letter}" for letter in "bcdfghjk"]
    bodies = [rng.choices(words, range(1, 9), k=rng.randrange(1, 12)) for _ in range(600)] + [words]
    pages = [
        Document(f"{SITE}{n}", "", " ".join([*body, prose(n, 8)]), headings=(Heading(body[0], "top", 0),))
        for n, body in enumerate(bodies)
    ]
    whole = searcher_of(tmp_path / "whole", pages)
    write_index(tmp_path / "parts", [pages[300:], pages[:7], pages[7:300]])
    parts = Searcher([tmp_path / "parts"])
    for size, needed in [(4, 3), (5, 3), (6, 4), (8, 4)]:
        asked = rng.sample(words, size)
        query = " ".join(["site", *asked])
        wanted = {str(n) for n, body in enumerate(bodies) if len({*asked} & {*body}) >= needed}
        assert set(names(whole, query, limit=1000)) == wanted
        assert whole.search(query).total == len(wanted)
        assert whole.top(query) == whole.top(query, limit=1000)[:10] == parts.top(query)


def test_the_snippet_of_an_option_has_its_own_dashes_and_not_the_next_ones(tmp_path):
    page = '<h1>Options</h1><dl><dt id="q">--quiet<dd>Says less.<dt id="v">--verbose<dd>Says more.</dl>'
    hit = first(html(tmp_path, {"a": page}), "--quiet")
    assert (hit.snippet, marked(hit)) == ("--quiet Says less.", ["quiet"])


def test_emphasis_chooses_the_section_and_one_without_an_anchor_opens_at_the_last(tmp_path):
    page = '<h2 id="c">Cats</h2><p>They purr.<h2 id="d">Dogs</h2><p>They bark.<h3>Note</h3><p>Some howl.'
    searcher = html(tmp_path, {"a": page})
    links = [first(searcher, query).link for query in ("$purr | bark", "purr | $bark", "howl")]
    assert links == [SITE + "a#c", SITE + "a#d", SITE + "a#d"]


def test_a_top_section_without_text_still_gives_a_snippet(tmp_path):
    page = f"<title>Kiln</title><nav>Home</nav><main><h1>Welcome</h1><p>Fire it slowly. {prose(0)}</main>"
    elsewhere = f"<h2>Glaze notes</h2><p>{prose(1)} cobalt"
    searcher = html(tmp_path, {"a": page + elsewhere, "b": f"<p>kiln {prose(2)}", "c": "<p>cobalt"})
    assert all(hit.snippet for hit in searcher.search("kiln cobalt").hits)


def test_the_page_with_the_query_for_its_title_is_first_among_many_with_its_words(tmp_path):
    def page(title, text):
        return f"<title>{title}</title><h1>{title}</h1><p>{text}"

    rivals = {f"r{n}": page(f"alpha beta x{n}", f"beta {prose(n)} beta") for n in range(40)}
    others = {f"o{n}": page(f"y{n}", f"alpha {prose(-n)}") for n in range(1, 200)}
    query = "alpha beta alpha alpha"
    searcher = html(tmp_path, {**rivals, **others, "exact": page(query, prose(99, 200))})
    assert first(searcher, query).url == SITE + "exact"
