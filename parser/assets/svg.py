"""SVG without scripts. An image that is opened by itself, or in an `object`, would run them."""

from collections.abc import Callable

from lxml import etree

from parser.assets.scripting import EMBEDDING_ELEMENTS, SCRIPTING_ELEMENTS, is_scripting

_EMPTY = b'<svg xmlns="http://www.w3.org/2000/svg"/>'


def static_svg(body: bytes, rewrite: Callable[[str], str]) -> bytes:
    """With each href as `rewrite` gives it. What is no XML gives an empty image."""
    if (root := _parse(body)) is None:
        return _EMPTY
    for element in list(root.iter("*")):
        if (tag := _local(element.tag)) in SCRIPTING_ELEMENTS:
            element.tag = "dropped"
            continue
        attributes = [(str(name), str(value)) for name, value in element.attrib.items()]
        element.attrib.clear()  # setting a value anew expands its entities, whose DTD is left out
        for name, value in attributes:
            if not (is_scripting(tag, _local(name), value) or _local(name) == EMBEDDING_ELEMENTS.get(tag)):
                element.set(name, rewrite(value) if _local(name) == "href" else value)
    if root.tag == "dropped":
        return _EMPTY
    etree.strip_elements(root, "dropped", etree.Entity, with_tail=False)
    return etree.tostring(root)


def svg_symbol(body: bytes, name: str) -> str:
    """The markup of the part of a sprite sheet that has this id, or ""."""
    root = _parse(body)
    parts = (part for part in (() if root is None else root.iter("*")) if part.get("id") == name)
    return next((etree.tostring(part, encoding="unicode", with_tail=False) for part in parts), "")


def _parse(body: bytes) -> etree._Element | None:
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True, recover=True)
    try:
        return etree.fromstring(body, parser)
    except etree.XMLSyntaxError:
        return None


def _local(name: str) -> str:
    return name.rpartition("}")[2].rpartition(":")[2].lower()
