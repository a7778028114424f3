"""libcurl's multi interface on the event loop, through epoll.

pycurl's own driver hands each socket to the loop and takes it back for every request, which is a quarter of
a request's cost. Where there is epoll, the loop watches just one descriptor that stands for all sockets.
"""

import asyncio
import select
import sys

import pycurl


class EpollMulti:
    """The part of `pycurl.AsyncCurlMulti` that Seine uses."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._multi = pycurl.CurlMulti()
        self._epoll = select.epoll()
        self._watched: set[int] = set()
        self._futures: dict[pycurl.Curl, asyncio.Future[pycurl.Curl]] = {}
        self._timer: asyncio.Handle | None = None
        self._starting = False
        self.setopt = self._multi.setopt
        self.setopt(pycurl.M_SOCKETFUNCTION, self._watch)
        self._loop.add_reader(self._epoll.fileno(), self._drive)

    def add_handle(self, curl: pycurl.Curl) -> asyncio.Future[pycurl.Curl]:
        """All transfers that are added in one turn of the loop start together in the next."""
        done = self._futures[curl] = self._loop.create_future()
        self._multi.add_handle(curl)
        if not self._starting:
            self._starting = True
            self._loop.call_soon(self._drive)
        return done

    def remove_handle(self, curl: pycurl.Curl) -> None:
        if self._futures.pop(curl, None) is None:
            raise RuntimeError("the transfer has ended")
        self._multi.remove_handle(curl)

    async def aclose(self) -> None:
        await asyncio.sleep(0)  # for a `_drive` that is due
        if self._timer:
            self._timer.cancel()
        self._loop.remove_reader(self._epoll.fileno())
        self._multi.close()
        self._epoll.close()

    def _watch(self, wish: int, descriptor: int, _multi: object, _data: object) -> None:
        if wish == pycurl.POLL_REMOVE:
            self._watched.discard(descriptor)
            try:  # noqa: SIM105
                self._epoll.unregister(descriptor)
            except OSError:
                pass  # closed already, which takes it out
            return
        events = (wish & pycurl.POLL_IN and select.EPOLLIN) | (wish & pycurl.POLL_OUT and select.EPOLLOUT)
        (self._epoll.modify if descriptor in self._watched else self._epoll.register)(descriptor, events)
        self._watched.add(descriptor)

    def _drive(self) -> None:
        self._starting = False
        act = self._multi.socket_action
        for descriptor, events in self._epoll.poll(0):
            readable, writable = events & ~select.EPOLLOUT, events & select.EPOLLOUT
            act(descriptor, (readable and pycurl.CSELECT_IN) | (writable and pycurl.CSELECT_OUT))
        act(pycurl.SOCKET_TIMEOUT, 0)
        _, finished, failed = self._multi.info_read()
        for curl in finished:
            self._finish(curl, None)
        for curl, code, message in failed:
            self._finish(curl, pycurl.error(code, message))
        if self._timer:
            self._timer.cancel()
        if (wait_ms := self._multi.timeout()) >= 0:
            self._timer = self._loop.call_later(wait_ms / 1000, self._drive)

    def _finish(self, curl: pycurl.Curl, error: pycurl.error | None) -> None:
        self._multi.remove_handle(curl)
        done = self._futures.pop(curl)
        if done.done():
            return
        if error:
            done.set_exception(error)
        else:
            done.set_result(curl)


Multi = EpollMulti | pycurl.AsyncCurlMulti


def new_multi() -> Multi:
    return EpollMulti() if sys.platform == "linux" else pycurl.AsyncCurlMulti()
