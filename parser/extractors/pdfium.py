"""The text of a PDF, read by PDFium. Only the process that `pdf.py` starts imports it."""

import re
from contextlib import closing

import pypdfium2
from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY

from parser.content import Content, one_line, tidy_lines
from parser.errors import ParseError

# What word processors put in the title field when the author gave none.
_NO_TITLE = re.compile(r"untitled.{0,12}|microsoft \w+ - .*|.*\.(?:docx?|dvi|indd|odt|pdf|pptx?|tex)", re.I)
_LINE_END_HYPHEN = "\ufffe"  # PDFium's mark where it rejoined a word


def content_of(body: bytes, max_pages: int, max_chars: int) -> Content:
    try:
        with closing(pypdfium2.PdfDocument(body)) as document:
            title = _field(document, "Title")
            return Content(
                title="" if _NO_TITLE.fullmatch(title) else title,
                description=_field(document, "Subject"),
                text=_text_of(document, max_pages, max_chars),
            )
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY)
        raise ParseError("the PDF needs a password" if locked else "the PDF is damaged") from error


def _field(document: pypdfium2.PdfDocument, name: str) -> str:
    try:
        return one_line(document.get_metadata_value(name))
    except UnicodeDecodeError:
        return ""  # the text may still be whole


def _text_of(document: pypdfium2.PdfDocument, max_pages: int, max_chars: int) -> str:
    if len(document) > max_pages:
        raise ParseError(f"the PDF has more than {max_pages:,} pages")
    texts, chars = [], 0
    for page in document:
        with closing(page), closing(page.get_textpage()) as words:
            chars += words.count_chars()
            if chars > max_chars:
                raise ParseError(f"the PDF has more than {max_chars:,} characters")
            texts.append(tidy_lines(words.get_text_range().replace(_LINE_END_HYPHEN, "")))
    return "\n".join(filter(None, texts))
