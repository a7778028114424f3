"""Signs that a page's scripts may add to it, read from its markup alone."""

import re
from itertools import islice
from typing import NamedTuple

from parser.html.dom import Dom
from parser.html.dom.selectors import SelectorTree
from parser.html.links import MAX_SHELL_LINKS, MOUNT_IDS, is_shell
from parser.urls.hosts import host_of, registered_domain
from parser.urls.normalize import resolve

_END_BYTES = 12_000  # of a page's start and of its end, where nearly all scripts stand
# These write all their content into the page. Their scripts search, fold and copy.
_STATIC_GENERATOR = re.compile(
    rb'generator"? content="?(?:javadoc|Doxygen|mkdocs|rustdoc|DocBook|pandoc)'
    rb"|<script[^>]{0,300}(?:documentation_options|doctools\.js|search/main\.js)"  # Sphinx, plain MkDocs
    rb"|var (?:mkdocs_page_name|shortcuts = \{\"help)"  # plain MkDocs without search
)
_SCRIPT_SOURCE = re.compile(rb"<script(?:[^>]{0,300}?src=([^?> ]*))?")
_EMPTY_PLACE = re.compile(
    rb'id="([^"\d]{0,60}+)[^<>]{0,300}+>\s*+'
    rb"(?:[Ll]oading[^<]{0,30})?</(?:div|section|main|ul)"
)
_MOUNT_IDS = frozenset(map(str.encode, MOUNT_IDS))
_ANCHOR = re.compile(rb"<a ")
_SCRIPT = re.compile(rb"<script", re.IGNORECASE)
_PROGRAMS = "script:is(:not([type]), [type=''], [type*=javascript i], [type=module i], [type*=babel i])"
_LEAVES = ":is(div, section, main, article, ul, ol, tbody)[id]:not(:has(*))"
_LOADING = re.compile(r"\W*(?:loading\b.{0,30})?", re.IGNORECASE | re.DOTALL).fullmatch
_WRITES = re.compile(
    r"fetch\(|XMLHttpRequest|import\b|(?:inner|outer)HTML|innerText|textContent|insertAdjacent|\.write|attachShadow"
    r"|\.(?:append|prepend|replaceChildren|after|before|html|text|load|ajax|getJSON)\w*\(|\.(?:href|src)\s*="
    r"|location(?:\.hash)?\s*=[^=]|location\.(?:replace|assign)|customElements|new (?:Vue|Worker)"
)
_TRACKER = re.compile(
    r"google-?(?:analytics|tagmanager)|\bgtag\(|\b_[pg]aq\b|fbq\(|fbevents|hotjar|clarity\.ms|/email-decode"
    r"|cloudflareinsights|goatcounter|usefathom|statcounter|plausible[./]|umami[./]|matomo[./]|piwik[./]"
    r"|/analytics(?:\.min)?\.js|/_vercel/insights"
)
_MAX_TRACKER_CHARS = 2000  # a longer inline script does more than count visits
_VALUES = re.compile(r"""\d+|"[^"\n]*"|'[^'\n]*'""")
_SIGNED_CHARS = 500  # of each inline script


class ScriptUse(NamedTuple):
    is_shell: bool
    has_mount_point: bool  # an empty one, as an application has inside its site's static frame
    signature: int  # equal, within a process, for pages with the same scripts and places for them to fill


def has_few_links(body: bytes, most: int = MAX_SHELL_LINKS) -> bool:
    """A quick test that nearly every shell passes, and few other pages."""
    return next(islice(_ANCHOR.finditer(body), most, None), None) is None


def script_outline(body: bytes, with_places: bool) -> int:
    """A hash of a page's script tags and, if asked, of its empty elements, for far less than a parse costs.

    Pages with the same outline nearly always have the same `script_use`.
    """
    places = _EMPTY_PLACE.findall(body) if with_places else ()
    return hash((*_SCRIPT_SOURCE.findall(_ends(body)), frozenset(places)))


def script_use(body: bytes, content_type: str, url: str) -> ScriptUse | None:
    """None if the page is static. Another site's script counts only where there is an empty place for it."""
    if not _SCRIPT.search(body):
        return None
    has_mount_point = not _MOUNT_IDS.isdisjoint(_EMPTY_PLACE.findall(body))
    is_generated = not has_mount_point and _STATIC_GENERATOR.search(_ends(body))
    if is_generated and not has_few_links(body):
        return None
    dom, tree = Dom(body, content_type), SelectorTree(body, content_type)
    if dom.refresh and dom.refresh.href and dom.refresh.immediate and not tree.css("noscript meta"):
        return None  # a redirect's stub, whose script only does the same
    scripts = [(each.attrs.get("src") or "", each.html) for each in tree.css(_PROGRAMS)]
    programs = [
        (src, code) for src, code in scripts if len(code) > _MAX_TRACKER_CHARS or not _TRACKER.search(code)
    ]
    only_counts_visits = scripts and not (programs or has_mount_point)
    if not only_counts_visits and is_shell(dom):
        return ScriptUse(True, has_mount_point, 0)
    signs = () if is_generated else _signs(tree, programs, url)
    return ScriptUse(False, has_mount_point, hash(signs)) if signs else None


def _ends(body: bytes) -> bytes:
    return body if len(body) <= 2 * _END_BYTES else body[:_END_BYTES] + body[-_END_BYTES:]


def _signs(tree: SelectorTree, programs: list[tuple[str, str]], url: str) -> tuple[str, ...]:
    site = registered_domain(host_of(url))
    own: list[str] = []
    foreign: list[str] = []
    for src, code in programs:
        if source := resolve(url, src or "about:"):
            name = source.partition("?")[0].rpartition("/")[2]
            (own if registered_domain(host_of(source)) == site else foreign).append(name)
        elif _WRITES.search(code):
            own.append(code[:_SIGNED_CHARS])
    places = [leaf.attrs["id"] for leaf in tree.css(_LEAVES) if _LOADING(leaf.text)] if own or foreign else []
    return tuple(_VALUES.sub("", sign) for sign in (*own, *places))
