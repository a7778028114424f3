"""Positional inverted index: builds immutable chunks from pages, and reads them as one index.

It does not parse queries or rank. Start at `write/index_writer.py` or `read/index_reader.py`.
docs/chunk-format.md has the bytes.
"""

from typing import TYPE_CHECKING

from indexer.analysis.analyzer import Analyzer, Token
from indexer.codec.postings_reader import Postings
from indexer.document import TYPES, Document
from indexer.errors import CorruptIndexError, IndexFailure, IndexInputError
from indexer.read.index_reader import IndexReader
from indexer.read.opening import open_index
from indexer.read.verify import verify
from parser import Heading, Link, Restrictions, origin_of, section_link
from parser.content import WORD_BREAK
from parser.dates import read_date
from parser.lazy import lazy_exports

if TYPE_CHECKING:
    from indexer.write.chunk_builder import Observer
    from indexer.write.index_writer import IndexWriter, Update, UpdateMode
else:
    __getattr__ = lazy_exports(__name__, "write.chunk_builder write.index_writer")

__all__ = [
    "TYPES",
    "WORD_BREAK",
    "Analyzer",
    "CorruptIndexError",
    "Document",
    "Heading",
    "IndexFailure",
    "IndexInputError",
    "IndexReader",
    "IndexWriter",
    "Link",
    "Observer",
    "Postings",
    "Restrictions",
    "Token",
    "Update",
    "UpdateMode",
    "open_index",
    "origin_of",
    "read_date",
    "section_link",
    "verify",
]
