"""The address guard against SSRF: a page must not point the crawler at the network that it runs in."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from parser import hostname_of

REFUSAL = "a private address, which needs --allow-private"

_NAT64 = IPv6Network("64:ff9b::/96")
# Routable on paper, but cloud platforms serve their metadata there.
_PLATFORM = (IPv4Network("168.63.129.16/32"), IPv4Network("192.0.0.0/24"))


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """The IPv4 address that an IPv6 one stands for, if it stands for one."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


class AddressGuard:
    def __init__(self, allowed: Iterable[str]) -> None:
        self._names: set[str] = set()
        self._networks: list[IPv4Network | IPv6Network] = []
        for text in allowed:
            try:
                self._networks.append(ip_network(text, strict=False))
            except ValueError:
                self._names.add(text.lower())

    def exempts(self, host: str) -> bool:
        """Whether the operator allowed this host by name, with its port or without."""
        return host in self._names or hostname_of(host) in self._names

    def allows(self, text: str) -> bool:
        address = _unwrapped(ip_address(text.partition("%")[0]))
        if any(address in network for network in self._networks):
            return True
        special = address.is_multicast or address.is_reserved or getattr(address, "is_site_local", False)
        return address.is_global and not special and not any(address in network for network in _PLATFORM)
