"""Classifying libcurl's errors. The wording is ours, as its messages can name a proxy."""

import errno
import os
import re

import pycurl

from checkpoint import Outcome
from crawler.http.address_guard import REFUSAL
from crawler.http.response import ErrorKind, FetchError
from crawler.http.transfer import Transfer

REFUSED = FetchError(Outcome.NETWORK_ERROR, REFUSAL, ErrorKind.HOPELESS)

_BY_ERRNO = {
    errno.ECONNREFUSED: ErrorKind.NO_TLS,
    errno.ENETUNREACH: ErrorKind.NO_ROUTE,
    errno.ENETDOWN: ErrorKind.NO_ROUTE,
    errno.EADDRNOTAVAIL: ErrorKind.NO_ROUTE,
    errno.EHOSTUNREACH: ErrorKind.SILENCE,
    errno.ETIMEDOUT: ErrorKind.SILENCE,
    errno.EMFILE: ErrorKind.LOCAL,
    errno.ENFILE: ErrorKind.LOCAL,
    errno.ENOBUFS: ErrorKind.LOCAL,
    errno.ENOMEM: ErrorKind.LOCAL,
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
    pycurl.E_URL_MALFORMAT: ("not a URL that can be asked for", ErrorKind.FINAL),
    pycurl.E_COULDNT_RESOLVE_HOST: ("DNS: no address", ErrorKind.HOST),
    pycurl.E_COULDNT_RESOLVE_PROXY: ("the proxy: its name does not resolve", ErrorKind.NO_RESOLVER),
    pycurl.E_SSL_CACERT_BADFILE: ("the certificate authorities cannot be read", ErrorKind.HOPELESS),
    pycurl.E_OUT_OF_MEMORY: ("out of memory", ErrorKind.LOCAL),
}
_HTTP2_ERRORS = (pycurl.E_HTTP2, 92)  # CURLE_HTTP2_STREAM, which pycurl does not name
_OPENSSL_REASON = re.compile(r"error:[0-9A-F]{8}:[^:]*:[^:]*:([^,:]+)")
# What OpenSSL says of a peer that answers in another protocol, or not at all.
_NOT_TLS = re.compile("wrong version number|packet length too long|record layer failure|unexpected eof")


def failure_of(error: Exception | None, transfer: Transfer, proxied: bool) -> FetchError:
    """No error, here, means a connection that ended within the headers."""
    if isinstance(error, TimeoutError):
        if transfer.headers:
            return FetchError(Outcome.TIMEOUT, "the response did not end in time", ErrorKind.FINAL)
        return FetchError(Outcome.TIMEOUT, "no answer in time", ErrorKind.HOST)
    code, message = error.args if error else (pycurl.E_GOT_NOTHING, "")
    if transfer.headers:
        return FetchError(Outcome.NETWORK_ERROR, "the response was cut short", ErrorKind.URL)
    if code in _HTTP2_ERRORS:
        return FetchError(Outcome.NETWORK_ERROR, "the server broke off in HTTP/2", ErrorKind.URL)
    if transfer.requests and " alert " in (reason := _openssl_reason(message)):
        # In TLS 1.3 a server's demand for a client certificate fails only after the request has gone.
        return FetchError(Outcome.NETWORK_ERROR, f"TLS failed: {reason}", ErrorKind.HOST)
    if transfer.requests:
        invalid = "the answer is not valid HTTP, or its headers are over the limit"
        hung_up = code in _HUNG_UP and "too large" not in message.lower()
        detail = "the server closed the connection" if hung_up else invalid
        return FetchError(Outcome.NETWORK_ERROR, detail, ErrorKind.URL)
    if code == pycurl.E_OPERATION_TIMEDOUT:
        return FetchError(Outcome.TIMEOUT, "no connection in time", ErrorKind.SILENCE)
    if transfer.socket_errno == errno.EACCES:
        return REFUSED
    return FetchError(Outcome.NETWORK_ERROR, *_not_connected(code, message, transfer, proxied))


def _not_connected(code: int, message: str, transfer: Transfer, proxied: bool) -> tuple[str, ErrorKind]:
    if code == pycurl.E_PEER_FAILED_VERIFICATION:
        reason = message.rpartition(": ")[2]
        remedy = "; `ca_file` trusts an authority of your own" * (
            "issuer" in reason or "self-signed" in reason
        )
        return f"bad TLS certificate: {reason}{remedy}", ErrorKind.HOPELESS
    if (status := transfer.curl.getinfo(pycurl.HTTP_CONNECTCODE)) >= 300:
        return f"the proxy answered HTTP {status}", ErrorKind.HOST
    if code == pycurl.E_SSL_CONNECT_ERROR:
        reason = _openssl_reason(message)
        kind = ErrorKind.HOST if reason and not _NOT_TLS.search(reason) else ErrorKind.NO_TLS
        return f"the TLS handshake failed: {reason or 'the server closed the connection'}", kind
    if code in _BEFORE_A_REQUEST:
        return _BEFORE_A_REQUEST[code]
    number = transfer.socket_errno or transfer.curl.getinfo(pycurl.OS_ERRNO)
    reason = os.strerror(number).lower() if number else "cannot connect"
    kind = _BY_ERRNO.get(number, ErrorKind.NO_TLS)
    if proxied:  # that it is down says nothing of whether the site speaks HTTPS
        return f"the proxy: {reason}", ErrorKind.HOST if kind is ErrorKind.NO_TLS else kind
    return reason, kind


def _openssl_reason(message: str) -> str:
    found = _OPENSSL_REASON.search(message)
    return found[1] if found else ""


def lacks_issuer(error: Exception) -> bool:
    return "unable to get local issuer certificate" in str(error)


def is_http2_failure(error: Exception, transfer: Transfer) -> bool:
    """Only in HTTP/2 does libcurl want a second try on a new connection, as after HTTP_1_1_REQUIRED."""
    if transfer.requests > 1:
        return not transfer.was_kept
    return isinstance(error, pycurl.error) and error.args[0] in _HTTP2_ERRORS


def lack_of_descriptors() -> FetchError | None:
    """Asked before a look-up or a new pool, whose own errors would not tell. Neither needs over four."""
    opened: list[int] = []
    try:
        opened += os.pipe()
        opened += os.pipe()
    except OSError as error:
        return FetchError(Outcome.NETWORK_ERROR, str(error.strerror).lower(), ErrorKind.LOCAL)
    finally:
        for descriptor in opened:
            os.close(descriptor)
    return None


def is_close_delimited_end(error: Exception, transfer: Transfer) -> bool:
    """Whether a body of no stated length ended as browsers accept: by a close without TLS's close_notify.

    libcurl gives that the code of any failed read, so only its message tells.
    """
    if (headers := transfer.headers) is None or transfer.answered_in_http2:
        return False
    delimited = headers.get(b"content-length") or headers.get(b"transfer-encoding")
    return not delimited and "eof" in str(error).lower()
