"""Offline detection: telling "that host is down" from "our network is"."""

import socket

from crawler.http.response import ErrorKind

#: It ends the detail of a failure that may be ours, and was not waited out.
MAY_BE_OFFLINE = "this machine may be offline"

_WITNESSES = 3  # hosts that did answer and have all fallen silent
_PATIENCE_S = 6 * 3600.0  # then hosts are parked, which loses no URL
_PATIENCE_PER_WITNESS_S = 20.0  # squared: three silent hosts may share one dead server, thirty hardly
_OURS_OR_THEIRS = (ErrorKind.SILENCE, ErrorKind.NO_ROUTE, ErrorKind.NO_RESOLVER)


def _has_network() -> bool:
    import psutil

    stats = psutil.net_if_stats()
    return any(
        address.family in (socket.AF_INET, socket.AF_INET6)
        and not address.address.startswith(("127.", "::1", "fe80:"))
        for name, addresses in psutil.net_if_addrs().items()
        if name in stats and stats[name].isup
        for address in addresses
    )


class OfflineDetector:
    """While offline, failures count against neither URLs nor hosts."""

    def __init__(self) -> None:
        self.offline_since: float | None = None
        self._silent: set[str] = set()
        self._ever_answered = False

    def note_answer(self) -> None:
        self._ever_answered = True
        if self._silent:
            self._silent.clear()
            self.offline_since = None

    def excuses(self, kind: ErrorKind, host: str, host_answered: bool, may_wait: bool, now: float) -> bool:
        """Whether a failure is this machine's. Unless it `may_wait`, a crawl that got no answer fails."""
        if kind not in _OURS_OR_THEIRS:
            return kind is ErrorKind.LOCAL
        if kind is not ErrorKind.SILENCE and (may_wait or self._ever_answered) and not _has_network():
            self._silent.add(host)
            self.offline_since = now
        elif host_answered:
            self._silent.add(host)
        if self.offline_since is None:
            just_booted = kind is ErrorKind.NO_RESOLVER and may_wait and not self._ever_answered
            if (
                just_booted
                or (host_answered and kind is not ErrorKind.SILENCE)
                or len(self._silent) >= _WITNESSES
            ):
                self._silent.add(host)
                self.offline_since = now
        patience_s = _PATIENCE_S
        if kind is ErrorKind.SILENCE:
            patience_s = min(patience_s, _PATIENCE_PER_WITNESS_S * len(self._silent) ** 2)
        return self.offline_since is not None and now - self.offline_since < patience_s
