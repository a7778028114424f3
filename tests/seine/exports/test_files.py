"""The formats that are written from the log to a file."""

import csv
import gzip
import io
import json
import os
import signal
import stat
import subprocess
import sys
from datetime import UTC, datetime

import duckdb
import psutil
import pytest

from checkpoint import ControlLog, EventKind, Outcome, digest_of
from seine.errors import BadInput
from seine.exports import FORMATS
from seine.exports.output import text_cell
from seine.exports.selection import Selection, site_named
from seine.folder import Folder
from tests.support.commands import SEINE, clean_environment, seine, wait_until
from tests.support.logs import page, visit, write_pages, write_segment

HOME = """<title>Café 🦦</title><meta name=description content="By the river"><h1>Otters</h1><p>one\3two</p>
<a href="/old">=SUM(A1), "quoted"</a> <a rel=nofollow href="http://other.test/">elsewhere</a>"""


@pytest.fixture
def crawl(tmp_path):
    folder = Folder(tmp_path / "crawl")
    write_pages(folder.pages, {"http://site.test/": "<p>stale</p>", "http://site.test/old": "<p>old</p>"})
    batch = [
        page("http://site.test/", HOME),
        visit("http://site.test/old", Outcome.GONE, status=404),
        page("http://docs.site.test:81/a.txt", "Notes\nplain", "text/plain", depth=2),
        page("http://notsite.test/", "<p>unrelated</p>"),
    ]
    write_segment(folder.pages, batch, generation=2)
    return folder


CURRENT = ["http://site.test/", "http://docs.site.test:81/a.txt", "http://notsite.test/"]


def export(name, folder, out, **options):
    FORMATS[name].load()(Selection([folder], **options), str(out))
    return out


def lines_of(text):
    return [json.loads(line) for line in text.splitlines()]


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))


def write_many(folder, pages):
    body = "<title>Page {0}</title>" + "<p>word{0} <a href='/{0}x'>next</a></p>" * 20
    write_pages(folder.pages, {f"http://site.test/{n}": body.format(n) for n in range(pages)})


def test_jsonl_has_each_current_page_once_on_stdout(crawl):
    done = seine("export", "JSONL", "--dir", crawl.root)
    rows = lines_of(done.stdout)
    assert [row["url"] for row in rows] == CURRENT
    assert datetime.fromisoformat(rows[0].pop("time")).tzinfo == UTC
    assert rows[0] == {
        "url": "http://site.test/",
        "status": 200,
        "content_type": "text/html; charset=utf-8",
        "title": "Café 🦦",
        "description": "By the river",
        "text": 'Otters\none two\n=SUM(A1), "quoted" elsewhere',
        "digest": digest_of(HOME.encode()).hex(),
        "depth": 0,
    }
    assert done.stderr == "Exported 3 pages.\n"


def test_several_folders_give_the_newest_copy_and_honour_blocks(crawl, tmp_path):
    other = Folder(tmp_path / "other")
    write_pages(other.pages, {"http://site.test/": "<p>newest</p>"}, generation=3, instance=1)
    ControlLog(other.pages).record(EventKind.BLOCK, site="notsite.test")
    rows = lines_of(seine("export", "jsonl", "-", "--dir", crawl.root, "--dir", other.root).stdout)
    assert {row["url"]: row["text"] for row in rows} == {CURRENT[0]: "newest", CURRENT[1]: "Notes\nplain"}


@pytest.mark.parametrize(
    ("site", "urls"),
    [("site.test", CURRENT[:2]), ("HTTPS://Site.Test/x", CURRENT[:2]), ("docs.site.test:81", CURRENT[1:2])],
)
def test_a_site_covers_its_subdomains_and_nothing_else(crawl, tmp_path, site, urls):
    out = export("jsonl", crawl, tmp_path / "new/folder/out.jsonl.gz", sites=[site_named(site)])
    assert [row["url"] for row in lines_of(gzip.decompress(out.read_bytes()))] == urls


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["xml"], "not a format"),
        (["jsonl", "kept", "--site", "typo.test"], "no page of typo.test"),
        (["jsonl", "kept", "--site", "not a host"], "should be a host name"),
        (["jsonl", "kept", "--broken"], "only with"),
        (["jsonl", "kept/inside"], "cannot make the folder"),
        (["jsonl", "crawl"], "is a folder"),
        (["html"], "folder of files"),
    ],
)
def test_bad_input_gets_one_line_and_touches_nothing(crawl, tmp_path, arguments, cause):
    (tmp_path / "kept").write_text("an earlier export")
    done = seine("export", *arguments, "--dir", crawl.root, expect=2, cwd=tmp_path)
    assert cause in done.stderr
    assert done.stderr.count("\n") == 1
    assert (tmp_path / "kept").read_text() == "an earlier export"
    assert sorted(os.listdir(tmp_path)) == ["crawl", "kept"]


