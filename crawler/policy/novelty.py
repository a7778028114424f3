"""Novelty detection: whether a page says or names anything that the site's earlier samples did not."""

import re
from enum import IntEnum
from itertools import islice, pairwise
from urllib.parse import unquote_plus

from crawler.policy.shapes import parts_of, turns_page
from parser import Content, origin_of

_WORD = re.compile(r"(?<!\w)[^\W\d]+(?!\w)")
_LETTERS = re.compile(r"[^\W\d_]+")
_NUMBER = re.compile(r"\d{1,18}")

# Less than this is what a heading of chosen filters, a counter or a clock changes.
_NEW_WORDS = 2
_WORDS_IN_NEW_LINES = 20
_NEW_NUMBER_RUNS, _NUMBERS_IN_RUN = 3, 5

# What is read of one page.
_MAX_LINES = 120
_MAX_LINE_CHARS = 1000
_MAX_NUMBERS = 2000


class Novelty(IntEnum):
    NONE = 0  # the very text of an earlier page
    SLIGHT = 1  # it differs in an echo of its URL, in the text of links, or in a few numbers
    NEW = 2


class SiteMemory:
    """Hashes of what one site's samples held: whole texts, lines, words, runs of numbers and URL parts."""

    def __init__(self) -> None:
        self._seen: set[int] = set()

    def __len__(self) -> int:
        return len(self._seen)

    def novelty(self, url: str, content: Content, numbers_count: bool) -> Novelty:
        """Also remembers the page. Links' text is no text here: a link is worth what it leads to."""
        if not self._learn({hash((content.text, None))}):
            return Novelty.NONE
        address = unquote_plus(url).casefold()
        is_new = self._has_new_words(address, content)
        if is_new or (numbers_count and self._has_new_numbers(address, content.text)):
            return Novelty.NEW
        return Novelty.SLIGHT

    def is_recombined(self, url: str) -> bool:
        """Whether a URL only puts known parts together anew, as filters do. Also remembers its parts."""
        return not self._learn({hash((None, part)) for part in parts_of(url)})

    def repeats_links(self, url: str, content: Content) -> bool:
        """Whether a page links to just what an earlier one did, but for its list's other pages."""
        home = f"{origin_of(url)}/"
        links = (link.url for link in content.links)
        listed = frozenset(link for link in links if not (link.startswith(home) and turns_page(url, link)))
        return not self._learn({hash(listed)})

    def _has_new_words(self, address: str, content: Content) -> bool:
        labels = {link.text for link in content.links}
        unread = (line for line in content.text.split("\n") if line not in labels)
        lines = list(islice((line for line in unread if self._learn({hash((line,))})), _MAX_LINES))
        echoes = {*_LETTERS.findall(address), *_WORD.findall(f"{address} {' '.join(labels)}".casefold())}
        in_new_lines = new_words = 0
        for line in lines:
            words = [word for word in _WORD.findall(line[:_MAX_LINE_CHARS].casefold()) if word not in echoes]
            if self._learn({hash((*words, 0))}):
                in_new_lines += len(words)
                new_words += self._learn(set(map(hash, words)))
        return new_words >= _NEW_WORDS or in_new_lines >= _WORDS_IN_NEW_LINES

    def _has_new_numbers(self, address: str, text: str) -> bool:
        """Numbers that count up are days, ranks or page numbers; so are the URL's and their neighbours."""
        echoes = {int(number) + step for number in _NUMBER.findall(address) for step in (-1, 0, 1)}
        found = (int(match[0]) for match in islice(_NUMBER.finditer(text), _MAX_NUMBERS))
        own = [number for number in found if number not in echoes]
        data = [number for before, number in pairwise(own) if number != before + 1]
        runs = (tuple(data[at : at + _NUMBERS_IN_RUN]) for at in range(0, len(data), _NUMBERS_IN_RUN))
        return self._learn(set(map(hash, runs))) >= _NEW_NUMBER_RUNS

    def _learn(self, hashes: set[int]) -> int:
        """How many of them were new."""
        before = len(self._seen)
        self._seen |= hashes
        return len(self._seen) - before
