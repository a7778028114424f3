"""Which program is at the other end of a loopback connection.

Nothing in a request need give a proxy away, but the system knows who opened the socket. A proxy runs under an
account of its own, or listens on an address that other machines can reach. A tool or a browser does neither.
"""

import os
from contextlib import suppress
from ipaddress import ip_address

import psutil

Address = tuple[str, int]


def is_own_tool(peer: Address, server: Address) -> bool:
    """Whether the connection is from a program of our account that takes none from other machines."""
    for pid in reversed(psutil.pids()):  # the newest first, as a command that was just typed is
        with suppress(psutil.Error):  # it has ended, or is not ours to look at
            process = psutil.Process(pid)
            if process.uids().effective == os.geteuid() and _has_socket(process, peer, server):
                return not any(map(_listens_to_others, _with_forker(process)))
    return False


def _has_socket(process: psutil.Process, peer: Address, server: Address) -> bool:
    return any(
        (_plain(each.laddr), _plain(each.raddr)) == (peer, server)
        for each in process.net_connections("tcp")
        if each.laddr and each.raddr
    )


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
