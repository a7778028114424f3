"""The PDF extractor. `pdfium.py` does its work, in the limited process."""

from parser.content import Content, ExtractOptions

# Processor manuals, the longest PDFs in common use, have up to 17,000 pages and 25 million characters.
MAX_PDF_PAGES = 25_000
MAX_PDF_CHARS = 50_000_000


def read_pdf(body: bytes, _content_type: str, _url: str, options: ExtractOptions) -> Content:
    from parser.extractors.limited_process import read_limited

    return read_limited("PDF", "parser.extractors.pdfium", body, options, MAX_PDF_PAGES, MAX_PDF_CHARS)
