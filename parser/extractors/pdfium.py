"""The pages of a PDF as sections, read by PDFium. Only the limited process imports it."""

import re
from contextlib import closing
from itertools import accumulate

import pypdfium2
from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY

from parser.content import WORD_BREAK, Content, ExtractOptions, Heading, tidy_lines
from parser.errors import ParseError
from parser.extractors.properties import Properties, authored, described, first_line
from parser.extractors.text import as_markdown

_LINE_END_HYPHEN = "\ufffe"  # PDFium's mark where it rejoined a word
_BROKEN_WORD = re.compile(rf"(?<![\w-])([\w-]++){_LINE_END_HYPHEN}(?=([\w-]+))")
_COMPOUND = re.compile(r"(?<!\w)\w++(?:-\w++)+")


def content_of(body: bytes, options: ExtractOptions, max_pages: int, max_chars: int) -> Content:
    try:
        with closing(pypdfium2.PdfDocument(body)) as document:
            title, subject, created = (
                _field(document, name) for name in ("Title", "Subject", "CreationDate")
            )
            pages = _with_compounds(_pages_of(document, max_pages, max_chars))
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY)
        raise ParseError("the PDF needs a password" if locked else "the PDF is damaged") from error
    return described(_sectioned(pages, options), Properties(authored(title), subject, "", created), options)


def _field(document: pypdfium2.PdfDocument, name: str) -> str:
    try:
        return str(document.get_metadata_value(name))
    except UnicodeDecodeError:
        return ""  # the text may still be whole


def _pages_of(document: pypdfium2.PdfDocument, max_pages: int, max_chars: int) -> list[str]:
    if len(document) > max_pages:
        raise ParseError(f"the PDF has more than {max_pages:,} pages")
    texts, chars = [], 0
    for page in document:
        with closing(page), closing(page.get_textpage()) as words:
            chars += words.count_chars()
            if chars > max_chars:
                raise ParseError(f"the PDF has more than {max_chars:,} characters")
            texts.append(tidy_lines(words.get_text_range()))
    return texts


def _with_compounds(pages: list[str]) -> list[str]:
    """Put back the hyphens at the ends of lines that surely belong to their words."""
    compounds = {word.lower() for page in pages if "-" in page for word in _COMPOUND.findall(page)}

    def mended(broken: re.Match[str]) -> str:
        left, right = broken.groups()
        is_name = right.istitle() or right[0].isdigit()
        is_compound = is_name or "-" in left + right or f"{left}-{right}".lower() in compounds
        return f"{left}-" if is_compound else broken[0]

    return [_BROKEN_WORD.sub(mended, page) if _LINE_END_HYPHEN in page else page for page in pages]


def _sectioned(pages: list[str], options: ExtractOptions) -> Content:
    """Pages without text get no section, but a PDF of images only keeps its first."""
    filled = {number: page for number, page in enumerate(pages, 1) if page} or {1: ""}
    joined = [page.replace(_LINE_END_HYPHEN, "") for page in filled.values()]
    texts = (
        [page.replace(_LINE_END_HYPHEN, WORD_BREAK) for page in filled.values()]
        if options.word_breaks
        else joined
    )
    offsets = accumulate((len(text) + 1 for text in texts), initial=0)
    parts = [as_markdown(page) for page in joined] if options.markdown else []
    return Content(
        title=first_line("\n".join(joined[:5])),
        text="\n".join(texts),
        headings=tuple(Heading("", f"page={n}", offset) for n, offset in zip(filled, offsets, strict=False)),
        markdown_parts=("", *(f"{part}\n" for part in parts[:-1]), parts[-1]) if parts else (),
    )
