"""The table of formats. A format's module is imported only when it is used."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Concatenate, NamedTuple

if TYPE_CHECKING:
    from seine.exports.selection import Selection


class ExportFormat(NamedTuple):
    function: str
    item: str  # what its function counts
    summary: str
    flags: tuple[str, ...] = ()  # those that only some formats take
    to_url: bool = False  # OUT is an address, and no file that is replaced

    def load(self) -> Callable[Concatenate["Selection", str | None, ...], int]:
        function: Callable[..., int] = resolve_name(f"seine.exports.{self.function}")
        return function


#: About 500 tokens of English, which most embedding models take whole.
PASSAGE_CHARS = 2000
_TABLE = ("--columns", "--select", "--since")

FORMATS = {
    "markdown": ExportFormat(
        "markdown:export", "page", "each page's main content as a file in the folder OUT, and an llms.txt"
    ),
    "passages": ExportFormat(
        "passages:export",
        "passage",
        "that Markdown cut at sections, as JSON Lines",
        ("--max-chars", "--since"),
    ),
    "jsonl": ExportFormat(
        "jsonl:export", "page", "a line of JSON for each page: url, title, text and more", _TABLE
    ),
    "parquet": ExportFormat("parquet:export", "page", "the same columns as Parquet", _TABLE),
    "csv": ExportFormat("csv:export", "page", "the same columns as CSV, for spreadsheets", _TABLE),
    "warc": ExportFormat("warc:export", "page", "WARC 1.1, with a CDXJ index beside OUT"),
    "wacz": ExportFormat("wacz:export", "page", "that WARC and its index as one file, for ReplayWeb.page"),
    "mirror": ExportFormat(
        "mirror:export", "page", "a copy of the sites in the folder OUT, to browse offline"
    ),
    "links": ExportFormat(
        "links:export", "link", "the link graph with anchor text, as CSV", ("--broken", "--redirects")
    ),
    "html": ExportFormat(
        "html:export", "page", "a numbered file for each page in the folder OUT, and a listing"
    ),
    "raw": ExportFormat(
        "raw:export", "page", r"a line for each page: title, text and URL with \3 between them"
    ),
    "index": ExportFormat("words:export_index", "word", "JSON of word -> URL -> positions, from the index"),
    "counts": ExportFormat("words:export_counts", "page", "JSON of URL -> number of words, from the index"),
    "sql": ExportFormat("sql:export", "page", "pages, words and links, in the database OUT", to_url=True),
    "opensearch": ExportFormat(
        "opensearch.mirror:export",
        "page",
        "pages and their sections, in the OpenSearch index OUT",
        ("--private",),
        to_url=True,
    ),
}

BROKEN_LINKS = ExportFormat(
    "link_reports:export_broken", "broken link", "dead links, with the pages that hold them"
)
REDIRECTS = ExportFormat(
    "link_reports:export_redirects", "redirected link", "links that redirect, with each hop"
)
