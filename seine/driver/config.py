"""A crawl's configuration: the user's settings, checked and turned into the workers'."""

from collections.abc import Collection
from dataclasses import dataclass
from importlib.metadata import version
from ipaddress import ip_network
from typing import Any

from crawler.settings import CrawlRules, CrawlSettings
from parser import ROBOTS_TOKEN
from seine.cores import usable_cores
from seine.errors import BadInput
from seine.folder import Folder
from seine.settings import Settings, environment
from seine.settings.instance import Instance, read_instance_file
from seine.settings.sites import check_proxy, site_access
from seine.shared_state import redis_url

_DELAY_S = 1.0
_WEB_DELAY_S = 10.0


@dataclass(frozen=True)
class CrawlConfig:
    folder: Folder
    settings: Settings
    instance: Instance
    rules: CrawlRules
    crawl: CrawlSettings


def instance_of(settings: Settings) -> Instance:
    return read_instance_file(settings.instance_file) if settings.instance_file else Instance()


def with_named_hooks(folder: Folder, flags: dict[str, Any]) -> dict[str, Any]:
    """Only for flags and keywords that the user gave: they permit their hooks file to run."""
    if "hooks" not in flags:
        return flags
    from seine.settings.hook_file import name_hooks

    return flags | {"hooks": name_hooks(folder, flags["hooks"])}


def crawl_config(
    folder: Folder, settings: Settings, seeds: Collection[str], unattended: bool = False
) -> CrawlConfig:
    """Raises BadInput for settings that do not go together, and for files or secrets that cannot be read."""
    instance = instance_of(settings)
    if instance.of > 1 and not settings.redis:
        raise BadInput(
            f"{instance.of} instances need a Redis that they share: name it with --redis. "
            "`seine redis ADDRESS` starts one"
        )
    if settings.scope == "web" and not settings.contact:
        raise BadInput(
            "--scope web needs --contact, a URL or e-mail address at which site owners can reach you"
        )
    for allowed in settings.allow_private:
        _check_range(allowed)
    hooks = None
    if settings.hooks:
        from seine.settings.hook_file import read_hooks

        hooks = read_hooks(folder, settings.hooks)
    default_delay_s = _WEB_DELAY_S if settings.scope == "web" else _DELAY_S
    crawl = CrawlSettings(
        pages=folder.pages,
        run=folder.run,
        redis_url=redis_url(folder, settings),
        name=settings.name,
        user_agent=_user_agent(settings.contact),
        delay_s=default_delay_s if settings.delay is None else settings.delay,
        per_host=settings.per_host,
        per_address=settings.per_address,
        timeout_s=settings.timeout,
        max_page_bytes=int(settings.max_page_mb * 1e6),
        allow_private=settings.allow_private,
        proxy=check_proxy(settings.proxy),
        sites=site_access(settings, environment(folder), seeds),
        unattended=unattended,
        render=settings.render or ("never" if settings.scope == "web" else "auto"),
        hooks=hooks,
        queue_bytes=_queue_bytes(settings),
        has_spare_core=instance.of == 1 and usable_cores() >= 2 * settings.workers,
    )
    rules = CrawlRules(
        settings.scope,
        settings.include,
        settings.exclude,
        settings.max_depth,
        settings.max_pages,
        settings.max_pages_per_host,
        assets=settings.assets,
        check_links=settings.check_links,
        keep_json=settings.keep_json,
        no_keep=settings.no_keep,
        hooks=hooks.digest if hooks else "",
    )
    return CrawlConfig(folder, settings, instance, rules, crawl)


def _queue_bytes(settings: Settings) -> int:
    """Queues leave most of the private Redis to the seen set, which has nowhere else to go."""
    most_mb = settings.queue_memory_mb if settings.redis else settings.redis_memory_mb / 8
    return int(min(settings.queue_memory_mb, most_mb) * 1e6)


def _user_agent(contact: str | None) -> str:
    product = f"{ROBOTS_TOKEN}/{version('seine')}"
    if contact is None:
        return product
    if not (contact.isascii() and contact.isprintable() and ("@" in contact or "." in contact)):
        raise BadInput(f"--contact must be a URL or an e-mail address, not {contact!r}")
    return f"{product} (+{contact})"


def _check_range(allowed: str) -> None:
    try:
        if "/" in allowed:
            ip_network(allowed, strict=False)
    except ValueError:
        raise BadInput(
            f"--allow-private takes a host or a range such as 10.0.0.0/8, not {allowed!r}"
        ) from None
