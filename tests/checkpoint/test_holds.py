"""Verdicts on refreshes, night after night, on logs that are written without a crawl."""

import time

import pytest

from checkpoint import Catalog, ControlLog, EventKind, Holds, Outcome, current_pages, visits_in
from checkpoint.catalog.verdicts import sites_to_clear, verdict_on
from checkpoint.maintenance.compaction import compact
from parser import extract, text_signature
from tests.support.logs import page, visit, write_segment
from tests.support.traps import prose

SITE, DAY_S = "http://a.test", 24 * 3600


def article(number):
    word = "".join(chr(ord("a") + int(digit)) for digit in str(number))
    return f"<nav>Home About</nav><p>All on {word}fish and {word}bird</p>"


def table(number):
    return f"<p>Readings: {number}1 {number}2 {number}3</p>"


def notice(url):
    return f"<p>Sorry, {url} is down for maintenance since {time.time()}</p>"


def moved(target, outcome=Outcome.MOVED, **fields):
    return lambda url: visit(url, outcome, location=target.format(path=url.removeprefix(SITE)), **fields)


def refused(url):
    return visit(url, Outcome.LOGIN, status=403)


class Nights:
    """A site's log. An answer is None, a body, an outcome, or a function from a URL to a body or a record."""

    def __init__(self, tmp_path, size=10, body=article):
        self.folder, self.generation, self.now = tmp_path / "pages", 0, time.time() - 100 * DAY_S
        self.urls = [f"{SITE}/{f'p{number}' if number else ''}" for number in range(size)]
        self.first = {url: body(number) for number, url in enumerate(self.urls)}
        self.visit(self.first)

    @property
    def pages(self):
        return {each.url: each.body.decode() for each in current_pages([self.folder], pytest.fail)}

    @property
    def hold(self):
        return Holds(ControlLog(self.folder).events).active.get("a.test")

    def visit(self, answers, days=1):
        self.generation, self.now = self.generation + 1, self.now + days * DAY_S
        known, batch = self.pages, []
        for url, answer in (each for each in answers.items() if each[1]):
            answer = answer(url) if callable(answer) else answer
            if isinstance(answer, Outcome):
                answer = visit(url, answer)
            elif answer == known.get(url):
                answer = visit(url, Outcome.UNCHANGED, digest=page(url, answer)[0].digest)
            elif isinstance(answer, str):
                text = extract(answer.encode(), "text/html", url).text
                answer = page(
                    url, answer, signature=text_signature(text, url) if self.generation > 1 else b""
                )
            prior = ("", "", b"a digest") if url in known and answer[0].outcome != "unchanged" else ()
            batch.append((answer[0]._replace(private=False, time=self.now, prior=prior), answer[1]))
        return write_segment(self.folder, batch, self.generation)

    def refresh(self, *answers, days=1, down=(), **more):
        """The answers are those of the first URLs; the others are as they first were."""
        stem = self.visit(self.first | dict(zip(self.urls, answers, strict=False)) | more, days).stem
        with Catalog([self.folder]) as catalog:
            verdict = verdict_on(catalog, self.generation, lambda site: True, down, self.now)
        ControlLog(self.folder).record(EventKind.VERDICT, segments=[stem], **verdict)
        pages = self.pages
        compact(self.folder, pytest.fail)
        assert self.pages == pages

    def accept(self):
        ControlLog(self.folder).record(EventKind.ACCEPT, site="a.test", since=self.hold.since)