def test_a_page_that_cannot_be_parsed_is_reported_and_kept(crawl):
    write_segment(crawl.pages, [page("http://site.test/a.pdf", b"%PDF-1.7 torn", "application/pdf")], 2)
    done = seine("export", "jsonl", "--dir", crawl.root)
    assert [row["text"] for row in lines_of(done.stdout) if row["url"].endswith(".pdf")] == [""]
    assert "could not parse http://site.test/a.pdf" in done.stderr
    assert "Exported 4 pages; 1 page could not be parsed." in done.stderr


def test_damage_is_reported_and_the_rest_is_exported(crawl):
    bodies = max(crawl.pages.glob("*.bodies"))
    os.truncate(bodies, bodies.stat().st_size - 1)
    done = seine("export", "jsonl", "--dir", crawl.root, expect=1)
    assert [row["url"] for row in lines_of(done.stdout)] == CURRENT[:2]
    assert "(http://notsite.test/)" in done.stderr
    assert "lacks 1 damaged record" in done.stderr


@pytest.mark.parametrize("format_name", ["jsonl", "html"])
def test_an_earlier_export_is_not_replaced_by_one_that_lacks_damaged_pages(crawl, tmp_path, format_name):
    def files():
        return {path: path.read_bytes() for path in (tmp_path / "outputs").rglob("*") if path.is_file()}

    export(format_name, crawl, out := tmp_path / "outputs/earlier")
    before = files()
    os.truncate(max(crawl.pages.glob("*.bodies")), 1)
    assert "was not replaced" in seine("export", format_name, out, "--dir", crawl.root, expect=1).stderr
    assert files() == before


