"""Small applications for the browser."""

import json

import psutil

from crawler.rendering.installation import BROWSER_VARIABLE, find_chromium
from parser import extract
from tests.support.programs import unavailable
from tests.support.sites import Reply

NO_BROWSER = {BROWSER_VARIABLE: "/no/such/browser"}
_HELPERS = """
const app = document.getElementById("app");
const show = (html) => app.insertAdjacentHTML("beforeend", `<p>${html}</p>`);
const get = (url, options) => fetch(url, options).then((answer) => answer.text(), () => "refused");
const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
"""


def require_browser():
    return find_chromium() or unavailable("Chromium is not installed")


def shell(code="", markup=""):
    """An empty page whose script may `await`, and has `app`, `show`, `get` and `sleep`."""
    return f'<title>App</title><div id="app"></div>{markup}<script type="module">{_HELPERS}{code}</script>'


def script(code, **more):
    return Reply(code, type="text/javascript", **more)


def data(value, **more):
    return Reply(json.dumps(value), type="application/json", **more)


def texts(crawl, site):
    """The words of each of a site's current pages, by path."""
    return {
        url.removeprefix(site.url("")): " ".join(extract(body, "text/html; charset=utf-8", url).text.split())
        for url, body in crawl.pages.items()
        if url.startswith(site.url())
    }


def browser_processes(driver, kind=None):
    """Those under a crawl: the main ones, or those of a `--type`."""
    found = []
    for process in psutil.Process(driver.pid).children(recursive=True):
        try:
            line = " ".join(process.cmdline())
            if "chrom" in process.exe() and (f"--type={kind}" in line if kind else "--type" not in line):
                found.append(process)
        except psutil.Error:
            pass
    return found
