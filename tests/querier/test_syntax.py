"""What queries mean."""

import pytest

from indexer import Document
from querier import MAX_QUERY_CHARS, QueryError
from querier.planning import filters
from querier.request import MAX_NESTING, MAX_PREFIXES, MAX_QUERY_TERMS
from tests.support.searches import found, names, searcher_of, texts


@pytest.fixture(scope="module")
def pets(tmp_path_factory):
    pages = {"c": "cat", "d": "dog", "f": "fish", "cd": "cat dog", "df": "dog fish", "fc": "fish cat"}
    return texts(tmp_path_factory.mktemp("pets"), n=("Newt", "this or that, not running"), r="runs", **pages)


@pytest.mark.parametrize(
    ("queries", "expected"),
    [
        (["cat dog", "cat & dog", "cat&dog", "cat && dog", "cat and dog", "cat AnD dog", "cat, dog"], "cd"),
        (["cat | dog", "cat|dog", "cat or dog", "cat OR dog", "cat || dog"], "c cd d df fc"),
        (["cat -dog", "cat ~dog", "cat ~ dog", "cat NOT dog", "cat AND NOT dog", "-dog cat"], "c fc"),
        (["cat | dog & fish", "dog fish | cat", "cat or (dog and fish)"], "c cd df fc"),
        (["(cat | dog) & fish", "fish (cat | dog)"], "df fc"),
        (["-(cat | dog | fish)", "~cat ~dog ~fish"], "n r"),
        (["cat", "CATS", "$cat", "~~cat", "((cat))", "ca*"], "c cd fc"),
        (['"cat dog"', "“cat dog”", '$"cat dog"'], "cd"),
        (["runni*", "title:newt", "TITLE:(newt | cat)", 'title:"newts"', "or", "NOT", "not", "url:n"], "n"),
        (["title:cat", '"dog cat"', "cat & newt", "cat and newt", "zebra", "zebra*", "", "  ", "()"], ""),
    ],
)
def test_every_spelling_of_an_operator_means_the_same(pets, queries, expected):
    assert {query: found(pets, query) for query in queries} == dict.fromkeys(queries, expected)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("& fish | cat dog", "df fc"),
        ("| & cat dog newt", "cd n"),
        ("and cat ~ dog", "c fc"),
        ("| $ newt & fish cat", "fc n"),
        ("(| newt runs fish)", "df f fc n r"),
    ],
)
def test_prefix_notation(pets, query, expected):
    assert found(pets, query, syntax="prefix", strict=True) == expected


def test_with_the_words_syntax_nothing_is_an_operator(pets):
    assert found(pets, '-cat | "dog', syntax="words", strict=True) == "cd"
    assert found(pets, "ca*", syntax="words") == ""


def test_partial_takes_each_word_as_a_prefix_of_words_as_written(pets):
    assert found(pets, "ca do", partial=True) == "cd"
    assert found(pets, "runni", partial=True) == "n"
    assert found(pets, '"ca do"', partial=True) == ""


def test_any_keeps_exclusions_and_explicit_operators(pets):
    assert found(pets, "cat dog -fish", match="any") == "c cd d"
    assert found(pets, "newt cat & dog", match="any") == "cd n"


def test_auto_settles_for_some_words_only_without_operators_and_says_so(pets):
    assert not pets.search("cat dog").relaxed
    for query in ["cat dog fish", "$cat dog (fish)"]:
        results = pets.search(query)
        assert results.relaxed
        assert results.total == 6
    for query in ["cat dog & fish", "cat dog and fish", "cat newt -dog", '"cat dog" fish', "cat ne*"]:
        assert found(pets, query) == ""
    for query in [
        "healthy cat food AND toys",
        "(healthy cat food) and toys",
        "cat and dog and fish and toys",
    ]:
        assert found(pets, query) == ""
    assert found(pets, "cat dog fish", match="all") == ""


@pytest.mark.parametrize(
    "sentence",
    [
        "What are the pros and cons of a cat?",
        "healthy cat food and toys",
        "is a cat or a dog the better pet, and why not?",
        'I\'d like to know (if possible) about the "cat dog" problem: who started it?',
    ],
)
def test_a_sentence_is_not_taken_for_a_formula(pets, sentence):
    assert "cd" in names(pets, sentence)
    assert "n" not in names(pets, sentence), "it has only the sentence's stop words"


@pytest.mark.parametrize("match", ["all", "any"])
def test_only_auto_takes_the_or_of_a_sentence_for_english(pets, match):
    assert "n" in names(pets, "the cat is on a mat in my house or newt", match=match)


def test_a_sentence_that_settles_for_some_words_keeps_its_choice_of_sites(tmp_path):
    searcher = searcher_of(
        tmp_path, [Document(f"http://{name}.test/", "", f"kettle {name}") for name in "xyz"]
    )
    for sites in ["(site:x.test | site:y.test)", "(site:x.test | -site:z.test)"]:
        query = f"how do I descale an old kettle {sites}"
        assert searcher.search(query).relaxed
        assert found(searcher, query) == "http://x.test/ http://y.test/"


def test_stop_words_are_needed_only_under_all_or_alone(tmp_path):
    searcher = texts(tmp_path, a="the kettle", b="kettle", c="the the")
    assert found(searcher, "the kettle") == found(searcher, "the kettle", match="any") == "a b"
    assert found(searcher, "the kettle", match="all") == "a"
    assert names(searcher, "the") == ["c", "a"]


