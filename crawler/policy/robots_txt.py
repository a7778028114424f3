"""robots.txt rules, by RFC 9309. Fetching the file is the caller's job.

Protego matches the patterns. Choosing the group and ranking the rules is done here, because protego
matches agents by prefix, lets other lines split a group, and ranks patterns by their escaped length.
"""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import ClassVar, Self
from urllib.parse import quote_from_bytes

from protego import Protego

from parser import ROBOTS_TOKEN, document_of

# RFC 9309 2.2.4 lets a crawler be lenient; these are the misspellings that Google's parser accepts.
_LINE = re.compile(
    rb"\s*(?:(?P<agent>user[ _-]?agent)|(?P<allow>allow)|(?P<disallow>diss?all?ow|diasllow|disallaw)"
    rb"|(?P<delay>crawl[ _-]?delay)|(?P<sitemap>site-?maps?)|(?P<signal>content[ _-]?signals?))(?:\s*:|\s)",
    re.IGNORECASE,
)
_PRODUCT_TOKEN = re.compile(r"\*(?!\S)|[a-z_-]*")  # 2.2.1: "seinebot/1.0" names seinebot
_SECONDS = re.compile(r"\+?(\d+(?:[.,]\d*)?|\.\d+)\s*(?:s|secs?|seconds?)?", re.IGNORECASE)
_SIGNAL = re.compile(r"(?<![^\s,;])([a-z][a-z-]{0,31})\s*=\s*(yes|no)\b")
_MAX_SIGNALS = 100  # for one agent; a file seldom has more than the three that are defined
_NO_SEARCH = "search=no"
_PRINTABLE = bytes(range(0x20, 0x7F))


@dataclass(frozen=True, slots=True)
class _Rule:
    allows: bool
    pattern: str

    def __str__(self) -> str:
        return f"{'Allow' if self.allows else 'Disallow'}: {self.pattern}"


class _Matcher:
    """Tells whether any of some rules matches a URL."""

    def __init__(self, rules: Iterable[_Rule]) -> None:
        self.rules = list(rules)
        lines = "".join(f"Disallow: {rule.pattern}\n" for rule in self.rules)
        self._protego = Protego.parse(f"User-agent: *\n{lines}")

    def matches(self, url: str) -> bool:
        return not self._protego.can_fetch(url, "*")

    def first_match(self, url: str) -> _Rule:
        """The first rule that matches, given that one does. Protego does not say, so we search by halves."""
        if len(self.rules) == 1:
            return self.rules[0]
        front, back = self._halves
        return (front if front.matches(url) else back).first_match(url)

    @cached_property
    def _halves(self) -> "tuple[_Matcher, _Matcher]":
        middle = len(self.rules) // 2
        return _Matcher(self.rules[:middle]), _Matcher(self.rules[middle:])


@dataclass(frozen=True, slots=True)
class _Signal:
    """One wish of a Content-Signal line, such as `/blog/ ai-train=no`."""

    pattern: str  # "" for the whole site
    name: str
    value: str


@dataclass
class _Group:
    """Everything the file says to one agent, merged (2.2.1)."""

    rules: list[_Rule] = field(default_factory=list)
    delays_s: list[float] = field(default_factory=list)
    signals: list[_Signal] = field(default_factory=list)


