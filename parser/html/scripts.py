"""Signs that a page's scripts may add to it, read from its markup alone."""

import re
from itertools import islice
from typing import NamedTuple

from parser.html.dom import Dom
from parser.html.dom.selectors import SelectorTree
from parser.html.links import MAX_SHELL_LINKS, is_shell
from parser.urls.hosts import host_of, registered_domain
from parser.urls.normalize import resolve

_HEAD_BYTES = 20_000
# These write all their content into the page. Their scripts search, fold and copy.
_STATIC_GENERATOR = re.compile(
    rb"documentation_options|doctools\.js"
    rb'|generator" content="(?:javadoc|Doxygen|mkdocs|rustdoc|DocBook|pandoc)'
)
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
_TRACKER = re.compile(r"google-?(?:analytics|tagmanager)|_paq\b|fbq\(|hotjar|clarity\.ms")
_VALUES = re.compile(r"""\d+|"[^"\n]*"|'[^'\n]*'""")
_SIGNED_CHARS = 500  # of each inline script


class ScriptUse(NamedTuple):
    is_shell: bool
    signature: int  # equal, within a process, for pages with the same scripts and places for them to fill


def has_few_links(body: bytes) -> bool:
    """A quick test that nearly every shell passes, and few other pages."""
    return next(islice(_ANCHOR.finditer(body), MAX_SHELL_LINKS, None), None) is None


def script_use(body: bytes, content_type: str, url: str) -> ScriptUse | None:
    """None if the page is static. Another site's script counts only where there is an empty place for it."""
    if not _SCRIPT.search(body):
        return None
    is_generated = _STATIC_GENERATOR.search(body, 0, _HEAD_BYTES)
    if (not is_generated or has_few_links(body)) and is_shell(Dom(body, content_type)):
        return ScriptUse(True, 0)
    signs = () if is_generated else _signs(body, content_type, url)
    return ScriptUse(False, hash(signs)) if signs else None


def _signs(body: bytes, content_type: str, url: str) -> tuple[str, ...]:
    tree, site = SelectorTree(body, content_type), registered_domain(host_of(url))
    own: list[str] = []
    foreign: list[str] = []
    for script in tree.css(_PROGRAMS):
        if source := resolve(url, script.attrs.get("src") or "about:"):
            name = source.partition("?")[0].rpartition("/")[2]
            (own if registered_domain(host_of(source)) == site else foreign).append(name)
        elif _WRITES.search(code := script.html) and not _TRACKER.search(code):
            own.append(code[:_SIGNED_CHARS])
    places = [leaf.attrs["id"] for leaf in tree.css(_LEAVES) if _LOADING(leaf.text)] if own or foreign else []
    return tuple(_VALUES.sub("", sign) for sign in (*own, *places))
