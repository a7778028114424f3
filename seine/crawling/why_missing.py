"""The parts of `seine why` that go beyond the catalogue: the index, and the pages that hold a dead link."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from checkpoint import Outcome
from seine.crawling.searchability import with_index
from seine.folder import Folder
from seine.reports.link_report import QUICK_PAGES, read_report, write_report
from seine.reports.url_lists import ListRequest, UrlList
from seine.status.store import read_status

_DEAD = (
    Outcome.GONE,
    Outcome.SOFT_404,
    Outcome.CLIENT_ERROR,
    Outcome.SERVER_ERROR,
    Outcome.NETWORK_ERROR,
    Outcome.TIMEOUT,
    Outcome.REDIRECT_LOOP,
)
_MAX_LINKS = 1000


def links_to(answer: dict[str, Any]) -> ListRequest | None:
    """For a dead URL, the request for the links to it."""
    return ListRequest("broken", url=answer["url"], limit=_MAX_LINKS) if answer["outcome"] in _DEAD else None


def with_links(answer: dict[str, Any], links: UrlList | None) -> dict[str, Any]:
    """`linked_from` is None while the pages have not been read."""
    return answer | {"linked_from": links and list(dict.fromkeys(row["page"] for row in links.rows))}


def completed(answer: dict[str, Any], folders: Sequence[Folder]) -> dict[str, Any]:
    """For the command. The server has an open index and a report of its own."""
    if request := links_to(answer):
        if len(folders) > 1 or read_status(folders[0]).pages > QUICK_PAGES:
            return with_links(answer, None)
        with TemporaryDirectory() as scratch:
            write_report(folders[0], report := Path(scratch, "links.db"))
            answer = with_links(answer, read_report(report, request))
    if answer["stored"] and (chunks := [folder.chunks for folder in folders if folder.chunks.is_dir()]):
        from indexer import open_index

        return with_index(answer, open_index(chunks))
    return answer
