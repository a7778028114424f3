"""A crawl's status as text: its progress line, its closing summary, and `seine status`."""

import shlex
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from checkpoint import Outcome
from checkpoint.log.hold import Hold
from crawler.politeness.health import ParkReason
from crawler.status import HostStatus, PaceCause
from seine.extras import browser_install_command
from seine.status.model import CrawlStatus, Doubt, FailingHost, InstanceStatus, RunState
from seine.terminal import count, duration

_LONG_S = 30
_LISTED = 20
_LEFT = {
    ParkReason.FAILING: "on hosts that fail; the same command tries them again",
    ParkReason.LIMIT: "over --max-pages-per-host; raise it to go on",
    ParkReason.BLOCKED: "on blocked sites",
    ParkReason.LOGIN: "on sites whose login is lost",
    ParkReason.SWITCHED_OFF: "as --assets or --check-links is no longer on",
}


def progress(status: CrawlStatus) -> str:
    parts = [count(status.pages, "page"), f"{status.queued:,} queued"]
    parts += [f"{status.rate:,.{1 if status.rate < 10 else 0}f} a second"] if status.rate else []
    parts += [f"at least {duration(status.eta_s)} left"] if status.eta_s else []
    parts += [count(status.errors, "error")]
    return ", ".join([*parts, f"waiting for {status.waiting}"] if status.waiting else parts)


def slow_host(host: HostStatus) -> str:
    """A notice, if a host's own Crawl-delay makes the crawl long."""
    seconds = max(host.queued, 1) * host.delay_s
    if host.why is not PaceCause.CRAWL_DELAY or seconds < _LONG_S:
        return ""
    return (
        f"{host.host} asks for {host.delay_s:g} s between requests (Crawl-delay), so its "
        f"{count(host.queued, 'queued URL')} will take at least {duration(seconds)}"
    )


def closing(status: CrawlStatus) -> Iterator[str]:
    pages = count(status.pages, "page")
    if status.no_pages is not None:
        yield "The crawl holds no page."
        yield from (f"  {reason}" for reason in status.no_pages)
    elif status.did_work or status.parked or status.lost_logins or len(status.instances) > 1:
        yield f"Finished in {duration(status.took_s or 0)}: {pages}{_but(status)}."
    else:
        yield f"This crawl is already finished: {pages}. --refresh visits them again."
    yield from _accounts(status)
    yield from _failed_seeds(status) if status.no_pages is None else ()
    yield from map(held_site, status.held[:_LISTED])


def _failed_seeds(status: CrawlStatus) -> Iterator[str]:
    return (f"No page from {seed.url}: {seed.reason}" for seed in status.failed_seeds[:_LISTED])


def _but(status: CrawlStatus) -> str:
    unreached = status.left.get(ParkReason.FAILING, 0)
    faults = [f"{count(unreached, 'URL')} could not be reached"] if unreached else []
    faults += [f"{count(len(status.lost_logins), 'login')} failed"] if status.lost_logins else []
    return f", but {' and '.join(faults)}" if faults else ""


def loss_of(hold: Hold) -> str:
    causes = ", ".join(f"{pages:,} {cause}" for cause, pages in hold.causes.items())
    return f"would lose {hold.lost:,} of its {count(hold.pages, 'page')} ({causes})"


def held_site(hold: Hold) -> str:
    of_all, until = f"of its {count(hold.pages, 'page')}", _minute(hold.until)
    if not hold.lost:
        return (
            f"Withdrawn: {hold.site} forbids {hold.withdrawn:,} {of_all} (noindex or robots.txt). "
            f"They have left search, and their bodies are kept until {until}."
        )
    return (
        f"Held: {hold.site} {loss_of(hold)}. It stays as it was until it "
        f"recovers, or a refresh after {until} finds the same. `seine accept {hold.site}` applies it now."
    )


def _minute(unix_time: float) -> str:
    return time.strftime("%F %R", time.localtime(unix_time))


