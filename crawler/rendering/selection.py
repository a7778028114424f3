"""Which pages are rendered: shells, and scripted pages like those on which samples showed a gain."""

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from checkpoint import UrlKind
from crawler.http.response import CONTENT, Response
from crawler.policy.shapes import shape_of
from crawler.settings import CrawlSettings
from crawler.task import CrawlTask
from parser import MediaKind, has_few_links, script_outline, script_use

_SAMPLES = 3  # that gain nothing, for one shape and one set of scripts
_SAMPLES_OF_A_HOST = 30  # the same; after them, one in `_THEN_EVERY` looks leads to a sample
_THEN_EVERY = 20
_SIGNATURES_OF_A_HOST = 300  # each of so many gets a sample all the same
# A look at a page costs as much as crawling it. So most pages get one only if their outline is new,
# or while their like have scripts.
_FIRST_PAGES, _FIRST_OF_A_SHAPE, _LOOK_EVERY = 50, 3, 64
_MAX_HOSTS, _MAX_SHAPES = 20_000, 1000

#: A URL's shape, and the signature of its page's scripts.
Likeness = tuple[str, int]


class RenderNeed(NamedTuple):
    is_required: bool  # the served body is no page, and must not be stored in its place
    likeness: Likeness | None = None  # set if the need follows from samples
    is_ordered: bool = False  # by the operator, whatever the page is
    is_likely: bool = False  # it is sampled however many other samples of its host were in vain


class RenderMode(Enum):
    AUTO = auto()
    ALWAYS = auto()
    NEVER = auto()


@dataclass(slots=True)
class _Samples:
    """What is known of one host."""

    mode: RenderMode
    pages: int = 0
    doubts: int = 0  # looks that found scripts of unknown use
    plain_looks: dict[str, int] = field(default_factory=dict)  # in a row, by shape
    plain_outlines: set[int] = field(default_factory=set)  # of pages that a look found no reason to render
    fruitless: Counter[Likeness] = field(default_factory=Counter)
    signatures: set[int] = field(default_factory=set)  # of those in `fruitless`
    fruitful: dict[str, set[int]] = field(default_factory=dict)  # signatures by shape


_REQUIRED = RenderNeed(is_required=True)


class RenderSelector:
    """Nothing here is logged. A worker that takes over samples again."""

    def __init__(self, settings: CrawlSettings) -> None:
        self._settings = settings
        self._hosts: dict[str, _Samples] = {}

    def ignores_validators(self, host: str, task: CrawlTask) -> bool:
        """Whether a revisit needs the body, as a 304 says nothing of what its scripts would load."""
        mode, was_scripted = self._of(host).mode, bool(task.previous and task.previous.scripted)
        return mode is RenderMode.ALWAYS or (was_scripted and mode is RenderMode.AUTO)

    def need(self, host: str, task: CrawlTask, response: Response) -> RenderNeed | None:
        known = self._hosts.get(host) or self._of(host)
        if known.mode is RenderMode.NEVER or response.media_kind is not MediaKind.HTML:
            return None
        if response.status not in CONTENT or task.kind != UrlKind.PAGE or task.retracts or response.rendering:
            return None
        if known.mode is RenderMode.ALWAYS:
            return RenderNeed(is_required=True, is_ordered=True)
        known.pages += 1
        shape, body = shape_of(task.url), response.body
        is_route, was_scripted = "#" in task.url, bool(task.previous and task.previous.scripted)
        plain_looks, outline = known.plain_looks.get(shape, 0), script_outline(body, known.doubts > 0)
        is_due = (
            known.pages <= _FIRST_PAGES or plain_looks < _FIRST_OF_A_SHAPE or not known.pages % _LOOK_EVERY
        )
        is_suspect = (
            is_route or was_scripted or shape in known.fruitful or outline not in known.plain_outlines
        )
        if not (is_due or is_suspect or has_few_links(body)):
            return None
        if max(len(known.plain_looks), len(known.plain_outlines)) >= _MAX_SHAPES:
            known.plain_looks.clear()
            known.plain_outlines.clear()
        known.plain_looks[shape] = plain_looks + 1
        if (use := script_use(body, response.content_type, task.url)) is None:
            known.plain_outlines.add(outline)
            return None
        if use.is_shell or was_scripted:
            need = _REQUIRED
        elif is_route:  # if its scripts add nothing, it is only a place in its document
            need = RenderNeed(is_required=False)
        else:
            need = RenderNeed(False, (shape, use.signature), is_likely=use.has_mount_point)
        known.doubts += 1
        if not self.still_holds(host, need):
            known.plain_outlines.add(outline)
            return None
        known.plain_looks[shape] = 0
        known.plain_outlines.discard(outline)
        return need

    def still_holds(self, host: str, need: RenderNeed) -> bool:
        """Samples may have ended while the page waited for a tab."""
        known = self._of(host)
        if need.likeness is None or need.likeness[1] in known.fruitful.get(need.likeness[0], ()):
            return True
        may_sample = known.fruitless.total() < _SAMPLES_OF_A_HOST or not known.doubts % _THEN_EVERY
        is_new = need.likeness[1] not in known.signatures and len(known.signatures) < _SIGNATURES_OF_A_HOST
        return (may_sample or is_new or need.is_likely) and known.fruitless[need.likeness] < _SAMPLES

    def learn(self, host: str, need: RenderNeed, has_gained: bool) -> None:
        known = self._of(host)
        if need.likeness and has_gained:
            known.fruitful.setdefault(need.likeness[0], set()).add(need.likeness[1])
        elif need.likeness:
            known.fruitless[need.likeness] += 1
            known.signatures.add(need.likeness[1])

    def _of(self, host: str) -> _Samples:
        if (known := self._hosts.get(host)) is None:
            if len(self._hosts) >= _MAX_HOSTS:
                self._hosts.clear()
            table = self._settings.table_of(host) if self._settings.sites else None
            mode = RenderMode[((table and table.render) or self._settings.render).upper()]
            known = self._hosts[host] = _Samples(mode)
        return known
