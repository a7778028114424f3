"""Version detection: pages whose addresses differ only in a version, and which of them is current."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from indexer.chunk.multi_reader import MultiChunkReader
from indexer.kernels import scratch
from indexer.kernels.arrays import Flags, Int32s, Int64s, places_of
from indexer.kernels.hash_table import KeyIndex, keys_of
from indexer.sidecar.components import Pairs, components

_CURRENT = ("stable", "current", "latest", "")  # best first; "" is an address that names no version
_UNRELEASED = (
    "dev devel develop development next nightly unstable main master trunk beta alpha preview canary edge"
)
_NUMBER = r"\d{1,4}(?:\.(?:\d{1,4}|x)){0,3}"
_STAGE = r"[-.]?(?:a|b|rc|m|alpha|beta|pre|preview|dev|next|snapshot|nightly)[-.]?\d{0,8}"
_NAME = "|".join([*_CURRENT[:-1], *_UNRELEASED.split()])
_NUMBERED = re.compile(rf"v?({_NUMBER})({_STAGE})?")
# A whole segment, or a dotted number after a product's name, as in /guide-2.1/.
_IN_PATH = re.compile(rf"(?:/|[-_@](?=v?\d+\.))(v?{_NUMBER}(?:{_STAGE})?|{_NAME})(?=/)", re.IGNORECASE)
# The first label, or its end: v2.example.org, v1-28.docs.example.org, docs-v2.example.org, 2.1.example.org.
_IN_HOST = re.compile(rf"(?:^|-(?=v))(v?\d{{1,3}}(?:[-.](?:\d{{1,3}}|x)){{0,2}}|{_NAME})(?=\.[a-z][^/]*\.)")
_OF_A_MANUAL = re.compile(r"doc|manual|version|release|guide|api\b|reference|help", re.IGNORECASE)
_BESIDE_A_NAME = re.compile(rf"\b(?:v?\d[\w.]*|{_NAME})\b|\W+")
_MAX_DIGITS = 3  # of a number by itself; a longer one is a year or an id
BATCH_PAGES = 100_000  # whose addresses are held at once


class Versions(NamedTuple):
    """By document."""

    families: Int32s  # the current version of the same page, or -1 if it has no others
    ages: Int32s  # its label's place in `labels`; 0 outside a family
    labels: list[str]  # current ones, then releases from the highest down, then the unreleased

    def superseded(self) -> Flags:
        """Which pages have a more current version."""
        is_other: Flags = self.families != np.arange(len(self.families), dtype=np.int32)
        return is_other & (self.families >= 0)


def release_of(label: str) -> tuple[int, ...] | None:
    """The numbers of a release, so that `v2`, `2.0` and `2.x` agree. None for any other label."""
    if not (found := _NUMBERED.fullmatch(label.lower())) or found[2]:
        return None
    return tuple(map(int, re.sub(r"(?:\.(?:0|x))+$", "", found[1]).replace("x", "0").split(".")))


def _age(label: str) -> tuple[int, list[float], str]:
    if label in _CURRENT:
        return 0, [_CURRENT.index(label)], label
    if not (found := _NUMBERED.fullmatch(label)):
        return 3, [], label
    numbers = [-np.inf if part == "x" else -int(part) for part in found[1].split(".")]
    return 2 if found[2] else 1, [*numbers, 0, 0, 0][:4], label


def _bare(url: str) -> str:
    return url.partition("://")[2].removeprefix("www.")


def _readings(folder: str) -> Iterator[tuple[str, str]]:
    """For each version that a folder's address may name: the address without it, and its label."""
    address = _bare(folder)
    if found := _IN_HOST.search(address.partition("/")[0]):
        rest = address[: found.start()] + address[found.end() + (not found.start()) :]
        yield rest, found[1].replace("-", ".")
    for found in _IN_PATH.finditer(address, max(address.find("/"), 0)):
        if not (found[1].isdigit() and len(found[1]) > _MAX_DIGITS):
            yield address[: found.start()] + address[found.end() :], found[1].lower()


def _unversioned(urls: list[str], in_hosts: bool) -> Iterator[tuple[int, str, str]]:
    """For each version that a URL may name: its place, its address without that, and the label."""
    folders = [url[: url.rfind("/") + 1] for url in urls]
    likely = set(folders) if in_hosts else filter(_IN_PATH.search, set(folders))
    readings = {folder: some for folder in likely if (some := list(_readings(folder)))}
    for place, folder in enumerate(folders if readings else ()):
        for address, label in readings.get(folder, ()):
            yield place, address + urls[place][len(folder) :], label


