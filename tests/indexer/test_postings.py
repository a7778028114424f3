"""Chunks against a naive scan of the same documents."""

import random
from collections import defaultdict

import numpy as np
import pytest

from indexer import Analyzer, Document, Heading, open_index
from indexer.codec import postings_reader as p
from indexer.read.outline import Outline
from tests.support.in_memory import write_index

WORDS = [
    *["the"] * 12,
    *["run", "runs", "running", "runner", "HashMap", "hash", "map", "run_running", "C++", "c", "café"],
    *["図書", "x" * 300, "x" * 299 + "y", "net", "nets", "network", "networking", "a", "ab", "abc"],
    *(f"w{number}" for number in range(60)),
]
ANALYZER = Analyzer()


def phrase(rng, most):
    return rng.choice([" ", ", ", "\n", " — "]).join(rng.choices(WORDS, k=rng.randrange(most)))


def document(rng, number):
    before, heading = phrase(rng, rng.choice([3, 200])) + "\n", phrase(rng, 3)
    text = f"{before}{heading}\n{phrase(rng, 20)}"
    url = f"http://site.test/{rng.choice(WORDS[:16])}/{number}"
    return Document(url, phrase(rng, 4), text, phrase(rng, 3), (Heading(heading, "h", len(before)),))


def scan(doc):
    """By term, its (position, columns); and the words as written."""
    found, written, position = defaultdict(list), set(), 0
    heading = range(doc.headings[0].offset, doc.headings[0].offset + len(doc.headings[0].text))
    fields = [(doc.title, {p.TEXT, p.TITLE}), (doc.text, {p.TEXT}), (doc.description, {p.DESCRIPTION})]
    for text, columns in [*fields, (doc.url.removeprefix("http://"), {p.URL})]:
        for token in ANALYZER.tokens(text):
            more = {p.HEADING} if columns == {p.TEXT} and token.start in heading else set()
            written.update(ANALYZER.words_of(text[token.start : token.end]))
            for term in dict.fromkeys(ANALYZER.terms(ANALYZER.words_of(text[token.start : token.end]))):
                found[term].append((position, columns | more))
            position += 1
        position += p.GAP
    return dict(found), written


@pytest.fixture(scope="module", params=[1, 3])
def built(request, tmp_path_factory):
    rng, folder = random.Random(request.param), tmp_path_factory.mktemp("chunks")
    documents = [document(rng, rng.randrange(600)) for _ in range(450)]
    size = len(documents) // request.param
    deleted = {doc.url for doc in documents[::9]}
    write_index(folder, [documents[at : at + size] for at in range(0, 450, size)], deleted=deleted)
    newest = {doc.url: number for number, doc in enumerate(documents) if doc.url not in deleted}
    return open_index([folder]), documents, sorted(newest.values()), [scan(doc) for doc in documents]


def test_only_the_newest_copy_of_each_undeleted_url_is_live(built):
    index, documents, live, _ = built
    assert np.flatnonzero(index.live).tolist() == live
    assert [index.find(documents[doc].url) for doc in live] == live
    assert index.find(documents[0].url) is None


def test_blocks_hold_every_count_and_position_within_their_bounds(built):
    index, _, live, scans = built
    docs, out = np.empty(p.BLOCK, np.int32), np.empty(max(p.BLOCK, index.max_positions), np.int32)
    places = np.empty(p.BLOCK + 1, np.int64)
    assert index.terms() == sorted({term for found, _ in scans for term in found})
    for term in index.terms():
        _, pages, blocks, _ = index.postings(term)
        seen = []
        for block, row in enumerate(blocks):
            members = docs[: p.read_docs(blocks, block, docs)].tolist()
            seen += members
            for column in range(p.FIELDS):
                p.read_column(blocks, block, column, out)
                counts = [sum(column in columns for _, columns in scans[doc][0][term]) for doc in members]
                assert out[: len(members)].tolist() == counts
                for doc, count in zip(members, counts, strict=True):
                    if column == p.TEXT and count:
                        assert count <= row[p.MAX_COUNT]
                        assert index.lengths[p.TEXT, doc] / count >= row[p.MIN_RATIO] / p.RATIO_UNIT
            p.locate_positions(blocks, block, places)
            for posting, doc in enumerate(members):
                count = p.read_positions(blocks, block, places, posting, out)
                assert out[:count].tolist() == [position for position, _ in scans[doc][0][term]]
        assert seen == [doc for doc, (found, _) in enumerate(scans) if term in found]
        assert pages == sum(any(p.TEXT in c for _, c in scans[doc][0].get(term, ())) for doc in live)


