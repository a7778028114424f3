"""WARC, WACZ and mirror of one crawl with `--assets`."""

import base64
import csv
import hashlib
import json
import random
import re
import stat
from io import BytesIO
from zipfile import ZIP_STORED, ZipFile

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from warcio import ArchiveIterator

from benchmarks.page_loads import load
from indexer.errors import IndexInputError
from indexer.sources.warc import WarcSource
from parser import UNRESTRICTED
from parser.assets.svg import static_svg
from parser.html.dom.decoding import parse
from parser.html.dom.static_copy import static_html
from tests.support.programs import require_program
from tests.support.sites import Reply, links, redirect, text

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
SVG = """<!DOCTYPE svg [<!ENTITY ns "http://www.w3.org/2000/svg">]><svg xmlns="&ns;" width="9" height="9"
    onload="alert(1)"><script>alert(2)</script>
    <a href="javascript:alert(3)"><path id="dot" d="M0 0h9v9z"/></a></svg>"""
HOME = """<!doctype html><title>Home</title><base href=/static/><link rel=manifest href=app.webmanifest>
    <link rel=stylesheet href="main.css?v=1&amp;b=2" crossorigin><link rel=icon href=icon.png>
    <script type=module src=app.js></script><script type=importmap>{"imports": {"x": "./mapped.js"}}</script>
    <style>p { background: image-set("set.png" 1x) } /* url(comment.png) */</style>
    <p style="border-image: url('inline.png')" onclick="alert(1)">Café <i class=masked>m</i> <b>b</b></p>
    <picture><source srcset="wide.png 2x, a,b.png 1x"><img src=plain.png></picture><img src=moved.png>
    <img src=FAR><img src=drawing.svg><img data-src=lazy.png>
    <img src=Case.png><img src=case.png><img src=/notes>
    <svg><use href="drawing.svg#dot"/></svg><template><img src="{{name}}.png"></template>
    <a href="/old#part">old</a> <a href="javascript:alert(1)">run</a> <a href="git://site.test/a">clone</a>
    <a href="http://elsewhere.invalid/#x">out</a> <a href=full.png>large</a> <a href=src.tar.gz>source</a>
    <a href=table.csv>figures</a> <a href=kept-out.zip rel=nofollow>not for crawlers</a>"""
PAGES = [
    "/a.html",
    "/a.html/b",
    "/A.html",
    "/con",
    "/list?page=2",
    "/%2e%2e%2f%2e%2e%2fout",
    "/stub",
    "/notes",
]
IMAGES = [
    "icon",
    "set",
    "inline",
    "wide",
    "a,b",
    "plain",
    "target",
    "lazy",
    "Case",
    "case",
    "back",
    "app-icon",
    "full",
]


@pytest.fixture(scope="module")
def archive(new_site, new_crawl):
    cdn = new_site({"/far.png": Reply(PNG, type="image/png")})
    sheet = '@import "more.css"; @namespace x url(ns.css); .masked { mask: url(drawing.svg) }'
    files = {
        "main.css?v=1&b=2": Reply(sheet, type="text/css"),
        "more.css": Reply(
            'b { background: url( "back.png" ) } /* é */'.encode("latin-1"), type="text/css; charset=latin1"
        ),
        "app.js": Reply('// import "./comment.js"\nimport {a} from "./part.js"', type="text/javascript"),
        "part.js": Reply("export const a = 1", type="text/javascript"),
        "mapped.js": Reply("", type="text/javascript"),
        "app.webmanifest": Reply('{"icons": [{"src": "app-icon.png"}]}', type="application/manifest+json"),
        "drawing.svg": Reply(SVG, type="image/svg+xml"),
        "moved.png": redirect("target.png"),
        "table.csv": Reply("a,b", type="text/csv"),
        "src.tar.gz": Reply(b"\0source", type="application/octet-stream"),
    } | {f"{name}.png": Reply(PNG + name.encode(), type="image/png") for name in IMAGES}
    site = new_site(
        {
            path: f"<title>{number}</title><p id=part>Page {number}</p>" + links("/")
            for number, path in enumerate(PAGES)
        }
        | {f"/static/{name}": reply for name, reply in files.items()}
        | {
            "/": HOME.replace("FAR", cdn.url("/far.png")) + links(*PAGES),
            "/old": redirect("/a.html", 301),
            "/stub": "<meta http-equiv=refresh content='0; url=/con'>",
            "/notes": text("Notes"),
        }
    )
    crawl = new_crawl()
    crawl.run(site.url(), "--assets", "--allow-private", cdn.host, "--render", "never")
    return crawl, site, cdn


