"""Soft 404 comparison: whether a page is what its site serves for URLs that cannot exist.

There are two such answers. What differs between them (echoes, request ids, teasers) may differ in any copy.
"""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from crawler.http.response import Response
from crawler.processing.headlines import headline_of, says_not_found
from parser import TEXT_ONLY, MediaKind, ParseError, extract, is_login_page, needs_scripts
from parser.echoes import echoes_of, words_in

_TIME = re.compile(r"\d+:\d\d(?::[\d.]+)?|\d{4}-\d\d-\d\d|(?<![^\W_])\d{10,}(?![^\W_])")
_ECHOES = 8  # of its URL in one page: the text, the canonical link, a language menu
# In distinct words. A scrap that does not say "not found" is no evidence against pages that equal it.
_MIN_LETTERS, _MIN_LETTERS_WITH_LINKS = 30, 10


class Answer(NamedTuple):
    url: str
    response: Response


def _words(text: str) -> set[str]:
    return words_in(_TIME.sub(" ", text))


class _Sample:
    """A response as sets of words. Raises `ParseError`."""

    def __init__(self, url: str, response: Response) -> None:
        self.content = content = extract(
            response.body, response.content_type, url, TEXT_ONLY._replace(links=True)
        )
        self._body, self.text = response.body, f"{content.title}\n{content.text}"
        self.echoes = echoes_of(url)
        self.words = set(filter(str.isalpha, _words(self.text)))
        headline = b" ".join(headline_of(response.body)).decode(errors="replace")
        self.headline = _words(headline)

    @cached_property
    def labels(self) -> set[str]:
        return _words(" ".join(link.text for link in self.content.links))

    @cached_property
    def markup(self) -> set[str]:
        return _words(self._body.decode(errors="replace")) - self.echoes


class Notice:
    """A site's answer to unknown URLs under `folder`. Nothing is parsed until a page may be a copy."""

    def __init__(self, folder: str, answers: Sequence[Answer]) -> None:
        self.folder, self.answers = folder, answers
        #: Its title or heading says "not found".
        self.is_explicit = says_not_found(b" ".join(headline_of(answers[0].response.body)))
        self._sizes = sorted(len(answer.response.body) for answer in answers)

    @property
    def has_noindex(self) -> bool:
        return self._samples[0].content.noindex

    def may_match(self, url: str, size: int) -> bool:
        least, most = self._sizes
        slack = most // 5 + 2 * (most - least) + _ECHOES * max(len(url), len(self.answers[0].url))
        return url.startswith(self.folder) and least - slack <= size <= most + slack

    def matches(self, url: str, response: Response) -> bool:
        if not self.may_match(url, len(response.body)) or not self._samples:
            return False
        if response.media_kind is not self.answers[0].response.media_kind:
            return False
        try:
            page = _Sample(url, response)
        except ParseError:
            return False
        one, other = self._samples
        of_probes = one.echoes | other.echoes
        is_echoing = bool(one.words & one.echoes - other.echoes)
        added = page.words - one.words - other.words - (page.echoes if is_echoing else set())
        lacking = one.words & other.words - of_probes - page.words
        if differences := len(added) + len(lacking):
            varying = len((one.words ^ other.words) - of_probes)
            same_headline = page.headline ^ one.headline <= page.echoes | of_probes
            # Without a "not found", only what is advertised may differ, as on a parked domain.
            may_differ = self.is_explicit or (added <= page.labels and lacking <= one.labels)
            return may_differ and same_headline and differences <= 3 * varying
        if says_not_found(one.text.encode()):
            return True
        # Real pages may differ from each other only in their numbers, pictures or data for scripts.
        varying = max(len(one.markup - other.markup), len(other.markup - one.markup))
        return len(page.markup - one.markup - other.markup - of_probes) <= varying

    @cached_property
    def _samples(self) -> list[_Sample]:
        """Empty if the answer is one that real pages give too: a login form, or an application's shell."""
        url, response = self.answers[0]
        body, content_type = response.body, response.content_type
        try:
            samples = [_Sample(*answer) for answer in self.answers]
        except ParseError:
            return []
        is_html = response.media_kind is MediaKind.HTML
        if is_html and needs_scripts(body, content_type):
            return []
        if self.is_explicit:
            return samples
        first = samples[0]
        letters = sum(map(len, first.words - first.echoes))
        least = _MIN_LETTERS_WITH_LINKS if first.content.links else _MIN_LETTERS
        if letters < least and not says_not_found(first.text.encode()):
            return []
        return [] if is_html and is_login_page(body, content_type, url) else samples
