"""GitHub's flavour of Markdown, rendered to HTML and read as a page. Only the limited process imports it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from html import escape
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from parser.content import Content, ExtractOptions
from parser.extractors.converted import read_converted
from parser.extractors.properties import described, first_line, split_front_matter
from parser.html.dom import decode_text

_MDX_IMPORTS = re.compile(r"""\A(?:\s*+import [^"'\n]*["'][^"'\n]*["'];?\n)+""")
_OWN_ID = re.compile(r"\{#([\w.:-]+)\}$")  # as Pandoc, Hugo and Docusaurus have it
# Left open, as in "the <script> tag", each would hide the rest of the file or turn it into code.
_SWALLOWING = re.compile(
    r"<(/?)(iframe|noembed|noframes|plaintext|script|select|style|template|textarea|title|xmp"
    r"|audio|video|svg|math|datalist|rt|rp)(?=[\s/>])",
    re.IGNORECASE,
)
_MARKDOWN = MarkdownIt("js-default", {"html": True})  # CommonMark, with tables and strikethrough
# Pandoc's rule, by which "$5 and $6" is no formula: no space inside the signs, and no digit after them.
_FORMULA = re.compile(r"\$\$[^$`]{1,5000}\$\$|\$(?![\s({])[^$`\n]{1,500}(?<![\s\\/:=\"'-])\$(?!\w)")
_TASK = re.compile(r"(<li>(?:\n<p>)?)\[([ xX])\] ")


def _read_formula(state: StateInline, silent: bool) -> bool:
    """An inline rule, so that TeX's underscores and backslashes are not read as Markdown's."""
    if not (found := _FORMULA.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("html_inline", "", 0).content = f'<span class="math">{escape(found[0])}</span>'
    state.pos = found.end()
    return True


_MARKDOWN.inline.ruler.before("escape", "formula", _read_formula)


def content_of(body: bytes, content_type: str, url: str, options: ExtractOptions) -> Content:
    declared, source = split_front_matter(decode_text(body, content_type))
    tokens = _MARKDOWN.parse(_MDX_IMPORTS.sub("", source))
    _name_headings(tokens)
    html = _with_open_tags_as_text(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))
    html = _TASK.sub(lambda task: task[1] + ("☐ " if task[2] == " " else "☑ "), html)
    content = read_converted(html, url, options)
    return described(replace(content, title=content.title or first_line(content.text)), declared, options)


def _name_headings(tokens: Sequence[Token]) -> None:
    """Give each heading the id that GitHub does, unless it names its own."""
    taken: Counter[str] = Counter()
    for opening, inline in pairwise(tokens):
        if opening.type != "heading_open" or not (parts := inline.children):
            continue
        if parts[-1].type == "text" and (own := _OWN_ID.search(parts[-1].content)):
            name = stem = own[1]
            parts[-1].content = parts[-1].content[: own.start()]
        else:
            name = stem = _slug(
                "".join(each.content for each in parts if each.type in ("text", "code_inline"))
            )
        while taken[name]:
            name = f"{stem}-{taken[stem]}"
            taken[stem] += 1
        taken[name] = 1
        opening.attrSet("id", name)


def _slug(heading: str) -> str:
    kept = (char for char in heading.lower() if char in " -_" or unicodedata.category(char)[0] in "LMN")
    return "".join(kept).replace(" ", "-")


def _with_open_tags_as_text(html: str) -> str:
    closed_at = {tag[2].lower(): tag.start() for tag in _SWALLOWING.finditer(html) if tag[1]}
    return _SWALLOWING.sub(
        lambda tag: tag[0] if tag.start() <= closed_at.get(tag[2].lower(), -1) else f"&lt;{tag[0][1:]}", html
    )
