"""Formulas, which pages give up to three times: as MathML, as TeX, and drawn."""

import re

from turbohtml import Element, Text

#: The one element that stands for a formula. It holds its text, and the attribute `tex` if that is known.
FORMULA = "tex-formula"
#: MathML; MathJax 2's sources; and TeX that Sphinx, Pandoc and MkDocs leave for a script to draw.
FORMULA_MARKS = 'math, script[type^="math/tex"], .math, .arithmatex'

_WRAPPERS = ".katex-display, .katex, mjx-container, .mwe-math-element"  # of KaTeX, MathJax 3 and MediaWiki
_DRAWN_BEFORE_SOURCE = "[class*=MathJax], .mjx-chtml"
_DELIMITED = re.compile(r"\s*(?:\\\((.*)\\\)|\\\[(.*)\\\]|\$\$(.*)\$\$)\s*", re.DOTALL)


def normalize_formula(element: Element) -> None:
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
        _replace(element, [Text(tex)], tex, found.lastindex != 1)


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
    formula = Element(FORMULA, {"tex": " ".join(tex.split()), "display": "block" * is_block}, shown)
    element.replace_with(Element("div", None, [formula]) if is_block else formula)
