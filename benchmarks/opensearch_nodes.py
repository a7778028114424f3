"""Real OpenSearch nodes on loopback, from the installation that `OPENSEARCH_HOME` names.

`python -m benchmarks.opensearch_nodes` runs one until Ctrl-C, and prints its address.
"""

import json
import os
import pwd
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from opensearchpy import OpenSearch, TransportError

from benchmarks.timing import free_port, wait_for

_START_S = 300
_JVM_OPTIONS = """\
-Xms{heap_mb}m
-Xmx{heap_mb}m
-XX:+UseG1GC
-Djava.io.tmpdir={folder}
18-23:-Djava.security.manager=allow
"""


class Node:
    def __init__(self, folder: Path, transport_port: int, all_ports: list[int], heap_mb: int) -> None:
        if not (home := os.environ.get("OPENSEARCH_HOME")):
            sys.exit("Set OPENSEARCH_HOME to the folder that holds bin/opensearch.")
        self._home, self._folder, self.port = Path(home), folder, free_port()
        self.client: Any = OpenSearch(f"http://127.0.0.1:{self.port}", timeout=120, max_retries=0)
        # The first node is the only cluster manager: of two, neither could be elected without the other.
        settings = {
            "node.name": str(transport_port),
            "node.roles": ["data", *["cluster_manager"] * (transport_port == all_ports[0])],
            "network.host": "127.0.0.1",
            "http.port": self.port,
            "transport.port": transport_port,
            "discovery.seed_hosts": [f"127.0.0.1:{port}" for port in all_ports],
            "cluster.initial_cluster_manager_nodes": [str(all_ports[0])],
            "cluster.routing.allocation.disk.threshold_enabled": False,
            "path.data": str(folder / "data"),
            "path.logs": str(folder / "logs"),
        }
        (config := folder / "config").mkdir(parents=True)
        shutil.copy(self._home / "config" / "log4j2.properties", config)
        (config / "opensearch.yml").write_text(
            "".join(f"{k}: {json.dumps(v)}\n" for k, v in settings.items())
        )
        (config / "jvm.options").write_text(_JVM_OPTIONS.format(heap_mb=heap_mb, folder=folder))
        self._account: dict[str, Any] = {}
        if os.geteuid() == 0:  # as which OpenSearch refuses to run
            nobody = pwd.getpwnam("nobody")
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (folder, *folder.rglob("*")):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)

    def start(self) -> None:
        variables = {"OPENSEARCH_PATH_CONF": f"{self._folder}/config", "OPENSEARCH_TMPDIR": str(self._folder)}
        if not (self._home / "jdk").is_dir() and (java := shutil.which("java")):
            variables["JAVA_HOME"] = os.environ.get("JAVA_HOME") or str(Path(java).resolve().parent.parent)
        with (self._folder / "output").open("w") as output:
            self.process = subprocess.Popen(
                [self._home / "bin" / "opensearch"],
                env=os.environ | variables,
                cwd=self._folder,
                stdout=output,
                stderr=output,
                **self._account,
            )

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def wait_for_cluster(self, size: int) -> None:
        def has_formed() -> bool:
            if self.process.poll() is not None:
                raise RuntimeError((self._folder / "output").read_text()[-4000:])
            with suppress(TransportError):
                return bool(self.client.cluster.health()["number_of_nodes"] == size)
            return False

        wait_for(has_formed, "OpenSearch to start", _START_S)


@contextmanager
def running_nodes(count: int, heap_mb: int = 1024) -> Iterator[list[Node]]:
    with tempfile.TemporaryDirectory(prefix="opensearch-") as name, ExitStack() as running:
        Path(name).chmod(0o755)
        ports = [free_port() for _ in range(count)]
        nodes = [Node(Path(name, str(port)), port, ports, heap_mb) for port in ports]
        for node in nodes:
            node.start()
            running.callback(node.kill)
        for node in nodes:
            node.wait_for_cluster(count)
        yield nodes


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), running_nodes(1) as (only,):
        print(f"http://127.0.0.1:{only.port}", flush=True)
        signal.pause()
