"""The text of a PDF, read by PDFium. Imported only when one turns up."""

import re
import threading
from contextlib import closing

import pypdfium2
from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY

from parser.content import Content, one_line, tidy_lines
from parser.errors import ParseError

# Processor manuals, the longest PDFs in common use, have up to 17,000 pages and 25 million characters.
MAX_PDF_PAGES = 25_000
MAX_PDF_CHARS = 50_000_000

# What word processors put in the title field when the author gave none.
_NO_TITLE = re.compile(r"untitled.{0,12}|microsoft \w+ - .*|.*\.(?:docx?|dvi|indd|odt|pdf|pptx?|tex)", re.I)
_LINE_END_HYPHEN = "\ufffe"  # PDFium's mark where it rejoined a word
_PDFIUM = threading.Lock()  # PDFium may not be entered by two threads, even for different files


def read_pdf(body: bytes) -> Content:
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(body)) as document:
            title = _field(document, "Title")
            return Content(
                title="" if _NO_TITLE.fullmatch(title) else title,
                description=_field(document, "Subject"),
                text=_text_of(document),
            )
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY)
        raise ParseError("the PDF needs a password" if locked else "the PDF is damaged") from error


def _field(document: pypdfium2.PdfDocument, name: str) -> str:
    try:
        return one_line(document.get_metadata_value(name))
    except UnicodeDecodeError:
        return ""  # the text may still be whole


def _text_of(document: pypdfium2.PdfDocument) -> str:
    if len(document) > MAX_PDF_PAGES:
        raise ParseError(f"the PDF has more than {MAX_PDF_PAGES:,} pages")
    texts, chars = [], 0
    for page in document:
        with closing(page), closing(page.get_textpage()) as words:
            chars += words.count_chars()
            if chars > MAX_PDF_CHARS:
                raise ParseError(f"the PDF has more than {MAX_PDF_CHARS:,} characters")
            texts.append(tidy_lines(words.get_text_range().replace(_LINE_END_HYPHEN, "")))
    return "\n".join(filter(None, texts))
