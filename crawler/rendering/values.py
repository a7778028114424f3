"""What passes between a tab and the crawler."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

MAX_TABS = 4  # of one worker


class BrowserRequest(NamedTuple):
    url: str
    kind: str  # the DevTools protocol's ResourceType, such as "Script"
    method: str = "GET"
    headers: Mapping[str, str] = {}  # with names in title case
    body: bytes = b""


class BrowserAnswer(NamedTuple):
    status: int
    headers: Sequence[tuple[str, str]]
    body: bytes

    def as_document(self, content_type: str) -> "BrowserAnswer":
        """Shown as HTML, whatever type it was given, and never from the tab's cache."""
        headers = [
            field for field in self.headers if field[0].lower() not in ("content-type", "cache-control")
        ]
        shown = content_type if "html" in content_type.lower() else "text/html"
        return BrowserAnswer(
            200, [*headers, ("Content-Type", shown), ("Cache-Control", "no-store")], self.body
        )


class Refusal(NamedTuple):
    reason: str
    may_pass: bool = False


class PageNetwork(Protocol):
    """All that one page can reach."""

    @property
    def pace_s(self) -> float:
        """How long its requests have been held up by their sites' pace, which is no fault of the page."""

    async def answer(self, request: BrowserRequest) -> BrowserAnswer | None:
        """None refuses it."""


class Snapshot(NamedTuple):
    """A page that has settled, or has left."""

    address: str  # where its scripts have taken it, or want to
    html: str | None = None  # None: it asked for another document
    is_blank: bool = False
    is_cut: bool = False  # it was still growing at the last scroll
    is_late: bool = False  # it was still loading when its time was up
    is_docsify: bool = False
    loaded: Sequence[str] = ()  # with what the browser had kept from earlier pages


class RenderError(Exception):
    """This try gave no document."""


class RenderTimeout(RenderError):
    """A script did not return."""


class CannotRender(Exception):
    """No try can render this page until the operator or the site has changed something."""
