"""Page labels: what a visit says about the use of a page, apart from its body."""

import re
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from parser import UNRESTRICTED, Restrictions, robots_directives
from parser.restrictions import refuses_ai_input

#: The fields of a WARC record's header that carry the labels which the response does not.
WARC_PRIVATE, WARC_SIGNALS = "Seine-Private", "Seine-Content-Signal"
#: That of a record which is there for replay, and holds no page: "asset" or "redirect".
WARC_ROLE = "Seine-Role"
#: Before the URL of a rendered document. Under the bare URL, pywb would replay it in place of the response.
WARC_RENDERED = "urn:rendered:"
#: A file that marks the pages beside it as private.
PRIVATE_MARKER = ".seine-private"

_ROBOTS_TAG = re.compile(r"^x-robots-tag:(.*)$", re.IGNORECASE | re.MULTILINE)


class PageLabels(NamedTuple):
    """They can change while the body stays the same."""

    private: bool = False  # fetched with a login
    robots_tags: tuple[str, ...] = ()  # the values of X-Robots-Tag
    content_signals: str = ""  # from robots.txt, such as "ai-train=no, search=yes"

    @property
    def key(self) -> int:
        """A hash that is 0 for a page without labels."""
        return 0 if self == UNLABELLED else xxh3_64_intdigest(ascii(tuple(self)).encode()) >> 1

    @property
    def restrictions(self) -> Restrictions:
        asked = robots_directives(self.robots_tags).restrictions if self.robots_tags else UNRESTRICTED
        if not (self.private or self.content_signals):
            return asked
        return asked._replace(private=self.private, no_ai_input=refuses_ai_input(self.content_signals))

    def confirmed_by(self, later: "PageLabels", is_304: bool) -> "PageLabels":
        """After a visit that found the page unchanged. A 304 need not repeat headers (RFC 9110 15.4.5)."""
        tags = later.robots_tags or (self.robots_tags if is_304 else ())
        return PageLabels(self.private or later.private, tags, later.content_signals)


UNLABELLED = PageLabels()


def robots_tags_in(header_block: str) -> tuple[str, ...]:
    return (
        tuple(map(str.strip, _ROBOTS_TAG.findall(header_block)))
        if "robots-tag" in header_block.lower()
        else ()
    )
