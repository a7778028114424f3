"""Asking the hooks about links and pages, and putting their answers into a visit."""

import asyncio
from collections.abc import Container, Sequence

from checkpoint import Outcome, Page, UrlKind, Visit
from checkpoint.log.records import RENDERED_TYPE
from crawler.hooks.process import HookFailure, HookProcess
from crawler.http.response import Response
from crawler.policy.scope import RejectReason, link_depth
from crawler.processing.effects import Effects
from crawler.settings import HookFile

#: A URL's priority, or None if it is not to be followed.
LinkAnswer = float | HookFailure | None

_REMEMBERED_LINKS = 50_000  # under a depth limit, every page brings all of its links


def without_page(effects: Effects, outcome: Outcome, detail: str) -> Effects:
    """The same visit and links, but no body is stored."""
    assert effects.visit
    visit = effects.visit._replace(outcome=outcome, detail=detail, digest=b"", signature=b"", coding="")
    return effects._replace(visit=visit._replace(rendered=False, served_bytes=0, assets=()), body=None)


class HookDecisions:
    """Its methods take turns in the order of their calls, so visits reach the log in the order of parsing."""

    def __init__(self, file: HookFile, timeout_s: float) -> None:
        self.file, self.process = file, HookProcess(file, timeout_s)
        self._turn = asyncio.Lock()
        self._answers: dict[tuple[str, bool], LinkAnswer] = {}

    async def on_urls(self, urls: Sequence[str], seeds: Container[str]) -> list[LinkAnswer]:
        async with self._turn:
            return (await self._links(urls, seeds))[0]

    async def on_visit(
        self, effects: Effects, response: Response, seeds: Container[str]
    ) -> tuple[Effects, dict[str, float]]:
        """The effects as the hooks want them, and the priorities of the links that they had not seen."""
        async with self._turn:
            if (visit := effects.visit) and visit.outcome is Outcome.PAGE and "keep" in self.file.hooks:
                [keeps] = await self.process.call("keep", [_page_of(visit, response)])
                if isinstance(keeps, HookFailure):
                    effects = without_page(effects, Outcome.HOOK_ERROR, keeps.text)
                elif not keeps:
                    effects = without_page(effects, Outcome.NOT_KEPT, f"keep() in {self.file.path.name}")
            if not ((visit := effects.visit) and visit.links):
                return effects, {}
            is_seeds_hop = not link_depth(visit.depth, bool(visit.location), UrlKind.PAGE)
            answers, fresh = await self._links(visit.links, visit.links if is_seeds_hop else seeds)
        return effects._replace(visit=_with_answers(visit, answers)), fresh

    async def _links(
        self, urls: Sequence[str], seeds: Container[str]
    ) -> tuple[list[LinkAnswer], dict[str, float]]:
        if len(self._answers) > _REMEMBERED_LINKS:
            self._answers.clear()
        keys = [(url, url in seeds) for url in urls]
        new: dict[tuple[str, bool], LinkAnswer] = {key: 0 for key in keys if key not in self._answers}
        if "follow" in self.file.hooks:
            asked = [url for url, is_seed in new if not is_seed]
            for url, follows in zip(asked, await self.process.call("follow", asked), strict=True):
                new[url, False] = follows if isinstance(follows, HookFailure) else 0 if follows else None
        if "priority" in self.file.hooks:
            followed = [key for key, answer in new.items() if answer == 0]
            priorities = await self.process.call("priority", [url for url, _ in followed])
            new.update(zip(followed, priorities, strict=True))
        self._answers |= new
        fresh = {url: answer for (url, _), answer in new.items() if isinstance(answer, int | float)}
        return [self._answers[key] for key in keys], fresh


def _with_answers(visit: Visit, answers: Sequence[LinkAnswer]) -> Visit:
    """A link on which a hook failed is queued undecided, and so gets a visit of its own with the error."""
    pairs = list(zip(visit.links, answers, strict=True))
    return visit._replace(
        links=[url for url, answer in pairs if answer is not None],
        priorities=[None if isinstance(each, HookFailure) else each for each in answers if each is not None],
        cuts=[*visit.cuts, *((url, RejectReason.FOLLOW) for url, answer in pairs if answer is None)],
    )


def _page_of(visit: Visit, response: Response) -> Page:
    """As a reader of the log will get it."""
    head = visit.url, visit.status, visit.headers, response.content_type
    page = Page(*head, visit.time, visit.depth, visit.digest, response.body, visit.labels)
    if response.rendering and (served := response.rendering.served):
        return page._replace(content_type=RENDERED_TYPE, served=(served.content_type, served.body))
    return page
