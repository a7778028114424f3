"""The recipes of docs/guides/scrape.md and docs/python-api.md, as they are written there."""

import csv
import sqlite3
import subprocess
import sys

from benchmarks.recipes import recipe
from benchmarks.shop.model import Shop
from tests.support.commands import clean_environment, wait_until
from tests.support.sites import Reply, links

FLAT_OUT = clean_environment(SEINE_DELAY="0")


def run(script, folder):
    done = subprocess.run([sys.executable, "-c", script], cwd=folder, env=FLAT_OUT, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def test_the_shop_gives_each_row_once_through_a_kill_and_none_is_a_formula(new_site, tmp_path):
    shop, pause_s = Shop(300), 0.02
    site = new_site(
        {"*": lambda request: (page := shop.page(request.target)) and Reply(page, after_s=pause_s)}
    )
    (script,) = recipe("A shop to CSV", site.url(""))
    assert len(script.splitlines()) < 20
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, env=FLAT_OUT) as first:
        wait_until(lambda: len(site.asked) > 40)
        first.kill()
    pause_s = 0
    run(script, tmp_path)
    with (tmp_path / "products.csv").open(newline="", encoding="utf-8-sig") as file:
        _, *rows = csv.reader(file)
    plain = sorted([url, name.replace("'", ""), *rest] for url, name, *rest in rows)
    assert plain == sorted([site.url(each.path), each.name, each.sku, each.price] for each in shop.products)
    assert not any(piece.startswith(tuple("=+-@")) for row in rows for piece in row[1].split(";"))
    assert not any("filter." in target for target in site.asked)


def test_passages_follow_the_documentation_from_night_to_night(new_site, tmp_path):
    pages = {
        f"/{name}": f"<h1>{name}</h1><p>On {name}.<h2 id=use>Use</h2><p>Call `{name}`." for name in "abcde"
    }
    site = new_site({"/": links(*pages), **pages})
    (script,) = recipe("Documentation to passages, kept fresh each night", site.url(""))

    def night():
        run(script, tmp_path)
        with sqlite3.connect(tmp_path / "passages.db") as db:
            rows = db.execute("SELECT url, anchor, headings, markdown, rowid FROM passages").fetchall()
        return {(url.removeprefix(site.url("")), anchor): rest for url, anchor, *rest in rows}

    first = night()
    assert first["/a", "use"][0] == "a > Use" and first["/a", "use"][1].startswith("## Use\n\nCall")
    site.routes |= {"/a": "<h1>a</h1><p>Now deprecated.", "/b": None}
    second = night()
    assert set(first) - set(second) == {("/a", "use"), ("/b", ""), ("/b", "use")}
    assert "Now deprecated." in second["/a", ""][1] and second["/c", "use"] == first["/c", "use"]


def test_a_priority_puts_the_releases_first(new_site, tmp_path):
    paths = [f"/{folder}/{number}" for folder in ("blog", "releases") for number in range(60)]
    site = new_site({"/": links(*paths), "*": lambda request: f"<title>{request.target[::-1]}</title>"})
    hooks, script = recipe("A custom priority", site.url(""))
    (tmp_path / "hooks.py").write_text(hooks)
    home, *others = run(script, tmp_path).splitlines()
    assert home.split() == [site.url()] and len(others) == 49 and all("/releases/" in each for each in others)
