"""Building indexes without worker processes, and looking inside them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from indexer import IndexWriter, Observer, UpdateMode
from indexer.read.outline import Outline


@contextmanager
def updating(folder, *sources, report=print):
    """Gives a function that brings the folder up to date with the sources."""
    with ThreadPoolExecutor(1) as threads:
        writer = IndexWriter(folder, executor=threads, observer=Observer(report))
        with closing(writer), writer.locked():
            yield lambda **mode: writer.update(
                {source.name: source.scan(report) for source in sources}, mode=UpdateMode(**mode)
            )


def holders(index, word):
    """The pages that have a word outside their boilerplate."""
    term = index.analyzer.term(word)
    repeats = index.postings(term).repeats.tolist() or [0] * index.template_count
    return {index.url(doc) for doc, at in index.cursor(term) if len(at) > repeats[index.templates[doc]]}


def contents(index):
    """All that a query can learn of an index, without its document numbers."""
    starts, headings = Outline.of(index)
    pages = [
        (
            index.document(doc),
            index.lengths[:, doc].tolist(),
            index.pagerank[doc],
            index.anchor_lengths[doc],
            index.groups[doc] >= 0 and index.url(index.groups[doc]),
            index.boilerplate[index.boilerplate_starts[doc] : index.boilerplate_starts[doc + 1]].tolist(),
            [
                (position, index.locate(doc)[0].heading(number), *sizes)
                for position, number, *sizes in headings[starts[doc] : starts[doc + 1]].tolist()
            ],
        )
        for doc in index.by_url
    ]
    terms = {
        term: (index.postings(term).pages, index.anchors(term).pages, sorted(found))
        for term in index.terms()
        if (found := [(index.url(doc), positions) for doc, positions in index.cursor(term)])
    }
    return pages, terms, index.average_lengths.tolist()
