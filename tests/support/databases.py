"""Private MariaDB and PostgreSQL servers on loopback, each with its usual defaults."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from benchmarks.timing import free_port
from tests.support.commands import wait_until
from tests.support.programs import require_program

PASSWORD = "p@ss:w/rd#1"


class DatabaseServer:
    def __init__(self, scheme, administrator):
        self._scheme = scheme
        self.engine = sa.create_engine(administrator, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)

    def execute(self, *statements):
        with self.engine.connect() as connection:
            for statement in statements:
                connection.execute(sa.text(statement.replace(":", r"\:")))

    def answers(self):
        try:
            self.execute("SELECT 1")
        except sa.exc.OperationalError:
            return False
        return True

    def new_database(self):
        """The URL of an empty database, as a user would write it."""
        name = f"crawl_{secrets.token_hex(4)}"
        self.execute(f"CREATE DATABASE {name}")
        url = sa.URL.create(self._scheme, "seine", PASSWORD, "127.0.0.1", self.engine.url.port, name)
        return url.render_as_string(hide_password=False)


@contextmanager
def _running(set_up, serve, server, stop_signal):
    """Both commands take `{}` for the server's folder. Neither server runs as root."""
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        options = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run([part.format(folder) for part in set_up], check=True, **options)
        with subprocess.Popen([part.format(folder) for part in serve], **options) as process:
            try:
                wait_until(server.answers)
                yield
            finally:
                process.send_signal(stop_signal)


@contextmanager
def serve_mariadb():
    port = free_port()
    common = ["--no-defaults", "--datadir={}/data", "--innodb-log-file-size=16M"]
    set_up = [require_program("mariadb-install-db"), *common, "--auth-root-authentication-method=normal"]
    serve = [require_program("mariadbd"), *common, "--socket={}/socket", "--bind-address=127.0.0.1"]
    server = DatabaseServer("mysql", f"mysql+pymysql://root@127.0.0.1:{port}")
    with _running([*set_up, "--skip-test-db"], [*serve, f"--port={port}"], server, signal.SIGKILL):
        server.execute(f"GRANT ALL ON *.* TO seine@localhost IDENTIFIED BY '{PASSWORD}'")
        yield server


@contextmanager
def serve_postgresql():
    port = free_port()
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    set_up = [require_program("initdb", folders=folders), "--no-sync", "--no-locale", "-EUTF8", "-Useine"]
    serve = [require_program("postgres", folders=folders), "-k{}", "-h127.0.0.1", f"-p{port}"]
    server = DatabaseServer("postgresql", f"postgresql+psycopg://seine@127.0.0.1:{port}/postgres")
    with _running([*set_up, "{}/data"], [*serve, "-D{}/data"], server, signal.SIGQUIT):
        yield server
