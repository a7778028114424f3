"""Schema and connection of the database that `seine export sql` writes and `seine index` reads."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mssql, mysql
from sqlalchemy.types import TypeEngine

from indexer.errors import IndexFailure, IndexInputError

VERSION = 2

#: Longer "words" are encoded data. MySQL and SQL Server cannot index a column without a bound.
MAX_WORD_CHARS = 100
MAX_SITE_CHARS = 260  # a DNS name and a port

MYSQL = ("mysql", "mariadb")
_CONNECT_TIMEOUT_S = 10
_SQLITE_LOCK_WAIT_S = 120  # another writer may be building the index of words
# For each scheme, the driver that Seine's extras bring.
_DRIVERS = {
    "sqlite": "sqlite",
    "mysql": "mysql+pymysql",
    "mariadb": "mariadb+pymysql",
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mssql": "mssql+pymssql",
    "sqlserver": "mssql+pymssql",
}
# Either would put a password, or the end of one, where it is not hidden.
_BARE_AT = re.compile(r"://[^/]*:[^@]*@.*@")
_PASSWORD_OPTIONS = frozenset({"password", "passwd", "pwd"})

_TEXT = sa.Text().with_variant(mysql.LONGTEXT(), *MYSQL).with_variant(mssql.NVARCHAR(), "mssql")


def _key(chars: int) -> TypeEngine[str]:
    """Text that can be indexed and is compared exactly. By default MySQL takes `cafe` and `café` for one."""
    return (
        sa.String(chars)
        .with_variant(mysql.VARCHAR(chars, collation="utf8mb4_bin"), *MYSQL)
        .with_variant(sa.String(chars, collation="C"), "postgresql")
        # SQL Server counts UTF-16 units.
        .with_variant(mssql.NVARCHAR(2 * chars, collation="Latin1_General_100_BIN2"), "mssql")
    )


TABLES = sa.MetaData()


def _table(name: str, *parts: Any, **options: Any) -> sa.Table:
    for part in parts:
        if isinstance(part, sa.Column):
            part.nullable = False
    return sa.Table(name, TABLES, *parts, mysql_charset="utf8mb4", mariadb_charset="utf8mb4", **options)


FORMAT = _table("seine_format", sa.Column("version", sa.Integer, primary_key=True, autoincrement=False))
PAGES = _table(
    "seine_pages",
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    # A URL can be too long for an index, so its fingerprint stands for it.
    sa.Column("fingerprint", sa.BigInteger, unique=True),
    sa.Column("url", _TEXT),
    sa.Column("site", _key(MAX_SITE_CHARS), index=True),
    sa.Column("fetched_at", sa.DateTime),  # UTC
    sa.Column("status", sa.Integer),
    sa.Column("content_type", _TEXT),
    sa.Column("depth", sa.Integer),
    sa.Column("digest", _key(32)),
    sa.Column("title", _TEXT),
    sa.Column("description", _TEXT),
    sa.Column("word_count", sa.Integer),
    sa.Column("outline", _TEXT),  # JSON: what else the indexer takes from a page
    sa.Column("text", _TEXT),
)
WORDS = _table(
    "seine_words",
    sa.Column("page_id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("word", _key(MAX_WORD_CHARS), primary_key=True, index=True),
    sa.Column("occurrences", sa.Integer),
    sqlite_with_rowid=False,
)
LINKS = _table(
    "seine_links",
    sa.Column("page_id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("ordinal", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("target_fingerprint", sa.BigInteger, index=True),
    sa.Column("target", _TEXT),
    sa.Column("text", _TEXT),
    sa.Column("nofollow", sa.Boolean),
    sqlite_with_rowid=False,
)
# Since format 2. Only a page with labels or restrictions has a row.
LABELS = _table(
    "seine_labels",
    sa.Column("page_id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("labels_key", sa.BigInteger),  # changes when the labels do
    sa.Column("private", sa.Boolean),
    sa.Column("content_signals", _TEXT),
    sa.Column("restrictions", _TEXT),  # JSON
)


def select_pages(connection: sa.Connection, *columns: Any) -> "sa.Select[*tuple[Any, ...]]":
    """Columns of the pages, and then `labels_key` and `restrictions`."""
    key, restrictions = sa.literal_column("0", sa.BigInteger), sa.null()
    if not sa.inspect(connection).has_table(LABELS.name):
        return sa.select(*columns, key.label("labels_key"), restrictions.label("restrictions"))
    labels = sa.func.coalesce(LABELS.c.labels_key, key).label("labels_key"), LABELS.c.restrictions
    return sa.select(*columns, *labels).outerjoin_from(PAGES, LABELS, LABELS.c.page_id == PAGES.c.id)


def database_url(text: str) -> sa.URL:
    """The URL in `text`, with a driver if it names none. Text without a scheme is a SQLite file."""
    if "://" not in text and text != "-":
        return sa.URL.create("sqlite", database=os.path.expanduser(text))
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if url is None or _BARE_AT.search(text) or _PASSWORD_OPTIONS.intersection(map(str.lower, url.query)):
        raise IndexInputError(
            "A database URL looks like mysql://USER:PASSWORD@HOST/DATABASE, with %40 for a password's @."
        )
    scheme = url.drivername.lower()
    if scheme.partition("+")[0] not in _DRIVERS:
        raise IndexInputError(
            f"{scheme} is not a known kind of database. Choose from: {', '.join(_DRIVERS)}."
        )
    if scheme.startswith("sqlite"):
        if url.host or not url.database or url.database == ":memory:":
            raise IndexInputError(
                "A SQLite URL looks like sqlite:///RELATIVE/FILE or sqlite:////ABSOLUTE/FILE."
            )
        url = url.set(database=os.path.expanduser(url.database))
    return url.set(drivername=_DRIVERS.get(scheme, scheme))


def shown(url: sa.URL) -> str:
    """The URL for messages: without its password or options."""
    return url.set(drivername=url.get_backend_name(), query={}).render_as_string()


def _driver_options(url: sa.URL) -> dict[str, Any]:
    # PyMySQL would send a password as Latin-1. The server's own client sets it in UTF-8.
    password = os.fsencode(url.password or "")
    defaults: dict[str, dict[str, Any]] = {
        "pysqlite": {"timeout": _SQLITE_LOCK_WAIT_S},
        "pymysql": {"charset": "utf8mb4", "connect_timeout": _CONNECT_TIMEOUT_S, "password": password},
        "psycopg": {"client_encoding": "utf8", "connect_timeout": _CONNECT_TIMEOUT_S},
    }
    options = defaults.get(url.get_driver_name(), {})
    return {name: value for name, value in options.items() if name not in url.query}


def _connect(url: sa.URL) -> sa.Connection:
    try:
        return sa.create_engine(url, poolclass=sa.NullPool, connect_args=_driver_options(url)).connect()
    except ModuleNotFoundError:
        if url.drivername in _DRIVERS.values():
            raise  # an extra installs it
        driver = url.get_driver_name()
        raise IndexInputError(
            f"The driver {driver} is not installed. Leave +{driver} out of the URL."
        ) from None
    except sa.exc.DBAPIError as error:
        raise IndexFailure(_complaint(url, error)) from None
    except Exception as error:  # each driver has its own way to reject an option
        raise IndexInputError(_complaint(url, error)) from None


def _complaint(url: sa.URL, error: Exception) -> str:
    cause = getattr(error, "orig", error)
    reason = str(cause.args[-1] if cause.args else cause).partition("\n")[0]
    return f"Cannot use the database {shown(url)}: {reason}"


@contextmanager
def connected(url: sa.URL) -> Iterator[sa.Connection]:
    """A connection whose errors are one line, without the password or the statement."""
    connection = _connect(url)
    try:
        with connection:
            yield connection
    except (sa.exc.DBAPIError, connection.dialect.loaded_dbapi.Error) as error:
        raise IndexFailure(_complaint(url, error)) from None


def has_tables(connection: sa.Connection) -> bool:
    """Whether Seine has written here. Tables from a later release are refused."""
    if not sa.inspect(connection).has_table(FORMAT.name):
        return False
    version = connection.scalar(sa.select(sa.func.max(FORMAT.c.version)))
    if version is not None and version > VERSION:
        raise IndexInputError(
            f"{shown(connection.engine.url)} has format {version}, from a newer Seine. "
            f"This one reads up to {VERSION}."
        )
    return version is not None
