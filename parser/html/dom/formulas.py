"""Formulas, which pages give up to three times: as MathML, as TeX, and drawn."""

import re
from typing import cast

from turbohtml import Document, Element, Text

#: The one element that stands for a formula. It holds its text, and the attribute `tex` if that is known.
FORMULA = "tex-formula"
# MathML; MathJax 2's sources; and TeX that Sphinx, Pandoc, MkDocs and GitHub leave for a script to draw.
_MARKS = 'math, script[type^="math/tex"], .math, .arithmatex, math-renderer'

_TYPESETTERS = "script[src*=mathjax i], script[src*=katex i]"
_WITH_TEX = "//body//text()[contains(., '\\(') or contains(., '\\[') or contains(., '$$')]/parent::*"
_LITERAL = f"pre, code, tt, kbd, samp, textarea, script, style, math, {FORMULA}"
_BARE = re.compile(r"(\\\((?:(?!\\\().)+?\\\)|\\\[(?:(?!\\\[).)+?\\\]|\$\$[^$]+\$\$)", re.DOTALL)
_WRAPPERS = ".katex-display, .katex, mjx-container, .mwe-math-element"  # of KaTeX, MathJax 3 and MediaWiki
_DRAWN_BEFORE_SOURCE = "[class*=MathJax], .mjx-chtml"
_DELIMITED = re.compile(r"\s*(?:\\\((.*)\\\)|\$([^$]+)\$|\\\[(.*)\\\]|\$\$(.*)\$\$)\s*", re.DOTALL)
_COMMENT = re.compile(r"(?<!\\)%.*\n")  # which would swallow the lines that are joined to it


def normalize_formulas(document: Document) -> None:
    is_typeset = False
    for element in document.select(f"{_MARKS}, {_TYPESETTERS}"):
        if element.tag == "script" and element.attr("src"):
            is_typeset = True
        else:
            _normalize(element)
    for holder in cast("list[Element]", document.xpath(_WITH_TEX)) if is_typeset else ():
        if not holder.closest(_LITERAL):
            for text in [node for node in holder if type(node) is Text]:
                _find_bare_tex(text)


def _find_bare_tex(text: Text) -> None:
    """What a typesetter's script would find between its delimiters."""
    for number, piece in enumerate(_BARE.split(text.data)):
        if number % 2:
            text.insert_before(marked := Element("span", None, [Text(piece)]))
            _normalize(marked)
        else:
            text.insert_before(Text(piece))
    text.extract()


def _normalize(element: Element) -> None:
    if element.closest("body") is None:
        return  # it left the page with the one around it
    if element.tag == "math":
        _from_mathml(element)
    elif element.tag == "script":
        while type(before := element.previous_sibling) is Element and before.matches(_DRAWN_BEFORE_SOURCE):
            before.extract()
        _replace(element, [Text(element.text)], element.text, "display" in (element.attr("type") or ""))
    elif element.tag == "img":
        if alt := element.attr("alt"):
            _replace(element, [Text(alt)], alt, False)
    elif found := _DELIMITED.fullmatch(element.text):
        tex = found[found.lastindex or 1]
        _replace(element, [Text(tex)], tex, found.lastindex not in (1, 2))


def _from_mathml(math: Element) -> None:
    source = math.select_one('annotation[encoding*="tex" i]')
    tex = source.text if source else math.attr("alttext") or ""
    outer = math
    while outer.parent and (wrapper := outer.parent.closest(_WRAPPERS)):
        outer = wrapper
    place = Element("span")
    outer.replace_with(place)
    _replace(place, [math], tex, math.attr("display") == "block" or outer.has_class("katex-display"))


def _replace(element: Element, shown: list[Element] | list[Text], tex: str, is_block: bool) -> None:
    line = " ".join(_COMMENT.sub(" ", tex).split())
    formula = Element(FORMULA, {"tex": line, "display": "block" * is_block}, shown)
    element.replace_with(Element("div", None, [formula]) if is_block else formula)