def test_a_name_that_starts_with_a_tilde_is_a_file(crawl, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    export("jsonl", crawl, "~draft.jsonl")
    assert len(lines_of((tmp_path / "~draft.jsonl").read_text())) == 3


def test_a_replaced_file_keeps_its_mode_and_its_links(crawl, tmp_path):
    (tmp_path / "private").touch(0o600)
    (tmp_path / "link").symlink_to("private")
    export("jsonl", crawl, tmp_path / "link")
    assert len(lines_of((tmp_path / "private").read_text())) == 3
    assert stat.S_IMODE((tmp_path / "private").stat().st_mode) == 0o600


def test_a_page_that_crashes_the_parser_costs_only_its_text(crawl, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, parser\n"
        "extract = parser.extract\n"
        "parser.extract = lambda body, *rest: os._exit(139) if b'Otters' in body else extract(body, *rest)\n"
    )
    done = seine("export", "jsonl", "--dir", crawl.root, env={"PYTHONPATH": str(tmp_path)})
    assert [row["text"] for row in lines_of(done.stdout)] == ["", "Notes\nplain", "unrelated"]
    assert "http://site.test/: it crashes the parser" in done.stderr


def test_workers_write_the_same_bytes_as_one_process(tmp_path):
    write_many(folder := Folder(tmp_path), 1100)
    alone, together = (export("links", folder, tmp_path / f"{n}.csv", workers=n).read_bytes() for n in (0, 2))
    assert alone == together
    assert alone.count(b"\n") == 1101


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_export_leaves_the_old_file_and_no_workers(tmp_path, stop):
    write_many(Folder(tmp_path), 4000)
    (out := tmp_path / "out.jsonl").write_text("an earlier export")
    command = [*SEINE, "export", "jsonl", out, "--dir", tmp_path, "--workers", "2"]
    with psutil.Popen(command, env=clean_environment(), stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: len(process.children()) >= 2)
        children = process.children()
        process.send_signal(stop)
    wait_until(lambda: not any(map(_is_working, children)))
    assert out.read_text() == "an earlier export"
    assert stop == signal.SIGKILL or not list(tmp_path.glob(".seine-export-*"))


def _is_working(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_duckdb_reads_the_parquet_and_finds_what_jsonl_has(crawl, tmp_path, monkeypatch):
    monkeypatch.setattr("seine.exports.parquet._GROUP_ROWS", 2)
    table = duckdb.read_parquet(str(export("parquet", crawl, tmp_path / "out.parquet")))
    rows = table.to_arrow_table().to_pylist()
    for row in rows:
        row["time"] = f"{row['time'].astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    assert rows == lines_of(export("jsonl", crawl, tmp_path / "out.jsonl").read_text())


@pytest.mark.parametrize(
    ("arguments", "module", "extra"),
    [
        (["export", "parquet"], "pyarrow", "parquet"),
        (["export", "sql", "mysql.db"], "sqlalchemy", "sql"),
        (["export", "sql", "mysql://127.0.0.1/crawl"], "sqlalchemy", "mysql"),
        (["index", "postgres://127.0.0.1/crawl"], "sqlalchemy", "postgresql"),
    ],
)
def test_a_missing_extra_is_explained(crawl, arguments, module, extra):
    hide = f"import sys; sys.modules['{module}'] = None; from seine.cli.main import main; main()"
    command = [sys.executable, "-c", hide, *arguments, "--dir", crawl.root]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert all(part in done.stderr for part in (f"needs {module}", "install", f"[{extra}]", "://"))


def test_raw_has_three_fields_on_each_line(crawl, tmp_path):
    lines = export("raw", crawl, tmp_path / "out").read_text().splitlines()
    assert lines[0] == 'Café 🦦\3Otters one two =SUM(A1), "quoted" elsewhere\3http://site.test/'
    assert [line.split("\3")[2] for line in lines] == CURRENT


def test_links_have_their_anchor_text_as_text(crawl, tmp_path):
    assert rows_of(export("links", crawl, tmp_path / "out.csv").read_text()) == [
        ["source", "target", "text", "nofollow"],
        ["http://site.test/", "http://site.test/old", '\'=SUM(A1), "quoted"', "0"],
        ["http://site.test/", "http://other.test/", "elsewhere", "1"],
    ]


@pytest.mark.parametrize(
    ("text", "cell"),
    [("+1", "'+1"), ("-x", "'-x"), ("@a", "'@a"), ("\t=1", "' =1"), ("a;=1", "a;'=1"), ("a=b; c", "a=b; c")],
)
def test_a_formula_stays_text(text, cell):
    assert text_cell(text) == cell


def test_broken_links_are_listed_with_every_page_that_holds_them(tmp_path):
    site = "http://site.test/"
    names = ["gone", "moved", "mended", "down", "ring", "private", "fine", "unvisited"]
    first = [
        page(site, "".join(f"<a href={name}>to {name}</a>" for name in names)),
        page(site + "fine", "<a href='%67one#part'>again</a> <a href='//silent.test/unvisited'>never</a>"),
        visit("http://silent.test/", Outcome.TIMEOUT),
        visit(site + "gone", Outcome.GONE, status=404),
        visit(site + "moved", Outcome.MOVED, status=301, location=site + "gone"),
        visit(site + "mended", Outcome.GONE, status=404),
        visit(site + "down", Outcome.NETWORK_ERROR, detail="connection refused"),
        visit(site + "ring", Outcome.REDIRECT, status=302, location=site + "ring"),
        visit(site + "private", Outcome.DISALLOWED),
    ]
    write_segment(tmp_path / "pages", first)
    write_pages(tmp_path / "pages", {site + "mended": "<p>back</p>"}, generation=2)
    header, *rows = rows_of(seine("export", "links", "--broken", "--dir", tmp_path).stdout)
    assert header == ["source", "target", "text", "outcome", "status", "detail"]
    assert [(row[0].removeprefix(site), *row[2:5]) for row in rows] == [
        ("", "to gone", "gone", "404"),
        ("", "to moved", "gone", "404"),
        ("", "to down", "network-error", ""),
        ("", "to ring", "redirect-loop", "302"),
        ("fine", "again", "gone", "404"),
        ("fine", "never", "timeout", ""),
    ]
    assert rows[1][5].startswith(f"redirects to {site}gone")


def test_html_numbers_the_bodies_and_replaces_an_earlier_export(crawl, tmp_path):
    out = export("html", crawl, tmp_path / "out")
    assert [row[:4] for row in rows_of((out / "listing.csv").read_text())] == [
        ["id", "url", "depth", "file"],
        ["1", CURRENT[0], "0", "1.html"],
        ["2", CURRENT[1], "2", "2.txt"],
        ["3", CURRENT[2], "0", "3.html"],
    ]
    assert (out / "1.html").read_bytes() == HOME.encode()
    export("html", crawl, out, sites=["notsite.test"])
    assert sorted(os.listdir(out)) == ["1.html", "listing.csv"]
    assert sorted(os.listdir(tmp_path)) == ["crawl", "out"]


@pytest.mark.parametrize("names", [["1.html"], ["listing.csv"], ["notes.txt"]])
def test_html_never_replaces_a_users_own_files(crawl, tmp_path, names):
    (out := tmp_path / "mine").mkdir()
    for name in names:
        (out / name).write_text("mine")
    with pytest.raises(BadInput, match="not from an export"):
        export("html", crawl, out)
    assert os.listdir(out) == names


def test_a_negative_number_stays_a_number():
    assert list(map(text_cell, ["-3.50", "-1.299,00", "-15%"])) == ["-3.50", "-1.299,00", "-15%"]
    assert list(map(text_cell, ["-3+A1", "-3,=A1", "-3;=A1"])) == ["'-3+A1", "'-3,=A1", "-3;'=A1"]
