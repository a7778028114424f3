"""From libcurl's errors to named failures. The wording is ours, as its messages can name a proxy."""

import errno
import os

import pycurl

from checkpoint import Outcome
from crawler.guard import REFUSAL
from crawler.headers import Headers
from crawler.replies import Failure, Trouble
from crawler.transfer import Transfer

REFUSED = Failure(Outcome.NETWORK_ERROR, REFUSAL, Trouble.HOPELESS)

_BY_ERRNO = {
    errno.ECONNREFUSED: Trouble.NO_TLS,
    errno.ENETUNREACH: Trouble.NO_ROUTE,
    errno.ENETDOWN: Trouble.NO_ROUTE,
    errno.EADDRNOTAVAIL: Trouble.NO_ROUTE,
    errno.EHOSTUNREACH: Trouble.SILENCE,
    errno.ETIMEDOUT: Trouble.SILENCE,
    errno.EMFILE: Trouble.LOCAL,
    errno.ENFILE: Trouble.LOCAL,
    errno.ENOBUFS: Trouble.LOCAL,
    errno.ENOMEM: Trouble.LOCAL,
}
# Often a kept connection that the server had just closed, after which libcurl tries to connect again.
_HUNG_UP = {
    pycurl.E_GOT_NOTHING,
    pycurl.E_SEND_ERROR,
    pycurl.E_RECV_ERROR,
    pycurl.E_ABORTED_BY_CALLBACK,
    pycurl.E_COULDNT_CONNECT,
    pycurl.E_OPERATION_TIMEDOUT,
}
_BEFORE_A_REQUEST = {
    pycurl.E_URL_MALFORMAT: ("not a URL that can be asked for", Trouble.FINAL),
    pycurl.E_COULDNT_RESOLVE_HOST: ("DNS: no address", Trouble.HOST),
    pycurl.E_COULDNT_RESOLVE_PROXY: ("the proxy: its name does not resolve", Trouble.NO_RESOLVER),
    pycurl.E_SSL_CONNECT_ERROR: ("the TLS handshake failed", Trouble.NO_TLS),
    pycurl.E_SSL_CACERT_BADFILE: ("the certificate authorities cannot be read", Trouble.HOPELESS),
    pycurl.E_OUT_OF_MEMORY: ("out of memory", Trouble.LOCAL),
}


def failure_of(error: Exception | None, transfer: Transfer, proxied: bool) -> Failure:
    """No error, here, means a connection that ended within the headers."""
    if isinstance(error, TimeoutError):
        if transfer.headers:
            return Failure(Outcome.TIMEOUT, "the response did not end in time", Trouble.FINAL)
        return Failure(Outcome.TIMEOUT, "no answer in time", Trouble.HOST)
    code, message = error.args if error else (pycurl.E_GOT_NOTHING, "")
    if transfer.headers:
        return Failure(Outcome.NETWORK_ERROR, "the response was cut short", Trouble.URL)
    if transfer.requests:
        invalid = "the answer is not valid HTTP, or its headers are over the limit"
        hung_up = code in _HUNG_UP and "too large" not in message.lower()
        detail = "the server closed the connection" if hung_up else invalid
        return Failure(Outcome.NETWORK_ERROR, detail, Trouble.URL)
    if code == pycurl.E_OPERATION_TIMEDOUT:
        return Failure(Outcome.TIMEOUT, "no connection in time", Trouble.SILENCE)
    if transfer.socket_errno == errno.EACCES:
        return REFUSED
    return Failure(Outcome.NETWORK_ERROR, *_not_connected(code, message, transfer, proxied))


def _not_connected(code: int, message: str, transfer: Transfer, proxied: bool) -> tuple[str, Trouble]:
    if code == pycurl.E_PEER_FAILED_VERIFICATION:
        return f"bad TLS certificate: {message.rpartition(': ')[2]}", Trouble.HOPELESS
    if (status := transfer.curl.getinfo(pycurl.HTTP_CONNECTCODE)) >= 300:
        return f"the proxy answered HTTP {status}", Trouble.HOST
    if code in _BEFORE_A_REQUEST:
        return _BEFORE_A_REQUEST[code]
    number = transfer.socket_errno or transfer.curl.getinfo(pycurl.OS_ERRNO)
    reason = os.strerror(number).lower() if number else "cannot connect"
    trouble = _BY_ERRNO.get(number, Trouble.NO_TLS)
    if proxied:  # that it is down says nothing of whether the site speaks HTTPS
        return f"the proxy: {reason}", Trouble.HOST if trouble is Trouble.NO_TLS else trouble
    return reason, trouble


def lack_of_descriptors() -> Failure | None:
    """Asked before a look-up or a new pool, whose own errors would not tell. Neither needs over four."""
    opened: list[int] = []
    try:
        opened += os.pipe()
        opened += os.pipe()
    except OSError as error:
        return Failure(Outcome.NETWORK_ERROR, str(error.strerror).lower(), Trouble.LOCAL)
    finally:
        for descriptor in opened:
            os.close(descriptor)
    return None


def ends_without_goodbye(error: Exception, headers: Headers) -> bool:
    """Whether a body of no stated length ended as browsers accept: by a close without TLS's last alert."""
    delimited = headers.get(b"content-length") or headers.get(b"transfer-encoding")
    return not delimited and "eof" in str(error).lower()
