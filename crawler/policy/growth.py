"""Growth detection: sections whose pages keep linking to more of their own, and a glob for each.

A maze of generated text cannot be told from a large honest site, so it is only named for the operator.
"""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from crawler.status import GrowingSection

_WINDOW = 50  # pages
_MIN_PAGES = 100
_GROWING_SHARE = 0.5  # of the window's pages have new links into their section
_STRAYS = _WINDOW // 10  # at each end of the sorted links: honest neighbours, which the glob is to spare
_MAX_SECTIONS = 5000
_WHOLE_NAMES = re.compile(r".*[/?&=_-]")


@dataclass(slots=True)
class _Section:
    pages: int = 0
    share: float = 1.0  # a moving mean
    pending: int = 0  # of its URLs, as far as its own pages tell
    links: deque[str] = field(default_factory=lambda: deque(maxlen=_WINDOW))


class GrowthTracker:
    def __init__(self) -> None:
        self._sections: dict[str, _Section] = {}

    def observe(self, url: str, new_links: Sequence[str]) -> float:
        """Returns the share of late pages in the URL's section that had new links into it."""
        name = _prefix_of(url)
        if (section := self._sections.get(name)) is None:
            if not new_links:
                return 0.0
            if len(self._sections) >= _MAX_SECTIONS:
                by_pages = sorted(self._sections.items(), key=lambda item: item[1].pages)
                self._sections = dict(by_pages[_MAX_SECTIONS // 2 :])
            section = self._sections[name] = _Section()
        own = [link for link in new_links if link.startswith(name)] if new_links else ()
        section.pages += 1
        section.share += (bool(own) - section.share) / _WINDOW
        section.pending = max(0, section.pending - 1) + len(own)
        if own:
            section.links.append(own[section.pages % len(own)])
        return section.share

    def growing(self) -> Iterator[tuple[GrowingSection, str]]:
        """Each with one of its URLs."""
        for name, section in self._sections.items():
            if section.pages >= _MIN_PAGES and section.share >= _GROWING_SHARE and section.pending:
                links = sorted(link.partition("//")[2] for link in section.links)[_STRAYS:-_STRAYS]
                same = takewhile(lambda pair: pair[0] == pair[1], zip(links[0], links[-1], strict=False))
                found = _WHOLE_NAMES.match("".join(character for character, _ in same))
                prefix = found[0] if found else ""
                glob = f"{prefix}*" if prefix.partition("/")[2] else ""
                yield (
                    GrowingSection(glob or f"{name.partition('//')[2]}*", section.pages, glob),
                    section.links[-1],
                )


def _prefix_of(url: str) -> str:
    """The URL up to its first folder, or else up to its query, or else its origin."""
    path_at, query_at = url.index("/", 8) + 1, url.find("?")
    folder_end = url.find("/", path_at, query_at)  # with no query, -1 leaves out a last slash
    return url[: folder_end + 1 or query_at + 1 or path_at]
