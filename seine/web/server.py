"""The server's start: its socket, its credentials, and what its processes share."""

import errno
import os
import socket
import tempfile
from pathlib import Path

from seine.errors import BadInput
from seine.settings import Settings
from seine.web.auth.credentials import Credentials
from seine.web.auth.private_search import public_only_if_all_agree, remember_private_search
from seine.web.config import ServerConfig

BACKLOG = 1024


def listen(settings: Settings) -> socket.socket:
    """Take the port. Commands do this first, so that a taken one leaves nothing half begun."""
    host = settings.host.strip("[]")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, settings.port), family=family, backlog=BACKLOG)
    except (OSError, TypeError) as error:
        is_taken = isinstance(error, OSError) and error.errno == errno.EADDRINUSE
        reason = "the port is in use; choose another with --port" if is_taken else str(error)
        raise BadInput(f"cannot serve on {settings.host}:{settings.port}: {reason}") from None


def run(config: ServerConfig, listener: socket.socket, private_flag: bool | None) -> None:
    """Serve until SIGINT or SIGTERM. `private_flag` is --private-search, or --public-search, if given."""
    with tempfile.TemporaryDirectory(prefix="seine-") as scratch:
        credentials = Credentials.of(config.folder, config.settings, config.has_crawl, Path(scratch))
        if private_flag is None:
            config = public_only_if_all_agree(config)
        else:
            remember_private_search(config, private_flag)
        if config.settings.serve_workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = scratch  # the client reads it when it is imported
        from seine.web.process import Launch, serve

        serve(Launch(config, credentials, listener.fileno(), Path(scratch, "primary.sock")), listener)
