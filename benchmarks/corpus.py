"""The docs corpus: six Debian documentation packages, each served by nginx on a loopback address of its own.

`python -m benchmarks.corpus` fetches it, prints the seeds and serves it until Ctrl-C.
"""

import getpass
import signal
import subprocess
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.timing import background, cache_folder, free_port, scratch_folder, wait_for

#: Each package's HTML root, under usr/share/doc.
ROOTS = {
    "postgresql-doc-15": "postgresql-doc-15/html",
    "python3.11-doc": "python3.11/html",
    "libboost1.81-doc": "libboost1.81-doc/doc/html",
    "debian-handbook": "debian-handbook/html",
    "linux-doc-6.1": "linux-doc-6.1/html",
    "openjdk-17-doc": "openjdk-17-jre-headless/api",
}
#: Sites that nothing was tuned on.
UNSEEN_ROOTS = {"git-doc": "git-doc", "rust-doc": "rust-doc/html"}
QUICK = ("postgresql-doc-15",)

_NGINX = """\
daemon off; user {user}; worker_processes 1; pid nginx.pid; error_log stderr crit;
events {{ worker_connections 1024; }}
http {{
    types {{ text/html html htm; text/plain txt; text/css css; image/png png; image/svg+xml svg; }}
    default_type application/octet-stream;
    log_format pages '$status $sent_http_content_type http://$server_addr:$server_port$request_uri';
    access_log access.log pages;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    sendfile on; autoindex on; keepalive_requests 100000;
    {servers}
}}
"""


def html_root(package: str) -> Path:
    """The folder of a package's pages. The first call fetches and unpacks it, which needs Debian 12."""
    cache = cache_folder()
    root = cache / "corpus" / "usr" / "share" / "doc" / (ROOTS | UNSEEN_ROOTS)[package]
    if not root.is_dir():
        with scratch_folder() as scratch:
            subprocess.run(["apt-get", "download", package], cwd=scratch, check=True, stdout=2)
            subprocess.run(["dpkg", "-x", next(scratch.glob("*.deb")), scratch / "files"], check=True)
            root.parent.mkdir(parents=True, exist_ok=True)
            (scratch / "files" / root.relative_to(cache / "corpus")).rename(root)
    return root


@dataclass(frozen=True)
class ServedCorpus:
    seeds: Sequence[str]
    log: Path

    def take_pages(self) -> set[str]:
        """The HTML pages that were served since the last call."""
        lines = self.log.read_text().splitlines()
        self.log.write_text("")
        return {line.split(" ", 2)[2] for line in lines if line.startswith("200 text/html ")}


def serve_corpus(
    packages: Collection[str] = ROOTS, *, on: Collection[int] | None = None
) -> AbstractContextManager[ServedCorpus]:
    return serve_folders(list(map(html_root, packages)), on=on)


@contextmanager
def serve_folders(
    folders: Sequence[Path], *, on: Collection[int] | None = None, more: str = ""
) -> Iterator[ServedCorpus]:
    """`more` goes into each one's `server` block."""
    roots = {f"127.0.1.{number}": folder for number, folder in enumerate(folders, 1)}
    port = free_port("127.0.1.1")
    servers = (
        f'server {{ listen {address}:{port}; root "{root}"; {more} }}' for address, root in roots.items()
    )
    with scratch_folder() as folder:
        (folder / "nginx.conf").write_text(_NGINX.format(user=getpass.getuser(), servers="\n".join(servers)))
        with background(["/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "/dev/null"], on=on):
            wait_for((folder / "nginx.pid").exists, "nginx to listen")
            yield ServedCorpus([f"http://{address}:{port}/" for address in roots], folder / "access.log")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), serve_corpus() as served:
        print(*served.seeds, sep="\n", flush=True)
        signal.pause()
