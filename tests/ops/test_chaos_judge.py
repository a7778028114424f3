"""The chaos benchmark's verdict is worth something only if it sees each kind of breach."""

import time
from types import SimpleNamespace

import pytest

from benchmarks.chaos.trial import Trial
from benchmarks.web import ServedWeb, Web
from seine.folder import Folder
from tests.support.logs import write_pages

WEB = Web(hosts=1, pages_per_host=3, port=8000)
URLS = [WEB.url(0, page) for page in range(3)]
PAGES = {url: WEB.body(0, page) for page, url in enumerate(URLS)}
POLITE = [(-30, URLS[0]), (-20, URLS[1]), (-10, URLS[2])]  # seconds from when the pages are stored


def on_other_ports(rate):
    return [(-25 + n / rate, URLS[0].replace("8000", str(9000 + n)) + "robots.txt") for n in range(200)]


@pytest.mark.parametrize(
    ("logs", "requests", "breaches", "repeats"),
    [
        ([PAGES], POLITE, [], 0),
        ([PAGES], [(-40, URLS[1]), *POLITE], [], 1),
        ([{url: PAGES[url] for url in URLS[:2]}], POLITE, ["lost"], 0),
        ([PAGES | {URLS[1]: "<p>cut short"}], POLITE, ["wrong or damaged"], 0),
        ([PAGES, {URLS[1]: PAGES[URLS[1]]}], POLITE, ["stored twice"], 0),
        ([PAGES], [*POLITE, (600, URLS[1])], ["fetched again though stored"], 1),
        ([PAGES], [*POLITE, (-9.6, URLS[0] + "robots.txt")], ["closer than the delay"], 0),
        ([PAGES], [*POLITE, *on_other_ports(20)], [], 0),
        ([PAGES], [*POLITE, *on_other_ports(23)], ["over an address's allowance"], 0),
    ],
)
def test_the_judge_names_the_promise_that_was_broken(tmp_path, logs, requests, breaches, repeats):
    served, now = ServedWeb(WEB, tmp_path), time.time()
    served.log.write_text("".join(f"{now + at} {now + at} 10.77.0.2 200 {url}\n" for at, url in requests))
    machines = [SimpleNamespace(folder=Folder(tmp_path / str(number))) for number in range(len(logs))]
    for number, pages in enumerate(logs):
        write_pages(machines[number].folder.pages, pages, instance=number)
    verdict = Trial(served, machines).judge()
    assert (list(verdict.breaches), verdict.repeats) == (breaches, repeats)
