"""The table of formats. A format's module is imported only when it is used."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from seine.exports.selection import Selection


class ExportFormat(NamedTuple):
    function: str
    item: str  # what its function counts
    summary: str

    def load(self) -> Callable[["Selection", str | None], int]:
        function: Callable[[Selection, str | None], int] = resolve_name(f"seine.exports.{self.function}")
        return function


FORMATS = {
    "jsonl": ExportFormat("jsonl:export", "page", "a line of JSON for each page: url, title, text and more"),
    "parquet": ExportFormat("parquet:export", "page", "the same columns as Parquet"),
    "warc": ExportFormat("warc:export", "page", "WARC 1.1, with a CDXJ index beside OUT"),
    "links": ExportFormat("links:export", "link", "the link graph with anchor text, as CSV"),
    "html": ExportFormat(
        "html:export", "page", "a numbered file for each page in the folder OUT, and a listing"
    ),
    "raw": ExportFormat(
        "raw:export", "page", r"a line for each page: title, text and URL with \3 between them"
    ),
    "index": ExportFormat("words:export_index", "word", "JSON of word -> URL -> positions, from the chunks"),
    "counts": ExportFormat("words:export_counts", "page", "JSON of URL -> number of words, from the chunks"),
    "sql": ExportFormat("sql:export", "page", "pages, words and links, in the database OUT"),
}

BROKEN_LINKS = ExportFormat("links:export_broken", "broken link", "dead links, with the pages that hold them")