def test_site_takes_subdomains_ports_and_paths(tmp_path):
    urls = ["http://a.test/x", "http://a.test:81/docs/y", "https://www.a.test/z", "http://aa.test/docs/w"]
    urls += ["http://xn--bcher-kva.test/v", "http://xn--strae-oqa.test/u"]
    searcher = searcher_of(tmp_path, [Document(url, "", f"kettle {url[-1]}") for url in urls])

    def letters(query, **options):
        return "".join(sorted(url[-1] for url in names(searcher, query, **options)))

    assert (
        letters("kettle site:A.test") == letters("site:a.test") == letters("kettle", site="a.test") == "xyz"
    )
    assert letters("kettle site:a.test:81") == letters("kettle site:http://a.test/docs/") == "y"
    assert (
        letters("kettle -site:a.test")
        == letters("site:aa.test | site:bücher.test | site:Straße.test")
        == "uvw"
    )
    assert letters("site:" + "".join(map(chr, range(0x4E00, 0x7000)))) == ""
    assert letters("x w site:a.test", match="any") == "x"
    assert letters("url:docs") == "wy"
    assert letters("url:http://aa.test/docs") == "w"
    assert letters("docs") == "", "an address is not a page's text"
    for site in ["http://a.test/", "*.a.test", "a.test/docs"]:
        for query, match in [("kettle", "auto"), ("x y w", "any"), ("y w zebra", "auto"), ("-x", "all")]:
            expected = letters(f"({query}) site:{site}", match="all" if query == "-x" else "any")
            assert letters(query, site=site, match=match) == expected != "", (site, query)


@pytest.mark.parametrize(
    ("site", "expected"),
    [
        ("docs.test/docs", "abcd"),
        ("docs.test/docs/", "abc"),
        ("docs.test/docs/*", "abc"),
        ("docs.test/docs/b", "b"),
        ("docs.test/thé", "gh"),
        ("docs.test/th%C3%A9", "gh"),
        ("docs.test/", "abcdefgh"),
        ("docs.test/none", ""),
        ("notes/docs", "j"),
    ],
)
def test_a_sites_path_is_where_the_address_starts(tmp_path, site, expected):
    urls = ["http://docs.test/docs/a", "https://docs.test/docs/b", "http://www.docs.test:81/docs/c"]
    urls += ["http://docs.test/docs.d", "http://docs.test/blog/docs/e", "http://docs.test?f"]
    urls += ["http://docs.test/th%C3%A9/g", "http://docs.test/thé/h", "http://other.test/docs/i"]
    pages = [Document(url, "", f"kettle {url[-1]}") for url in urls]
    pages += [
        Document(f"file:///docs/{path}", "", f"kettle {path[-1]}", path=path)
        for path in ("notes/docs/j", "notes/old/docs/k")
    ]
    searcher = searcher_of(tmp_path, pages)
    inside, outside = (
        "".join(sorted(url[-1] for url, _ in searcher.top(f"kettle {sign}site:{site}", limit=20)))
        for sign in ("", "-")
    )
    assert (inside, sorted(inside + outside)) == (expected, list("abcdefghijk"))


@pytest.mark.parametrize(
    ("query", "position"),
    [
        ("and cat", 0),
        ("cat or or dog", 4),
        ('cat "dog', 4),
        ("cat (dog", 4),
        ("cat) dog", 3),
        ("cat &", 4),
        ("cat ~", 4),
        ("cat ()", 4),
    ],
)
def test_strict_points_at_what_is_otherwise_passed_over(pets, query, position):
    assert pets.search(query).total
    with pytest.raises(QueryError) as raised:
        pets.search(query, strict=True)
    assert raised.value.position == position


def test_strict_prefix_notation_wants_two_operands(pets):
    assert found(pets, "& newt", syntax="prefix") == "n"
    with pytest.raises(QueryError, match="two operands"):
        pets.search("& newt", syntax="prefix", strict=True)


@pytest.mark.parametrize(
    ("query", "complaint"),
    [
        ("a" * (MAX_QUERY_CHARS + 1), "characters"),
        ("(" * (MAX_NESTING + 1) + "cat", "nests"),
        ("~" * 5000 + "cat", "nests"),
        (" ".join(f"w{number}" for number in range(MAX_QUERY_TERMS + 1)), "different words"),
        (" ".join(f"w{number}*" for number in range(MAX_PREFIXES + 1)), "prefixes"),
    ],
    ids=range(5),
)
def test_a_query_past_a_limit_is_refused(pets, query, complaint):
    with pytest.raises(QueryError, match=complaint):
        pets.search(query)


def test_queries_at_the_limits_are_answered(pets):
    words = [f"w{number}" for number in range(MAX_QUERY_TERMS - 1)]
    assert found(pets, " | ".join([*words, "newt"])) == "n"
    assert found(pets, "(dog | " * MAX_NESTING + "newt" + ")" * MAX_NESTING) == "cd d df n"
    assert found(pets, " ".join(["newt"] * (MAX_QUERY_CHARS // 5))) == "n"


def test_a_prefix_is_expanded_in_full_or_refused(tmp_path, monkeypatch):
    searcher = texts(tmp_path, **{f"p{number}": f"word{number}" for number in range(3000)})
    assert searcher.search("word*").total == 3000
    monkeypatch.setattr(filters, "MAX_PREFIX_WORDS", 2999)
    with pytest.raises(QueryError, match="3,001 words start with `wor`"):
        searcher.search("wor*")


def test_an_unknown_option_is_named(pets):
    with pytest.raises(QueryError, match="rank must be one of default, bm25"):
        pets.search("cat", rank="best")
    with pytest.raises(QueryError, match="0 or more"):
        pets.search("cat", offset=-1)


def test_an_address_without_a_path_hides_no_neighbour_from_a_sites_path(tmp_path):
    urls = ["http://a.test", "http://a.test.b.test/docs/1", "http://a.test/docs/2"]
    searcher = searcher_of(tmp_path, [Document(url, "", f"kettle {url[-1]}") for url in urls])
    assert sorted(names(searcher, "site:test/docs")) == urls[1:]
