"""`seine mcp` through the SDK's own client, and the same read over HTTP."""

import json
import random
import shutil
from contextlib import contextmanager

import pytest
from anyio.from_thread import start_blocking_portal
from markdown_it import MarkdownIt
from mcp import Client, StdioServerParameters
from mcp.server.mcpserver.exceptions import ToolError

from indexer import Document, Heading, open_index
from seine import api
from seine.mcp_server import AssistantIndex, build_server
from seine.reading.pieces import piece_end
from seine.reading.reader import PageReader
from tests.support.commands import SEINE, clean_environment, seine
from tests.support.in_memory import write_index
from tests.support.servers import Server
from tests.support.sites import links, text

CODE = 'def cast(net):\n    if net:\n\n        return "```" * 2  # | <b>'
GUIDE = f"""<title>Nets</title><nav><a href="/">Home port</a></nav><main><h1>Nets</h1>
<p>A net takes <a id="fish" href="/fish">herring</a> with <code>cast()</code>.</p>
<h2 id="casting">Casting</h2><p>Throw it <b id="wide">wide</b>.</p>
<pre><code class="language-python">{CODE.replace("<", "&lt;")}</code></pre>
<h3 id="sizes">Sizes</h3>
<table><tr><th>Mesh</th><th>Catch</th></tr><tr><td>2 | 3 cm</td><td>sprat</td></tr></table>
<a name="repairs"></a><h2 id="mending">Mending</h2>
{"".join(f"<p>Knot number {n} closes a tear in the twine.</p>" for n in range(40))}</main>"""


def page(word, head="", more=""):
    return f"<title>{word}</title>{head}<h1>{word}</h1><p>Of herring and {word}.</p>{more}"


@pytest.fixture(scope="module")
def harbour(new_site, new_crawl):
    routes = {
        "/guide": GUIDE,
        "/closed/log": page("quota"),
        "/noarchive": page("archive", '<meta name="robots" content="noarchive">'),
        "/nosnippet": page("snippet", '<meta name="robots" content="nosnippet">'),
        "/partly": page(
            "partly", more="<div data-nosnippet><h2>Hidden cove</h2><p>cove</p></div><p>After.</p>"
        ),
    }
    robots = text("User-agent: *\nContent-Signal: /closed/ ai-input=no\n")
    site = new_site({**routes, "/": links(*routes), "/robots.txt": robots})
    members, crawl = new_site({"/": page("wages")}), new_crawl()
    crawl.configure(f'[sites."{members.url("")}"]\nheaders = {{X-Key = "secret"}}\n')
    crawl.run(site.url(), members.url())
    api.build_index(crawl.root, workers=1)
    return site, members, crawl


@contextmanager
def connected(server):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:

        def call(name, **arguments):
            result = portal.call(client.call_tool, name, arguments)
            if result.is_error:
                raise ToolError(result.content[0].text)
            assert json.loads(result.content[0].text) == result.structured_content
            return result.structured_content

        call.tools = portal.call(client.list_tools).tools
        yield call


@pytest.fixture(scope="module")
def call(harbour):
    command, *arguments = *SEINE, "mcp", "--dir", str(harbour[2].root)
    with connected(StdioServerParameters(command=command, args=arguments, env=clean_environment())) as call:
        yield call


def in_process(chunks, folders=(), with_private=False):
    return connected(build_server(AssistantIndex([chunks], folders, with_private)))


def assert_code_and_table_are_intact(markdown):
    tokens = MarkdownIt().enable("table").parse(markdown)
    assert [token.content for token in tokens if token.type == "fence"] == [CODE + "\n"]
    cells = [tokens[n + 1].content for n, token in enumerate(tokens) if token.type in ("th_open", "td_open")]
    assert cells == ["Mesh", "Catch", "2 | 3 cm", "sprat"]


def test_a_hit_leads_to_its_section_and_the_tools_only_read(harbour, call):
    assert {tool.name: tool.annotations.read_only_hint for tool in call.tools} == {
        "search": True,
        "read": True,
    }
    asked = len(harbour[0].requests)
    [hit] = call("search", query="casting wide")["hits"]
    piece = call("read", url=hit["link"])
    assert (piece["section"], piece["next_offset"]) == ("Casting", None)
    assert piece["markdown"].startswith("## Casting") and "Mending" not in piece["markdown"]
    assert_code_and_table_are_intact(piece["markdown"])
    assert call("read", url=hit["url"], section="casting") == piece
    assert len(harbour[0].requests) == asked


@pytest.mark.parametrize(
    ("anchor", "heading"), [("wide", "Casting"), ("repairs", "Mending"), ("fish", "Nets")]
)
def test_a_link_to_any_place_in_a_page_gives_the_section_there(harbour, call, anchor, heading):
    assert call("read", url=harbour[0].url(f"/guide#{anchor}"))["section"] == heading


def test_pieces_join_to_the_whole_page_with_its_links_and_without_its_menu(harbour, call):
    url = harbour[0].url("/guide")
    whole, pieces = call("read", url=url)["markdown"], [call("read", url=url, max_chars=200)]
    while offset := pieces[-1]["next_offset"]:
        pieces.append(call("read", url=url, max_chars=200, offset=offset))
    assert "".join(each["markdown"] for each in pieces) == whole
    assert len(pieces) > 5 and max(len(each["markdown"]) for each in pieces) <= 200
    assert [each["anchor"] for each in pieces[0]["sections"]] == ["", "casting", "sizes", "mending"]
    assert f"[herring]({harbour[0].url('/fish')}) with `cast()`" in whole and "Home port" not in whole


