"""The catalogue's reader of assets, link checks and scans. They have a table apart from the pages'."""

from collections.abc import Iterator

from checkpoint.catalog.current import Catalog
from checkpoint.catalog.place import Place
from checkpoint.log.identity import fingerprint, short_digest
from checkpoint.log.outcome import MAX_REDIRECTS, Outcome
from checkpoint.log.records import UrlKind, Visit

_NEWEST = "ORDER BY generation DESC, time DESC LIMIT 1"
_OF_URL = "SELECT segment, offset FROM resources WHERE fingerprint = ?1"
_ASSET = f"kind = {UrlKind.ASSET}"
# A failure is none of these, so it leaves an asset's copy in place.
_ANSWERS = Outcome.ASSET, Outcome.MOVED, Outcome.REDIRECT, Outcome.DISALLOWED, Outcome.EXCLUDED
_IS_ANSWER = f"outcome IN {tuple(map(str, _ANSWERS))}"


class ResourceCatalog:
    """To be used inside the `with` block of its catalogue. Blocked sites have no assets."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def _first(self, query: str, *parameters: object) -> Place | None:
        rows = self._catalog.rows(query, *parameters)
        return self._catalog.place(*rows[0]) if rows else None

    def last_request(self, url: str) -> Place | None:
        """The newest visit of a URL as an asset or a check."""
        return self.last_request_in(key := fingerprint(url), key)

    def last_request_in(self, first: int, last: int) -> Place | None:
        """The same for a range of fingerprints."""
        query = "SELECT segment, offset FROM resources WHERE fingerprint BETWEEN ? AND ?"
        return self._first(f"{query} AND kind != {UrlKind.SCAN} {_NEWEST}", first, last)

    def answer_of(self, url: str) -> Place | None:
        """The visit that says what an asset is now: a file, a redirect, or withdrawn.

        A redirect takes the place of a copy only if it ends at a file, and not at an error or a notice.
        """
        answer = self._newest_answer(url)
        if answer and (target := answer.visit().location) and not self._ends_at_file(target):
            return (
                self._first(f"{_OF_URL} AND outcome = '{Outcome.ASSET}' {_NEWEST}", fingerprint(url))
                or answer
            )
        return answer

    def _ends_at_file(self, url: str, hops: int = MAX_REDIRECTS) -> bool:
        if not (hops and (place := self._newest_answer(url))):
            return False
        if (visit := place.visit()).location:
            return self._ends_at_file(visit.location, hops - 1)
        return visit.outcome is Outcome.ASSET and "html" not in visit.header("Content-Type")

    def _newest_answer(self, url: str) -> Place | None:
        if self._catalog.view.blocked.covers_url(url):
            return None
        return self._first(f"{_OF_URL} AND {_ASSET} AND {_IS_ANSWER} {_NEWEST}", fingerprint(url))

    def body_of(self, answer: Visit) -> Place | None:
        """The visit that stored an asset's bytes. Later ones that found the same have no body."""
        query = f"{_OF_URL} AND {_ASSET} AND has_body AND digest = ?2 {_NEWEST}"
        return self._first(query, answer.fingerprint, short_digest(answer.digest)) if answer.digest else None

    def scan_of(self, key: int, digest: int | None = None) -> Place | None:
        """The newest scan of a page with this `short_digest`, or else of any."""
        order = _NEWEST.replace("BY", "BY digest IS ?2 DESC,")
        return self._first(f"{_OF_URL} AND outcome = '{Outcome.SCANNED}' {order}", key, digest)

    def copies(self) -> Iterator[tuple[int, Place]]:
        """The fingerprint of each asset that has a body here, and the last visit that found that body."""
        query = (
            "SELECT fingerprint, segment, offset, max(time) FROM resources AS found "
            f"WHERE fingerprint > ? AND outcome = '{Outcome.ASSET}' AND EXISTS (SELECT 1 FROM resources "
            "WHERE fingerprint = found.fingerprint AND digest = found.digest AND has_body) "
            "GROUP BY 1"
        )
        for key, segment, offset, _ in self._catalog.rows_by_key(query):
            yield key, self._catalog.place(segment, offset)
