"""Small indexes to search, described in a line or two."""

from indexer import Document
from indexer.document import parse_documents
from querier import Searcher
from tests.support.in_memory import write_index

SITE = "http://site.test/"


def searcher_of(folder, documents, **options):
    write_index(folder, [list(documents)], **options)
    return Searcher([folder])


def texts(folder, **pages):
    """A page for each keyword, which names it. Its value is the text, or a title and the text."""
    described = {name: ("", page) if isinstance(page, str) else page for name, page in pages.items()}
    return searcher_of(folder, (Document(SITE + name, *page) for name, page in described.items()))


def html(folder, pages):
    """Pages from their markup, by path or by URL."""
    urls = {path if "://" in path else SITE + path: page for path, page in pages.items()}
    parsed = (
        parse_documents(page.encode(), "text/html; charset=utf-8", url, 0.0) for url, page in urls.items()
    )
    return searcher_of(folder, (document for documents in parsed for document in documents))


def names(searcher, query, **options):
    """The results' paths, best first."""
    results = searcher.search(query, **{"limit": 100, **options})
    return [hit.url.removeprefix(SITE) for hit in results.hits]


def found(searcher, query, **options):
    """The same in one string, sorted, for when only the matches matter."""
    return " ".join(sorted(names(searcher, query, **options)))


def marked(hit):
    return [hit.snippet[start:end] for start, end in hit.marks]