class RobotsRules:
    """The rules of one origin. `RobotsRules()` allows everything."""

    MAX_BYTES: ClassVar[int] = 500 * 1024  # RFC 9309 2.5; what follows is ignored

    def __init__(
        self,
        rules: Iterable[_Rule] = (),
        crawl_delay_s: float | None = None,
        sitemaps: Iterable[str] = (),
        signals: Iterable[_Signal] = (),
    ) -> None:
        self.crawl_delay_s = crawl_delay_s
        self.sitemaps = tuple(dict.fromkeys(sitemaps))
        # The longest match decides, and Allow wins a tie (2.2.2). Neighbours that agree are matched at once.
        ranked = sorted(dict.fromkeys(rules), key=lambda rule: (-len(rule.pattern), not rule.allows))
        self._runs = [_Matcher(run) for _, run in groupby(ranked, key=lambda rule: rule.allows)]
        # Of two with one name the later decides: the longer pattern, or else "no".
        kept = list(dict.fromkeys(signals))[:_MAX_SIGNALS]
        self._signals = [
            (signal, _Matcher([_Rule(False, signal.pattern)]) if signal.pattern else None)
            for signal in sorted(kept, key=lambda signal: (len(signal.pattern), signal.value == "no"))
        ]
        self.has_signals = bool(kept)
        self._limits_search = any(f"{signal.name}={signal.value}" == _NO_SEARCH for signal in kept)

    @classmethod
    def parse(cls, body: bytes, agent: str = ROBOTS_TOKEN) -> Self:
        """Read any bytes as a robots.txt, for the agent with this product token."""
        agent = agent.lower()
        groups: dict[str, _Group] = {}
        sitemaps = []
        for_all: list[_Signal] = []  # those above the first group
        in_group: set[str] = set()  # which of "*" and our token the rules that follow are for
        just_named: set[str] = set()  # the same for a delay or a signal: the names right above it
        previous, has_rules = "", False
        for kind, value in _records(body):
            if kind == "sitemap":
                sitemaps.append(value)
                continue
            if kind == "signal" and not previous:
                for_all += _signals(value)
                continue
            if kind == "agent":
                if has_rules:
                    in_group, has_rules = set(), False
                if previous != "agent":
                    just_named = set()
                for name in {"*", agent}.intersection(_PRODUCT_TOKEN.findall(value.lower())[:1]):
                    groups.setdefault(name, _Group())
                    in_group.add(name)
                    just_named.add(name)
            elif kind == "delay":
                for name in just_named:
                    groups[name].delays_s.extend(_seconds(value))
            elif kind == "signal":
                for name in just_named:
                    groups[name].signals += _signals(value)
            else:
                has_rules = True
                for name in in_group if value else ():
                    groups[name].rules.append(_Rule(kind == "allow", value))
            previous = kind
        ours = groups.get(agent) or groups.get("*") or _Group()
        return cls(
            ours.rules, max(ours.delays_s, default=None), filter(None, sitemaps), for_all + ours.signals
        )

    def allows(self, url: str) -> bool:
        """A route is allowed if its document is, since that is what is requested."""
        url = document_of(url)
        for run in self._runs:
            if run.matches(url):
                return run.rules[0].allows and not self._forbids_search(url)
        return not self._forbids_search(url)

    def content_signals(self, url: str) -> str:
        """The uses that the owner allows and refuses for a URL, such as "ai-train=no, search=yes"."""
        values = {
            signal.name: signal.value for signal, paths in self._signals if not paths or paths.matches(url)
        }
        return ", ".join(map("=".join, sorted(values.items())))

    def _forbids_search(self, url: str) -> bool:
        return self._limits_search and _NO_SEARCH in self.content_signals(url).split(", ")

    def rule_for(self, url: str) -> str:
        """The line that decides about a URL, such as "Disallow: /staff/"; "" if none matches."""
        url = document_of(url)
        if self._forbids_search(url):
            return f"Content-Signal: {_NO_SEARCH}"
        return next((str(run.first_match(url)) for run in self._runs if run.matches(url)), "")


def _records(body: bytes) -> Iterator[tuple[str, str]]:
    """The kind and value of each line we know. Values are ASCII: other bytes are percent-encoded (2.2.2)."""
    if len(body) > RobotsRules.MAX_BYTES:
        # Half a rule would match more than its author meant.
        body = body[: max(body.rfind(end, 0, RobotsRules.MAX_BYTES + 1) for end in (b"\n", b"\r")) + 1]
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):  # saved as "Unicode" on Windows
        body = body.decode("utf-16", "replace").encode()
    body = body.replace("\xa0".encode(), b" ")  # pasted from a web page
    for line in body.lstrip(b"\xef\xbb\xbf").splitlines():  # a BOM, even a damaged one
        line = line.partition(b"#")[0]
        if (found := _LINE.match(line)) and found.lastgroup:
            yield found.lastgroup, quote_from_bytes(line[found.end() :].strip(), _PRINTABLE)


def _signals(value: str) -> list[_Signal]:
    value = value.replace("%09", " ")  # a tab
    pattern = value.split()[0] if value.startswith(("/", "*")) else ""
    return [_Signal(pattern, *wish) for wish in _SIGNAL.findall(value.removeprefix(pattern).lower())]


def _seconds(value: str) -> list[float]:
    """A Crawl-delay's value, or nothing if it is not a length of time."""
    found = _SECONDS.fullmatch(value)
    seconds = float(found[1].replace(",", ".")) if found else math.inf
    return [seconds] if math.isfinite(seconds) else []
