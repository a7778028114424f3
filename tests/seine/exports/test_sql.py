"""Against real SQLite, MariaDB and PostgreSQL."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from sqlalchemy.dialects import mssql

from checkpoint import ControlLog, EventKind
from indexer import IndexFailure, IndexInputError, open_index
from indexer.sources.database import FORMAT, LABELS, LINKS, PAGES, TABLES, WORDS, connected, database_url
from indexer.sources.sql import SqlSource
from seine.errors import BadInput
from seine.exports import sql, sql_writing
from seine.exports.selection import Selection
from seine.folder import Folder
from seine.indexing.building import IndexRequest, build_index
from tests.support.commands import seine
from tests.support.databases import PASSWORD, serve_mariadb, serve_postgresql
from tests.support.indexes import updating
from tests.support.logs import page, write_pages, write_segment

LONG = "http://site.test/" + "long/" * 1500
SITE = {
    "http://site.test/": "<title>Otter 🦦</title>cafe Café CAFÉ 𠮷 𠀋 ёж еж "
    f"<a href='{LONG}a'>it's 100% 🐟\\</a>",
    "http://site.test/A": "<p>upper " + "x" * 5000,
    "http://site.test/a": "<p>lower " + "filler " * 20_000,
    LONG + "a": "<h1 id=top>First</h1>",
    LONG + "b": "",
}


@pytest.fixture(scope="module")
def mariadb():
    with serve_mariadb() as server:
        yield server


@pytest.fixture(scope="module")
def postgresql():
    with serve_postgresql() as server:
        yield server


@pytest.fixture(params=["sqlite", "mariadb", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/crawl.db"
    return request.getfixturevalue(request.param).new_database()


@pytest.fixture
def crawl(tmp_path):
    write_pages(tmp_path / "crawl/pages", SITE)
    return Folder(tmp_path / "crawl")


def export(folder, url, **options):
    return sql.export(Selection([folder], **options), url)


def select(url, statement):
    with connected(database_url(url)) as connection:
        return sorted(map(tuple, connection.execute(statement)))


def urls_in(url):
    return {page_url for (page_url,) in select(url, sa.select(PAGES.c.url))}


def test_long_urls_emoji_case_and_accents_survive(crawl, url):
    assert export(crawl, url) == 5
    assert urls_in(url) == set(SITE)
    assert select(url, sa.select(PAGES.c.title, PAGES.c.word_count).where(PAGES.c.id == 1)) == [
        ("Otter 🦦", 11)
    ]
    assert max(len(text) for (text,) in select(url, sa.select(PAGES.c.text))) == 140_005
    words = dict(select(url, sa.select(WORDS.c.word, WORDS.c.occurrences).where(WORDS.c.page_id == 1)))
    assert words == {"café": 2} | dict.fromkeys(
        ["otter", "cafe", "𠮷", "𠀋", "ёж", "еж", "it", "s", "100"], 1
    )
    assert select(url, sa.select(WORDS.c.occurrences).where(WORDS.c.word == "cafe")) == [(1,)]
    targets = sa.select(LINKS.c.text, PAGES.c.url).join(
        PAGES, LINKS.c.target_fingerprint == PAGES.c.fingerprint
    )
    assert select(url, targets) == [("it's 100% 🐟\\", LONG + "a")]
    with connected(database_url(url)) as connection:
        assert [each["column_names"] for each in sa.inspect(connection).get_indexes(WORDS.name)] == [["word"]]


def test_a_later_run_writes_only_what_changed(crawl, url):
    write_pages(crawl.pages, {"http://blocked.test/": "hidden"})
    export(crawl, url)
    assert export(crawl, url) == 0
    changes = {"http://site.test/": "<p>heron</p>", "http://site.test/A": None, "http://site.test/new": "new"}
    write_pages(crawl.pages, changes, generation=2)
    ControlLog(crawl.pages).record(EventKind.BLOCK, site="blocked.test")
    assert export(crawl, url) == 2
    assert urls_in(url) == set(SITE) - {"http://site.test/A"} | {"http://site.test/new"}
    assert select(url, sa.select(WORDS.c.word).where(WORDS.c.page_id == 1)) == [("heron",)]
    assert select(url, sa.select(WORDS).where(WORDS.c.word.in_(["upper", "hidden"]))) == []
    assert select(url, sa.select(LINKS)) == []


def test_format_1_is_read_and_then_brought_up_to_date_with_its_marks(crawl, url, tmp_path):
    def indexed():
        with updating(tmp_path / "chunks", SqlSource(url)) as update:
            return update().pages, open_index([tmp_path / "chunks"]).is_private

    write_segment(crawl.pages, [page("http://staff.test/", "rota", private=True)])
    export(crawl, url)
    with connected(database_url(url)) as connection:
        LABELS.drop(connection)
        connection.execute(FORMAT.update().values(version=1))
        connection.commit()
    assert indexed() == (6, False)
    assert [export(crawl, url), export(crawl, url)] == [6, 0]
    assert select(url, sa.select(LABELS.c.private)) == [(True,)] and select(url, sa.select(FORMAT)) == [(2,)]
    assert indexed() == (6, True)


def test_instances_share_a_database_even_at_the_same_time(crawl, url, tmp_path, monkeypatch):
    monkeypatch.setattr(sql_writing, "_BATCH_PAGES", 2)
    export(crawl, url)
    folders = [Folder(tmp_path / name) for name in "ab"]
    for folder in folders:
        write_pages(folder.pages, {f"http://{folder.root.name}.test/{n}": "word" for n in range(30)})
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(export, folders, [url, url])) == [30, 30]
    assert len(urls_in(url)) == 65


def test_a_run_that_was_cut_short_leaves_whole_pages_and_is_continued(crawl, url, monkeypatch):
    insert = sql_writing._insert_words

    def fail_in_second_batch(connection, pages):
        if pages[0][0] > 2:
            raise KeyboardInterrupt
        insert(connection, pages)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sql_writing, "_BATCH_PAGES", 2)
        patch.setattr(sql_writing, "_insert_words", fail_in_second_batch)
        export(crawl, url)
    assert len(urls_in(url)) == 2
    assert export(crawl, url) == 3


def test_without_a_url_the_mysql_variables_are_read_from_the_env_file(crawl, mariadb, tmp_path):
    url = database_url(text := mariadb.new_database())
    settings = f"MYSQL_USERNAME=seine\nMYSQL_HOST=127.0.0.1:{url.port}\nMYSQL_DATABASE={url.database}\n"
    (tmp_path / ".env").write_text(f"{settings}MYSQL_PASSWORD='{PASSWORD}'\n")
    seine("export", "sql", "--dir", crawl.root, cwd=tmp_path)
    assert urls_in(text) == set(SITE)


def test_without_a_url_or_variables_the_message_names_them(crawl, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MYSQL_USERNAME", raising=False)
    with pytest.raises(BadInput, match="MYSQL_USERNAME"):
        export(crawl, None)


def test_a_text_above_mysqls_packet_size_is_cut_and_reported(mariadb, tmp_path, caplog):
    write_pages(tmp_path / "pages", {"http://site.test/": "'' " * 400_000})
    mariadb.execute("SET GLOBAL max_allowed_packet = 1048576")
    try:
        assert export(Folder(tmp_path), mariadb.new_database()) == 1
    finally:
        mariadb.execute("SET GLOBAL max_allowed_packet = DEFAULT")
    assert "http://site.test/ was cut" in caplog.text


def test_a_refused_login_is_one_line_without_the_password(crawl, mariadb):
    url = database_url(mariadb.new_database()).set(password="hunter2").render_as_string(False)
    with pytest.raises(IndexFailure, match=r"^[^\n]*Access denied[^\n]*$") as failure:
        export(crawl, url)
    assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize(
    "text",
    [
        "mysql://me:hunter2@x@db/a",
        "mysql://me:x@hunter2/x@db/a",
        "mysql://me:x@hunter2?x@db/a",
        "mysql://me@db/a?passwd=hunter2",
        "mysql://me:hunter2@db:port/a",
        "postgresql://me@db/a?password=hunter2",
        "-",
        "redis://db",
        "sqlite://a.db",
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(text):
    with pytest.raises(IndexInputError) as refusal:
        database_url(text)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mysql://me:hunter2@127.0.0.1:1/a?ssl-mode=REQUIRED", "ssl-mode"),
        ("postgresql+pg8000://me:hunter2@127.0.0.1:1/a", r"Leave \+pg8000 out"),
        ("mysql+mistyped://me:hunter2@127.0.0.1:1/a", "mistyped"),
        ("sqlite:///crawl.db?timeout=long", "long"),
    ],
)
def test_an_unknown_option_or_driver_is_named(crawl, tmp_path, monkeypatch, text, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(IndexInputError, match=cause) as refusal:
        export(crawl, text)
    assert "hunter2" not in str(refusal.value)


def test_a_mysql_password_may_have_letters_of_any_script(crawl, mariadb):
    mariadb.execute("GRANT ALL ON *.* TO other@localhost IDENTIFIED BY 'pässwort€'")
    url = database_url(mariadb.new_database()).set(username="other", password="pässwort€")
    assert export(crawl, url.render_as_string(False)) == len(SITE)


def test_a_tilde_in_a_sqlite_url_is_the_home_folder(crawl, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    export(crawl, "sqlite:///~/crawl.db")
    assert urls_in(str(tmp_path / "home/crawl.db")) == set(SITE)


def test_a_newer_database_and_a_file_that_is_none_are_left_alone(crawl, tmp_path):
    export(crawl, str(newer := tmp_path / "newer.db"))
    with sqlite3.connect(newer) as connection:
        connection.execute("UPDATE seine_format SET version = 99")
    (notes := tmp_path / "notes.txt").write_text("my notes\n" * 100)
    for path, cause in ((newer, "newer Seine"), (notes, "not a database")):
        before = path.read_bytes()
        with pytest.raises(IndexFailure, match=cause):
            export(crawl, str(path))
        assert path.read_bytes() == before


def test_sql_server_gets_unicode_columns_and_keys_that_it_can_index():
    statements = [sa.schema.CreateTable(table) for table in TABLES.sorted_tables]
    statements += [sa.schema.CreateIndex(index) for table in TABLES.sorted_tables for index in table.indexes]
    statements += [each for table in TABLES.sorted_tables for each in (table.insert(), table.delete())]
    script = "\n".join(str(each.compile(dialect=mssql.pymssql.dialect())) for each in statements)
    assert "word NVARCHAR(200) COLLATE Latin1_General_100_BIN2 NOT NULL" in script
    assert "url NVARCHAR(max)" in script
    assert not any(unwanted in script for unwanted in (" VARCHAR", " TEXT", "IDENTITY"))


def documents_in(chunks):
    index = open_index([chunks])
    places = map(index.locate, index.by_url)
    return [next(chunk.documents([doc]))._replace(time=0) for chunk, doc in places]


def test_an_outline_of_the_first_release_has_headings_without_levels(crawl, tmp_path):
    export(crawl, url := str(tmp_path / "old.db"))
    with connected(database_url(url)) as connection:
        connection.execute(PAGES.update().values(outline='{"headings": [["a", "top", 0]], "chrome": []}'))
        connection.commit()
    build_index(IndexRequest([copy := Folder(tmp_path / "copy")], [url], workers=1))
    assert {(page.headings[0][:3], page.kind) for page in documents_in(copy.chunks)} == {
        (("a", "top", 0), "html")
    }


def test_an_index_of_the_database_is_the_same_as_one_of_the_crawl(crawl, url, tmp_path):
    copy = Folder(tmp_path / "copy")
    export(crawl, url)
    assert build_index(IndexRequest([copy], [url], workers=1)).pages == 5
    markup = "<html lang=de><nav>a</nav><main><h2>b</h2><time datetime=2024-03-05></time><pre>c\n d</pre>"
    write_pages(crawl.pages, {"http://site.test/A": None, LONG + "b": markup}, generation=2)
    export(crawl, url)
    update = build_index(IndexRequest([copy], workers=1))
    assert (update.pages, update.read) == (4, 1)
    build_index(IndexRequest([crawl], workers=1))
    assert documents_in(copy.chunks) == documents_in(crawl.chunks)
    assert not any(b"p%40ss" in path.read_bytes() for path in [copy.settings_file, *copy.chunks.iterdir()])
    assert build_index(IndexRequest([copy], forget=[url], workers=1)).pages == 0


def test_with_the_setting_every_index_update_reaches_the_database(crawl):
    crawl.settings_file.write_text('sql = "sqlite:///mirror.db"')
    build_index(IndexRequest([crawl], workers=1))
    write_pages(crawl.pages, {LONG + "a": None}, generation=2)
    build_index(IndexRequest([crawl], workers=1))
    assert urls_in(str(crawl.root / "mirror.db")) == set(SITE) - {LONG + "a"}
