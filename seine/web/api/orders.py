"""API endpoints that act on a site: refresh, retry, accept, remove, block and unblock.

Each calls what its command calls, and then has the server's driver or indexer do the work that follows.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from aiohttp import web

from seine.crawling import control
from seine.crawling.refreshing import selection_of
from seine.shared_state import state_of
from seine.terminal import count
from seine.web.api.crawl import require_crawl
from seine.web.api.crawl_forms import RefreshForm, RemoveForm, SiteForm
from seine.web.api.errors import HttpError, json_reply
from seine.web.jobs.refresh_orders import RefreshOrders
from seine.web.service import SERVICE, Service

T = TypeVar("T")


async def _taken(request: web.Request, order: Callable[[Service], Awaitable[str]]) -> web.Response:
    service = request.app[SERVICE]
    require_crawl(service.config, begun=True)
    return json_reply({"message": await asyncio.shield(order(service))})  # whole, even if the client hangs up


async def _steer(service: Service, command: Callable[..., T], *arguments: object) -> T:
    return await asyncio.to_thread(command, service.config.folder, *arguments)


async def _when(service: Service) -> str:
    return " The crawl is paused: this begins when you resume." * (await service.monitor.status()).paused


async def refresh(request: web.Request, form: RefreshForm) -> web.Response:
    """Visit the pages of a site or of all again, as `seine crawl --refresh`. A crawl under way ends first."""

    async def order(service: Service) -> str:
        is_running = (await service.monitor.status()).pid is not None
        if not (state := await _steer(service, state_of)).seeds:
            raise HttpError(
                409, "there is no seed to refresh from: add one, or block a site to drop its pages"
            )
        sites = (await _steer(service, selection_of, form.urls)).sites
        await service.jobs.ask_for_crawl(RefreshOrders.of(sites, state.generation))
        begins = (
            "has begun" if state.finished and not is_running else "begins when the present crawl has ended"
        )
        return f"The refresh {''.join(f'of {site} ' for site in sites)}{begins}.{await _when(service)}"

    return await _taken(request, order)


async def retry(request: web.Request, form: SiteForm) -> web.Response:
    """Read a site's robots.txt again, and ask for its URLs that failed, were forbidden or were not found."""

    async def order(service: Service) -> str:
        sites = await _steer(service, control.retry_sites, [form.url])
        await service.jobs.ask_for_crawl()
        return f"Trying {sites[0]} again.{await _when(service)}"

    return await _taken(request, order)


async def accept(request: web.Request, form: SiteForm) -> web.Response:
    """Apply a site's refresh that was held back."""

    async def order(service: Service) -> str:
        (hold,) = await _steer(service, control.accept_holds, [form.url])
        service.jobs.ask_for_index()
        return control.acceptance_of(hold)

    return await _taken(request, order)


async def remove(request: web.Request, form: RemoveForm) -> web.Response:
    """Remove a site's seeds, or one. Pages then out of scope leave the index with the next refresh."""

    async def order(service: Service) -> str:
        if form.seed:
            await _steer(service, control.remove_seeds, [form.seed])
        removed = form.seed or count(await _steer(service, control.remove_site, form.url), "seed")
        return f"Removed {removed}. Pages now out of scope leave search with the next refresh."

    return await _taken(request, order)


async def block(request: web.Request, form: SiteForm) -> web.Response:
    """Stop fetching from a site and its subdomains, and take them out of the index."""

    async def order(service: Service) -> str:
        sites = await _steer(service, control.set_blocked, [form.url], True)
        service.jobs.ask_for_index()
        return f"Blocked {sites[0]}. Its pages are leaving search."

    return await _taken(request, order)


async def unblock(request: web.Request, form: SiteForm) -> web.Response:
    """Lift a block, and go on with the crawl."""

    async def order(service: Service) -> str:
        state, with_www = await _steer(service, state_of), f"www.{form.site}"
        url = f"http://{with_www}" if with_www in state.blocked.sites else form.url
        sites = await _steer(service, control.set_blocked, [url], False)
        service.jobs.ask_for_index()
        if state.seeds:
            await service.jobs.ask_for_crawl()
        return f"Unblocked {sites[0]}.{await _when(service)}"

    return await _taken(request, order)
