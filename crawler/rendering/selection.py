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
from parser import MediaKind, has_few_links, script_use

_SAMPLES = 3  # that gain nothing, for one shape and one set of scripts
_SAMPLES_OF_A_HOST = 30  # the same; after them, one in `_THEN_EVERY` looks leads to a sample
_THEN_EVERY = 20
# A look at a page costs as much as crawling it. So most pages get one only while their like have scripts.
_FIRST_PAGES, _FIRST_OF_A_SHAPE, _LOOK_EVERY = 50, 3, 64
_MAX_HOSTS, _MAX_SHAPES = 20_000, 1000

#: A URL's shape, and the signature of its page's scripts.
Likeness = tuple[str, int]


class RenderNeed(NamedTuple):
    is_required: bool  # the served body is no page, and must not be stored in its place
    likeness: Likeness | None = None  # set if the need follows from samples
    is_ordered: bool = False  # by the operator, whatever the page is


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
    fruitless: Counter[Likeness] = field(default_factory=Counter)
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
        is_known = "#" in task.url or bool(task.previous and task.previous.scripted)
        plain_looks = known.plain_looks.get(shape, 0)
        is_due = (
            known.pages <= _FIRST_PAGES or plain_looks < _FIRST_OF_A_SHAPE or not known.pages % _LOOK_EVERY
        )
        if not (is_due or is_known or shape in known.fruitful or has_few_links(body)):
            return None
        if len(known.plain_looks) >= _MAX_SHAPES:
            known.plain_looks.clear()
        known.plain_looks[shape] = plain_looks + 1
        if (use := script_use(body, response.content_type, task.url)) is None:
            return None
        need = _REQUIRED if use.is_shell or is_known else RenderNeed(False, (shape, use.signature))
        known.doubts += 1
        if not self.still_holds(host, need):
            return None
        known.plain_looks[shape] = 0
        return need

    def still_holds(self, host: str, need: RenderNeed) -> bool:
        """Samples may have ended while the page waited for a tab."""
        known = self._of(host)
        if need.likeness is None or need.likeness[1] in known.fruitful.get(need.likeness[0], ()):
            return True
        may_sample = known.fruitless.total() < _SAMPLES_OF_A_HOST or not known.doubts % _THEN_EVERY
        return may_sample and known.fruitless[need.likeness] < _SAMPLES

    def learn(self, host: str, need: RenderNeed, has_gained: bool) -> None:
        known = self._of(host)
        if need.likeness and has_gained:
            known.fruitful.setdefault(need.likeness[0], set()).add(need.likeness[1])
        elif need.likeness:
            known.fruitless[need.likeness] += 1

    def _of(self, host: str) -> _Samples:
        if (known := self._hosts.get(host)) is None:
            if len(self._hosts) >= _MAX_HOSTS:
                self._hosts.clear()
            table = self._settings.table_of(host) if self._settings.sites else None
            mode = RenderMode[((table and table.render) or self._settings.render).upper()]
            known = self._hosts[host] = _Samples(mode)
        return known