HOME = article(0)
BAD_NIGHTS = {
    "notice": [notice] * 10,
    "404": [Outcome.GONE] * 10,
    "403": [refused] * 10,
    "bot check": [Outcome.BOT_CHECK] * 10,
    "301 to home": [HOME, *[moved(SITE + "/")] * 9],
    "302 to home": [HOME, *[moved(SITE + "/", Outcome.REDIRECT)] * 9],
    "302 to a notice": ["<p>Back soon</p>", *[moved(SITE + "/", Outcome.REDIRECT)] * 9],
    "parked": ["<p>For sale</p>", *[Outcome.GONE] * 9],
    "out of the crawl": [moved("http://ads.test{path}", cuts=[("http://ads.test/", "scope")])] * 10,
    "to another instance": [moved("http://b.test/")] * 10,
    "mixture": [HOME, notice, notice, Outcome.GONE, Outcome.UNSUPPORTED, *[moved(SITE + "/")] * 2],
}


@pytest.mark.parametrize("answers", BAD_NIGHTS.values(), ids=BAD_NIGHTS)
def test_a_bad_night_is_held_until_the_site_recovers_or_a_week_confirms_it(tmp_path, answers):
    site = Nights(tmp_path)
    site.refresh(*answers)
    assert site.pages == site.first and site.hold.until == site.now + 7 * DAY_S
    site.refresh()
    assert site.pages == site.first and not site.hold
    with Catalog([site.folder]) as catalog:
        assert {change.kind for change in catalog.changes()} == {"added"}
    for days in (10, 6):
        site.refresh(*answers, days=days)
        assert site.pages == site.first and site.hold
    site.refresh(*answers)
    assert len(site.pages.items() & site.first.items()) < 5 and not site.hold


@pytest.mark.parametrize("answers", BAD_NIGHTS.values(), ids=BAD_NIGHTS)
def test_accepting_applies_a_hold_as_of_then(tmp_path, answers):
    site = Nights(tmp_path)
    site.refresh(*answers)
    before = time.time()
    site.accept()
    assert len(site.pages.items() & site.first.items()) < 5 and not site.hold
    with Catalog([site.folder]) as catalog:
        assert len(list(catalog.changes(before))) > 5


def test_a_site_comes_back_from_a_notice_that_was_accepted(tmp_path):
    site = Nights(tmp_path, body=table)
    site.refresh(*[notice] * 10)
    site.accept()
    site.refresh()
    assert site.pages == site.first and not site.hold


def test_an_outage_neither_confirms_a_hold_nor_ends_it(tmp_path):
    site = Nights(tmp_path)
    site.refresh(*BAD_NIGHTS["404"])
    site.refresh(*[Outcome.TIMEOUT] * 10, days=8)
    assert site.pages == site.first and site.hold


@pytest.mark.parametrize("down", [[], ["a.test"]])
def test_pages_that_were_not_asked_for_vouch_for_a_site_unless_it_was_given_up(tmp_path, down):
    site = Nights(tmp_path)
    site.refresh(Outcome.BOT_CHECK, Outcome.GONE, *[None] * 8, down=down)
    assert (len(site.pages), bool(site.hold)) == (9 + len(down), bool(down))


def test_a_notice_is_held_on_the_host_that_serves_it_too(tmp_path):
    site = Nights(tmp_path)
    targets = {url.replace("a.test", "b.test"): notice for url in site.urls}
    site.refresh(*[moved("http://b.test{path}")] * 10, **targets)
    assert site.pages == site.first


@pytest.mark.parametrize("body", [article, table, lambda number: "<div id=app></div>"])
def test_a_redesign_goes_through_even_where_pages_differ_only_in_numbers(tmp_path, body):
    site = Nights(tmp_path, body=body)
    dress = "<script src=new.js></script>" if "app" in body(0) else "<footer>A new look</footer>"
    site.refresh(*(old + dress for old in site.first.values()))
    assert site.pages == {url: old + dress for url, old in site.first.items()} and not site.hold
    site.refresh(*[notice] * 10)
    assert site.hold


