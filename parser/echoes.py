"""A text as a set of words, and the words by which a page can echo its URL, as notices do."""

import re
from urllib.parse import unquote

_WORD = re.compile(r"[^\W_\u2e80-\ud7ff]+|[^\W_]")  # Chinese, Japanese and Korean go by characters


def words_in(text: str) -> set[str]:
    return set(_WORD.findall(unquote(text).casefold()))


def echoes_of(url: str) -> set[str]:
    """A page may repeat its URL with its escapes, or without."""
    return words_in(url) | set(_WORD.findall(url.casefold()))
