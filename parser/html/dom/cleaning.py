"""DOM rewriting, so that the tree holds what a reader sees and nothing else."""

import re

from turbohtml import Document, Element, PlainText, Text

from parser.html.dom.anchors import remove_permalinks
from parser.html.dom.code_blocks import normalize_code
from parser.html.dom.formulas import normalize_formulas
from parser.html.layout import Label

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
#: The element that holds an image's description as text, right after the image.
ALT = "image-alt"
#: The attribute in which later steps find what an element's tag or role said of it.
HINT = "data-seine-hint"

_ANY_HEADING = ", ".join(HEADINGS)
_LANDMARKS = frozenset({"nav", "header", "footer", "aside"})
_KEEP_THEIR_TAG = frozenset({*HEADINGS, "html", "body", "a", "pre", "table", "tr", "td", "th"})
_LANDMARK_ROLES = ("navigation", "banner", "contentinfo", "complementary", "search")
_TAG_OF_ROLE = {**dict.fromkeys(_LANDMARK_ROLES, "nav"), "main": "main", "dialog": "dialog"}
# Fallbacks that no browser shows, and pronunciation notes, which would break up the word they annotate.
_UNRENDERED = "head, script, style, title, iframe, video, audio, datalist, noembed, noframes, rt, rp"
# Boxes that the renderers would run into their neighbours.
_CONTROLS = frozenset({"select", "button", "textarea", "input", "dialog"})
_TASK = "li [type=checkbox i][disabled]"  # in a task list
_BOXES = frozenset({"center", "hgroup", "search", "form", "fieldset", "legend", "optgroup", "option"})
_CODE = frozenset({"pre", "listing", "xmp", "plaintext"})
_REWRITTEN = (*_LANDMARKS, *_CONTROLS, *_BOXES, *_CODE, "noscript", "svg", "math", "sup", "img")
_FOREIGN_LABELS = "text, tspan[x], foreignObject, mtext"  # a tspan with its own x starts a line
_MARKED = "[hidden], [role], [style*=none i], [data-nosnippet], span.mw-editsection"
_DISPLAY_NONE = re.compile(r"(?:^|;)\s*display\s*:\s*none", re.IGNORECASE)
_PANEL_ROLES = frozenset({"tabpanel", "region"})  # of a tab and an accordion (ARIA Authoring Practices)
_MIN_NOTED_LETTERS = 3  # after fewer, a superscript is part of the word: km2, 1st, Mme
_EXPONENT = re.compile(r"[-+\u2212\u2013]?(?:\d|[kmnxN]\b)")  # and no ordinal's ending
_MAX_NOTICE_CHARS = 400  # "This site needs JavaScript", at its wordiest
# Neighbours that style sheets lay out as boxes. In running text and in code, spans also split single words.
_SIDE_BY_SIDE = 'a[href]:not([href=""]) + a[href], :is(span, a, label) + :is(span, a, label)'
_RUNNING_TEXT = frozenset({*HEADINGS, "p", "dt", "b", "strong", "i", "em", "font"})
_FLEX = re.compile(r"flex|grid|\bgap-|\btags\b|\bbadges\b", re.IGNORECASE)
_NAVIGATION = "nav, [role=navigation], [role=contentinfo], footer:not(:is(article, main, section) *)"
_UNBULLETED = PlainText(bullet="")


def fold_navigation(document: Document) -> None:
    """Leave only the text of menus and footers, which spares later steps half of a page's elements."""
    for element in document.select(_NAVIGATION):
        is_shown = element.closest("body") and not _is_hidden(element)
        if is_shown and element.tag != "body" and not next(element.iter_elements(("h1", "main")), None):
            element.text = element.to_text(_UNBULLETED)
            element.wrap_children(Element("a", {"href": "#"}))  # it still counts as links


def clean(document: Document) -> None:
    """Remove what is hidden, make every landmark a nav and every other box a div, and set words apart."""
    normalize_formulas(document)
    _apply_attributes(document)
    document.remove(_UNRENDERED)
    remove_permalinks(document)
    # A list, as the iterator would end at an element that has left the tree with the one around it.
    for element in list(document.iter_elements(_REWRITTEN)):
        if element.parent is None:
            continue
        tag = element.tag
        if tag in _CODE:
            normalize_code(element)
        elif tag == "img":
            _describe(element)
        elif tag in _BOXES:
            element.tag = "div"
        elif tag == "button" and _is_whole_heading(element):
            element.tag = "div"  # an accordion's question, which is content
        elif tag == "input" and element.matches(_TASK):
            element.insert_before(Text("☐ " if element.attr("checked") is None else "☑ "))
            element.extract()
        elif tag in _CONTROLS:
            element.tag, element.attrs[HINT] = "div", Label.FRAME
        elif tag in _LANDMARKS:
            # Within the content, a header or aside belongs to it (HTML Accessibility API Mappings).
            is_content = tag != "nav" and element.closest("article, main, section")
            element.tag = "div" if is_content else "nav"
            if is_content and tag == "footer":
                element.attrs[HINT] = Label.FURNITURE
        elif tag == "sup":
            _set_apart_from_words(element)
        elif tag != "noscript":
            _keep_what_is_drawn(element)
        elif _is_notice(element):
            element.extract()
        else:
            element.tag = "div"
    for element in document.select(_SIDE_BY_SIDE):
        if _stands_apart(element):
            element.insert_before(Text(" "))


