"""Code blocks: undoing a syntax highlighter's markup, and finding the language."""

import re
from functools import lru_cache
from itertools import islice

from turbohtml import Element, Text

# What highlighters add to the code, and leave out when the reader copies it.
_DECORATIONS = (
    "button, .linenos, .lineno, .ln, .lnt, .line-number, .line-numbers-rows, .linenumber, .gutter, "
    ".hljs-ln-numbers, .source-line-no, .react-syntax-highlighter-line-number, "
    '[style*="user-select:none"], [style*="user-select: none"]'
)
_GUTTERS = "td.linenos, td.gutter, td.rouge-gutter, td.lntd:first-child, .linenodiv"
_LINES = ("br", "div", "p", "li", "tr")
# The conventions of CommonMark and Prism, Sphinx, GitHub, SyntaxHighlighter, MediaWiki and Pandoc.
_LANGUAGE = re.compile(r"(?:\b(?:language|lang|highlight(?:-source)?)-|\bbrush: ?|\bsourceCode )([\w+#.-]+)")
_NAME = re.compile(r"[\w+#.-]{1,30}")
_HUMAN = re.compile(r"(?!go|js|md|py|rb|sh|ts)\w\w(?:-.*)?|zxx")  # the proper use of `lang`
_NO_LANGUAGE = frozenset({"default", "none", "plaintext", "nohighlight", "undefined", "auto"})
_MAX_WRAPPERS = 6  # Sphinx's numbered listing is a table inside two divs


def normalize_code(block: Element) -> None:
    """Leave a `pre` that holds only its text, and has the class `language-NAME` if that is known."""
    wrappers = [each for each in islice(block.ancestors, _MAX_WRAPPERS) if type(each) is Element]
    if block.closest(_GUTTERS):
        block.extract()
        return
    _remove_labels(block)
    language = _language_of([*islice(block.iter_elements("code"), 1), block, *wrappers])
    if len(block) != 1 or type(block[0]) is not Text:
        if block.select_one("[data-nosnippet]"):
            block.attrs["data-nosnippet"] = "true"
        if not block.remove(_DECORATIONS).text:  # a column of line numbers
            block.extract()
            return
        _end_lines(block)
        block.text = block.text
    block.tag, block.attrs["class"] = "pre", language and f"language-{language}"
    for wrapper in wrappers[:2]:
        if wrapper.tag == "code":  # in which it would be inline code
            wrapper.tag = "div"


def _remove_labels(block: Element) -> None:
    """VitePress writes the language before the code, and the line numbers after it."""
    before, after = block.previous_sibling, block.next_sibling
    if type(before) is Element and before.tag == "span" and before.has_class("lang"):
        before.extract()
    if (
        type(after) is Element
        and after.attr("aria-hidden") == "true"
        and "".join(after.text.split()).isdigit()
    ):
        after.extract()


def _end_lines(block: Element) -> None:
    """Write out the line breaks that elements stand for."""
    lines = list(block.iter_elements(_LINES))
    if not lines and "\n" not in block.text:
        lines = block.select(".line, .code-line")  # which a style sheet makes blocks
    for line in reversed(lines):  # inner ones first
        following = line.next_sibling
        is_ended = line.text.endswith("\n") or (type(following) is Text and following.data.startswith("\n"))
        if line.tag == "br":
            line.insert_after(Text("\n"))
        elif not is_ended:
            line.append(Text("\n"))


@lru_cache(1000)
def _language_in(classes: str) -> str:
    return found[1] if (found := _LANGUAGE.search(classes)) else ""


def _language_of(elements: list[Element]) -> str:
    for element in elements:
        named = element.attr("data-language") or element.attr("data-lang")
        if not named and (classes := element.attr("class")):
            named = _language_in(classes)
        if not named and element.tag == "pre" and (tag := element.attr("lang")) and not _HUMAN.fullmatch(tag):
            named = tag  # as GitHub writes it
        if named and _NAME.fullmatch(named):
            return "" if named.lower() in _NO_LANGUAGE else named.lower()
    return ""
