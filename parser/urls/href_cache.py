"""A cache of resolved hrefs: neighbouring pages share most of their links."""

from parser.urls.hosts import origin_of
from parser.urls.normalize import depends_on_page, directory_of, resolve

# About 15 MB at worst, and more distinct hrefs than the Java API reference has in a thousand pages.
MAX_REMEMBERED_CHARS = 15_000_000
_ENTRY_CHARS = 130  # what two strings and their slot in a dict cost besides the characters


class HrefCache:
    """The URLs to which hrefs have led. It starts afresh when it is full."""

    def __init__(self) -> None:
        self._tables: dict[tuple[str, str], dict[str, str]] = {}
        self.chars = 0

    def forget(self) -> None:
        self._tables.clear()
        self.chars = 0

    def table(self, prefix: str, encoding: str) -> dict[str, str]:
        if self.chars > MAX_REMEMBERED_CHARS:
            self.forget()
        urls = self._tables.get((prefix, encoding))
        if urls is None:
            urls = self._tables[prefix, encoding] = {}
            self.chars += len(prefix) + 3 * _ENTRY_CHARS
        return urls


class HrefResolver:
    """What a memory holds for one page. Keys are hrefs without their fragment; "" is the value for no URL."""

    __slots__ = ("_base", "_encoding", "_memory", "far", "near")

    def __init__(self, memory: HrefCache, base: str, encoding: str) -> None:
        self._memory, self._base, self._encoding = memory, base, encoding
        directory = directory_of(base)
        self.near = memory.table(directory, encoding)  # true for every page of the directory
        self.far = memory.table(origin_of(directory), encoding)  # and of the origin

    def learn(self, address: str, href: str) -> str:
        return self.remember(address, resolve(self._base, href, self._encoding) or "")

    def remember(self, address: str, url: str) -> str:
        """Keep the URL under its address, if other pages will agree."""
        if address.startswith(("/", "http://", "https://")):
            self.far[address] = url
        elif depends_on_page(address):
            return url
        else:
            self.near[address] = url
        self._memory.chars += len(address) + len(url) + _ENTRY_CHARS
        return url