@pytest.fixture(scope="module")
def mirror(archive, tmp_path_factory):
    """The file of each path."""
    crawl, site, _ = archive
    out = tmp_path_factory.mktemp("mirror") / "out"
    crawl.seine("export", "mirror", out)
    rows = list(csv.reader((out / "listing.csv").read_text().splitlines()))[1:]
    return out, {url.removeprefix(site.url("")): out / file for file, url in rows}


def documents_in(path):
    source = WarcSource(path)
    scan = source.scan(pytest.fail)
    return {each.url: each for item in scan.batch(np.arange(len(scan.keys))) for each in item.parse()}


def test_every_way_to_name_an_asset_is_asked_for_and_nothing_else(archive):
    _, site, cdn = archive
    assert (set(site.asked), cdn.asked) == (set(site.routes), ["/far.png"])


def test_a_wacz_holds_the_warc_with_assets_and_redirects_and_only_pages_are_indexed(archive, tmp_path):
    crawl, site, cdn = archive
    said = crawl.seine("export", "wacz", tmp_path / "site.wacz", "--workers", 1).stderr
    assert "Exported 8 pages, with 24 assets and 3 redirects." in said
    with ZipFile(tmp_path / "site.wacz") as package:
        members = {name: package.read(name) for name in package.namelist()}
        assert package.getinfo("archive/data.warc.gz").compress_type == ZIP_STORED
    listed = [
        *json.loads(members["datapackage.json"])["resources"],
        json.loads(members["datapackage-digest.json"]),
    ]
    assert len(listed) == len(members) - 1
    assert all(
        each["hash"] == f"sha256:{hashlib.sha256(members[each['path']]).hexdigest()}" for each in listed
    )
    pages = list(map(json.loads, members["pages/pages.jsonl"].splitlines()))[1:]
    assert {page["url"] for page in pages} == set(crawl.pages) and pages[0]["title"] == "Home"

    warc, found = members["archive/data.warc.gz"], {}
    for line in members["indexes/index.cdx"].splitlines():
        fields = json.loads(line.split(b" ", 2)[2])
        record = next(ArchiveIterator(BytesIO(warc[int(fields["offset"]) :][: int(fields["length"])])))
        found[fields["url"]] = record, record.content_stream().read()
    assert set(found) == {*map(site.url, site.routes), cdn.url("/far.png")}
    assert found[site.url("/static/plain.png")][1] == PNG + b"plain"
    assert found[site.url("/old")][0].http_headers.get_header("Location") == "/a.html"
    assert site.url("/con").encode() in found[site.url("/stub")][1]

    assert set(documents_in(tmp_path / "site.wacz")) == set(crawl.pages)
    (tmp_path / "cut.wacz").write_bytes((tmp_path / "site.wacz").read_bytes()[:-100])
    with pytest.raises(IndexInputError, match="is damaged"):
        documents_in(tmp_path / "cut.wacz")