def _apply_attributes(document: Document) -> None:
    controlled: set[str] | None = None
    for element in document.select(_MARKED):
        if element.attr("data-nosnippet") is not None:
            element.attrs["data-nosnippet"] = "true"  # the renderer labels no attribute without a value
        if _is_hidden(element):
            if (name := element.attr("id")) and controlled is None:
                controllers = document.select("[aria-controls]")
                controlled = {each for it in controllers for each in (it.attr("aria-controls") or "").split()}
            if not (controlled and name in controlled):  # else it is one click away
                element.extract()
                continue
        if (tag := _TAG_OF_ROLE.get(element.attr("role") or "")) and element.tag not in _KEEP_THEIR_TAG:
            element.tag = tag


def _is_hidden(element: Element) -> bool:
    if element.tag in ("html", "body"):
        return False  # hidden only until a script has run, against flicker or framing
    if element.attr("role") in _PANEL_ROLES:
        return False  # content that is one click away
    if element.has_class("mw-editsection"):
        return True  # MediaWiki's link in or beside each heading
    hidden = element.attr("hidden")
    if hidden is not None:
        # React streams finished content in <div hidden id="S:n"> and then moves it into place.
        return hidden.lower() != "until-found" and not (element.attr("id") or "").startswith("S:")
    return _DISPLAY_NONE.search(element.attr("style") or "") is not None


def _is_whole_heading(button: Element) -> bool:
    heading = button.closest(_ANY_HEADING)
    return heading is not None and heading.text.strip() == button.text.strip()


def _is_notice(noscript: Element) -> bool:
    """Not a whole page for clients without scripts, which may well mention them in its footer."""
    text = noscript.text.strip()
    is_brief = len(text) < _MAX_NOTICE_CHARS and "javascript" in text.lower()
    return is_brief and not noscript.select_one(":is(main, article) :is(p, pre) ~ *, main ~ footer")


def _describe(image: Element) -> None:
    """Not the icon of a permalink, nor a picture of something that the page also gives as text."""
    following = image.next_sibling
    if type(following) is Element and following.tag == "noscript" and following.select_one("img"):
        image.extract()  # a lazy loader's placeholder
    elif (alt := image.attr("alt")) and not image.matches('[aria-hidden=true i], a[href^="#"] > *'):
        image.insert_after(Element(ALT, None, [Text(f" {alt} ")]))


def _keep_what_is_drawn(element: Element) -> None:
    """Of a drawing or formula, with its labels apart."""
    if (
        (label_text := element.attr("aria-label"))
        and (cell := element.closest("td"))
        and not cell.text.strip()
    ):
        element.insert_after(Text(label_text))  # the tick or cross of a comparison
    if not len(element) or (element.parent and element.parent.closest("svg, math")):
        return  # done with the outer one
    element.remove("desc, metadata, annotation, annotation-xml")
    for label in element.select(_FOREIGN_LABELS):
        label.insert_before(Text(" "))
        label.append(Text(" "))


def _set_apart_from_words(raised: Element) -> None:
    """Glued to a footnote's mark, a word could not be found. Glued to its exponent, a number is another."""
    before, mark, after = raised.previous_sibling, raised.text, raised.next_sibling
    ending = "" if before is None else before.text[-_MIN_NOTED_LETTERS:]
    if ending[-1:].isdigit() and _EXPONENT.match(mark):
        raised.insert_before(Text("^"))
    elif mark[:1].isalnum() and _is_word(ending):
        raised.insert_before(Text(" "))
    if after is not None and mark[-1:].isalnum() and _is_word(after.text[:_MIN_NOTED_LETTERS]):
        raised.insert_after(Text(" "))


def _is_word(letters: str) -> bool:
    return len(letters) == _MIN_NOTED_LETTERS and letters.isalpha()


def _stands_apart(element: Element) -> bool:
    """Whether an element that touches its neighbour starts a word of its own."""
    before, parent = element.previous_sibling, element.parent
    if type(before) is not Element or type(parent) is not Element:
        return False
    if not (opening := element.text[:2])[:1].isalnum() or not (ending := before.text[-2:]).strip():
        return False
    if element.tag == before.tag == "a" or _FLEX.search(f"{parent.attr('class')} {parent.attr('style')}"):
        return True
    are_words = len(joint := ending + opening) == 4 and joint.isalnum()  # a single letter is an initial
    return are_words and parent.tag not in _RUNNING_TEXT and parent.closest("p, dt, code") is None
