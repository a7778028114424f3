"""The Markdown export, and the site templates that main content leaves out."""

import json
import os
import pickle
import random
import stat
import unicodedata
from contextlib import closing

import pytest
import yaml
from markdown_it import MarkdownIt

import seine
from indexer import open_index
from indexer.sources import SourceLocation, open_sources
from seine.errors import BadInput
from seine.exports import FORMATS, site_templates
from seine.exports.file_names import FileNames
from seine.exports.selection import Selection
from seine.folder import Folder
from tests.support import commands
from tests.support.indexes import updating
from tests.support.logs import page, write_pages, write_segment

SITE = "https://site.test"
WORDS = "a A a.md a.html index / / / ? %2F %2E%2E . ~ - _ %C3%A9 e%CC%81 %C3%9F ss %C4%B1 i %FF %EF%BC%8F"


def export(root, out, name="markdown", **options):
    FORMATS[name].load()(Selection([Folder(root)], **options), str(out))
    return out


def read(path):
    _, matter, markdown = path.read_text().split("---\n", 2)
    return yaml.safe_load(matter), markdown.removeprefix("\n")


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def paths_of(urls):
    with closing(FileNames((url, ".md") for url in urls)) as names:
        return [names.path_of(url) for url in urls]


def test_each_page_is_a_file_with_front_matter_and_an_entry_in_llms_txt(tmp_path):
    title = 'Kilns: "a" [b] #1 \\ \uffff'
    kilns = (
        f"<html lang=en><title>{title}</title><meta name=description content='no: <b>'><nav>Menu</nav>"
        "<meta property=article:published_time content=2024-03-05><main><h1>Kilns</h1><pre>a\n  b</pre>"
    )
    write_pages(tmp_path / "pages", {f"{SITE}/guide/kilns.html": kilns, f"{SITE}/": "<p>Home"})
    done = commands.seine("export", "markdown", out := tmp_path / "out", "--dir", tmp_path)
    assert done.stderr == "Exported 2 pages.\n"
    assert files_in(out) == ["llms.txt", "site.test/guide/kilns.md", "site.test/index.md"]
    matter, markdown = read(out / "site.test/guide/kilns.md")
    assert matter.pop("time").endswith("Z")
    assert matter == {
        "url": f"{SITE}/guide/kilns.html",
        "title": title,
        "description": "no: <b>",
        "language": "en",
        "published": "2024-03-05",
    }
    assert markdown == "# Kilns\n\n```\na\n  b\n```\n"
    listing = MarkdownIt().render((out / "llms.txt").read_text())
    assert listing.startswith("<h1>site.test</h1>\n<blockquote>")
    assert listing.endswith(
        '<h2>site.test</h2>\n<ul>\n<li><a href="site.test/guide/kilns.md">Kilns: &quot;a&quot; (b) '
        f"#1 \\ \uffff</a>: no: &lt;b&gt;</li>\n"
        f'<li><a href="site.test/index.md">{SITE}/</a></li>\n</ul>\n'
    )


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("http://site.test:81/API/String.html", "site.test_81/api/String.md"),
        (f"{SITE}/docs/", "site.test/docs/index.md"),
        (f"{SITE}/list?page=2&tag=a%20b", "site.test/list_page=2-tag=a-b.md"),
        (f"{SITE}/caf%C3%A9/%E6%9D%B1%E4%BA%AC", "site.test/café/東京.md"),
        (f"{SITE}/..%2F..%2Fetc/%2E%2E%5Cx%00", "site.test/etc/x.md"),
        (f"{SITE}/.well-known/nul.txt", "site.test/well-known/_nul.txt.md"),
        (f"{SITE}/a.md/report.pdf", "site.test/a.md_/report.pdf.md"),
        ("http://llms.txt/", "llms.txt_/index.md"),
    ],
)
def test_paths_are_readable(url, path):
    assert paths_of([url]) == [path]


def test_paths_stay_inside_and_apart_on_any_disk_and_in_any_order():
    rng = random.Random(0)
    words = WORDS.split()
    words += ["x" * 300, "%E6%9D%B1" * 100, "d/" * 200, "%CE%90" * 40]
    tails = ("".join(rng.choices(words, k=rng.randint(0, 4))) for _ in range(4000))
    urls = sorted({f"{rng.choice(['http', 'https'])}://site.test/{tail}" for tail in tails})
    paths = paths_of(urls)
    assert paths == paths_of(urls[::-1])[::-1]
    folded = {unicodedata.normalize("NFD", path.upper().casefold()) for path in paths}
    assert len(folded) == len(urls)
    for path in paths:
        *folders, name = path.split("/")
        assert len(path.encode()) < 260 and folders[0] == "site.test"
        assert all(each and each[0] != "." for each in (*folders, name))
        assert name.endswith(".md") and not any(each.lower().endswith(".md") for each in folders)


def test_the_shortest_url_has_the_plain_name():
    plain, other = paths_of([f"{SITE}/a", f"{SITE}/A.html"])
    assert plain == "site.test/a.md" and other.startswith("site.test/A~")


