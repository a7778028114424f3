"""The pages that an export covers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

from checkpoint import Blocklist, Catalog, Damage, Page, SegmentSelection, read_pages
from checkpoint.catalog.delta import erased_since, removals_in, watermark
from checkpoint.catalog.pages import selections_in
from checkpoint.parsed.page import ParsedPage
from checkpoint.parsed.views import MAIN_VIEWS, View
from parser import host_of, normalize
from seine.errors import BadInput, Failure
from seine.exports.removals import Removals
from seine.exports.rendering import render_in_workers
from seine.exports.site_templates import SiteTemplates
from seine.extras import with_install_line
from seine.folder import Folder
from seine.moments import logged_until
from seine.privacy import migrate_privacy
from seine.terminal import Progress, count, log

T = TypeVar("T")

_PROGRESS_EVERY = 100  # pages
PROBLEMS_SHOWN = 10


def site_named(text: str) -> str:
    """The host in a name or URL as the user typed it."""
    text = text.strip()
    if (url := normalize(text if "://" in text else f"http://{text}")) is None:
        raise BadInput(f"--site should be a host name, such as example.org, not {text!r}")
    return host_of(url)


def any_private(parts: Sequence[SegmentSelection]) -> bool:
    """Whether an export of them holds a page from behind a login."""
    return any(part.is_private for part in parts)


@dataclass
class Selection:
    """The current pages of some crawl folders, and a tally of what went wrong in reading them."""

    folders: Sequence[Folder]
    sites: Sequence[str] = ()  # each covers its subdomains, and every port unless it names one
    chunks: Sequence[Path] = ()
    workers: int = 0  # with none, a page that crashes the parser ends this process
    shows_progress: bool = True
    replaces: Path | None = None  # an earlier output, which may hold the last copy of a damaged page
    since: float | None = None  # with a time, only what has changed from then on
    damaged: set[Damage] = field(default_factory=set)
    unparsed: int = 0
    account: str = ""  # what a format adds to the closing line

    def __post_init__(self) -> None:
        self._sites = Blocklist(frozenset(self.sites))
        # What `locate` finds, all in one snapshot:
        self.all_parts: list[SegmentSelection] = []  # the pages that have not changed too
        self.removals = Removals()
        self.erased: list[str] = []  # blocked sites whose removals are lacking
        self.next_since = 0.0

    @property
    def logs(self) -> list[Path]:
        for folder in self.folders:
            folder.require_crawl()
            migrate_privacy(folder)
        return [folder.pages for folder in self.folders]

    def covers(self, host: str) -> bool:
        return not self.sites or self._sites.covers_host(host)

    def require_match(self, matched: bool, wanted: str = "is there to export") -> None:
        """Keep a mistyped site from replacing a good export with an empty one."""
        if self.sites and not matched:
            raise BadInput(f"no page of {' or '.join(self.sites)} {wanted}")

    def locate(self) -> list[SegmentSelection]:
        logs, until = self.logs, logged_until(self.folders)
        with Catalog(logs, self.on_damage) as catalog:
            self.next_since = watermark(catalog, until)
            parts = self.all_parts = selections_in(catalog, self.covers)
            if self.since is None:
                self.require_match(bool(parts))
                return parts
            self.removals = Removals(removals_in(catalog, self.covers, self.since))
            self.erased = list(filter(self.overlaps, erased_since(catalog, self.since)))
            self.require_match(bool(parts or self.erased) or self.knows_site(catalog))
            return selections_in(catalog, self.covers, self.since)

    def knows_site(self, catalog: Catalog) -> bool:
        """Whether any of its sites was ever visited. One that has lost all its pages is no typing error."""
        return not self.sites or any(map(self.covers, catalog.hosts()))

    def overlaps(self, site: str) -> bool:
        return self.covers(site) or any(map(Blocklist(frozenset([site])).covers_host, self.sites))

    def is_private(self, parts: Sequence[SegmentSelection]) -> bool:
        """Whether an export of some parts and of the removals names a page from behind a login."""
        return any_private(parts) or self.removals.has_private

    def on_damage(self, damage: Damage) -> None:
        if self.replaces:
            raise Failure(
                f"{damage}, so {self.replaces} was not replaced: "
                "run `seine verify` and `seine crawl` to mend it, or export the rest under a new name"
            )
        if damage not in self.damaged and len(self.damaged) < PROBLEMS_SHOWN:
            log.warning(str(damage))
        self.damaged.add(damage)

    def require_whole(self) -> None:
        if self.damaged:
            raise Failure(
                f"the export lacks {count(len(self.damaged), 'damaged record')}: "
                "`seine verify` and then `seine crawl` fetch them again"
            )

    def pages(self, parts: list[SegmentSelection], items: str = "pages") -> Iterator[Page]:
        """The pages of some parts, in the order of the log."""
        total = sum(map(len, parts))
        pages = (page for part in parts for page in read_pages(part, self.on_damage))
        with Progress() as progress:
            for done, page in enumerate(pages):
                if self.shows_progress and done % _PROGRESS_EVERY == 0:
                    progress.show(f"exported {done:,} of {total:,} {items}")
                yield page

    def map_pages(
        self, render: Callable[[Page], T], parts: list[SegmentSelection], items: str = "pages"
    ) -> Iterator[T]:
        """`render` of each page, in order. It may run in another process."""
        if self.workers <= 1:
            return map(render, self.pages(parts, items))
        return render_in_workers(self.pages(parts, items), render, render, self.workers)

    def map_parsed(
        self,
        render: Callable[[ParsedPage], T],
        parts: list[SegmentSelection],
        views: View = View.TEXT | View.LINKS,
    ) -> Iterator[T]:
        """The same for pages with some views. One that cannot be parsed is reported, and has no text."""
        templates = SiteTemplates(
            parts if self.since is None else self.all_parts, self.workers, self.shows_progress
        )
        if parts and views & MAIN_VIEWS:
            templates.learn()  # now, and not on the thread that hands a batch to a worker
        pages = (ParsedPage(page, views, templates.lines_of) for page in self.pages(parts))
        parse = partial(_render_parsed, render)
        results = (
            render_in_workers(pages, parse, partial(_render_crashed, render), self.workers)
            if self.workers
            else map(parse, pages)
        )
        for result, problem in results:
            self.note_unparsed(problem)
            yield result

    def note_unparsed(self, problem: str) -> None:
        if problem:
            self.unparsed += 1
            if self.unparsed <= PROBLEMS_SHOWN:
                log.warning(with_install_line(problem))


def _render_parsed(render: Callable[[ParsedPage], T], page: ParsedPage) -> tuple[T, str]:
    return render(page), page.problem


def _render_crashed(render: Callable[[ParsedPage], T], page: ParsedPage) -> tuple[T, str]:
    page.give_up("it crashes the parser's process")
    return _render_parsed(render, page)
