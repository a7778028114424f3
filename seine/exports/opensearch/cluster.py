"""Requests to an OpenSearch cluster: failover between nodes, exponential back-off, and one-line errors."""

import logging
import random
import ssl
import time
from base64 import b64encode
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from opensearchpy import Transport, Urllib3HttpConnection, exceptions

from seine.errors import Failure
from seine.exports.opensearch.address import IndexAddress
from seine.terminal import duration, log

PATIENCE_S = 600.0  # for one request or one batch: a node's restart and recovery fit
FIRST_PAUSE_S = 0.25
_LONGEST_PAUSE_S = 30.0
_TIMEOUT_S = 90  # the cluster itself gives up on a shard after 60
_REPORT_AFTER_S = 3.0
_MAX_REASON_CHARS = 300

# Its warnings are tracebacks of failures that are retried here, and its debug lines hold whole pages.
for _name in ("opensearch", "opensearchpy.trace"):
    logging.getLogger(_name).setLevel(logging.ERROR)


class ErrorReply(NamedTuple):
    """The failure of a request, or of one item in it."""

    status: int
    kind: str
    reason: str

    @classmethod
    def of(cls, status: int, error: object) -> "ErrorReply":
        """A body that is no error of OpenSearch's is left out: a proxy may repeat the request's headers."""
        if not isinstance(error, dict):
            return cls(status, "", "")
        cause = error.get("caused_by")
        reasons = error.get("reason"), cause.get("reason") if isinstance(cause, dict) else None
        return cls(status, str(error.get("type", "")), ": ".join(map(str, filter(None, reasons))))

    @property
    def passes(self) -> bool:
        """Whether a later try may succeed."""
        return self.status == 429 or (self.status >= 500 and self.status != 501)

    def __str__(self) -> str:
        return f"{self.status} {self.kind} {self.reason[:_MAX_REASON_CHARS]}".strip()


class Refused(Failure):
    def __init__(self, message: str, refusal: ErrorReply) -> None:
        super().__init__(message)
        self.refusal = refusal


class Backoff:
    """The tries of one piece of work."""

    def __init__(self, address: IndexAddress) -> None:
        self._address, self._pause_s, self._began = address, FIRST_PAUSE_S, time.monotonic()
        self._has_reported = False

    def wait(self, problem: object) -> None:
        """Raises Failure when the time is up."""
        if (waited_s := time.monotonic() - self._began) >= PATIENCE_S:
            raise Failure(
                f"gave up on {self._address} after {duration(waited_s)}: {problem}. "
                "Run the same command to go on from here"
            )
        if waited_s >= _REPORT_AFTER_S and not self._has_reported:
            log.warning(f"Waiting for {self._address}, for up to {duration(PATIENCE_S)}: {problem}")
            self._has_reported = True
        time.sleep(self._pause_s * random.uniform(0.5, 1))
        self._pause_s = min(2 * self._pause_s, _LONGEST_PAUSE_S)


class ClusterClient:
    """Every request must be safe to repeat. Only the named nodes are asked, and no redirect is followed."""

    def __init__(self, address: IndexAddress) -> None:
        self.address, self._has_answered = address, False
        login = (
            {"authorization": f"Basic {b64encode(address.login.encode()).decode()}"} if address.login else {}
        )
        self._transport = Transport(
            [{"host": f"[{host}]" if ":" in host else host, "port": port} for host, port in address.nodes],
            connection_class=Urllib3HttpConnection,
            use_ssl=address.is_tls,
            ssl_context=ssl.create_default_context() if address.is_tls else None,
            headers=login,
            timeout=_TIMEOUT_S,
            max_retries=len(address.nodes) - 1,  # each node once
            retry_on_timeout=True,
        )

    def close(self) -> None:
        self._transport.close()

    def ask(
        self, method: str, path: str, body: object = None, *, allow: Collection[int] = (), **query: str
    ) -> Any:
        """The answer, or None if its status is among `allow`. A body of bytes is lines of JSON."""
        headers = {"content-type": "application/x-ndjson"} if isinstance(body, bytes) else None
        backoff = Backoff(self.address)
        while True:
            try:
                answer = self._transport.perform_request(method, path, dict(query), body, headers=headers)
            except exceptions.ConnectionError as error:
                backoff.wait(self._unreached(error))
            except exceptions.TransportError as error:
                details = error.info.get("error") if isinstance(error.info, dict) else None
                refusal = ErrorReply.of(int(error.status_code), details)
                if refusal.status in allow:
                    return None
                if not refusal.passes:
                    raise self.refused(refusal, f"{method} {path}") from None
                backoff.wait(refusal)
            except (exceptions.SerializationError, UnicodeError):
                raise self.not_opensearch() from None
            else:
                if not isinstance(answer, dict):
                    raise self.not_opensearch()
                self._has_answered = True
                return answer

    def refused(self, refusal: ErrorReply, what: str) -> Refused:
        if refusal.status == 401:
            problem = "refused the user and password" if self.address.login else "wants a user and a password"
        elif refusal.kind == "index_not_found_exception":
            problem = "was deleted during the export: run the same command to fill it again"
        else:
            problem = f"refused {what}: {refusal}"
        return Refused(f"{self.address} {problem}", refusal)

    def not_opensearch(self) -> Failure:
        return Failure(f"{self.address} does not answer as OpenSearch does: check its host and port")

    def _unreached(self, error: exceptions.ConnectionError) -> str:
        """Why, if it is worth waiting for. A cluster that has never answered is more likely mistyped."""
        causes = list(_causes(error))
        if untrusted := next(
            (each for each in causes if isinstance(each, ssl.SSLCertVerificationError)), None
        ):
            raise Failure(
                f"the certificate of {self.address} is not trusted ({untrusted.verify_message}): "
                "for an authority of your own, name its file in SSL_CERT_FILE"
            ) from None
        last = causes[-1]
        reason = (last.strerror or str(last)) if isinstance(last, OSError) else "its answer is not HTTP"
        if not self._has_answered:
            other = "http" if self.address.is_tls else "https"
            is_closed = isinstance(last, ssl.SSLError | ConnectionResetError) or not isinstance(last, OSError)
            raise Failure(
                f"cannot reach {self.address}: {reason}" + f"; is it {other}://?" * is_closed
            ) from None
        return reason


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
