"""Serve the three applications, and print their seeds."""

import signal
from argparse import ArgumentParser
from contextlib import ExitStack, suppress

from benchmarks.apps import ROUTES, serve_app

parser = ArgumentParser(description=__doc__)
parser.add_argument("--pages", type=int, default=30, help="of each (30)")
pages = parser.parse_args().pages
signal.signal(signal.SIGTERM, signal.default_int_handler)
with suppress(KeyboardInterrupt), ExitStack() as servers:
    for app in ROUTES:
        print(app, servers.enter_context(serve_app(app, pages))[0], flush=True)
    signal.pause()