def _accounts(status: CrawlStatus) -> Iterator[str]:
    """Everything that was fetched or left out."""
    meanings = status.meanings
    for name, urls in status.outcomes.items():
        yield f"{urls:>10,}  {name}: {meanings[name]}"
        if name == Outcome.SUSPENDED:
            yield from (f"{'':12}{each:,} like {shape}" for shape, each in status.suspended.items())
        if name == Outcome.HOOK_ERROR:
            yield from (f"{'':12}{error}" for error in status.hook_errors)
        elif name == Outcome.UNRENDERED:
            retry = "`seine why URL` gives the cause; the same command tries them again"
            yield f"{'':12}{_browser_advice('the same command') or retry}"
    if status.kept:
        yield f"{status.kept:>10,}  of the pages are no part of this refresh, and stay as they were"
    if status.rendered:
        yield f"{status.rendered:>10,}  of the pages were rendered in a browser"
    if status.partly_rendered:
        yield f"{status.partly_rendered:>10,}  of the pages lack something that their scripts load"
        if advice := _browser_advice("--refresh"):
            yield f"{'':12}{advice}"
    if status.shells:
        yield f"{status.shells:>10,}  of the pages are only JavaScript shells, with no text to index"
    yield from _resources("asset", status.assets, (each for each in status.doubts if each.lane == "asset"))
    yield from _resources("link check", status.checks, (x for x in status.doubts if x.lane == "check"))
    if status.checks:
        yield f"{'':12}`seine export links --broken` lists the broken links with their pages"
    for rule, urls in status.cuts.items():
        yield f"{urls:>10,}  not followed: {meanings[rule]}"
    for address, requests in status.address_waits.items():
        yield f"{requests:>10,}  requests waited for their turn at {address}; --per-address sets its pace"
    for section in status.growing:
        flags = " ".join(f"--exclude {shlex.quote(glob)}" for glob in (*status.exclude, section.exclude))
        remedy = f"{flags} stops it" if section.exclude else "--max-pages-per-host bounds it"
        yield f"{section.pages:>10,}  visits in {section.shape}, which keeps growing"
        yield f"{'':12}if it is endless, {remedy}"
    if not status.finished:
        yield from map(_failing, status.failing_hosts[:_LISTED])
        return
    for reason, urls in status.left.items():
        yield f"{urls:>10,}  left {_LEFT[reason]}"
    if (over_limit := status.queued - sum(status.left.values())) > 0:
        yield f"{over_limit:>10,}  left at --max-pages {status.max_pages}; raise it to go on"
    if status.backlog:
        is_full = status.max_pages is not None and status.pages >= status.max_pages
        step = f"raise --max-pages {status.max_pages}" if is_full else "run it without --refresh"
        yield f"{status.backlog:>10,}  or so left from before this refresh; {step} to go on"
    yield from map(_failing, status.parked[:_LISTED])
    for site, why in status.lost_logins.items():
        yield f"No login at {site}: {why}. With a good login, the same command gets the missing pages."
    if status.set_aside:
        yield "The same command tries failed URLs again. `seine why URL` explains one."
    if refresh := status.refresh:
        whose = " of this instance's sites" * (len(status.instances) > 1)
        changes = f"{refresh.added:,} added, {refresh.changed:,} changed, {refresh.removed:,} removed"
        yield f"Refresh{whose}: {changes}."
        if refresh.pages > status.pages:
            yield f"With those that are held or kept, the crawl has {count(refresh.pages, 'page')}."
        if refresh.failed:
            hosts = ", ".join(refresh.failed[:10])
            yield f"Could not refresh {hosts}: {count(refresh.kept, 'stored page')} kept as before."


def _resources(item: str, outcomes: Mapping[str, int], doubts: Iterable[Doubt]) -> Iterator[str]:
    """A doubt stands in place of its outcome, in the words of the report of broken links."""
    counts = Counter({"stored" if name == Outcome.ASSET else name: urls for name, urls in outcomes.items()})
    for doubt in doubts:
        urls = min(doubt.urls, counts[doubt.outcome])  # another instance may have asked again since
        counts.update({doubt.outcome: -urls, doubt.reason: urls})
    if total := counts.total():
        each = ", ".join(f"{urls:,} {name}" for name, urls in (+counts).most_common())
        yield f"{total:>10,}  {item}{'s' * (total > 1)}: {each}"


def _browser_advice(next_step: str) -> str:
    command = browser_install_command()
    return command and f"to install a browser, run `{command}`; {next_step} then renders them"


def _failing(host: FailingHost) -> str:
    when = f", next try in {duration(max(0, host.next_try - time.time()))}" if host.next_try else ""
    return f"  {host.host}: {host.reason} ({count(host.queued, 'URL')} left{when})"


def describe(status: CrawlStatus) -> Iterator[str]:
    """The text of `seine status`."""
    facts = [f"{status.state}{_but(status) * (status.state is RunState.FINISHED)}"]
    facts += [f"process {status.pid}"] if status.pid else []
    facts += ["under supervisor"] if status.supervised else []
    facts += [f"refresh {status.generation - 1}"] if status.generation > 1 else []
    yield f"{status.folder}: {', '.join(facts)}"
    yield progress(status)
    yield from _accounts(status)
    yield from _failed_seeds(status)
    yield from map(held_site, status.held[:_LISTED])
    if status.pid or len(status.instances) > 1:
        for instance in status.instances:
            yield from _instance(instance)
    for host in status.slowed[:5]:
        yield f"slowed: {host.host}, {host.delay_s:g} s a request ({host.why}), {host.queued:,} queued"
    for site in status.sites[:_LISTED]:
        when = site.last_good_refresh
        last = _minute(when) if when else "never"
        yield f"{site.site}: last good refresh {last}{', failing now' if site.failing else ''}"
    if status.blocked:
        yield f"blocked: {', '.join(status.blocked)}"


def _instance(instance: InstanceStatus) -> Iterator[str]:
    where = f" on {instance.host}" if instance.host else ""
    yield f"instance {instance.id}{where}: {instance.state}"
    for worker in instance.workers:
        busy = f"fetching from {count(worker.hosts, 'host')}"
        yield f"  worker {worker.id}: {'waiting for ' + worker.waiting if worker.waiting else busy}"