@pytest.mark.parametrize("mine", ["notes.md", "site.test/notes.md", ".git/HEAD", "llms.txt"])
def test_only_an_earlier_export_is_replaced(tmp_path, mine):
    write_pages(tmp_path / "pages", {f"{SITE}/a": "<p>a", f"{SITE}/a/b": "<p>b", "http://b.test/": "<p>c"})
    out = export(tmp_path, tmp_path / "out")
    (out / "site.test/a.md").unlink()
    export(tmp_path, out, sites=["site.test"])
    assert files_in(out) == ["llms.txt", "site.test/a.md", "site.test/a/b.md"]
    (out / mine).parent.mkdir(exist_ok=True)
    (out / mine).write_text("mine")
    with pytest.raises(BadInput, match="not from an export"):
        export(tmp_path, out)
    assert (out / mine).read_text() == "mine"
    assert [name for name in os.listdir(tmp_path) if not name.startswith("pages")] == ["out"]


def test_privacy_and_wishes_travel_and_apply_when_the_folder_is_indexed(tmp_path):
    head = "<meta name=description content=Secret><meta name=robots content='{}'><main><p>Otters".format
    batch = [
        page(f"{SITE}/deep/down/staff", head(""), private=True, content_signals="ai-train=no"),
        page(f"{SITE}/shy", head("noarchive, nosnippet")),
        page(f"{SITE}/partly", head("") + "<span data-nosnippet>and their code</span>"),
        page(f"{SITE}/banner", head("") + "</main><footer data-nosnippet>Cookies</footer>"),
    ]
    write_segment(tmp_path / "pages", batch)
    out = export(tmp_path, tmp_path / "out")
    usual = {"url", "time", "description"}
    matters = {path.stem: read(path)[0] for path in out.rglob("*.md")}
    assert {name: {key: each[key] for key in each.keys() - usual} for name, each in matters.items()} == {
        "staff": {"private": True, "content_signals": "ai-train=no"},
        "shy": {"noarchive": True, "max_snippet": 0},
        "partly": {"max_snippet": 0},
        "banner": {},
    }
    assert (out / "llms.txt").read_text().count("Secret") == 2
    assert {stat.S_IMODE(path.stat().st_mode) for path in (out, *out.rglob("*"))} == {0o700, 0o600}
    with updating(tmp_path / "chunks", *open_sources([], [SourceLocation(out)])) as update:
        update()
    reader = open_index([tmp_path / "chunks"])
    places = map(reader.locate, reader.by_url)
    found = {chunk.urls[doc].rpartition("/")[2]: chunk.restrictions[doc] for chunk, doc in places}
    assert len(found) == 5 and all(each.private for each in found.values())
    assert (found["shy.md"].noarchive, found["shy.md"].max_snippet) == (True, 0)
    assert found["banner.md"].max_snippet is None


SLOGAN = "The Pantry has been packing fine things by hand in the valley since the spring of 1952."


def shop(count, host="shop.test"):
    return {
        f"http://{host}/{n}": f"<div><p>{SLOGAN}</p><h1>Snack {n}</h1><p>Snack {n} is baked slowly, "
        f"and keeps for {n} weeks in a tin that is cool and dry.</p>{'<p>Contains peanuts</p>' * (n % 5 > 0)}"
        f"<p>{SLOGAN[::-1]}</p></div>"
        for n in range(count)
    }


def test_every_view_leaves_out_a_template_that_the_markup_does_not_name(tmp_path):
    write_pages(tmp_path / "pages", shop(30) | shop(3, "small.test"))
    pages = list(seine.pages(tmp_path))
    for each in pages:
        assert SLOGAN in each.text
        for view in (each.main_text, each.markdown, each.sections[0].text):
            assert (SLOGAN in view) == ("small.test" in each.url)
    assert sum("Contains peanuts" in each.markdown for each in pages[:30]) == 24
    out = export(tmp_path, tmp_path / "out", workers=2)
    markdowns = {each.url: each.markdown for each in pages}
    assert {matter["url"]: text for matter, text in map(read, out.rglob("*.md"))} == markdowns
    lines = commands.seine("export", "jsonl", "--columns", "text,main_text", "--dir", tmp_path).stdout
    assert [json.loads(line)["main_text"] for line in lines.splitlines()] == [
        each.main_text for each in pages
    ]
    assert pickle.loads(pickle.dumps(next(seine.pages(tmp_path)))).markdown == pages[0].markdown


def test_the_sample_is_small_changes_little_and_is_read_only_for_main_content(tmp_path, monkeypatch):
    def sample_of(count):
        sampled.clear()
        write_pages(tmp_path / f"{count}/pages", shop(count) | shop(3, "small.test"))
        first = next(seine.pages(tmp_path / str(count)))
        assert first.text and first.data and first.css("h1") and not sampled
        assert first.markdown
        return set(sampled)

    sampled, extract = [], site_templates.extract
    monkeypatch.setattr(site_templates, "extract", lambda *given: sampled.append(given[2]) or extract(*given))
    before, after = sample_of(200), sample_of(220)
    assert len(before) == len(after) == 40 and len(before & after) >= 32
    assert all("shop.test" in url for url in before)


def test_llms_txt_leaves_out_the_description_of_a_template(tmp_path):
    notes = {"a": "A pottery", "b": "A pottery", "c": "A pottery", "d": "On glazes"}
    pages = {
        f"{SITE}/{name}": f"<meta name=description content='{note}'>Text" for name, note in notes.items()
    }
    write_pages(tmp_path / "pages", pages)
    commands.seine("export", "markdown", tmp_path / "out", "--dir", tmp_path)
    entries = (tmp_path / "out/llms.txt").read_text().splitlines()[-4:]
    assert [entry.partition(".md)")[2] for entry in entries] == ["", "", "", ": On glazes"]