def test_a_mirror_opens_from_disk_with_all_that_the_original_showed(archive, mirror):
    (_, site, cdn), (out, files) = archive, mirror
    program = require_program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        site.requests.clear()
        copy = load(browser, files["/"].as_uri())
        assert (copy.failed, copy.images, site.requests) == (set(), 7, [])
        shown = ["/static/back.png", "/static/set.png", "/static/inline.png", "/static/target.png"]
        assert {files[path].as_uri() for path in (*shown, cdn.url("/far.png"))} <= copy.worked
        page = browser.new_page()
        page.goto((out / "index.html").as_uri())
        page.get_by_role("link", name=site.url()).click()
        assert (
            "Café" in page.inner_text("p")
            and page.evaluate("document.querySelector('use').getBBox().width") == 9
        )
        assert page.get_by_role("link", name="out").get_attribute("href") == "http://elsewhere.invalid/#x"
        assert page.get_by_role("link", name="clone").get_attribute("href") == "git://site.test/a"
        page.get_by_role("link", name="old").click()
        page.wait_for_url(files["/a.html"].as_uri() + "#part")


def test_files_that_are_only_linked_are_archived_under_their_own_names(archive, mirror):
    (crawl, site, _), (_, files) = archive, mirror
    assert files["/static/full.png"].read_bytes() == PNG + b"full"
    assert files["/static/src.tar.gz"].read_bytes() == b"\0source"
    assert (files["/static/table.csv"].name, files["/static/table.csv"].read_text()) == ("table.csv", "a,b")
    assert 'href="static/src.tar.gz"' in files["/"].read_text()
    assert crawl.json("why", site.url("/static/src.tar.gz"))["outcome"] == "asset"


def test_a_mirrors_names_are_safe_and_distinct_on_any_disk_and_no_file_has_a_script(mirror):
    out, files = mirror
    names = [path.relative_to(out).as_posix().lower() for path in out.rglob("*")]
    assert len(set(names)) == len(names) and sorted(out.parent.iterdir()) == [out]
    assert not [name for name in names if re.search(r'[<>:"\\|?*]|\.\./|(?:^|/)con\b|\.js$', name)]
    assert files["/static/Case.png"].read_bytes() == PNG + b"Case"
    assert files["/static/case.png"].read_bytes() == PNG + b"case"
    assert not [path for path, file in files.items() if re.search(rb"alert|<script", file.read_bytes())]


def test_a_mirror_replaces_only_a_mirror(archive, mirror):
    crawl, out = archive[0], mirror[0]
    crawl.seine("export", "mirror", out)
    (out / "mine.txt").touch()
    assert "not from an export" in crawl.seine("export", "mirror", out, expect=2).stderr
    (out / "mine.txt").unlink()


def test_one_private_asset_makes_an_archive_private(crawl, new_site, tmp_path):
    members = new_site({"*": Reply(PNG, type="image/png")})
    site = new_site({"/": f"A public page <img src={members.url('/a.png')}>"})
    crawl.configure(f'[sites."{members.url("")}"]\nheaders = {{X-Key = "secret"}}\n')
    crawl.run(site.url(), "--assets", "--allow-private", members.host)
    for kind, mode in (("warc", 0o600), ("mirror", 0o700)):
        crawl.seine("export", kind, tmp_path / kind, "--workers", 1)
        assert stat.S_IMODE((tmp_path / kind).stat().st_mode) == mode


class Unchanged:
    def href(self, base, href, encoding="utf-8", inlined=False):
        return href

    def symbol(self, base, href):
        return ""


PIECES = [
    "<svg>",
    "</svg>",
    "<math>",
    "<mtext>",
    "<table>",
    "<form>",
    "</form>",
    "<mglyph>",
    "<style>",
    "</style>",
    "<noscript>",
    "</noscript>",
    "<!--",
    "-->",
    "<template/shadowrootmode=open>",
    "<foreignObject>",
    '<p/title="',
    '">',
    "<xmp>",
    "<textarea>",
    "<iframe>",
    "<script>x</script>",
    "<title>",
    "<img/src/onerror=x>",
    '<a/href="java&#9;script:x">',
    "<iframe/srcdoc=x>",
    '<object/data="data:text/html,x">',
    "<select>",
    '<style>a{b:url(x);c:"\\3c/style><script>x</script>"}</style>',
    "<set/attributeName=href/to=x>",
    "<base/href=x>",
    "<button/formaction=javascript:x>",
    "<a/xlink:href=JavaScript:x>",
    "<meta/http-equiv=refresh/content=0>",
]