def _keys(addresses: Iterable[str]) -> Int64s:
    return keys_of(map(str.encode, addresses))


def _namesakes(pages: MultiChunkReader, live: Flags, in_hosts: bool) -> Pairs:
    """Pairs that join the live pages whose addresses agree, once versions are taken out of them."""
    spools = scratch.Spool(np.int64), scratch.Spool(np.int32)
    for chunk, span in pages.spans():
        found = list(_unversioned(chunk.urls.all(), in_hosts))
        docs = np.array([place for place, _, _ in found], np.int64) + span.start
        spools[0].append(_keys(address for _, address, _ in found)[live[docs]])
        spools[1].append(docs[live[docs]])
    addresses, docs = KeyIndex(spools[0].array()), spools[1].array()
    spool = scratch.Spool(np.int64)
    for part in scratch.slices(len(docs)):
        pairs = np.stack([docs[addresses.firsts[part]], docs[part]], axis=1)
        spool.append(pairs[addresses.firsts[part] != np.arange(part.start, part.stop)])
    for chunk, span in pages.spans() if len(docs) else ():
        places = addresses.of(_keys(map(_bare, chunk.urls.all())))
        plain = np.flatnonzero((places >= 0) & live[span])
        spool.append(np.stack([docs[places[plain]], plain + span.start], axis=1))
    return spool.array().reshape(-1, 2)


def _batches(pages: MultiChunkReader, live: Flags, in_hosts: bool) -> Iterator[list[int]]:
    """The pages that may have versions. No family reaches from one batch into another."""
    leaders = components([_namesakes(pages, live, in_hosts)], np.arange(pages.size))
    docs = places_of(leaders >= 0)
    docs = docs[np.argsort(leaders[docs])]
    cuts = np.unique(np.searchsorted(leaders[docs], leaders[docs[::BATCH_PAGES]])).tolist()
    return (docs[first:end].tolist() for first, end in pairwise([*cuts, len(docs)]))


def _candidates(pages: MultiChunkReader, docs: list[int], in_hosts: bool) -> list[tuple[str, dict[str, int]]]:
    """Addresses without a version, and the page under each label."""
    by_url = sorted(zip(map(pages.url, docs), docs, strict=True))
    found = defaultdict[str, dict[str, int]](dict)
    for place, address, label in _unversioned([url for url, _ in by_url], in_hosts):
        found[address].setdefault(label, by_url[place][1])
    for url, doc in by_url:
        if (address := _bare(url)) in found:
            found[address].setdefault("", doc)
    # A page that is in several goes to the largest.
    shared = [(address, members) for address, members in found.items() if len(members) > 1]
    return sorted(shared, key=lambda each: (-len(each[1]), each[0]))


def _confirmed(pages: MultiChunkReader, address: str, members: dict[str, int]) -> dict[str, int]:
    """`/page/2/`, `/dev/tools` and `/section/1.2/` are no versions: unclear labels need a title in common."""
    if all(label.isdigit() or not label for label in members) and not _OF_A_MANUAL.search(address):
        return {}

    def is_clear(label: str) -> bool:
        return bool(label) and not label.isdigit() and _age(label)[0] < 3 and not address.endswith("/")

    if all(map(is_clear, members)):
        return members
    by_name = defaultdict[str, list[str]](list)
    for label, doc in members.items():
        by_name[_BESIDE_A_NAME.sub("", pages.title(doc).lower())].append(label)
    agreeing = {label for some in by_name.values() if len(some) > 1 for label in some}
    return {label: doc for label, doc in members.items() if label in agreeing or is_clear(label)}


def find_versions(pages: MultiChunkReader, live: Flags) -> Versions:
    families, ages = scratch.full(pages.size, -1, np.int32), scratch.zeros(pages.size, np.int32)
    in_hosts, numbers = any(map(_IN_HOST.search, pages.site_names)), dict[str, int]()
    for docs in _batches(pages, live, in_hosts):
        label_of: dict[int, str] = {}
        for address, members in _candidates(pages, docs, in_hosts):
            free = {label: doc for label, doc in members.items() if doc not in label_of}
            if len(free) > 1 and len(family := _confirmed(pages, address, free)) > 1:
                families[list(family.values())] = family[min(family, key=_age)]
                label_of |= {doc: label for label, doc in family.items()}
        ages[list(label_of)] = [numbers.setdefault(label, len(numbers)) for label in label_of.values()]
    labels, in_family = sorted(numbers, key=_age), families >= 0
    ages[in_family] = np.argsort([numbers[label] for label in labels])[ages[in_family]]
    return Versions(families, ages, labels)
