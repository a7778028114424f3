"""The URLs in CSS: `@import`, `url()` and `image-set()`, found and rewritten on tinycss2's tokens."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import tinycss2
from tinycss2.bytes import decode_stylesheet_bytes
from tinycss2.serializer import serialize_string_value, serialize_url

from parser.sniffing import media_type

#: Tokens take about a second and 60 MB for each million. The rest of a longer sheet is not read.
MAX_CSS_CHARS = 2_500_000

_MAX_CACHED_CHARS = 200_000  # the pages of a site repeat their inline styles
_MAY_HAVE_URLS = re.compile(r"url\(|@import|image-set\(", re.IGNORECASE).search
_TAKE_STRINGS = frozenset({"url", "src", "image-set", "-webkit-image-set"})
_MASKS = frozenset({"mask", "mask-image", "-webkit-mask", "-webkit-mask-image"})

#: From an href, and whether it is a mask's image, to the href that takes its place.
CssRewriter = Callable[[str, bool], str]


def decode_css(body: bytes, content_type: str) -> str:
    text: str = decode_stylesheet_bytes(body, media_type(content_type)[1])[0]
    return text


def css_hrefs(text: str) -> tuple[str, ...]:
    """Of a style sheet or a style attribute, as written."""
    if not _MAY_HAVE_URLS(text):
        return ()
    return _hrefs(text) if len(text) <= _MAX_CACHED_CHARS else _hrefs.__wrapped__(text)


@lru_cache(maxsize=64)
def _hrefs(text: str) -> tuple[str, ...]:
    tokens = tinycss2.parse_component_value_list(text[:MAX_CSS_CHARS])
    return tuple(token.value for token, _ in _url_tokens(tokens))


def rewrite_css(text: str, rewrite: CssRewriter) -> str:
    """A sheet that is too long or too deeply nested stays as it is."""
    if len(text) > MAX_CSS_CHARS or not _MAY_HAVE_URLS(text):
        return text
    tokens = tinycss2.parse_component_value_list(text)
    for token, name in _url_tokens(tokens):
        # A custom property with "mask" or "icon" in its name is most likely used as a mask.
        is_mask = name in _MASKS or (name.startswith("--") and ("mask" in name or "icon" in name))
        href = rewrite(token.value, is_mask)
        is_bare = token.type == "url"
        token.representation = (
            f"url({serialize_url(href)})" if is_bare else f'"{serialize_string_value(href)}"'
        )
    try:
        rewritten: str = tinycss2.serialize(tokens)
    except RecursionError:
        return text
    return rewritten


def _url_tokens(tokens: list[Any]) -> Iterator[tuple[Any, str]]:
    """Each token that names a file, with its property. The URL of `@namespace` or `@supports` names none."""
    blocks = [(tokens, False, "")]
    while blocks:
        block, takes_strings, name = blocks.pop()
        at_rule = word = ""
        for token in block:
            if token.type == "at-keyword":
                at_rule = token.lower_value
            elif token == ";":
                at_rule = name = ""
            elif token.type == "{} block":
                at_rule = ""
                blocks.append((token.content, False, ""))
            elif at_rule not in ("", "import"):
                continue
            elif token.type == "ident":
                word = token.lower_value
            elif token == ":":
                name = word
            elif token.type == "function" and token.lower_name != "supports":
                blocks.append((token.arguments, token.lower_name in _TAKE_STRINGS, name))
            else:
                is_url = token.type == "url" or (token.type == "string" and (takes_strings or at_rule))
                if is_url and token.value.strip()[:1] not in ("", "#"):
                    yield token, name
