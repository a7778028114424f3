"""What a snapshot means for its visit: a document, a redirect, a notice, or no gain."""

import re
from collections.abc import Callable
from contextlib import suppress
from html import escape

from checkpoint import Outcome
from checkpoint.log.records import RENDERED_TYPE
from crawler.http.response import Rendering, Response
from crawler.policy.scope import Scope
from crawler.processing.headlines import says_not_found
from crawler.processing.redirects import comes_back
from crawler.rendering.page_requests import PageRequests
from crawler.rendering.values import CannotRender, RenderError, Snapshot
from crawler.task import CrawlTask
from parser import Content, ExtractOptions, ParseError, document_of, extract, normalize, origin_of

_STUB_WORDS = 50  # a page with more stays, wherever its scripts send the reader
_NOTICE_WORDS = 30
_SMALL_BYTES = 300_000  # a larger document is no notice
_INTACT_SHARE = 0.9  # of the stored page; a dead tracker takes nothing from it, but a dead library does
_WORD = re.compile(r"[^\W\d_]+")
_NOTICE = re.compile(r"\W*(?:(?:error )?404\b.*|(?:the |this )?(?:page )?not found\W*)", re.IGNORECASE)
_HEAD = re.compile(r"<head[^>]*>")
_READING = ExtractOptions(facts=False)


def as_served(response: Response, reason: str = "", waits: bool = False) -> Response:
    """`waits`: it is set aside, as what was served is no page."""
    detail = reason if waits or not reason else f"not rendered: {reason}"
    outcome = Outcome.UNRENDERED if waits else None
    return response._replace(
        rendering=Rendering(detail=detail, outcome=outcome, is_partial=bool(reason), is_as_served=not waits)
    )


def judge(
    task: CrawlTask,
    served: Response,
    snapshot: Snapshot,
    requests: PageRequests,
    is_last_try: bool,
    stored_chars: Callable[[], int],
) -> Response:
    """The response to process in place of the served one. Raises RenderError if it is not good enough."""
    address = normalize(snapshot.address)
    if snapshot.html is None:
        return _after_leaving(task, served, address)
    failure = requests.failed or (requests.failed_elsewhere if snapshot.is_blank else "")
    failure = failure or ("it was still loading (--timeout)" if snapshot.is_late else "")
    is_stored = bool(task.previous and task.previous.digest and not task.previous.shell)
    if snapshot.is_blank and requests.refused and not failure:
        raise CannotRender(requests.refused)
    if snapshot.is_blank and (failure or is_stored):
        raise RenderError(failure or "it came out empty")
    if failure and (is_stored or not is_last_try):
        raise RenderError(failure)
    if requests.failed_elsewhere and is_stored and len(snapshot.html) < _INTACT_SHARE * stored_chars():
        raise RenderError(requests.failed_elsewhere)
    lack = failure or requests.refused or requests.failed_elsewhere
    lack = lack or snapshot.is_blank * requests.dropped or snapshot.is_cut * "it scrolls on and on"
    rendering = Rendering(
        served,
        f"rendered in part: {lack}" if lack else "rendered",
        is_partial=bool(lack),
        is_blank=snapshot.is_blank,
        fetched=requests.fetched(snapshot.loaded),
        is_docsify=snapshot.is_docsify,
    )
    html = snapshot.html
    if address and origin_of(address) == origin_of(task.url):
        address = rendering.page_of(address, task.url)
        if _is_other_route(task, address, rendering):
            return served._replace(rendering=Rendering(forwards_to=address))
        if document_of(address).partition("?")[0] != document_of(task.url).partition("?")[0]:
            # The server may not know that path, so the page stays here, and the path is only a link.
            rendering, html = rendering._replace(links=[address]), _based_on(html, address)
    body = f"<!DOCTYPE html>{html}".encode(errors="replace")
    if requests.is_denied:
        rendering = rendering._replace(outcome=Outcome.LOGIN, detail="its scripts got HTTP 401")
    elif _is_notice(body, task.url):
        rendering = rendering._replace(
            outcome=Outcome.SOFT_404, detail="rendered, it says that it is not found"
        )
    return served._replace(body=body, content_type=RENDERED_TYPE, coding="", served=b"", rendering=rendering)


def has_gained(scope: Scope, url: str, served: Response, rendered: Response) -> bool:
    """Whether scripts added words to the main text, much text elsewhere, or a link to follow."""
    if (rendering := rendered.rendering) is None or rendering.served is None:
        return bool(rendering and (rendering.forwards_to or rendering.links))
    before, after = _read(served, url), _read(rendered, url)
    words, words_after = (set(_WORD.findall(each.text)) for each in (before, after))
    if 2 * len(words_after) < len(words):  # they broke it
        return False
    if set(_WORD.findall(after.main_text)) - words or 10 * len(words_after - words) > len(words):
        return True
    links = {link.url for link in after.links} - {link.url for link in before.links}
    return any(scope.covers(link) and link != url for link in links)


def _after_leaving(task: CrawlTask, served: Response, target: str | None) -> Response:
    if target is None or target == task.url:
        raise RenderError("it keeps loading itself again")
    is_stub = len(_read(served, task.url).text.split()) < _STUB_WORDS
    return served._replace(rendering=Rendering(forwards_to=target) if is_stub else Rendering(links=[target]))


def _is_other_route(task: CrawlTask, address: str, rendering: Rendering) -> bool:
    """Routers also keep state in a route's query, which makes no other page."""
    (document, _, route), (own_document, _, own_route) = address.partition("#"), task.url.partition("#")
    differs = document == own_document and route.partition("?")[0] != own_route.partition("?")[0]
    is_section = rendering.page_of(task.url, task.url) != task.url
    return (differs or is_section) and not comes_back(task, address)


def _based_on(html: str, address: str) -> str:
    base = f'<base href="{escape(address)}">'
    return html if "<base " in html else _HEAD.sub(lambda head: head[0] + base, html, count=1)


def _is_notice(body: bytes, url: str) -> bool:
    """An application answers every address with its shell, and only then finds that it has no such page."""
    if len(body) > _SMALL_BYTES or not (b"404" in body or b"ot found" in body or b"ot Found" in body):
        return False
    with suppress(ParseError):
        content = extract(body, RENDERED_TYPE, url, _READING)
        lines = [line for line in content.main_text.splitlines() if says_not_found(line.encode())]
        return len(content.main_text.split()) < _NOTICE_WORDS and any(map(_NOTICE.fullmatch, lines))
    return False


def _read(response: Response, url: str) -> Content:
    try:
        return extract(response.body, response.content_type, url, _READING)
    except ParseError:
        return Content()
