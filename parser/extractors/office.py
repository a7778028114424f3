"""The extractor of Word, Excel, PowerPoint, OpenDocument and EPUB files.

`office_html.py` does its work, in the limited process.
"""

from importlib.util import find_spec

from parser.content import Content, ExtractOptions
from parser.errors import ParseError

#: Why a file is set aside without the extra. Chunks store it, so that such files can be found again.
NEEDS_OFFICE_EXTRA = "it needs the office extra"
MAX_UNPACKED_MB = 1000


def has_office_extra() -> bool:
    return find_spec("anydoc") is not None


def read_office(body: bytes, _content_type: str, url: str, options: ExtractOptions) -> Content:
    from parser.extractors.limited_process import read_limited

    if not has_office_extra():
        raise ParseError(NEEDS_OFFICE_EXTRA)
    return read_limited("document", "parser.extractors.office_html", body, url, options, MAX_UNPACKED_MB)