def test_a_notice_that_differs_in_every_copy_is_held_and_a_rewritten_site_is_not(tmp_path):
    def with_teaser(url):
        return f"<p>We will be back soon. Meanwhile, read</p>{prose(url, 3)}"

    site = Nights(tmp_path, body=prose)
    site.refresh(*[with_teaser] * 10)
    assert site.pages == site.first and site.hold.causes == {"replaced by a notice": 10}
    rewritten = {url: prose(url, 20) + "<footer>Now with a new look</footer>" for url in site.urls}
    site.refresh(*rewritten.values())
    assert site.pages == rewritten and not site.hold
    site.visit(dict.fromkeys(site.urls, with_teaser))
    with Catalog([site.folder]) as catalog:
        assert sites_to_clear(catalog, site.generation, lambda _: True) == []


@pytest.mark.parametrize("dress", ["", "<footer>A new look</footer>"])
def test_a_real_move_goes_through(tmp_path, dress):
    site = Nights(tmp_path)
    targets = {url.replace("a.test", "b.test"): body + dress for url, body in site.first.items()}
    site.refresh(*[moved("http://b.test{path}")] * 10, **targets)
    assert site.pages == targets and not site.hold


@pytest.mark.parametrize(
    ("size", "answers", "left"),
    [
        (10, [HOME, *[Outcome.GONE] * 5], 5),
        (10, [HOME, *[Outcome.GONE] * 6], None),
        (10, [Outcome.EXCLUDED] * 10, 0),
        (10, [Outcome.GONE, *[Outcome.NOINDEX] * 4], 5),
        (1, ["<p>Something else</p>"], 1),
        (1, [Outcome.GONE], None),
        (2, [notice, notice], None),
        (3, [HOME, Outcome.GONE, Outcome.GONE], 1),
        (3, [HOME + "<p>We have cleaned up.</p>", Outcome.GONE, Outcome.GONE], 1),
        (3, ["<p>For sale</p>", Outcome.GONE, Outcome.GONE], None),
        (3, [HOME, moved(SITE + "/"), moved(SITE + "/")], None),
    ],
)
def test_where_ordinary_deletions_end(tmp_path, size, answers, left):
    site = Nights(tmp_path, size)
    site.refresh(*answers)
    assert (len(site.pages), bool(site.hold)) == ((size, True) if left is None else (left, False))


@pytest.mark.parametrize("outcome", [Outcome.NOINDEX, Outcome.DISALLOWED])
def test_a_withdrawn_site_leaves_at_once_and_its_bodies_stay_for_a_week(tmp_path, outcome):
    site = Nights(tmp_path)
    for days, kept in (1, 10), (6, 10), (1, 0):
        site.refresh(*[outcome] * 10, days=days)
        assert sum(bool(each.body_at) for each in visits_in([site.folder])) == kept
        assert (site.pages, site.hold.withdrawn if site.hold else 0) == ({}, kept)


def test_a_page_that_is_refused_for_a_week_on_end_leaves(tmp_path):
    site = Nights(tmp_path)
    for answer, days in (refused, 1), (HOME, 6), (refused, 1), (Outcome.TIMEOUT, 3), (refused, 3):
        site.refresh(answer, days=days)
        assert site.pages == site.first and not site.hold
    site.refresh(refused)
    assert site.pages.keys() == set(site.urls[1:])


def test_before_the_verdict_only_withdrawals_and_cleared_sites_take_effect(tmp_path):
    def clear():
        with Catalog([site.folder]) as catalog:
            sites = sites_to_clear(catalog, site.generation, lambda site: True)
        ControlLog(site.folder).record(EventKind.CLEAR, generation=site.generation, sites=sites)
        compact(site.folder, pytest.fail)

    site = Nights(tmp_path)
    gone, hidden, edited, *rest = site.urls
    site.visit({gone: Outcome.GONE, hidden: Outcome.NOINDEX, edited: "<p>new</p>"})
    clear()
    assert site.pages == {url: site.first[url] for url in (gone, edited, *rest)}
    site.generation -= 1
    site.visit({url: site.first[url] for url in rest[:5]})
    clear()
    assert site.pages == {url: site.first[url] for url in rest} | {edited: "<p>new</p>"}
