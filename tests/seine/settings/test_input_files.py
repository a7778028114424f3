"""Seed lists, the instance file, seine.toml, .env and cookies.txt, as people save them."""

import gzip
import random

import pytest

from benchmarks.timing import free_port
from seine.errors import BadInput
from seine.folder import Folder
from seine.settings import load_settings, remember
from seine.settings.instance import read_instance_file
from seine.settings.load import without_password
from seine.settings.seed_list import MAX_LINE_CHARS, MAX_LIST_LINES, read_seed_list
from seine.settings.seeds import parse_seed
from seine.settings.sites import site_access
from tests.support.commands import seine
from tests.support.crawls import tree
from tests.support.sites import Reply, redirect, text

A, B = "https://a.test/", "https://b.test/x,y?z=1"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = Folder(tmp_path / "data")
    made.create()
    return made


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.txt", f"{A}\n{B}\n"),
        ("windows.txt", f"\ufeff{A}\r\n\r\n  {B}  "),
        ("old-mac.txt", f"{A}\r{B}\r"),
        ("comments.txt", f"# ours\n{A} # home\n#https://c.test/\n{B}\n"),
        ("title.txt", f"Sites to crawl, v1.2\n\n{A}\n{B}\n"),
        ("one-line.txt", f"{A}, {B}"),
        ("quoted.txt", f'"{A}",\n"{B}"\n'),
        ("bullets.txt", f"Sites:\n- {A}\n2. {B}\n"),
        ("no-scheme.txt", "A.test\nb.test/x,y?z=1\n"),
        ("header.csv", f'Name,URL,Notes\nFirst,{A},"two\nlines"\n,,\nSecond,"{B}",see c.test\n'),
        ("semicolons.CSV", f"Our sites;;\n\nname;Website;owner\nFirst;{A};x@a.test\nSecond;{B};\n"),
        ("tabs.txt", f"url\tname\n{A}\tFirst\n{B}\tSecond\n"),
        ("no-header.csv", f'1,{A},1.5\n2,"{B}",2.5\n'),
        (
            "others.csv",
            f'Found on,Website,Profile\n{B.partition(",")[0]},a.test,https://c.test/\nx,"{B}",https://c.test/\n',
        ),
        ("german.csv", f"Name;Adresse\nErste;{A}\nZweite;{B}\n"),
        ("packed.csv.gz", f'url\n{A}\n"{B}"\n'),
    ],
)
def test_a_seed_list_reads_the_same_however_it_was_saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(
        gzip.compress(content.encode()) if name.endswith("gz") else content.encode()
    )
    assert [seed.url for seed in read_seed_list(tmp_path / name)] == [A, B]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{A}\nnot a url\n".encode(), "line 2: 'not a url'"),
        (b"htp://a.test/\n", "line 1"),
        (b"https://a.test,First\n", "line 1"),
        (A.encode("utf-16"), "not UTF-8"),
        (b"https://a.test/caf\xe9\n", "line 1.*not UTF-8"),
        (b"https://a.test/\tFirst\n", "line 1.*more than a URL"),
        (b"https://a.test/ First site\n", "line 1.*more than a URL"),
        (b"1,a.test\n2,b.test\n", "line 1: '1,a.test'"),
        pytest.param(b"https://a.test/" + b" " * 1_000_000 + b"x", "more than a URL", id="spaces"),
        pytest.param(b"\n" * (MAX_LIST_LINES + 1), "5,000,000 lines", id="lines"),
        pytest.param(b"http://a," * (MAX_LIST_LINES + 1), "lines or URLs", id="urls"),
        pytest.param(b"a " * (MAX_LINE_CHARS // 2 + 1), "write one URL a line", id="one line"),
        (b"https://ada:hunter2@a.test/\n", "cannot hold a password"),
    ],
)
def test_a_bad_seed_list_names_the_cause(tmp_path, content, cause):
    (tmp_path / "seeds.txt").write_bytes(content)
    with pytest.raises(BadInput, match=cause):
        read_seed_list(tmp_path / "seeds.txt")


