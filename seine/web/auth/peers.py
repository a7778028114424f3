"""Peer identification: the account and program at the other end of a loopback connection.

Nothing in a request need give a proxy away, but the system knows who opened the socket. A proxy runs under an
account of its own, or listens on an address that other machines can reach. A tool or a browser does neither.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

import psutil

Address = tuple[str, int]


def is_own_tool(peer: Address, server: Address) -> bool:
    """Whether the connection is from a program of our account that takes none from other machines."""
    for pid, socket in _sockets():
        if pid and socket.raddr and (_plain(socket.laddr), _plain(socket.raddr)) == (peer, server):
            with suppress(psutil.Error):  # it has ended, or is not ours to look at
                process = psutil.Process(pid)
                is_ours = process.uids().effective == os.geteuid()
                return is_ours and not any(map(_listens_to_others, _with_forker(process)))
    return False


def _sockets() -> Iterator[tuple[int | None, Any]]:
    """Each TCP socket and its process. macOS lists them all only for root, so each process is asked."""
    if not psutil.MACOS:
        yield from ((socket.pid, socket) for socket in psutil.net_connections("tcp"))
        return
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            yield from ((process.pid, socket) for socket in process.net_connections("tcp"))


def _plain(address: Address) -> Address:
    """Java, for one, reaches an IPv4 address through an IPv6 socket."""
    return address[0].removeprefix("::ffff:"), address[1]


def _with_forker(process: psutil.Process) -> list[psutil.Process]:
    """A server such as socat forks for each connection, and only its parent goes on listening."""
    parent = process.parent()
    is_fork = parent and parent.uids() == process.uids() and parent.cmdline() == process.cmdline()
    return [process, parent] if parent and is_fork else [process]


def _listens_to_others(process: psutil.Process) -> bool:
    return any(
        each.laddr and not ip_address(_plain(each.laddr)[0]).is_loopback
        for each in process.net_connections("tcp")
        if each.status == psutil.CONN_LISTEN
    )
