"""The plain text extractor, and Markdown escaping for text that has no markup."""

import re

from parser.content import Content, ExtractOptions, one_line, tidy_lines
from parser.extractors.properties import (
    MAX_TITLE_CHARS,
    described,
    first_line,
    split_front_matter,
    undecorated,
)
from parser.html.dom import decode_text

# What stands above a heading: a comment, label, directive or field of reStructuredText; a comment or badge
# of Markdown; an import of MDX.
_PREAMBLE = re.compile(r"""\s*(?:\.\.\s|:[\w -]+:\s|<!--|\[?!\[|import .*["'])""")
_HEADING = re.compile(r"^(?:# .+|.*(?=\n([=*#~^-])\1\1+$))", re.MULTILINE)
_MAX_PREAMBLE_CHARS = 5000  # room for a licence
_BLANK_LINE = re.compile(r"\n\s*\n")
# The place before each character that GitHub's Markdown could take for markup.
_MARKUP = re.compile(r"(?=[\\`*\[<|~]|&#?\w+;|(?<![^\W_])_|_(?![^\W_]))|^(?=[#>+=:-])", re.MULTILINE)
_LIST_NUMBER = re.compile(r"^\d+(?=[.)](?: |$))", re.MULTILINE)


def read_text(body: bytes, content_type: str, _url: str, options: ExtractOptions) -> Content:
    text = decode_text(body, content_type)
    declared, rest = split_front_matter(text)
    markdown = (as_markdown(text),) if options.markdown else ()
    lines = tidy_lines(text)
    title = _heading_after_preamble(rest) or first_line(lines if len(rest) == len(text) else tidy_lines(rest))
    return described(Content(title, text=lines, markdown_parts=markdown), declared, options)


def as_markdown(text: str) -> str:
    """Markdown that shows this text, in paragraphs where it has blank lines."""
    paragraphs = "\n\n".join(filter(None, map(tidy_lines, _BLANK_LINE.split(text))))
    return _LIST_NUMBER.sub(r"\g<0>\\", _MARKUP.sub(r"\\", paragraphs)) + "\n" if paragraphs else ""


def _heading_after_preamble(text: str) -> str:
    """The first heading of a text that opens with markup which its readers never see."""
    head = text[:_MAX_PREAMBLE_CHARS]
    if not _PREAMBLE.match(head):
        return ""
    found = _HEADING.finditer("\n".join(map(one_line, head.splitlines())))
    headings = (undecorated(each[0]) for each in found if not _PREAMBLE.match(each[0]))
    return next(filter(None, headings), "")[:MAX_TITLE_CHARS]
