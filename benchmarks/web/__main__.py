"""Serve a generated web until Ctrl-C. FOLDER gets seeds.txt, requests.log and, with TLS, authority.pem."""

from argparse import ArgumentParser, BooleanOptionalAction
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import uvloop

from benchmarks.web.model import Web
from benchmarks.web.server import serve_forever

parser = ArgumentParser(prog="python -m benchmarks.web", description=__doc__)
parser.add_argument("folder", metavar="FOLDER", type=Path)
for name, default in asdict(Web()).items():
    flag = "--" + name.replace("_", "-")
    if isinstance(default, bool):
        parser.add_argument(flag, action=BooleanOptionalAction, default=default)
    else:
        parser.add_argument(flag, type=type(default), default=default, help=f"({default})")
options = vars(parser.parse_args())
folder = options.pop("folder")
folder.mkdir(parents=True, exist_ok=True)
with suppress(KeyboardInterrupt):
    uvloop.run(serve_forever(Web(**options), folder))
