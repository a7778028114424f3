"""The plain text extractor, and titles for documents that declare none."""

import re
from dataclasses import replace

from parser.content import Content, ExtractOptions, one_line, tidy_lines
from parser.html.dom import decode_text

_MAX_TITLE_CHARS = 200  # a longer first line is a paragraph
_FRONT_MATTER = re.compile(r"(---|\+\+\+)\n((?:.*\n){1,100}?)\1$", re.MULTILINE)  # YAML or TOML, in Markdown
_TITLE_FIELD = re.compile(r"^title ?[:=] ?(.*\w.*)", re.MULTILINE)
# What stands above a heading: a comment, label, directive or field of reStructuredText; a comment or badge
# of Markdown; an import of MDX.
_PREAMBLE = re.compile(r"""\s*(?:\.\.\s|:[\w -]+:\s|<!--|\[?!\[|import .*["'])""")
_HEADING = re.compile(r"^(?:# .+|.*(?=\n([=*#~^-])\1\1+$))", re.MULTILINE)
_MAX_PREAMBLE_CHARS = 5000  # room for a licence
_SHARP = re.compile(r"\b[A-Z]#$")  # as in C#


def read_text(body: bytes, content_type: str, _url: str, _options: ExtractOptions) -> Content:
    text = decode_text(body, content_type)
    return titled_by_first_line(Content(title=_heading_after_preamble(text), text=tidy_lines(text)))


def _undecorated(line: str) -> str:
    return line.strip("#=*-_~ ") + ("#" if _SHARP.search(line[-3:]) else "")


def _heading_after_preamble(text: str) -> str:
    """The first heading of a text that opens with markup which its readers never see."""
    head = text[:_MAX_PREAMBLE_CHARS]
    if not _PREAMBLE.match(head):
        return ""
    found = _HEADING.finditer("\n".join(map(one_line, head.splitlines())))
    headings = (_undecorated(each[0]) for each in found if not _PREAMBLE.match(each[0]))
    return next(filter(None, headings), "")[:_MAX_TITLE_CHARS]


def titled_by_first_line(content: Content) -> Content:
    if content.title:
        return content
    text = content.text
    if matter := _FRONT_MATTER.match(text):
        named = _TITLE_FIELD.search(matter[2])
        text = named[1].strip("\"'") if named else text[matter.end() :]
    lines = map(_undecorated, text.split("\n", 5)[:5])
    title = next(filter(None, lines), "")
    return replace(content, title=title if len(title) <= _MAX_TITLE_CHARS else "")