def test_no_mix_of_markup_leaves_a_script_in_a_copy():
    chance = random.Random(1)
    for _ in range(1500):
        markup = "".join(chance.choices(PIECES, k=chance.randint(1, 9))).replace("href/to", "href to")
        copy = static_html(markup.encode(), "text/html", "http://site.test/", Unchanged())
        for element in parse(copy, "text/html").select("*"):
            assert element.tag not in ("script", "base", "noscript"), markup
            for name in element.attrs:
                value = re.sub(r"\s", "", element.attr(name)).lower()
                assert not (name.startswith("on") or name == "srcdoc"), markup
                assert name == "title" or not value.startswith(("javascript:", "data:", "href", "refresh")), (
                    markup
                )


@pytest.mark.parametrize(
    "svg",
    [
        SVG,
        '<!DOCTYPE svg [<!ENTITY e "<script>alert(1)</script>">]><svg>&e;</svg>',
        '<!DOCTYPE svg [<!ATTLIST svg onload CDATA "alert(1)">]><svg/>',
        '<!DOCTYPE svg [<!ENTITY e "javascript:alert(1)">]><svg><a href="&e;"/></svg>',
        '<?xml-stylesheet href="alert.xsl"?><svg/>',
        '<svg><h:script xmlns:h="http://www.w3.org/1999/xhtml">alert</h:script></svg>',
        '<svg><foreignObject><iframe src="//site.test/alert"/></foreignObject></svg>',
        "<script>alert(1)</script>",
        "alert",
    ],
)
def test_an_svg_loses_every_script(svg):
    copy = static_svg(svg.encode(), str)
    assert copy.startswith(b"<svg") and b"alert" not in copy and b"&" not in copy


def test_an_application_is_served_in_the_warc_and_rendered_in_the_mirror(crawl, new_site, tmp_path):
    require_program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    shell = "<div id=app></div><script src=/app.js></script><iframe src=/gone></iframe>"
    script = (
        "fetch(`/${location.hash.slice(2) || 'home'}.txt`)"
        ".then(answer => answer.text()).then(markup => app.innerHTML = markup)"
    )
    site = new_site(
        {
            "/": Reply(shell, headers={"X-Robots-Tag": "noarchive"}),
            "/app.js": Reply(script, type="text/javascript"),
            "/home.txt": text("<h1>Home</h1><a href='#/guide'>The guide</a>"),
            "/guide.txt": text("<h1>Guide</h1><img src=/figure.png><a href='#/'>Back</a>"),
            "/figure.png": Reply(PNG, type="image/png"),
        }
    )
    crawl.run(site.url(), "--assets", "--render", "always")
    assert f"{site.url('/gone')},,gone" in crawl.seine("export", "links", "--broken", "--workers", 1).stdout
    crawl.seine("export", "warc", tmp_path / "app.warc", "--workers", 1)
    with (tmp_path / "app.warc").open("rb") as file:
        records = [
            (each.rec_headers["WARC-Target-URI"], each.content_stream().read())
            for each in ArchiveIterator(file)
            if each.rec_headers.get_header("WARC-Target-URI", "").startswith("http")
        ]
    assert sorted(url for url, _ in records) == sorted(map(site.url, site.routes))
    assert dict(records)[site.url()] == shell.encode()
    indexed = documents_in(tmp_path / "app.warc")
    assert {url: document.text.split()[0] for url, document in indexed.items()} == {
        site.url(): "Home",
        site.url("/#/guide"): "Guide",
    }
    assert all(document.restrictions != UNRESTRICTED for document in indexed.values())

    crawl.seine("export", "mirror", tmp_path / "out")
    folder = tmp_path / "out" / site.host.replace(":", "_")
    assert '<a href="guide.html">' in (folder / "index.html").read_text()
    assert '<h1>Guide</h1><img src="figure.png"><a href="index.html">' in (folder / "guide.html").read_text()