def test_a_page_is_read_without_what_its_site_repeats(new_site, crawl):
    banner = '<div><h1><a href="/">Harbour guide</a></h1></div>'
    routes = {f"/{word}": banner + page(word) for word in ("nets", "boats", "tides", "gulls")}
    site = new_site(routes)
    crawl.run(*map(site.url, routes))
    api.build_index(crawl.root, workers=1)
    piece = PageReader([crawl.folder]).read(open_index([crawl.folder.chunks]), site.url("/nets"), "", 0, 200)
    assert piece["markdown"] == "# nets\n\nOf herring and nets.\n"


def test_a_piece_never_cuts_a_block_that_would_fit():
    generator = random.Random(1)
    for _ in range(200):
        kinds = ("```\n{}\n```", "| a |\n| --- |\n{}", "# h\n\n{}")
        rows = ("\n".join(["| x y |"] * generator.randint(1, 40)) for _ in range(12))
        blocks = [generator.choice(kinds).format(each) for each in rows]
        markdown, cuts = "\n\n".join(blocks) + "\n", [0]
        while cuts[-1] < len(markdown):
            cuts.append(piece_end(markdown, cuts[-1], 200))
            assert 0 < cuts[-1] - cuts[-2] <= 200
        start = 0
        for block in blocks:
            if len(block) <= 200 and not block.startswith("#"):
                assert not [cut for cut in cuts if start < cut < start + len(block)]
            start += len(block) + 2


def test_pages_that_refuse_ai_input_or_had_a_login_are_in_no_result_count_or_read(harbour, call):
    site, members, crawl = harbour
    found = call("search", query="herring")
    assert found["total"] == len(found["hits"]) == 4
    assert call("search", query="quota | wages") == {"total": 0, "relaxed": False, "hits": []}
    for url in (site.url("/closed/log"), members.url(), site.url("/never")):
        with pytest.raises(ToolError, match="no such page"):
            call("read", url=url)
    with in_process(crawl.folder.chunks, with_private=True) as trusted:
        assert [hit["url"] for hit in trusted("search", query="quota | wages")["hits"]] == [members.url()]


def test_an_owners_limits_on_copies_and_snippets_hold(harbour, call):
    site = harbour[0]
    for wish in ("noarchive", "nosnippet"):
        with pytest.raises(ToolError, match=rf"\({wish}\)"):
            call("read", url=site.url(f"/{wish}"))
    assert call("search", query="snippet")["hits"][0]["snippet"] == ""
    partly = call("read", url=site.url("/partly"))
    assert "After." in partly["markdown"] and "cove" not in json.dumps(partly)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"section": "Rigging"}, "no section 'Rigging'"),
        ({"offset": 10**6}, "under"),
        ({"max_chars": 5}, "^max_chars should be at least 200$"),
        ({"max_chars": 100_001}, "^max_chars should be at most 100,000$"),
        ({"offset": "next"}, "^offset should be a whole number$"),
        ({"section": "x" * 16_385}, "^section should have at most 16,384 characters$"),
    ],
)
def test_a_bad_argument_is_explained(harbour, call, arguments, message):
    with pytest.raises(ToolError, match=message):
        call("read", url=harbour[0].url("/guide"), **arguments)


def test_chunks_alone_can_be_read_and_a_replaced_index_is_taken_up(harbour, tmp_path):
    chunks, files = shutil.copytree(harbour[2].folder.chunks, tmp_path / "chunks"), tmp_path / "files"
    with in_process(chunks) as call:
        markdown = call("read", url=harbour[0].url("/guide"))["markdown"]
        assert_code_and_table_are_intact(markdown)
        assert "\n### Sizes\n" in markdown and "Home port" not in markdown
        shutil.rmtree(chunks)
        with pytest.raises(ToolError, match="no index"):
            call("search", query="herring")
        files.mkdir()
        (files / "new.html").write_text(page("mackerel"))
        api.build_index(sources=files, chunks=chunks, workers=1)
        [hit] = call("search", query="herring")["hits"]
        assert "mackerel" in call("read", url=hit["link"])["markdown"]


def test_the_http_api_gives_the_same_read(harbour, call):
    site, server = harbour[0], Server("--dir", harbour[2].root)
    try:
        asked = {"url": site.url("/guide#mending"), "max_chars": 300, "offset": 12}
        assert server.get("/api/read", **asked).json == call("read", **asked)
        for path in ("/closed/log", "/noarchive", "/nosnippet", "/guide#rigging"):
            assert server.get("/api/read", url=site.url(path)).status == 404
        from_afar = {"X-Forwarded-For": "192.0.2.1"}
        assert server.get("/api/read", from_afar, url=harbour[1].url()).status == 401
    finally:
        server.stop()


@pytest.mark.parametrize(
    ("url", "anchor", "link"),
    [("/#/nets", "?id=b", "/#/nets?id=b"), ("/#/nets", "#b", "/#/nets#b"), ("/", "?id=b", "/#/?id=b")],
)
def test_a_link_into_a_route_of_an_application_gives_its_section(tmp_path, url, anchor, link):
    headings = Heading("A", "", 0, 2), Heading("B", anchor, 6, 2)
    write_index(tmp_path, [[Document(f"https://app.test{url}", "", "A\none\nB\ntwo", headings=headings)]])
    piece = PageReader([]).read(open_index([tmp_path]), f"https://app.test{link}", "", 0, 200)
    assert piece["markdown"] == "# B\n\ntwo\n"


def test_a_folder_without_an_index_is_refused_on_standard_error(tmp_path):
    done = seine("mcp", "--dir", tmp_path, expect=2)
    assert "no index" in done.stderr and not done.stdout
