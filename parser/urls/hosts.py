"""Host parsing: the origin, host, port and registered domain of a normalised URL."""

from collections.abc import Callable
from functools import cache, lru_cache


def origin_of(url: str) -> str:
    """The `scheme://host` of a normalised URL."""
    return "/".join(url.split("/", 3)[:3])


def host_of(url: str) -> str:
    """The host of a normalised URL, with its port unless that is the scheme's default."""
    return url.split("/", 3)[2]


def hostname_of(host: str) -> str:
    """The host without its port or IPv6 brackets."""
    if host.startswith("["):
        return host[1 : host.index("]")]
    return host.partition(":")[0]


def without_www(host: str) -> str:
    """A host and its `www.` are nearly always one site."""
    return host.removeprefix("www.")


def port_of(host: str) -> str:
    """The port that a host names, or ""."""
    return host.rpartition("]")[2].partition(":")[2]


@lru_cache(maxsize=16_384)
def registered_domain(host: str) -> str:
    """The domain that a host's owner registered. An address or a single label stands for itself."""
    name = hostname_of(host).removesuffix(".")
    # The URL standard reads any host that ends in a number as an IPv4 address.
    if "." not in name or name.rpartition(".")[2].isdigit():
        return host
    return _private_suffix()(name) or name


@cache
def _private_suffix() -> Callable[[str], str | None]:
    from publicsuffixlist import PublicSuffixList

    lookup: Callable[[str], str | None] = PublicSuffixList().privatesuffix
    return lookup
