"""From the exceptions of aiohttp and the network to named failures.

The wording is our own, because aiohttp's messages can hold a proxy's password.
"""

import errno
import os
import ssl

import aiohttp
from aiodns import error as dns

from checkpoint import Outcome
from crawler.decoding import DecodingError
from crawler.guard import REFUSAL
from crawler.replies import Failure, Trouble

#: What a request raises through no fault of ours. UnicodeError is for a host name that IDNA rejects.
REMOTE_ERRORS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, DecodingError, UnicodeError)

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
_BY_DNS_CODE = {
    dns.ARES_ENOTFOUND: Trouble.HOPELESS,
    dns.ARES_ENODATA: Trouble.HOPELESS,
    dns.ARES_EBADNAME: Trouble.HOPELESS,
    dns.ARES_ECONNREFUSED: Trouble.NO_RESOLVER,
    dns.ARES_ETIMEOUT: Trouble.SILENCE,
}


def failure_of(error: Exception, answered: bool) -> Failure:
    """`answered`: the response's headers had arrived."""
    if isinstance(error, TimeoutError):
        if answered:
            return Failure(Outcome.TIMEOUT, "the response did not end in time", Trouble.FINAL)
        if isinstance(error, aiohttp.ConnectionTimeoutError):
            return Failure(Outcome.TIMEOUT, "no connection in time", Trouble.SILENCE)
        return Failure(Outcome.TIMEOUT, "no answer in time", Trouble.HOST)
    return Failure(Outcome.NETWORK_ERROR, *_cause(error, answered))


def _cause(error: Exception, answered: bool) -> tuple[str, Trouble]:
    if isinstance(error, DecodingError):
        return str(error), Trouble.URL
    if answered:
        return "the response was cut short", Trouble.URL
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        reason = getattr(error.certificate_error, "verify_message", "not trusted")
        return f"bad TLS certificate: {reason}", Trouble.HOPELESS
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        code = next(iter(getattr(error.os_error.__cause__, "args", ())), 0)
        return f"DNS: {error.os_error.strerror}", _BY_DNS_CODE.get(code, Trouble.HOST)
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered HTTP {error.status}", Trouble.HOST
    if isinstance(error, aiohttp.ClientSSLError | ssl.SSLError):
        return "the TLS handshake failed", Trouble.NO_TLS
    if isinstance(error, aiohttp.ClientResponseError | aiohttp.http.HttpProcessingError):
        return "the answer is not valid HTTP, or its headers are over the limit", Trouble.URL
    if isinstance(error, aiohttp.InvalidURL | UnicodeError):
        return "not a host name that can be looked up", Trouble.HOPELESS
    if isinstance(error, OSError) and REFUSAL in str(error.strerror or error):
        return REFUSAL, Trouble.HOPELESS
    if isinstance(error, aiohttp.ClientConnectorError):
        where = "the proxy: " if isinstance(error, aiohttp.ClientProxyConnectionError) else ""
        reason = os.strerror(error.errno).lower() if error.errno else "cannot connect"
        return where + reason, _BY_ERRNO.get(error.errno or 0, Trouble.NO_TLS)
    # Often a kept-alive connection that the server had just closed.
    return "the server closed the connection", Trouble.URL
