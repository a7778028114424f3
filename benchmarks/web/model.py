"""The shape and the text of the generated web."""

import json
import struct
import zlib
from dataclasses import dataclass
from functools import cache, cached_property
from ipaddress import IPv4Address
from itertools import accumulate, product
from random import Random

FAULTS = ("503", "429", "dropped", "truncated")

_BLOCKS = 1024  # so many that a page hardly ever repeats one, and shrinks only as a real page does
_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_LAST_DEFLATE_BLOCK = b"\x03\0"

_SYLLABLES = [first + second for first, second in product("bdfgklmnprtv", "aiou")]
WORDS = ["".join(parts) for parts in product(_SYLLABLES, _SYLLABLES, _SYLLABLES[::7])]
Random(0).shuffle(WORDS)
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def _words(random: Random, count: int) -> str:
    return " ".join(random.choices(WORDS, cum_weights=_ZIPF, k=count))


def _deflated(data: bytes) -> bytes:
    """A piece of a deflate stream that can follow any other."""
    compressor = zlib.compressobj(wbits=-15)
    return compressor.compress(data) + compressor.flush(zlib.Z_FULL_FLUSH)


def _section(random: Random) -> str:
    """About 1 KB, with nearly as many tags as that much of the docs corpus has."""
    item = '<li class="entry entry-plain"><span class="label">{}</span></li>'
    items = "".join(item.format(_words(random, 3)) for _ in range(7))
    text = f"<p>{_words(random, 30)} <em>{_words(random, 2)}</em> {_words(random, 20)}.</p>"
    return f'<div class="section"><h2>{_words(random, 3)}</h2>{text}<ul>{items}</ul></div>\n'


@cache
def _block(number: int, sections: int) -> tuple[bytes, bytes]:
    """Filler, and the same deflated."""
    random = Random(number)
    block = "".join(_section(random) for _ in range(sections)).encode()
    return block, _deflated(block)


@dataclass(frozen=True)
class Web:
    """Hosts are consecutive addresses, and every home page is a seed.

    Page n of a host is the child of some page (n - 1) // fanout, whose last child is on another host. All
    other links lead back up the tree, so a link that a crawler loses shows as a page that it lacks.
    """

    hosts: int = 4
    pages_per_host: int = 25
    page_bytes: int = 2000  # filler is added up to this size
    fanout: int = 4  # the children of a page
    links: int = 10  # on each page, besides those to its children
    latency_s: float = 0.0
    tls: bool = False
    gzip: bool = False
    fault_share: float = 0.0  # of pages, whose first request meets one of FAULTS
    crawl_delay_s: float = 0.0  # in robots.txt
    seed: int = 0
    first_address: str = "127.1.0.1"
    port: int = 0  # 0 lets the server choose
    hosts_per_address: int = 1  # they take consecutive ports
    scripted_hosts: int = 0  # the first so many send shells, whose text and links only a browser sees

    @cached_property
    def addresses(self) -> list[str]:
        first = IPv4Address(self.first_address)
        return [str(first + host // self.hosts_per_address) for host in range(self.hosts)]

    def port_of(self, host: int) -> int:
        return self.port + host % self.hosts_per_address

    @property
    def size(self) -> int:
        return self.hosts * self.pages_per_host

    @property
    def seeds(self) -> list[str]:
        return [self.url(host, 0) for host in range(self.hosts)]

    def urls(self) -> set[str]:
        return {self.url(host, page) for host in range(self.hosts) for page in range(self.pages_per_host)}

    def url(self, host: int, page: int) -> str:
        return f"http{'s' * self.tls}://{self.addresses[host]}:{self.port_of(host)}{self.path(page)}"

    @staticmethod
    def path(page: int) -> str:
        return f"/part{page // 50}/page{page}.html" if page else "/"

    def page_at(self, path: str) -> int | None:
        digits = path.rpartition("/page")[2].removesuffix(".html")
        page = int(digits) if digits.isdecimal() else 0
        return page if page < self.pages_per_host and self.path(page) == path else None

    def children(self, host: int, page: int) -> list[tuple[int, int]]:
        fanout = self.fanout
        numbers = range(page * fanout + 1, min((page + 1) * fanout + 1, self.pages_per_host))
        return [((host + child * (child % fanout == 0) // fanout) % self.hosts, child) for child in numbers]

    def fault(self, host: int, page: int) -> str | None:
        draw = zlib.crc32(f"{self.seed} {host} {page}".encode())
        return FAULTS[draw % len(FAULTS)] if draw / 2**32 < self.fault_share else None

    def robots(self) -> bytes:
        delay = f"Crawl-delay: {self.crawl_delay_s}\n" if self.crawl_delay_s else ""
        return f"User-agent: *\nDisallow: /private/\n{delay}".encode()

    def body(self, host: int, page: int, *, gzipped: bool = False) -> bytes:
        random = Random(f"{self.seed} {host} {page}")
        head = self._head(host, page, random)
        if host < self.scripted_hosts:
            content = json.dumps(head.decode()).replace("<", "\\u003c")
            head = f'<div id="app"></div><script>app.innerHTML = {content}</script>'.encode()
        sections = 1 + self.page_bytes // 10_000  # large blocks deflate as well as a whole page would
        count = max(0, round((self.page_bytes - len(head)) / len(_block(0, sections)[0])))
        count *= host >= self.scripted_hosts
        filler = [_block(number, sections) for number in random.choices(range(_BLOCKS), k=count)]
        plain = b"".join([head, *(block for block, _ in filler)])
        if not gzipped:
            return plain
        # Joining pieces that were deflated once keeps the server many times cheaper than any crawler.
        pieces = [_GZIP_HEADER, _deflated(head), *(packed for _, packed in filler), _LAST_DEFLATE_BLOCK]
        return b"".join(pieces) + struct.pack("<II", zlib.crc32(plain), len(plain))

    def _head(self, host: int, page: int, random: Random) -> bytes:
        """The part of a page that is its own."""
        targets = self.children(host, page)
        for number in range(self.links):
            elsewhere = number % 5 == 4
            above = int(random.random() * (page // self.fanout))
            targets.append((int(random.random() * self.hosts) if elsewhere else host, above))
        anchors = "".join(
            f'<li><a href="{self.path(to) if at == host else self.url(at, to)}">{WORDS[to % 999]}</a></li>'
            for at, to in targets
        )
        title = _words(random, 4)
        return (
            f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title><h1>{title}</h1>'
            f"<p>{_words(random, 60)}.</p><ul>{anchors}</ul>\n"
        ).encode()
