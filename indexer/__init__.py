"""Turns pages into immutable positional chunks, and reads them back as one index.

It does not parse queries or rank. To follow a build start at `builder.py`, and for a search at `index.py`.
docs/chunk-format.md has the bytes.
"""

from indexer.analysis import Analyzer, Token
from indexer.builder import Builder, Observer, Update
from indexer.chunk import Passage
from indexer.document import Document
from indexer.errors import Damaged, IndexFailure, Refused
from indexer.in_memory import write_index
from indexer.index import Index
from indexer.opening import Verdict, open_index, verify
from indexer.postings import Postings
from indexer.reader import Location, StreamReader
from parser import Heading, Link

__all__ = [
    "Analyzer",
    "Builder",
    "Damaged",
    "Document",
    "Heading",
    "Index",
    "IndexFailure",
    "Link",
    "Location",
    "Observer",
    "Passage",
    "Postings",
    "Refused",
    "StreamReader",
    "Token",
    "Update",
    "Verdict",
    "open_index",
    "verify",
    "write_index",
]
