"""Look-up queries from the indexes that the docs corpus's authors wrote, and where each should lead."""

import json
import random
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from html import unescape
from pathlib import Path
from statistics import mean
from typing import NamedTuple
from urllib.parse import unquote

from benchmarks.corpus import html_root

#: The pages that give the answers away, which are left out of the crawl.
INDEX_PAGES = re.compile(r"/(?:genindex[^/]*|py-modindex|bookindex|index-all|index-files/.*)\.html$")
_NEAR_CHARS = 300
_TAG = re.compile(r"<(?:script|style)\b.*?</(?:script|style)>|<[^>]*>", re.DOTALL)
_ID = re.compile(r'\b(?:id|name)="([^"]+)"')
_NUMBER = re.compile(r"^[\d.]+\s+")

#: Its kind, what is typed, and the address that it names within its site.
_Entry = tuple[str, str, str]


class Lookup(NamedTuple):
    kind: str
    query: str
    links: list[str]  # any of them is right


def _python(root: Path) -> Iterator[_Entry]:
    inventory = zlib.decompress((root / "objects.inv").read_bytes().split(b"\n", 4)[4]).decode()
    for name, role, link, title in re.findall(r"(?m)^(.+?) (\w+:\w+) -?\d+ (\S+) (.*)$", inventory):
        if role.startswith(("py:", "c:")) and role != "c:functionParam":
            yield "names", " ".join(name.split(".")[-2:]), link.replace("$", name)
        elif role == "std:label" and " " in title:
            yield "headings", title, link.replace("$", name)


def _linux(root: Path) -> Iterator[_Entry]:
    """Debian ships no `objects.inv` for it. The general index is made from the same entries."""
    for link, name in re.findall(r'<a href="([^"]+)">(\w+) \(C \w+\)', (root / "genindex.html").read_text()):
        yield "names", name, link
    for path in sorted(root.rglob("*.html")):
        headings = re.findall(r'<section id="([^"]+)">\s*<h[23]>([^<]+)<', path.read_text())
        for anchor, title in headings if "translations" not in path.parts else ():
            if len((words := _NUMBER.sub("", unescape(title))).split()) > 2:
                yield "headings", words, f"{path.relative_to(root)}#{anchor}"


def _postgresql(root: Path) -> Iterator[_Entry]:
    """The index leads to the section that lists a setting, so a setting's own anchor is taken instead."""
    for term, links in re.findall(
        r'<dt id="ientry[^>]*>([^<]+), (<a .*?)</dt>', (root / "bookindex.html").read_text()
    ):
        name = unescape(term).removesuffix(" configuration parameter")
        for link in re.findall(r'class="indexterm" href="([^"]+)"', links):
            page, own = link.partition("#")[0], "GUC-" + name.upper().replace("_", "-")
            if term.endswith(" configuration parameter") and own in _anchors(root / page):
                yield "settings", name, f"{page}#{own}"
                yield "settings, with the site's name", f"postgresql {name}", f"{page}#{own}"
            elif name[0].isalpha():
                yield "terms", name, link


def _jdk(root: Path) -> Iterator[_Entry]:
    listed = (root / "member-search-index.js").read_text()
    modules = {
        str(path.relative_to(module)): module.name
        for module in root.glob("j*.*")
        for path in module.rglob("*.html")
    }
    for member in json.loads(listed[listed.index("[") : listed.rindex("]") + 1]):
        page, name = f"{member['p'].replace('.', '/')}/{member['c']}.html", member["l"].partition("(")[0]
        if page in modules and name != (owner := member["c"].rpartition(".")[2]):
            yield "members", f"{owner} {name}", f"{modules[page]}/{page}#{member.get('u', member['l'])}"


SITES: dict[str, Callable[[Path], Iterator[_Entry]]] = {
    "postgresql-doc-15": _postgresql,
    "python3.11-doc": _python,
    "linux-doc-6.1": _linux,
    "openjdk-17-doc": _jdk,
}


def lookups(package: str, count: int) -> list[Lookup]:
    """A fixed sample of a site's look-ups, with equally many of each kind."""
    kinds: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for kind, query, link in SITES[package](html_root(package)):
        kinds[kind][query].append(f"http://{package}.test/{link}")
    return [
        Lookup(kind, query, links[query])
        for kind, links in kinds.items()
        for query in random.Random(0).sample(sorted(links), min(len(links), count // len(kinds)))
    ]


@cache
def _anchors(path: Path) -> dict[str, int]:
    """How many characters of text come before each id. It owes nothing to the parser that is measured."""
    markup, places, seen, done = path.read_text(), {"": 0}, 0, 0
    for tag in _TAG.finditer(markup):
        seen, done = seen + len(" ".join(unescape(markup[done : tag.start()]).split())), tag.end()
        for name in _ID.findall(tag[0]):
            places.setdefault(unescape(name), seen)
    return places


def judge(lookup: Lookup, link: str) -> tuple[bool, bool]:
    """Whether a link leads to a right page, and to within 300 characters of the authors' anchor."""
    url, _, anchor = link.partition("#")
    wanted = [right.partition("#")[2] for right in lookup.links if right.partition("#")[0] == url]
    if not wanted:
        return False, False
    package, _, page = url.removeprefix("http://").partition(".test/")
    places = _anchors(html_root(package) / page)
    landed = places.get(unquote(anchor), 0)
    return True, any(abs(places.get(unquote(each), 0) - landed) <= _NEAR_CHARS for each in wanted)


def mean_shares(rows: Iterable[Sequence[float]]) -> list[float]:
    return [mean(column) for column in zip(*rows, strict=True)]


def shares_by_kind(package: str, count: int, first_link: Callable[[str], str]) -> dict[str, list[float]]:
    """For each kind of a site's look-ups, how often the page is right, and how often the section."""
    verdicts = defaultdict(list)
    for lookup in lookups(package, count):
        verdicts[lookup.kind].append(judge(lookup, first_link(lookup.query)))
    return {kind: mean_shares(rows) for kind, rows in verdicts.items()}