@pytest.mark.parametrize("header", ["url,name\r\n", "Company;Homepage\n;\n", "URL\n"])
def test_a_table_with_only_a_header_lists_no_seeds(tmp_path, header):
    (tmp_path / "seeds.csv").write_text(header)
    assert read_seed_list(tmp_path / "seeds.csv") == []


def test_any_seed_list_gives_seeds_or_a_clear_error(tmp_path):
    rng = random.Random(1)
    pieces = [A, B, "url", "a.test", "[::1]", "http:", *',;\t|"\n\r#@:/?% \\', "\ufeff", "é", "9" * 7, "\x1b"]
    for trial in range(1500):
        path = tmp_path / rng.choice(["seeds.txt", "seeds.csv"])
        path.write_text("".join(rng.choices(pieces, k=trial % 20)))
        try:
            seeds = read_seed_list(path)
        except BadInput:
            continue
        assert all(parse_seed(seed.url).url == seed.url for seed in seeds)


@pytest.mark.parametrize(
    ("typed", "url", "guessed"),
    [
        ("Example.test", "https://example.test/", True),
        ("bücher.test/ä#top", "https://xn--bcher-kva.test/%C3%A4", True),
        ("localhost:8000/docs", "http://localhost:8000/docs", False),
        ("10.0.0.7", "http://10.0.0.7/", False),
        ("HTTP://intranet", "http://intranet/", False),
    ],
)
def test_a_typed_seed_becomes_the_url_that_a_browser_would_try(typed, url, guessed):
    assert parse_seed(typed) == (url, guessed)


@pytest.mark.parametrize(
    "content",
    [
        "numInstances=4\ninstanceId=2\n",
        "\ufeffinstanceID = 2\r\n\r\nNUM_INSTANCES = 4 # all of them\r\n",
        'Machine two\nnumInstances: "4"\ninstanceId: 02',
    ],
)
def test_an_instance_file_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "instance").write_bytes(content.encode())
    assert read_instance_file(tmp_path / "instance") == (2, 4)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("numInstances=4", "both lines"),
        ("numInstances=4\ninstance=1", "line 2"),
        pytest.param("numInstances" + " " * 100_000 + "x=", "line 1", id="spaces"),
        ("numInstances=0\ninstanceId=0", "from 1 to"),
    ],
)
def test_a_bad_instance_file_names_the_cause(tmp_path, content, cause):
    (tmp_path / "instance").write_text(content)
    with pytest.raises(BadInput, match=cause):
        read_instance_file(tmp_path / "instance")


def test_a_flag_beats_a_variable_which_beats_env_files_which_beat_the_settings_file(folder, monkeypatch):
    folder.settings_file.write_bytes(
        "\ufeffDelay = 1\r\nmax-pages = 1\r\nworkers = 1\r\nper_host = 2\r\n".encode()
    )
    folder.env_file.write_bytes(
        "\ufeffexport SEINE_DELAY='2'\r\nSEINE_MAX_PAGES = 2\r\nSEINE_WORKERS=2\r\n".encode()
    )
    monkeypatch.setenv("SEINE_DELAY", "3")
    monkeypatch.setenv("SEINE_MAX_PAGES", "3")
    settings = load_settings(folder, delay="4", workers=None)
    assert (settings.delay, settings.max_pages, settings.workers, settings.per_host) == (4, 3, 2, 2)


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ("max_page = 3", "did you mean max_pages"),
        ('[sites."a.test"]\npasword = "x"', "did you mean password"),
        ("delay = -1", "delay in .*greater than or equal to 0"),
        pytest.param(f"delay = {[1] * 1000}", r"number, not \[.{99}…$", id="a long value"),
        ("delay = ", "not valid TOML"),
        ("version = 2", "newer Seine"),
    ],
)
def test_a_bad_setting_names_the_cause(folder, toml, cause):
    folder.settings_file.write_text(toml)
    with pytest.raises(BadInput, match=cause):
        load_settings(folder)


