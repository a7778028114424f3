"""The table of formats. A format's module is imported only when it is used."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from seine.exports.selection import Selection


class Format(NamedTuple):
    function: str
    item: str  # what its function counts
    summary: str

    def load(self) -> Callable[["Selection", str | None], int]:
        function: Callable[[Selection, str | None], int] = resolve_name(f"seine.exports.{self.function}")
        return function


FORMATS = {
    "jsonl": Format("jsonl:export", "page", "a line of JSON for each page: url, title, text and more"),
    "parquet": Format("parquet:export", "page", "the same columns as Parquet"),
    "warc": Format("warc:export", "page", "WARC 1.1, with a CDXJ index beside OUT"),
    "links": Format("links:export", "link", "the link graph with anchor text, as CSV"),
    "html": Format("html:export", "page", "a numbered file for each page in the folder OUT, and a listing"),
    "raw": Format("raw:export", "page", r"a line for each page: title, text and URL with \3 between them"),
    "index": Format("words:export_index", "word", "JSON of word -> URL -> positions, from the chunks"),
    "counts": Format("words:export_counts", "page", "JSON of URL -> number of words, from the chunks"),
    "sql": Format("sql:export", "page", "pages, words and links, in the database OUT"),
}

BROKEN_LINKS = Format("links:export_broken", "broken link", "dead links, with the pages that hold them")
