"""Turns pages into immutable positional chunks, and reads them back as one index.

It does not parse queries or rank. To follow a build start at `builder.py`, and for a search at `index.py`.
docs/chunk-format.md has the bytes.
"""

from indexer.analysis.analyzer import Analyzer, Token
from indexer.chunk.reader import Passage
from indexer.codec.postings_reader import Postings
from indexer.document import Document
from indexer.errors import CorruptIndexError, IndexFailure, IndexInputError
from indexer.in_memory import write_index
from indexer.read.index_reader import IndexReader
from indexer.read.postings_cursor import Occurrence, PostingsCursor
from indexer.read.verify import IndexVerifyReport, open_index, verify
from indexer.write.index_writer import IndexWriter, Observer, Update
from parser import Heading, Link

__all__ = [
    "Analyzer",
    "CorruptIndexError",
    "Document",
    "Heading",
    "IndexFailure",
    "IndexInputError",
    "IndexReader",
    "IndexVerifyReport",
    "IndexWriter",
    "Link",
    "Observer",
    "Occurrence",
    "Passage",
    "Postings",
    "PostingsCursor",
    "Token",
    "Update",
    "open_index",
    "verify",
    "write_index",
]
