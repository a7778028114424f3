"""What a file declares about itself, in front matter or in its format's fields, and titles for the rest."""

import re
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from parser.content import Content, ExtractOptions, one_line
from parser.dates import read_date
from parser.language import language_of

MAX_TITLE_CHARS = 200  # a longer first line is a paragraph
_PDF_DATE = re.compile(r"\s*(?:D:)?(\d{8})(?:\d\d)*(?:[-+Z]|$)")
_SHARP = re.compile(r"\b[A-Z]#$")  # as in C#
# What programs put in a title or description when the author gave none.
_FILLER = re.compile(
    r"untitled.{0,12}|microsoft \w+ - .*|.*\.(?:docx?|dvi|indd|od[pst]|pdf|pptx?|tex|xlsx?)"
    r"|powerpoint[ -]pr\w+|pr\w+ (?:de |do )?powerpoint|word document|slide 1"
    r"|generated (?:by|using) \S+",
    re.IGNORECASE,
)
# YAML or TOML. Two rules with prose between them are no front matter.
_FRONT_MATTER = re.compile(
    r"""(---|\+\+\+)[ \t]*\n(?=(?:(?:#.*)?\n)*+(?:[\w."'-]+ *[:=]|\[\w))"""
    r"((?:.*\n){1,1000}?)(?:\1|\.\.\.)[ \t]*$",
    re.MULTILINE,
)
_FIELD = re.compile(r"^(\w+) *[:=][ \t]*(.*(?:\n[ \t]+.*)*)", re.MULTILINE)
_TOML_TABLE = re.compile(r"^\[", re.MULTILINE)
_QUOTED = re.compile(r""""((?:[^"\\]|\\.)*+)"|'((?:[^']|'')*+)'""")


class Properties(NamedTuple):
    """Each as it is written, or ""."""

    title: str = ""
    description: str = ""
    language: str = ""
    published: str = ""


def described(content: Content, declared: Properties, options: ExtractOptions) -> Content:
    """The content with a file's properties. Its own title stands in for a missing one."""
    title = one_line(declared.title) or content.title
    content = replace(content, title=title, description=one_line(declared.description))
    if not options.facts:
        return content
    language = language_of(declared.language, _paragraphs_of(content))
    return replace(content, language=language, published=_date_of(declared.published))


def authored(field: str) -> str:
    """Its value, unless a program filled it in."""
    return "" if _FILLER.fullmatch(one_line(field)) else field


def undecorated(line: str) -> str:
    return line.strip("#=*-_~ ") + ("#" if _SHARP.search(line[-3:]) else "")


def first_line(text: str) -> str:
    title = next(filter(None, map(undecorated, text.split("\n", 5)[:5])), "")
    return title if len(title) <= MAX_TITLE_CHARS and "\t" not in title else ""  # nor is a table's row one


def _paragraphs_of(content: Content) -> list[str]:
    prose = replace(content, boilerplate=tuple((start, end) for _, start, end in content.blocks)).main_text
    return (prose or content.text).split("\n")


def _date_of(written: str) -> date | None:
    return read_date(found[1] if (found := _PDF_DATE.match(written)) else written.strip())


def split_front_matter(text: str) -> tuple[Properties, str]:
    """Only strings at the top level are read, so an error elsewhere in it costs nothing."""
    text = text.replace("\r\n", "\n")
    if not (matter := _FRONT_MATTER.match(text)):
        return Properties(), text
    top_level = _TOML_TABLE.split(matter[2], maxsplit=1)[0]
    fields = {name.lower(): _scalar(value) for name, value in _FIELD.findall(top_level)}
    keys = "title", "description summary", "lang language locale", "date pubdate publishdate published"
    values = (next(filter(None, map(fields.get, names.split())), "") for names in keys)
    return Properties(*values), text[matter.end() :]


def _scalar(written: str) -> str:
    value = one_line(written)
    if quoted := _QUOTED.match(value):
        return re.sub(r'\\(["\\])', r"\1", quoted[1]) if quoted[1] else (quoted[2] or "").replace("''", "'")
    if value.startswith((">", "|")):  # YAML's block scalars
        return value.partition(" ")[2]
    return value.partition(" #")[0]
