"""The URLs in CSS: `@import`, `url()` and `image-set()`, found and rewritten on tinycss2's tokens."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import tinycss2
from tinycss2.bytes import decode_stylesheet_bytes
from tinycss2.serializer import serialize_string_value, serialize_url

from parser.sniffing import media_type

#: How much of a sheet, or of a page's styles, is read; and how much of that may be in rules that have URLs.
MAX_CSS_CHARS, MAX_TOKENISED_CHARS = 10_000_000, 1_000_000

_MAY_HAVE_URLS = re.compile(r"""url\((?!["']?data:)|@import|image-set\(""", re.IGNORECASE).search
# The text between two braces. Those in a comment, a string, a bare URL or an escape do not count.
_RUN = re.compile(
    r"""(?:/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
    r"""|url\(\s*+[^"')][^)]*+\)?|\\.|[^{}])++""",
    re.IGNORECASE | re.DOTALL,
)
_TAKE_STRINGS = frozenset({"url", "src", "image-set", "-webkit-image-set"})
_MASKS = frozenset({"mask", "mask-image", "-webkit-mask", "-webkit-mask-image"})

#: From an href, and whether it is a mask's image, to the href that takes its place.
CssRewriter = Callable[[str, bool], str]


def decode_css(body: bytes, content_type: str) -> str:
    text: str = decode_stylesheet_bytes(body, media_type(content_type)[1])[0]
    return text


def css_hrefs(*texts: str) -> list[str]:
    """Of some style sheets and style attributes, as written."""
    runs = (tinycss2.parse_component_value_list(run[0]) for run in _runs_with_urls(texts))
    return [token.value for tokens in runs for token, _ in _url_tokens(tokens)]


def rewrite_css(text: str, rewrite: CssRewriter) -> str:
    parts, end = [], 0
    for run in _runs_with_urls([text]):
        tokens = tinycss2.parse_component_value_list(run[0])
        for token, name in _url_tokens(tokens):
            # A custom property with "mask" or "icon" in its name is most likely used as a mask.
            is_mask = name in _MASKS or (name.startswith("--") and ("mask" in name or "icon" in name))
            href, is_bare = rewrite(token.value, is_mask), token.type == "url"
            token.representation = (
                f"url({serialize_url(href)})" if is_bare else f'"{serialize_string_value(href)}"'
            )
        with suppress(RecursionError):  # it then stays as it is
            parts += [text[end : run.start()], tinycss2.serialize(tokens)]
            end = run.end()
    return "".join([*parts, text[end:]])


def _runs_with_urls(texts: Iterable[str]) -> Iterator[re.Match[str]]:
    """tinycss2 takes a second or two for a million characters, so it gets only the few runs that matter."""
    chars, tokenised = MAX_CSS_CHARS, MAX_TOKENISED_CHARS
    for text in filter(_MAY_HAVE_URLS, texts):
        for run in _RUN.finditer(text, 0, chars):
            if run.end() < chars and len(run[0]) <= tokenised and _MAY_HAVE_URLS(run[0]):
                tokenised -= len(run[0])
                yield run
        chars = max(0, chars - len(text))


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