def test_a_mistyped_variable_is_an_error_and_an_unrelated_one_is_not(folder, monkeypatch):
    monkeypatch.setenv("SEINE_WIKI_PASSWORD", "x")
    assert load_settings(folder).workers == 1
    monkeypatch.setenv("SEINE_WORKER", "2")
    with pytest.raises(BadInput, match="did you mean workers"):
        load_settings(folder)


@pytest.mark.parametrize("line", ["SEINE_DELAY: 5", "SEINE_DELAY 5", "set SEINE_DELAY=5", 'SEINE_DELAY="5'])
def test_a_setting_that_an_env_file_garbles_is_an_error_and_another_programs_line_is_not(folder, line):
    folder.env_file.write_text("other: thing\nSEINE_WORKERS=2\n")
    assert load_settings(folder).workers == 2
    folder.env_file.write_text(f"# ours\n\n{line}\n")
    with pytest.raises(BadInput, match="SEINE_DELAY=VALUE"):
        load_settings(folder)


def test_remembering_keeps_the_users_comments_and_tables(folder):
    folder.settings_file.write_text('# ours\nmax-pages = 3\ndelay = 2\n\n[sites."a.test"]\ndelay = 5\n')
    remember(folder, max_pages=9, delay=None, include=("*.html",))
    settings = load_settings(folder)
    assert (settings.max_pages, settings.delay, settings.include) == (9, None, ("*.html",))
    assert settings.sites["a.test"].delay == 5 and "# ours" in folder.settings_file.read_text()


def test_remembering_keeps_a_private_settings_file_private_and_a_linked_one_linked(folder, tmp_path):
    (real := tmp_path / "real.toml").touch(0o600)
    folder.settings_file.symlink_to(real)
    remember(folder, delay=2)
    assert "delay = 2" in real.read_text() and real.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("host", ["10.0.0.5", "localhost", "a.test:8080"])
def test_a_login_goes_in_clear_only_where_a_seed_does(folder, host):
    folder.settings_file.write_text(f'[sites."{host}"]\nusername = "ada"\npassword = "x"')
    for scheme in ("https", "http"):
        access = site_access(load_settings(folder), {}, [f"{scheme}://{host}/"])
        assert access.keys() == {f"https://{host}", f"{scheme}://{host}"}


def test_a_crawl_with_a_login_closes_its_folder_to_other_accounts(new_site, crawl):
    site = new_site(tree(1))
    crawl.configure(f'[sites."{site.url()}"]\nusername = "ada"\npassword = "x"')
    crawl.root.chmod(0o755)
    assert "Only you" in crawl.run(site.url())
    assert crawl.root.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('login_url = "/in"', "needs a username"),
        ('username_field = "who"', "need a login_url"),
        ('username = "a"\npassword = "b"\nlogin_url = "http://a.test/in"', "URL on https://a.test"),
        ('username = "a"\npassword = "b"\nlogin_url = "//id.a.test/in"', "URL on https://a.test"),
    ],
)
def test_a_form_login_is_whole_and_on_its_own_origin(folder, table, cause):
    folder.settings_file.write_text(f'[sites."a.test"]\n{table}')
    with pytest.raises(BadInput, match=cause):
        site_access(load_settings(folder), {})


def test_credentials_for_a_bare_host_go_over_https_and_with_its_own_live_cookies(folder):
    (folder.root / "cookies.txt").write_text(
        "\ufeff.a.test   TRUE / TRUE 0 shared 1\n\nwiki.a.test\tFALSE\t/\tTRUE\t1\texpired\t2\n"
        "a.test\tFALSE\t/\tTRUE\t0\tparents\t3\n"
    )
    folder.settings_file.write_text('[sites."wiki.a.test"]\ncookies = "cookies.txt"')
    access = site_access(load_settings(folder), {})
    assert {origin: each.cookies_txt for origin, each in access.items()} == {
        "https://wiki.a.test": (("/", "shared", "1"),)
    }


