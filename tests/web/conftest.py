from contextlib import ExitStack

import pytest

from indexer import Document, Heading
from tests.support.commands import seine
from tests.support.in_memory import write_index
from tests.support.programs import require_program
from tests.support.servers import Server

_QUIET_BROWSER = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>'

LIBRARY = [
    Document(
        "https://fish.test/salmon",
        "Salmon",
        "Salmon\nThe salmon swims up the river.\nSpawning\nSalmon spawn in gravel beds.",
        description="All about salmon",
        headings=(Heading("Salmon", "", 0), Heading("Spawning", "spawning", 38, 2)),
    ),
    Document("https://fish.test/trout", "Trout", "A trout lives in a cold river pool. 🐟 It eats flies."),
    Document("https://boats.test/canoe", "Canoe", "A canoe carries two people down a river."),
    Document("https://boats.test/port", "Port", "The port has a policy. The port is portable."),
    Document("https://boats.test/markup", f"Hostile {_MARKUP}", f"hostile words {_MARKUP}", _MARKUP),
    Document("javascript:document.title=1", "Scripted address", "booby trap"),
    *(
        Document(
            f"https://boats.test/log/{day}", f"Day {day}", f"logbook entry{day} in port " + "wave " * day
        )
        for day in range(1, 26)
    ),
]


@pytest.fixture(scope="session")
def chunks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library") / "chunks"
    write_index(folder, [LIBRARY[:3], LIBRARY[3:]])
    return folder


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """An indexed local folder, with things beside and inside it that must not be served."""
    home = tmp_path_factory.mktemp("files")
    (folder := home / "manual" / "part one").mkdir(parents=True)
    (home / "secret.txt").write_text("the secret")
    (folder / "knots & ü#1.html").write_text(
        "<title>Knots</title><h2 id=bow>Bowline</h2><p>A bowline holds.</p>"
        "<h2 id=reef>Reef knot</h2><h2 id=thief>Thief knot</h2>"
        "<script>document.title='ran'</script><img src='/healthz?from=document'>"
    )
    for name in ("ropes.txt", "swapped.txt", ".hidden.txt", "ropes.txt.gz", "keys.pem"):
        (folder.parent / name).write_text(f"hemp {name}")
    (folder.parent / "leak.txt").symlink_to(home / "secret.txt")
    seine("index", folder.parent, "--dir", home / "data", "--workers", 1)
    return home


@pytest.fixture(scope="session")
def library(chunks, files):
    """A server on both indexes, which has a crawl folder but never crawls."""
    server = Server("--dir", files / "data", "--chunks", chunks, env={"ENV": "development"}).ready()
    yield server
    server.stop()


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(*arguments, **options):
            server = Server(*arguments, **options)
            stack.callback(server.stop)
            return server

        yield start


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    path = require_program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET_BROWSER)


@pytest.fixture
def visit(browser):
    """Opens an address in a new browser profile. No script may fail, and nothing may be asked of others."""
    problems = []

    def refuse(route):
        problems.append(f"asked for {route.request.url}")
        route.abort()

    with ExitStack() as stack:

        def open_page(address, **options):
            context = stack.enter_context(browser.new_context(reduced_motion="reduce", **options))
            context.route(lambda url: not url.startswith("http://127.0.0.1:"), refuse)
            page = context.new_page()
            page.on("pageerror", problems.append)
            page.goto(address)
            return page

        yield open_page
    assert not problems
