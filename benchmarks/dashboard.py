"""The dashboard's table and lists on a generated log of a million pages and 100,000 sites. In CPU time."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from benchmarks.figures import Figure, arguments, report
from benchmarks.timing import scratch_folder
from checkpoint import ControlLog, EventKind, Outcome, SegmentWriter, Visit, digest_of, fingerprint
from seine.reports.overview import overview_of
from seine.reports.survey import survey_of
from seine.reports.url_lists import ListRequest, read_list
from seine.status.model import CrawlStatus, RunState

_BODY = b"<title>A page</title><p>Some words."
_LARGE = "site0.test"
_SEGMENT_VISITS = 50_000


def _visits(host: str, pages: int, fails: bool) -> Iterator[tuple[Visit, bytes | None]]:
    """A chain of pages, each with a link out of the scope. A site that fails leaves a URL for each."""
    digest = digest_of(_BODY)
    urls = [f"https://{host}/", *(f"https://{host}/manual/page-{number}" for number in range(1, pages + 1))]
    for number, url in enumerate(urls[:-1]):
        links = [urls[number + 1], *[f"{url}/left"] * fails]
        cuts = [(f"https://elsewhere.test/{number % 1000}", "scope")]
        visit = Visit(url, fingerprint(url), Outcome.PAGE, time.time(), number, status=200, digest=digest)
        yield visit._replace(links=links, cuts=cuts), _BODY
    outcome = Outcome.TIMEOUT if fails else Outcome.GONE
    yield Visit(urls[-1], fingerprint(urls[-1]), outcome, time.time(), pages), None


def _write_log(folder: Path, pages: int, sites: int) -> None:
    """One site has three tenths of the pages, and one site in twenty fails."""
    sizes = [pages - 7 * (sites - 1), *[7] * (sites - 1)]
    seeds = [f"https://site{number}.test/" for number in range(sites)]
    ControlLog(folder).record(EventKind.SEEDS, urls=seeds, guessed=[], trusted=True)
    visits = (each for n, size in enumerate(sizes) for each in _visits(f"site{n}.test", size, n % 20 == 19))
    while batch := list(islice(visits, _SEGMENT_VISITS)):
        writer = SegmentWriter.create(folder, 1, 0)
        writer.append(batch)
        writer.seal()


def _cpu_s(job: Callable[[], object], rounds: int = 1) -> float:
    began = time.process_time()
    for _ in range(rounds):
        job()
    return (time.process_time() - began) / rounds


def main() -> None:
    options = arguments(__doc__).parse_args()
    pages, sites = (50_000, 5000) if options.quick else (1_000_000, 100_000)
    work, status = f"Dashboard, {pages:,} pages on {sites:,} sites", CrawlStatus(state=RunState.FINISHED)
    with scratch_folder() as scratch:
        _write_log(log := scratch / "pages", pages, sites)
        first_s = _cpu_s(partial(survey_of, log))
        report(Figure(f"{work}: the first look, which builds the catalogue", f"{first_s:.1f} s"))
        began = time.process_time()
        while overview_of(log, status, "", 0, 25) is None:
            time.sleep(0.1)
        report(Figure(f"{work}: counting afresh, in the background", f"{time.process_time() - began:.1f} s"))
        requests = {
            "stored pages": ListRequest("pages"),
            "stored pages, near the end": ListRequest("pages", after=str(2**63 - 2**56)),
            "the largest site's pages": ListRequest("pages", _LARGE),
            "failed URLs": ListRequest("errors"),
            "URLs left": ListRequest("queued"),
            "one site's URLs left": ListRequest("queued", "site19.test"),
            "links out of scope": ListRequest("cut:scope"),
            "added pages": ListRequest("changes:added"),
        }
        jobs = {
            "the table of sites": partial(overview_of, log, status, "", sites // 2, 25),
            "finding a site": partial(overview_of, log, status, "site42", 0, 25),
        } | {f"list of {name}": partial(read_list, log, request) for name, request in requests.items()}
        for name, job in jobs.items():
            took_s = _cpu_s(job, options.rounds)
            report(
                Figure(f"{work}: {name}", f"{took_s * 1000:,.1f} ms", target="within 1 s", met=took_s <= 1)
            )


if __name__ == "__main__":
    main()