@pytest.mark.parametrize(
    ("expires", "is_live"), [("1000.25", False), ("4102444800.25", True), ("-1", True), ("", True)]
)
def test_a_cookie_expires_however_its_time_is_written(folder, expires, is_live):
    (folder.root / "cookies.txt").write_text(f"a.test\tFALSE\t/\tTRUE\t{expires}\tsession\t1\n")
    folder.settings_file.write_text('[sites."a.test"]\ncookies = "cookies.txt"')
    [access] = site_access(load_settings(folder), {}).values()
    assert access.cookies_txt == ((("/", "session", "1"),) if is_live else ())


def test_a_secret_in_a_file_is_without_its_blank_lines_and_cannot_be_empty(folder):
    folder.settings_file.write_text(
        '[sites."a.test"]\nlogin_url = "/in"\nusername = "bot"\npassword = { file = "secret" }'
    )
    (folder.root / "secret").write_bytes(b"\r\nopen sesame \r\n  \r\n")
    [access] = site_access(load_settings(folder), {}).values()
    assert access.form.password == "open sesame "
    (folder.root / "secret").write_text(" \n")
    with pytest.raises(BadInput, match="secret, and is empty"):
        site_access(load_settings(folder), {})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "no seeds"),
        (["ftp://127.0.0.1/"], "not an http or https URL"),
        (["localhost:1", "--scope", "world"], "--scope: should be 'path', 'host', 'domain' or 'web'"),
        (["localhost:1", "--scope", "web"], "needs --contact"),
        (["localhost:1", "--max-pages", "9" * 30], "--max-pages: should be less than"),
        (["localhost:1", "--dir", ""], "name is empty"),
        (["localhost:1", "--max-pagez", "3"], "--max-pages"),
        (["localhost:1", "--seeds", "missing.txt"], "missing.txt"),
        (["localhost:1", "--redis", "127.0.0.1"], "a Redis address looks like"),
        (["localhost:1", "--redis", "unix:///nowhere/redis.sock"], "cannot use the Redis"),
        (["localhost:1", "--dir", "/dev/null/data"], "as the crawl folder"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_folder(tmp_path, arguments, cause):
    said = seine("crawl", *arguments, expect=2, cwd=tmp_path).stderr
    assert cause in said and said.count("\n") == 1
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("url", ["redis://:hun/ter2@r.test", "redis://r.test?db=1&password=hunter2"])
def test_a_password_is_remembered_only_where_its_owner_can_read_it(folder, url):
    folder.env_file.touch(0o644)
    remember(folder, redis=url)
    assert load_settings(folder).redis == url
    assert "ter2" not in folder.settings_file.read_text() + without_password(url)
    assert folder.env_file.stat().st_mode & 0o077 == 0


def test_a_flag_beats_a_variable_in_the_crawl_itself(new_site, crawl):
    site = new_site(tree(5))
    crawl.run(site.url(), "--max-pages", 2, env={"SEINE_MAX_PAGES": "4"})
    assert len(crawl.pages) == 2


def test_a_crawl_without_a_page_says_why_for_each_seed(new_site, crawl):
    forbidding = new_site({"/robots.txt": text("User-agent: *\nDisallow: /")})
    image, guarded = new_site({"/": Reply(type="image/\x1b[31m")}), new_site({"/": redirect("/login")})
    said = crawl.run(forbidding.url(), image.url(), guarded.url(), f"127.0.0.1:{free_port()}", expect=1)
    for words in ("holds no page", "Disallow: /", "connection refused", "needs a login"):
        assert words in said
    assert "\x1b" not in said
