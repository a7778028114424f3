"""The verdict on a refresh: which sites would lose most of their pages, and so are held."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from checkpoint.catalog.current import Catalog
from checkpoint.catalog.holds import DOUBT_S
from checkpoint.catalog.notices import give_way_to_one_text, keep_their_words
from checkpoint.catalog.place import Place
from checkpoint.catalog.rows import Finding
from checkpoint.log.hold import Hold
from checkpoint.log.identity import short_digest
from parser import without_www

_FEW = 4  # so many pages are an ordinary deletion even from a tiny site, if the rest of it answers as before
_SAMPLE = 9  # pages of a group that are parsed
_MAX_NOTICES = 20  # for a site, the largest groups that are sampled; smaller ones count as notices unread
_GONE, _REFUSED, _NOTICE, _ONE_TARGET = "gone", "refused", "replaced by a notice", "redirected to one page"
_CAUSES = {
    Finding.GONE: _GONE,
    Finding.OTHER_TYPE: _GONE,
    Finding.REFUSED: _REFUSED,
    Finding.MOVED: _ONE_TARGET,
    Finding.TEMPORARY_REDIRECT: _ONE_TARGET,
}
_ALWAYS_LOST = (Finding.GONE, Finding.OTHER_TYPE, Finding.REFUSED)
_OF_SITE = "FROM urls WHERE host IN (?1, 'www.' || ?1)"


class _Losses(NamedTuple):
    causes: Counter[str]
    fresh: int  # those that this generation saw
    notices: list[int]


class _SiteRefresh:
    """What a generation made of the pages that a site had before it."""

    def __init__(self, catalog: Catalog, site: str, generation: int) -> None:
        self._catalog, self._site, self._generation = catalog, site, generation
        self._known = f"{_OF_SITE} AND segment IS NOT NULL AND added_in < ?2"
        self.standing = self._count("1")

    def is_out_of_danger(self) -> bool:
        """Whether it keeps most of them, whatever those that have not answered yet will say."""
        unheard = self._count("confirmed < ?2")
        lost = self._with_near_copies(self._losses(lambda _: True), self.standing - unheard).causes.total()
        at_worst = lost + unheard + bool(unheard)  # a notice's first copy looks like an edit
        return self.standing > 0 and 2 * at_worst <= self.standing

    def losses_to_hold(self, is_sample: bool) -> _Losses | None:
        """A page that failed says nothing. Nor does one that was not asked for, if only a sample was."""
        heard = self.standing - self._count(
            f"confirmed < ?2 AND doubt IS NULL AND (tried = ?2 OR {is_sample:d})"
        )
        losses = self._losses(lambda _: True)
        if 2 * losses.causes.total() > heard and losses.notices:  # only then is it worth reading pages
            losses = self._losses(lambda key: not self._keep_their_words(f"doubt_key = {key}"))
        losses = self._with_near_copies(losses, heard)
        lost = losses.causes.total()
        return losses if 2 * lost > heard and not self._is_ordinary(lost, losses.notices) else None

    def controls_wanted(self) -> int:
        """How many more pages must be asked for, so that their answers outweigh the losses of the others."""
        heard, lost = self._count("(confirmed = ?2 OR doubt IS NOT NULL)"), self._count_withdrawn()
        lost, heard = (
            lost + self._with_near_copies(self._losses(lambda _: True), heard).causes.total(),
            heard + lost,
        )
        if heard == 1:  # a notice's only copy looks like an edit
            lost = lost or self._count("doubt IS NOT NULL")
        return lost + 1 if 2 * lost > heard else 0

    def withdrawn(self, is_sample: bool) -> int:
        """How many its owner has withdrawn and not brought back, if they are most of them."""
        pages, others = self._count_withdrawn(), self._count("tried = ?2") if is_sample else self.standing
        return pages if pages > others and not self._is_ordinary(pages, []) else 0

    def _count_withdrawn(self) -> int:
        query = f"SELECT count(*) {_OF_SITE} AND withdrawn AND doubt IS NULL"
        return int(self._catalog.rows(query, self._site)[0][0])

    def _losses(self, is_notice: Callable[[int], bool]) -> _Losses:
        """A page that has changed or moved is lost only if others have given way to the same text."""
        shared = f"SELECT doubt_key {self._known} AND doubt_key NOT NULL GROUP BY 1 HAVING count(*) > 1"
        largest = [key for (key,) in self._rows(f"{shared} ORDER BY count(*) DESC LIMIT {_MAX_NOTICES}")]
        notices = list(filter(is_notice, largest))
        honest = set(largest).difference(notices)
        causes, fresh = Counter[str](), 0
        for doubt, pages, seen_now in self._rows(
            f"SELECT doubt, count(*), sum(doubt_in = ?2) {self._known} AND (doubt IN {_listed(_ALWAYS_LOST)} "
            f"OR doubt_key IN ({shared}) AND doubt_key NOT IN {_listed(honest)}) GROUP BY 1"
        ):
            causes[_CAUSES.get(doubt, _NOTICE)] += pages
            fresh += seen_now
        return _Losses(causes, fresh, notices)

    def _with_near_copies(self, losses: _Losses, heard: int) -> _Losses:
        """A notice may differ in every copy. Pages are read for one only if they can turn the verdict."""
        alone = f"SELECT doubt_key {self._known} AND doubt_key NOT NULL GROUP BY 1 HAVING count(*) = 1"
        edited = f"doubt = {Finding.STORED:d} AND doubt_key IN ({alone})"
        pages, lost = self._count(edited), losses.causes.total()
        if pages <= _FEW or 2 * (lost + pages) <= heard or not give_way_to_one_text(self._sample(edited)):
            return losses
        fresh = losses.fresh + self._count(f"{edited} AND doubt_in = ?2")
        return _Losses(losses.causes + Counter({_NOTICE: pages}), fresh, losses.notices)

    def _is_ordinary(self, pages: int, notices: Sequence[int]) -> bool:
        """Whether they are few, and some page answers much as before, but not one that they are sent to."""
        return pages <= _FEW and (
            self._count(f"confirmed = ?2 AND doubt IS NULL AND digest NOT IN {_listed(notices)}") > 0
            or self._keep_their_words(f"coalesce(doubt_key, 0) NOT IN {_listed(notices)}")
        )

    def _sample(self, condition: str) -> list[tuple[Place, Place]]:
        rows = self._rows(
            f"SELECT segment, offset, doubt_segment, doubt_offset {self._known} "
            f"AND doubt_segment AND {condition} LIMIT {_SAMPLE}"
        )
        place = self._catalog.place
        return [(place(*row[:2]), place(*row[2:])) for row in rows]

    def _keep_their_words(self, condition: str) -> bool:
        pairs = self._sample(condition)
        notices = self._catalog.view.holds.notices  # one that was accepted is nothing to lose
        were_notices = sum(short_digest(earlier.visit().signature) in notices for earlier, _ in pairs)
        return 2 * were_notices > len(pairs) or keep_their_words(pairs)

    def _count(self, condition: str) -> int:
        return int(self._rows(f"SELECT count(*) {self._known} AND {condition}")[0][0])

    def _rows(self, query: str) -> list[Any]:
        return self._catalog.rows(query, self._site, self._generation)


def verdict_on(
    catalog: Catalog,
    generation: int,
    owns: Callable[[str], bool],
    down: Container[str],
    now: float,
    was_asked: Callable[[str], bool] = lambda _: True,
    by_page: bool = False,
) -> dict[str, Any]:
    """The holds that begin, go on and end on the sites that an instance `owns`, as an event's data.

    A site that was not asked is not judged, and keeps its hold. In a refresh `by_page`, and on a site that is
    `down`, the pages that were asked for stand for the rest.
    """
    active = catalog.view.holds.active
    verdict: dict[str, list[Any]] = {"holds": [], "lapsed": [], "confirmed": []}
    for site in sorted(filter(owns, {*active, *_sites_in_doubt(catalog)})):
        if not was_asked(site):
            verdict["holds"] += [asdict(active[site])] if site in active else []
            continue
        refresh, earlier = _SiteRefresh(catalog, site, generation), active.get(site)
        losses, withdrawn = refresh.losses_to_hold(by_page or site in down), refresh.withdrawn(by_page)
        if not (earlier and earlier.lost):
            losses = losses if losses and losses.fresh else None
            earlier = None if losses else earlier  # a loss after a withdrawal gets a week of its own
        causes, fresh, notices = losses or _Losses(Counter(), 0, [])
        lost = causes.total()
        is_due = earlier and now >= earlier.until and generation > earlier.generation and 2 * fresh >= lost
        if is_due or not (lost or withdrawn):
            verdict["confirmed" if lost else "lapsed"] += [site] if earlier else []
            continue
        since, began_in = (earlier.since, earlier.generation) if earlier else (now, generation)
        counts = refresh.standing + withdrawn, lost, withdrawn
        verdict["holds"].append(
            asdict(Hold(site, since, since + DOUBT_S, began_in, *counts, dict(causes), notices))
        )
    return verdict


def sites_to_clear(catalog: Catalog, generation: int, owns: Callable[[str], bool]) -> list[str]:
    """Those that a refresh under way can no longer hold."""
    waiting = (
        site for site in _sites_in_doubt(catalog) if (generation, site) not in catalog.view.holds.cleared
    )
    return sorted(
        site for site in waiting if owns(site) and _SiteRefresh(catalog, site, generation).is_out_of_danger()
    )


def controls_wanted(catalog: Catalog, generation: int, owns: Callable[[str], bool]) -> dict[str, int]:
    """For the sites that a refresh by page would hold as things stand, how many other pages to ask for."""
    sites = filter(owns, _sites_in_doubt(catalog))
    wanted = {site: _SiteRefresh(catalog, site, generation).controls_wanted() for site in sites}
    return {site: pages for site, pages in wanted.items() if pages}


def _sites_in_doubt(catalog: Catalog) -> set[str]:
    hosts = catalog.rows("SELECT DISTINCT host FROM urls WHERE provisional AND (doubt OR withdrawn)")
    return {without_www(host) for (host,) in hosts}


def _listed(numbers: Iterable[int]) -> str:
    return f"({', '.join(f'{number:d}' for number in numbers)})"
