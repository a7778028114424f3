import random
import re
import unicodedata

import pytest

from indexer import Analyzer, Document, IndexInputError, open_index
from indexer.analysis.tokenizer import find_words, number_words
from tests.support.in_memory import write_index
from tests.support.indexes import holders

ENGLISH = Analyzer()


def words(text, analyzer=ENGLISH):
    return [token.word for token in analyzer.tokens(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("blue-green-algae", "blue green algae"),
        ("kiln won't start (step 2)", "kiln won t start step 2"),
        ("os.path.join(shared_ptr, HashMap)", "os path join shared_ptr hashmap"),
        ("C++, C#; c++11 g++. a+b x++y F#m issue#4 # ++", "c++ c# c++ 11 g++ a b x y f m issue 4"),
        ("駅前の図書館abc猫", "駅 前 の 図 書 館 abc 猫"),
        ("ｶﾞｲﾄﾞ ＡＢＣ１ ﬁne", "ガ イ ド abc1 fine"),
        ("Straße CAFÉ cafe\u0301 Œuvre İstanbul", "strasse cafe cafe oeuvre istanbul"),
        ("hy\xadphen zero\u200bwidth a\xa0b \u0301x", "hyphen zero width a b x"),
        ("ΟΔΟΣ οδος Йод हिन्दी", "οδοσ οδοσ йод हिन्दी"),
        ("Αθήνα ΑΘΗΝΑ Ёлка", "αθηνα αθηνα елка"),
        ("كَتَبَ كتـــب أحمد שָׁלוֹם ـــ", "كتب كتب احمد שלום ـ"),
        ("🐟fish🐟 \ud800 a\0b", "fish a b"),
        ("", ""),
    ],
)
def test_text_is_cut_into_folded_words(text, expected):
    assert words(text) == expected.split()


@pytest.mark.parametrize("text", ["がっこう", "한국어", "Việt Nam", "naïve"])
def test_composed_and_decomposed_text_give_the_same_words(text):
    for analyzer in (ENGLISH, Analyzer("none")):
        assert words(unicodedata.normalize("NFD", text), analyzer) == words(text, analyzer)


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("HashMap", "hashmap hash map"),
        ("HTTPServer", "httpserver http server"),
        ("Base64Encoder", "base64encoder base64 encoder"),
        ("__init__", "__init__ init"),
        ("C++", "c++ c"),
        ("Einstein¹²", "einstein12 einstein 12"),
        ("²", "2"),
        *((word, word.lower()) for word in ("URLs", "mp3", "3D", "3fae9c1", "Plain")),
        ("COVID19", "covid19 covid 19"),
        ("IPv6", "ipv6 ipv 6"),
    ],
)
def test_an_identifier_is_indexed_whole_and_by_part(word, expected):
    assert ENGLISH.words_of(word) == expected.split()


def test_stems_and_stop_words_follow_the_language():
    assert [(token.term, token.stop) for token in ENGLISH.tokens("The running")] == [
        ("the", True),
        ("run", False),
    ]
    assert [(token.term, token.stop) for token in Analyzer("DE").tokens("die Häuser")] == [
        ("die", True),
        ("haus", False),
    ]
    assert [token.term for token in Analyzer("none").tokens("running år")] == ["running", "år"]
    with pytest.raises(IndexInputError, match=r"klingon.*english"):
        Analyzer("klingon")


def test_turkish_in_capitals_is_found_by_its_small_letters(tmp_path):
    texts = {"title": "Işık Irmak", "shout": "IŞIK API KIRMIZI", "plain": "ışık İzmir"}
    write_index(tmp_path, [[Document(url, "", text) for url, text in texts.items()]], "turkish")
    index = open_index([tmp_path])
    found = [holders(index, word) for word in ("ışık", "ırmak", "kırmızı", "api", "izmir")]
    assert found == [set(texts), {"title"}, {"shout"}, {"shout"}, {"plain"}]
    assert index.cursor("api").positions() == [9]


def test_a_persian_word_is_found_without_the_ending_after_its_half_space():
    book, plural = "\u06a9\u062a\u0627\u0628", "\u0647\u0627"
    assert ENGLISH.words_of(f"{book}\u200c{plural}") == [book + plural, book, plural]
    assert ENGLISH.words_of("e\u200c\u0301") == words("e\u200c\u0301")


def test_offsets_count_characters():
    text = "é 猫 🐟 fish"
    assert [text[token.start : token.end] for token in ENGLISH.tokens(text)] == ["é", "猫", "fish"]


def test_any_text_is_found_by_the_terms_that_it_gives_as_a_query(tmp_path):
    rng = random.Random(0)
    blocks = [
        0x20,
        0x40,
        0x60,
        0xA0,
        0x130,
        0x300,
        0x390,
        0x900,
        0xE20,
        0x1100,
        0x1F80,
        0x2000,
        0x3090,
        0xFDE0,
    ]
    texts = ["".join(chr(rng.choice(blocks) + rng.randrange(32)) for _ in range(40)) for _ in range(300)]
    texts.append("z" * 100_000)
    write_index(tmp_path, [[Document(f"#{number}", "", text) for number, text in enumerate(texts)]])
    index = open_index([tmp_path])
    for number, text in enumerate(texts):
        assert all(f"#{number}" in holders(index, word) for word in words(text))


def test_distinct_words_get_distinct_numbers_however_small_the_table_starts():
    rng = random.Random(1)
    data = (
        " ".join("".join(rng.choices("ab", k=rng.randrange(1, 27))) for _ in range(20_000)).encode()
        + b" " * 8
    )
    numbers, distinct, counts = number_words(data, find_words(data), expected=1)
    expected = re.findall(b"[ab]+", data)
    assert distinct.split() == list(dict.fromkeys(expected))
    assert list(map(distinct.split().__getitem__, numbers)) == expected
    assert counts.sum() == len(expected) and counts[0] == expected.count(expected[0])