def test_a_term_that_is_not_there_has_no_blocks(built):
    index = built[0]
    for term in index.terms():
        for near in {term + "0", term[:-1], term[:-1] + "~", "!" + term} - set(
            index.terms() if len(term) < 5 else ()
        ):
            assert (len(index.postings(near).blocks) > 0) == any(near in found for found, _ in built[3])


def test_a_stream_reader_moves_by_occurrence_by_document_and_by_seeking(built):
    index, _, live, scans = built
    for term in ("the", "run", "w7", "absent"):
        expected = [(doc, position) for doc in live for position, _ in scans[doc][0].get(term, ())]
        reader = index.cursor(term)
        assert [reader.get(), *(reader.next() for _ in expected)] == [*expected, None]
        rng = random.Random(0)
        for target in ((rng.randrange(460), rng.randrange(40)) for _ in range(50)):
            found = next((place for place in expected if place >= target), None)
            assert reader.seek(*target) == found
            assert reader.next_document() == next((at for at in expected if found and at[0] > found[0]), None)


def test_words_as_written_are_told_apart_from_others_of_their_stem(built):
    index, _, live, scans = built
    assert sorted(index.words("run")) == ["run", "run_running", "runner", "running", "runs"]
    for word in ("run", "runs", "running", "nets", "cafe", "missing"):
        term = ANALYZER.term(word)
        in_text = [doc for doc in live if any(p.TEXT in c for _, c in scans[doc][0].get(term, ()))]
        assert index.word_pages(word) == sum(word in scans[doc][1] for doc in in_text)


def test_stored_fields_and_passages_come_back_as_they_were_given(built):
    index, documents, live, _ = built
    rng, outline = random.Random(1), Outline.of(index)
    for doc in live:
        given, tokens = documents[doc], ANALYZER.tokens(documents[doc].text)
        assert index.document(doc)[:4] == given[:4]
        assert (doc in index.titled(given.title.upper())) == bool(given.title)
        if tokens:
            origin = index.lengths[p.TITLE, doc] + p.GAP
            first = rng.randrange(len(tokens))
            text, spans, position = index.passage(doc, origin + first, origin + first + 70)
            assert position == origin + first
            words = [given.text[token.start : token.end] for token in tokens[first : first + 71]]
            assert [text[start:end].decode() for start, end in spans] == words
            [heading] = outline.headings[outline.starts[doc] : outline.starts[doc + 1]]
            assert index.locate(doc)[0].heading(heading["number"]) == (given.headings[0].text, "h")
            assert (position >= heading["position"]) == (tokens[first].start >= given.headings[0].offset)


def test_a_chunk_gives_back_whole_documents_for_merging(built):
    index, documents, _, _ = built
    assert [doc for chunk in index.chunks for doc in chunk.documents(range(chunk.size))] == documents


def test_empty_indexes_and_empty_documents_open(tmp_path):
    assert not open_index([tmp_path]).built
    write_index(tmp_path, [[], [Document("", "", "")]])
    index = open_index([tmp_path])
    assert (index.built, index.pages, index.postings("a").pages, index.words()) == (True, 1, 0, {})
    assert index.passage(0, 0, 10).text == b""


def test_lists_whose_documents_come_in_clusters_read_back(tmp_path):
    rng, texts = random.Random(0), [[] for _ in range(3000)]
    for word in range(40):
        doc = rng.randrange(50)
        while doc < len(texts):
            texts[doc] += [f"w{word}"] * rng.choice([1, 1, 1 + word % 3])
            doc += rng.randint(1, 700 if rng.random() < word / 200 else 1 + word % 4)
    write_index(tmp_path, [[Document(str(n), "", " ".join(words)) for n, words in enumerate(texts)]])
    index = open_index([tmp_path])
    assert any(
        (index.postings(f"w{word}").blocks[:, p.WIDTHS] >> p.NARROWING & 31).any() for word in range(40)
    )
    for term in (f"w{word}" for word in range(40)):
        places = ([p.GAP + at for at, word in enumerate(words) if word == term] for words in texts)
        assert list(index.cursor(term)) == [(doc, found) for doc, found in enumerate(places) if found]
