"""API endpoints for the crawl: status, metrics, seeds, pause and `why`."""

import asyncio
from dataclasses import asdict
from typing import Any

from aiohttp import web

from crawler.http.address_guard import AddressGuard
from parser import host_of, hostname_of
from seine.crawling import why as why_url
from seine.crawling.control import add_seeds, set_paused
from seine.crawling.searchability import with_index
from seine.crawling.why_missing import links_to, with_links
from seine.settings.seeds import Seed, parse_seed
from seine.shared_state import state_of
from seine.status.model import RunState
from seine.web.api import requests
from seine.web.api.errors import HttpError, json_reply
from seine.web.auth.access import is_loopback_name
from seine.web.config import ServerConfig
from seine.web.service import SERVICE, Service


async def status_of(service: Service) -> dict[str, Any]:
    searcher = service.index.searcher
    index = {
        "status": service.index.state,
        "pages": searcher.pages if searcher else 0,
        "sites": len(searcher.sites()) if searcher else 0,
        "version": searcher.version if searcher else None,
    }
    status = await service.monitor.status()
    problems = [*service.jobs.problems, service.index.problem]
    return asdict(status) | {"index": index, "problems": list(filter(None, problems))}


async def status(request: web.Request) -> web.Response:
    """The state of the crawl and of the index."""
    return json_reply(await status_of(request.app[SERVICE]))


async def metrics(request: web.Request) -> web.Response:
    """Prometheus metrics of the crawl and of searches."""
    service = request.app[SERVICE]
    status, searcher = await service.monitor.status(), service.index.searcher
    text = service.metrics.render(status, searcher.pages if searcher else 0)
    return web.Response(body=text, headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})


def require_crawl(config: ServerConfig, *, begun: bool) -> None:
    if not config.has_crawl:
        raise HttpError(409, "this server has only chunk folders: start it with --dir to give it a crawl")
    if begun and not config.folder.pages.is_dir():
        raise HttpError(409, "nothing has been crawled yet")


def _check_address(config: ServerConfig, seed: Seed) -> None:
    """Say at once what can be seen from the URL. The crawler checks each address that it connects to."""
    host, guard, state = (
        host_of(seed.url),
        AddressGuard(config.settings.allow_private),
        state_of(config.folder),
    )
    if state.blocked.covers_host(host):
        raise HttpError(409, f"{host} is blocked: `seine unblock` lifts that")
    if guard.exempts(host) or state.trusts(host):
        return
    hostname = hostname_of(host)
    try:
        is_allowed = guard.allows(hostname)
    except ValueError:
        is_allowed = not is_loopback_name(hostname) or guard.allows("127.0.0.1") or guard.allows("::1")
    if not is_allowed:
        raise HttpError(
            400, f"{hostname} is a private address: start the server with --allow-private {hostname}"
        )


async def crawl(request: web.Request, form: requests.CrawlForm) -> web.Response:
    """Crawl a host in the background. Its pages become searchable as they arrive."""
    service = request.app[SERVICE]
    require_crawl(service.config, begun=False)
    seed = parse_seed(form.host)

    async def record() -> None:
        await asyncio.to_thread(_check_address, service.config, seed)
        await asyncio.to_thread(add_seeds, service.config.folder, [seed], trusted=False)
        await service.jobs.ask_for_crawl()

    await asyncio.shield(record())  # a client that hangs up must not leave a seed without a driver
    return json_reply({"success": "true", "host": form.host})


async def pause(request: web.Request) -> web.Response:
    """Stop fetching on every instance."""
    config = request.app[SERVICE].config
    require_crawl(config, begun=True)
    await asyncio.to_thread(set_paused, config.folder, True)
    return json_reply({"paused": True})


async def resume(request: web.Request) -> web.Response:
    """Go on with a crawl that is paused or stopped."""
    service = request.app[SERVICE]
    require_crawl(service.config, begun=True)

    async def go_on() -> None:
        await asyncio.to_thread(set_paused, service.config.folder, False)
        if (await service.monitor.status()).state is RunState.STOPPED:
            await service.jobs.ask_for_crawl()

    await asyncio.shield(go_on())  # whole, even if the client hangs up
    return json_reply({"paused": False})


async def explain(service: Service, text: str) -> dict[str, Any]:
    """As `seine why`, but with the server's own index and report of broken links."""
    require_crawl(service.config, begun=True)
    reports = service.monitor.reports
    answer = await reports.read(why_url.explain, service.config.folders, text)
    if wanted := links_to(answer):
        links = await reports.url_list(wanted)
        answer = with_links(answer, None if links.pending and not links.rows else links)
    if searcher := service.index.searcher:
        answer = await asyncio.to_thread(with_index, answer, searcher.index)
    return answer


async def why(request: web.Request, form: requests.WhyForm) -> web.Response:
    """What happened to a URL, and by which rule."""
    return json_reply(await explain(request.app[SERVICE], form.url))
