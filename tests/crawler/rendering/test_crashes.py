"""Pages that hang or swell, and browsers and workers that are killed."""

import psutil
import pytest

from checkpoint.maintenance.verify import verify
from tests.support.apps import browser_processes, require_browser, shell, texts
from tests.support.commands import are_gone, wait_until
from tests.support.sites import links, text


@pytest.fixture(autouse=True, scope="module")
def _browser():
    require_browser()


def test_an_endless_script_or_a_memory_hog_costs_only_its_own_page(new_site, crawl):
    # Each misbehaves once, so that the test need not sit through its other tries.
    first = "if (await get(location + '.once') === 'first') "
    pages = {
        "/endless": shell(first + "while (true); show('recovered')"),
        "/hog": shell(
            first + "for (const all = []; ; ) all.push(new Uint8Array(1e8).fill(1)); show('recovered')"
        ),
        "/good": shell("show('good')"),
        "/plain": "<p>plain",
    }
    site = new_site({"/": links(*pages), **pages})
    site.routes["*"] = lambda request: text("first" if site.asked.count(request.target) == 1 else "again")
    crawl.run(site.url(), "--timeout", 6)
    assert [texts(crawl, site)[path] for path in pages] == ["recovered", "recovered", "good", "plain"]
    assert [site.asked.count(path) for path in pages] == [2, 2, 1, 1]


def test_plain_pages_go_on_while_every_tab_waits_and_kills_lose_no_page(new_site, crawl):
    apps, plain = [f"/app/{n}" for n in range(8)], [f"/plain/{n}" for n in range(20)]
    site = new_site({"/": links(*apps, *plain), **dict.fromkeys(plain, "<p>plain"), "/gate": text("closed")})
    waiting = (
        "show('page'); for (let n = 0; await get('/gate?' + n++) === 'closed'; show('.')) await sleep(300)"
    )
    site.routes |= dict.fromkeys(apps, shell(waiting)) | {"*": lambda _: site.routes["/gate"]}
    driver = crawl.start(site.url())
    crawl.wait_for_pages(21)
    wait_until(lambda: "/gate?1" in site.asked)
    assert crawl.paths(site) == {"/", *plain}

    (killed,) = browser_processes(driver)
    killed.kill()
    wait_until(lambda: set(browser_processes(driver)) - {killed} and browser_processes(driver, "renderer"))
    worker = psutil.Process(crawl.status["worker_pids"][0])
    orphans = worker.children(recursive=True)
    worker.kill()
    site.routes["/gate"] = text("open")
    crawl.finish()
    wait_until(lambda: are_gone(orphans))
    assert crawl.paths(site) == {"/", *apps, *plain}
    assert verify([crawl.folder.pages]).duplicates == 0
